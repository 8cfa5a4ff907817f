"""A synthetic store with each kind of question in each split, and news on every day."""

import json
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from autocast.common.days import days_between
from autocast.common.releases import Release
from autocast.common.schemas import RETRIEVED
from autocast.release.create import seal_release
from autocast.release.rules import Rules
from tests.synthetic import at, on, put_articles, put_day, put_questions, question

RULES = Rules(on("2020-01-06"))
DAYS = days_between(on("2020-01-01"), on("2020-01-11"))
NUMBER = {"qtype": "num", "choices": None, "deriv_ratio": 1.0, "is_date": False}


def ending(day):
    moment = at(f"2020-01-{day:02}T12:00")
    return {"scheduled_close_at": moment, "closed_at": moment, "resolved_at": moment}


def questions():
    undated = {"forecaster_count": 40, "source_links": ["https://news.example/verdict"]}
    originals = [
        question("M1", text="Will Arvale open its dam?", **ending(3), **undated),
        question("M2", text="Who will be mayor of Brindle?", **ending(3))
        | {"qtype": "mc", "choices": ["Ada", "Bo", "Cy"], "answer": "C"},
        question("M3", text="Will Corwick flood?", answer="no", **ending(4)),
        question("M4", text="Will Dunmere’s mill close?", **ending(9), **undated),
        question("M5", text="How deep will Elstow lake be?", **ending(10), **NUMBER)
        | {"range_min": 0.0, "range_max": 20.0, "answer": "0.25", "answer_value": 5.0},
        question("M6", text="When will the Fennow ferry sail?", **ending(8), **NUMBER)
        | {"range_min": 1577836800.0, "range_max": 1609459200.0, "is_date": True, "answer": "0.5"},
        question("M7", text="Will Greyholm secede?", status="open", answer=None, **undated)
        | {"closed_at": None, "resolved_at": None, "scheduled_close_at": at("2030-01-01")},
    ]
    twins = [
        row
        | {"question_id": f"{row['question_id']}-not", "negation_of": row["question_id"]}
        | {"text": f"Is it false that: {row['text']}"}
        | {"answer": {"yes": "no", "no": "yes"}.get(row["answer"])}
        for row in originals
        if row["qtype"] == "t/f"
    ]
    return originals + twins


def fill(store, rows=None):
    """Crowd values and results run on to the last day, far past every close."""
    rows = rows or questions()
    crowd = [
        {"question_id": row["question_id"], "forecast_at": at(f"{day}T23:59:59")}
        | {"forecast": [0.2, 0.3, 0.5] if row["qtype"] == "mc" else [day.day / 100]}
        for row in rows
        for day in DAYS
    ]
    versions = [
        row | {"fetched_at": at(day), "background": f"As of {day}."}
        for row in rows
        for day in ("2020-01-01", "2020-01-08", "2020-01-20")
    ]
    put_questions(store, rows, crowd, versions)
    for day in DAYS:
        [article_id] = put_articles(store, day, [{"title": "Headline", "text": f"News of {day}"}])
        hits = [
            {"question_id": question_id, "rank": 1, "article_id": article_id, "bm25": 1.0}
            for question_id in sorted(row["question_id"] for row in rows)
        ]
        put_day(store, RETRIEVED, day, hits)
    return store


def seal(store, name="r1", **rules):
    seal_release(store, name, replace(RULES, **rules))
    return Release.open(store, name)


def folder_of(release):
    return Path(release.store.root, "releases", release.name)


def rewrite(release, file, change):
    """Replace the rows of a sealed file by `change(rows)`."""
    path = folder_of(release) / file
    if path.suffix == ".json":
        path.write_text(json.dumps(change(json.loads(path.read_text()))))
    else:
        table = pq.read_table(path)
        pq.write_table(pa.Table.from_pylist(change(table.to_pylist()), table.schema), path)
