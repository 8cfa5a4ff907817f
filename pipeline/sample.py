"""Write the demo's synthetic world as Common Crawl and Metaculus would serve it."""

from __future__ import annotations

import gzip
import io
import json
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from html import escape
from importlib.resources import files
from pathlib import Path
from typing import Any

from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from autocast.common.days import ONE_DAY, start_of

_DAYS_OPEN = 3
_FIRST_ID = 9_000_001


@dataclass(frozen=True)
class Sample:
    source: Path
    questions: Path
    first_day: date
    cutoff: date
    last_day: date


@dataclass(frozen=True)
class _Episode:
    """One story, told about one town."""

    number: int
    town: str
    opened_at: datetime
    story: dict[str, Any]
    outcome: dict[str, str]

    @property
    def closed_at(self) -> datetime:
        return self.opened_at + timedelta(days=_DAYS_OPEN)

    def tell(self, template: str) -> str:
        deadline = f"{self.closed_at.day} {self.closed_at:%B %Y}"
        return template.format(town=self.town, deadline=deadline)


def write_sample(folder: Path) -> Sample:
    world = tomllib.loads(files("autocast.pipeline").joinpath("sample.toml").read_text("utf-8"))
    openings = [
        start_of(world["first_day"]) + timedelta(days=turn * (_DAYS_OPEN + 1), hours=6)
        for turn in range(len(world["towns"]))
    ]
    episodes: list[_Episode] = []
    for turn, (town, opened_at) in enumerate(zip(world["towns"], openings, strict=True)):
        for story in world["stories"]:
            outcome = story["outcomes"][turn % len(story["outcomes"])]
            episodes.append(_Episode(_FIRST_ID + len(episodes), town, opened_at, story, outcome))
    _write_crawl(folder, episodes, world)
    questions = folder / "posts.json"
    questions.write_text(json.dumps({"results": [_post(each) for each in episodes]}), "utf-8")
    last_day = episodes[-1].closed_at.date()
    return Sample(folder, questions, world["first_day"], openings[-2].date(), last_day)


def _write_crawl(folder: Path, episodes: list[_Episode], world: dict[str, Any]) -> None:
    pages_by_day = defaultdict(list)
    for episode in episodes:
        for crawled_at, url, page in _pages(episode, world):
            pages_by_day[crawled_at.date()].append((crawled_at, url, page))
    listings = defaultdict(list)
    for serial, (day, pages) in enumerate(sorted(pages_by_day.items())):
        month = f"crawl-data/CC-NEWS/{day:%Y/%m}"
        path = f"{month}/CC-NEWS-{day:%Y%m%d}000000-{serial:05}.warc.gz"
        listings[month].append(f"{path}\n")
        (folder / month).mkdir(parents=True, exist_ok=True)
        with (folder / path).open("wb") as file:
            writer = WARCWriter(file)
            for crawled_at, url, page in pages:
                headers = [("Content-Type", "text/html; charset=utf-8")]
                record = writer.create_warc_record(
                    url,
                    "response",
                    io.BytesIO(page.encode()),
                    http_headers=StatusAndHeaders("200 OK", headers, "HTTP/1.1"),
                    warc_headers_dict={"WARC-Date": f"{crawled_at:%Y-%m-%dT%H:%M:%SZ}"},
                )
                writer.write_record(record)
    for month, lines in listings.items():
        (folder / month / "warc.paths.gz").write_bytes(gzip.compress("".join(lines).encode()))


def _pages(episode: _Episode, world: dict[str, Any]) -> Iterator[tuple[datetime, str, str]]:
    story, outcome, opened_at = episode.story, episode.outcome, episode.opened_at
    second_day, third_day = opened_at + ONE_DAY, opened_at + 2 * ONE_DAY
    after_close = episode.closed_at + timedelta(hours=3)
    final = f"{outcome['result']}, the town crier has announced."
    reports = [
        (opened_at, opened_at, story["headline"], [story["background"]]),
        (second_day, second_day, story["update"]["headline"], [story["update"]["text"]]),
        (third_day, third_day, outcome["sign"], [outcome["detail"]]),
        # Rewritten under its old date, as live pages are. Only the crawl shows that it is late.
        (after_close, opened_at, outcome["result"], [final]),
    ]
    for part, (crawled_at, published_at, headline, paragraphs) in enumerate(reports):
        title = escape(episode.tell(headline))
        texts = [*paragraphs, world["towns"][episode.town]]
        body = "".join(f"<p>{escape(episode.tell(text))}</p>" for text in texts)
        page = (
            f'<!doctype html><html lang="en"><head><title>{title}</title>'
            f'<meta property="article:published_time" content="{published_at.isoformat()}"></head>'
            '<body><nav><a href="/">The Imaginary Gazette</a></nav>'
            f"<article><h1>{title}</h1>{body}</article>"
            f"<footer>{escape(world['notice'])}</footer></body></html>"
        )
        yield crawled_at, f"https://gazette.example/news/{episode.number}-{part}", page


def _post(episode: _Episode) -> dict[str, Any]:
    story = episode.story
    low, high = story.get("range", (None, None))
    history = [
        {
            "start_time": (episode.opened_at + timedelta(days=day, hours=6)).timestamp(),
            "centers": _crowd_forecast(episode, sureness=0.1 + 0.8 * day / _DAYS_OPEN),
        }
        for day in range(_DAYS_OPEN)
    ]
    common = {"id": episode.number, "title": episode.tell(story["question"]), "status": "resolved"}
    ends = ("scheduled_close_time", "actual_close_time", "actual_resolve_time")
    question = dict.fromkeys(ends, episode.closed_at.isoformat()) | {
        "type": story["type"],
        "description": episode.tell(story["background"]),
        "options": story.get("options"),
        "scaling": {"range_min": low, "range_max": high, "zero_point": None},
        "open_time": episode.opened_at.isoformat(),
        "resolution": episode.outcome["resolution"],
        "aggregations": {"recency_weighted": {"history": history}},
    }
    return common | {"question": common | question}


def _crowd_forecast(episode: _Episode, sureness: float) -> list[float]:
    """Part of the way from ignorance to the truth."""
    story, resolution = episode.story, episode.outcome["resolution"]
    if "range" in story:
        low, high = story["range"]
        truth = [(float(resolution) - low) / (high - low)]
    else:
        truth = [float(option == resolution) for option in story.get("options", ["yes"])]
    ignorance = 1 / max(len(truth), 2)
    return [round(ignorance + sureness * (value - ignorance), 3) for value in truth]
