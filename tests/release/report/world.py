"""A synthetic store with a gap, claimed dates, a duplicate, and markup in every kind of text."""

import json

from selectolax.lexbor import LexborHTMLParser

from autocast.common.schemas import ARTICLES, RETRIEVED
from autocast.corpus.imports import import_articles
from autocast.pipeline.report import write_report
from tests.synthetic import at, on, put_day, put_questions, question

MARKUP = '</script><!--<script>window.planted=1</script><img src=x onerror="window.planted=1">'
FERRY = "Will the ferry sail to Ålvik?"


def fill(store, folder):
    def article(title, **dates):
        url = f"https://gazette.example/{len(title)}"
        return {"url": url, "title": title, "text": f"The story of {title}."} | dates

    articles = [
        article("Ferry ordered", crawled_at="2020-01-02"),
        article(MARKUP, crawled_at="2020-01-03"),
        article("Ferry is said to float", published_at="2020-01-05"),
        article("Tides", crawled_at="2020-01-05", url="https://wire.example/tides"),
        article("Ferry ordered", crawled_at="2020-01-05"),
        article("The ferry sailed", crawled_at="2020-01-08"),
    ]
    (folder / "news.jsonl").write_text("\n".join(map(json.dumps, articles)))
    import_articles(store, [folder / "news.jsonl"], trust_claimed_dates=True)
    for day in ARTICLES.digests(store):
        rows = ARTICLES.read(store, day).sort_by("title").to_pylist()
        hits = [
            {"question_id": "ferry", "rank": rank, "article_id": row["article_id"]}
            | {"bm25": 1, "bm25_share": 1 / (rank + day.day % 2)}
            for rank, row in enumerate(rows, 1)
        ]
        put_day(store, RETRIEVED, day, hits)

    ferry = {"closed_at": at("2020-01-08"), "resolved_at": at("2020-01-08"), "category": "Economy"}
    early = {"opened_at": at("2019-01-01"), "closed_at": at("2019-02-01")}
    early |= {"resolved_at": at("2019-02-01"), "category": "Social", "subcategory": "Sports"}
    questions = [
        question("ferry", text=FERRY, url="https://ask.example/ferry", **ferry),
        question(
            "ferry-not", text="Will it stay moored?", answer="no", negation_of="ferry", **ferry
        ),
        question("regatta", text="Will the regatta be held?", answer="no", **early),
        question(
            "marked",
            **dict.fromkeys(("text", "category", "subcategory", "platform"), MARKUP),
            qtype="mc",
            choices=[MARKUP, "Kelp Party"],
            answer="A",
            url="javascript:window.planted=1",
        ),
        question("plums", qtype="num", choices=None, answer="0.5", answer_value=250)
        | {"range_min": 0, "range_max": 500},
        question("far", status="open", answer=None, closed_at=None, resolved_at=None)
        | {"opened_at": at("2019-06-01"), "scheduled_close_at": at("9999-12-31")},
    ]
    points = [
        ("ferry", "2020-01-02T01:00", [0.1]),
        ("ferry", "2020-01-02T09:00", [0.35]),
        ("ferry", "2020-01-06", [0.75]),
        ("ferry", "2020-01-08T01:00", [0.99]),
        ("regatta", "2019-01-02", [0.32]),
        ("marked", "2020-01-02", [0.2, 0.3, 0.5]),
        ("marked", "2020-01-03", [0.6, 0.4]),
        ("plums", "2020-01-03", [0.4]),
    ]
    crowd = [{"question_id": i, "forecast_at": at(when), "forecast": p} for i, when, p in points]
    put_questions(store, questions, crowd)


CUTOFF = on("2019-12-01")


class Page:
    """A store's report, written and parsed."""

    def __init__(self, store, folder, release=None):
        self.file = folder / "report.html"
        self.report = write_report(store, self.file, release)
        self.source = self.file.read_text("utf-8")
        self.tree = LexborHTMLParser(self.source)
        self.entries = {e["id"]: e for e in json.loads(self.tree.css_first("#entries").text())}

    def rows(self, selector):
        rows = self.tree.css(f"{selector} tbody tr")
        return [[cell.text().strip() for cell in row.css("td")] for row in rows]

    def days(self, selector):
        return [cell.attributes["title"] for cell in self.tree.css(f".calendar {selector}")]
