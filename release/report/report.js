"use strict";
// Text from the store reaches the page only as text nodes and attribute values, never as markup.

const PAGE_SIZE = 20;
const DAY_MS = 86400000;
const COLOURS = ["#1f5f9e", "#d9711c", "#2e8b6a", "#8a5aa8", "#7b8591"];
const FILTERS = ["type", "status", "split"];

const byId = (id) => document.getElementById(id);
const entries = JSON.parse(byId("entries").textContent);
let matches = [];

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.filter(Boolean));
  return node;
}
const html = (tag, attributes, ...children) =>
  filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const link = (url, text) =>
  url ? html("a", { href: url, target: "_blank", rel: "noopener noreferrer" }, text) : text;
const joined = (...parts) => parts.filter(Boolean).join(" · ");
const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").replace(/[‘’]/g, "'").toLowerCase();

function chart(entry, width) {
  const start = Date.parse(entry.first);
  const dayNumber = (day) => (Date.parse(day) - start) / DAY_MS;
  const newsDays = (entry.news ?? []).map(([, , , day]) => dayNumber(day));
  const last = entry.last ? dayNumber(entry.last) : Math.max(entry.days.at(-1), ...newsDays);
  const [low, high] = entry.range ?? [];
  const labels = entry.range ? [low || "low", "", "", "", high || "high"] : ["0%", "25%", "50%", "75%", "100%"];
  const left = 12 + 6.5 * Math.max(...labels.map((label) => label.length));
  const right = width - 10;
  const x = (day) => left + ((right - left) * day) / (last + 1);
  const y = (thousandths) => 170 - 0.16 * thousandths;
  const across = (level, attributes) =>
    svg("line", { x1: left, x2: right, y1: y(level), y2: y(level), ...attributes });
  const steps = (values) =>
    `M${x(entry.days[0])},${y(values[0])}` +
    values.map((value, point) => `H${x(entry.days[point])}V${y(value)}`).join("") +
    `H${right}`;

  return svg(
    "svg",
    { viewBox: `0 0 ${width} 215`, role: "img", "aria-label": "The crowd's forecast by day" },
    ...labels.flatMap((label, step) => [
      across(250 * step),
      svg("text", { x: left - 8, y: y(250 * step) + 4, "text-anchor": "end" }, label),
    ]),
    ...newsDays.map((day, number) =>
      svg(
        "g",
        { class: "marker" },
        svg("title", {}, `${entry.news[number][3]}: ${entry.news[number][0]}`),
        svg("line", { x1: x(day + 0.5), x2: x(day + 0.5), y1: y(1000), y2: 176 }),
        svg("circle", { cx: x(day + 0.5), cy: 184, r: 9 }),
        svg("text", { x: x(day + 0.5), y: 188, "text-anchor": "middle" }, String(number + 1)),
      ),
    ),
    "position" in entry && across(entry.position, { class: "outcome" }),
    ...entry.lines.map(([, values], line) => svg("path", { d: steps(values), stroke: COLOURS[line] })),
    svg("text", { x: left, y: 210 }, entry.first),
    svg("text", { x: right, y: 210, "text-anchor": "end" }, new Date(start + last * DAY_MS).toISOString().slice(0, 10)),
  );
}

function legend(entry) {
  const key = (colour, text) => html("li", {}, html("i", { style: `background: ${colour}` }), ` ${text}`);
  const ending = (values) => (entry.range ? "" : `: ${values.at(-1) / 10}%`);
  return html(
    "ul",
    { class: "legend" },
    ...entry.lines.map(([name, values], line) => key(COLOURS[line], name + ending(values))),
    "position" in entry && key(COLOURS[1], "Outcome"),
  );
}

function newsList(entry) {
  const item = ([title, host, url, day, isClaimed]) =>
    html("li", {}, link(url, title || "Untitled"), html("small", {}, joined(isClaimed ? `${day} (claimed date)` : day, host)));
  return html("ol", { class: "news" }, ...entry.news.map(item));
}

function fill(details, entry) {
  const lacking = (what) =>
    html("p", { class: "quiet" }, entry.status === "held back" ? `Its ${what} is held back.` : `No ${what} to show.`);
  const crowd = html("div", {});
  details.append(html("div", { class: "opened" }, crowd, entry.news ? newsList(entry) : lacking("news")));
  // Drawn at its real width, so that its labels keep their size on a phone.
  filled(crowd, {}, [
    ...(entry.lines ? [chart(entry, crowd.clientWidth), legend(entry)] : [lacking("crowd forecast")]),
    entry.answer && html("p", {}, html("b", {}, "Outcome: "), entry.answer),
    entry.twin && html("p", {}, html("b", {}, "Negated twin: "), entry.twin),
    entry.url && html("p", {}, link(entry.url, "See it on its platform")),
  ]);
}

function row(entry) {
  const days = entry.last ? `${entry.first} to ${entry.last}` : entry.first && `from ${entry.first}`;
  const details = html(
    "details",
    {},
    html(
      "summary",
      {},
      html("span", { class: "asked" }, entry.text),
      html("span", { class: entry.answer ? "tag answered" : "tag" }, entry.answer ?? entry.status),
      html("small", {}, joined(entry.id, entry.platform, entry.type, entry.category, entry.split, days)),
    ),
  );
  details.addEventListener("toggle", () => fill(details, entry), { once: true });
  return details;
}

function showMore() {
  const shown = byId("list").childElementCount;
  byId("list").append(...matches.slice(shown, shown + PAGE_SIZE).map(row));
  byId("more").hidden = shown + PAGE_SIZE >= matches.length;
}

function search() {
  const words = folded(byId("search").value).split(/\s+/).filter(Boolean);
  const chosen = FILTERS.map((name) => [name, byId(name).value]).filter(([, value]) => value);
  const needsNews = byId("with-news").checked;
  const textOf = (entry) =>
    (entry.searched ??= folded(joined(entry.id, entry.text, entry.twin, entry.platform, entry.category)));
  matches = entries.filter(
    (entry) =>
      (entry.news || !needsNews) &&
      chosen.every(([name, value]) => entry[name] === value) &&
      words.every((word) => textOf(entry).includes(word)),
  );
  const [found, all] = [matches, entries].map((each) => each.length.toLocaleString("en"));
  byId("found").textContent = `${found} of ${all} questions, latest first`;
  byId("list").replaceChildren();
  showMore();
}

for (const name of FILTERS) {
  const values = [...new Set(entries.map((entry) => entry[name]))].filter(Boolean).sort();
  byId(name).append(...values.map((value) => new Option(value)));
  byId(name).hidden = !values.length;
}
document.querySelector("search").addEventListener("input", search);
byId("more").addEventListener("click", showMore);
// A touch screen shows no tooltips.
document.querySelector(".calendar")?.addEventListener("click", (event) => {
  byId("day").textContent = event.target.title;
});
search();
