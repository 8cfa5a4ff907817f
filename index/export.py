"""Retrieved articles for other tools: TREC runs, and the paper's training JSON for FiD."""

import json
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from autocast.common.articles import fetch_articles
from autocast.common.days import day_of
from autocast.common.errors import AutocastError
from autocast.common.passages import best_passage
from autocast.common.pooling import best_of_each_day, best_up_to
from autocast.common.store import Store
from autocast.index.export_sources import Batch, Question, release_batches, store_batches

Row = dict[str, Any]

# The number of articles that each format holds by default: for a day if daily, else in all.
FORMATS = {"trec": 10, "trec-daily": 10, "fid-static": 15, "fid-temporal": 1}

_ARTICLES_HELD = 20_000


@dataclass(frozen=True)
class View:
    """Which articles to write, and in which of the `FORMATS`."""

    format: str = "trec"
    k: int | None = None
    half_life_days: float | None = None
    passage_words: int | None = None

    def __post_init__(self) -> None:
        if self.format not in FORMATS:
            raise AutocastError(f"There is no format {self.format}. Use {', '.join(FORMATS)}.")
        if self.half_life_days is not None and self.format not in ("trec", "fid-static"):
            raise AutocastError(f"{self.format} pools no days, so it takes no half-life.")
        if self.passage_words is not None and not self.format.startswith("fid"):
            raise AutocastError(f"{self.format} holds no text, so it takes no passage length.")


def export(
    store: Store, file: Path, view: View, release: str | None = None, split: str = "train"
) -> int:
    """Write the `retrieved` table, or a split of a release, whole or not at all.

    Returns the number of lines of a TREC run, or of questions in the JSON.
    """
    file = file.resolve()
    if (file.exists() and not file.is_file()) or not file.parent.is_dir():
        raise AutocastError(f"{file} cannot be written. Name a file in a folder that exists.")
    batches = release_batches(store, release, split) if release else store_batches(store)
    draft, count = file.with_name(f".{uuid.uuid4().hex}.part"), 0
    try:
        with draft.open("w", encoding="utf-8") as out:
            if view.format.startswith("trec"):
                for batch in batches:
                    lines = list(_trec_lines(_choose(batch, view), view))
                    out.writelines(lines)
                    count += len(lines)
            else:
                out.write("[")
                for record in (each for batch in batches for each in _records(store, batch, view)):
                    out.write(f"{',' if count else ''}\n{json.dumps(record)}")
                    count += 1
                out.write("\n]\n")
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
    return count


def _choose(batch: Batch, view: View) -> dict[str, list[Row]]:
    """Each question's `day`, `article_id` and `score`, best first within each day or in all."""
    k = view.k or FORMATS[view.format]
    if view.format == "trec-daily":
        # Each day is a topic of its own, so a copy of an earlier day's article stays.
        order = [("rerank_score", "descending"), ("rank", "ascending")]
        rows = batch.candidates.sort_by([("day", "ascending"), *order])
    elif view.format == "fid-temporal":
        rows = best_of_each_day(batch.candidates, k)
    else:
        rows = best_up_to(batch.candidates, batch.last_days, k, view.half_life_days)
    if "score" not in rows.column_names:
        rows = rows.append_column("score", pc.coalesce(rows["rerank_score"], rows["bm25"]))
    chosen = defaultdict(list)
    for row in rows.select(["question_id", "day", "article_id", "score"]).to_pylist():
        chosen[row["question_id"]].append(row)
    return chosen


def _trec_lines(chosen: dict[str, list[Row]], view: View) -> Iterator[str]:
    for question_id, rows in sorted(chosen.items()):
        # White space parts the columns, and users' own ids may hold some.
        name = quote(question_id)
        topics = defaultdict(list)
        for row in rows:
            topics[f"{name}@{row['day']}" if view.format == "trec-daily" else name].append(row)
        for topic, hits in topics.items():
            for rank, hit in enumerate(hits[: view.k or FORMATS[view.format]], 1):
                yield f"{topic} Q0 {hit['article_id']} {rank} {hit['score']:.9g} autocast\n"


def _records(store: Store, batch: Batch, view: View) -> Iterator[Row]:
    chosen = _choose(batch, view)
    for questions in _fitting_in_memory(batch.questions, chosen):
        ids = (row["article_id"] for each in questions for row in chosen[each["question_id"]])
        rows = fetch_articles(store, ids, ["title", "text"]).to_pylist()
        articles = {row["article_id"]: row for row in rows}
        for question in questions:
            contexts = [
                (row["day"], _context(question, row, articles, view))
                for row in chosen[question["question_id"]]
            ]
            if view.format == "fid-static":
                yield _describe(question) | {"ctxs": [context for _, context in contexts]}
            else:
                yield _describe(question) | {"targets": _targets(question, batch.crowd, contexts)}


def _fitting_in_memory(
    questions: list[Question], chosen: dict[str, list[Row]]
) -> Iterable[list[Question]]:
    groups, held = defaultdict(list), 0
    for question in questions:
        held += len(chosen[question["question_id"]])
        groups[held // _ARTICLES_HELD].append(question)
    return groups.values()


def _context(question: Question, row: Row, articles: dict[str, Row], view: View) -> Row:
    if (article := articles.get(row["article_id"])) is None:
        raise AutocastError(
            f"The text of {row['article_id']} is not in the store. Restore it with `autocast "
            "release hydrate`, or if it was taken down, make a new release."
        )
    text = article["text"]
    if view.passage_words:
        text = best_passage(question["text"], text, view.passage_words)
    title = article["title"] or ""
    return {"id": row["article_id"], "title": title, "text": text, "score": row["score"]}


def _describe(question: Question) -> Row:
    choices = question["choices"]
    if question["qtype"] == "num":
        choices = {end: _bound(question, question[f"range_{end}"]) for end in ("min", "max")}
        choices["deriv_ratio"] = question["deriv_ratio"]
    return {
        "question_id": question["question_id"],
        "question": question["text"],
        "answers": [] if question["answer"] is None else [question["answer"]],
        "choices": choices,
        "qtype": question["qtype"],
        "question_expiry": str(question["last_day"] + timedelta(1)),
    }


def _bound(question: Question, value: float | None) -> float | str | None:
    if value is None or not question["is_date"]:
        return value
    return str((datetime.fromtimestamp(0, UTC) + timedelta(seconds=value)).date())


def _targets(question: Question, crowd: pa.Table, contexts: list[tuple[date, Row]]) -> list[Row]:
    """A step for each day with a crowd forecast or an article. The crowd carries forward."""
    forecasts, articles = defaultdict(list), defaultdict(list)
    own = crowd.filter(pc.equal(crowd["question_id"], question["question_id"]))
    for point in own.to_pylist():
        if (day := day_of(point["forecast_at"])) <= question["last_day"]:
            forecasts[day].append(point["forecast"])
    for day, context in contexts:
        articles[day].append(context)
    steps, target = [], None
    for day in sorted(forecasts.keys() | articles.keys()):
        if day in forecasts:
            mean = np.mean(forecasts[day], axis=0).tolist()
            target = mean if question["qtype"] == "mc" else mean[0]
        steps.append({"date": str(day), "target": target, "ctxs": articles.get(day)})
    return steps
