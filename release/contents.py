"""The text, crowd and articles that go with a split, cut off at each question's last day."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from autocast.common.days import ONE_DAY, day_of, end_of, version_as_of
from autocast.common.errors import AutocastError
from autocast.common.releases import CANDIDATE_SCHEMA
from autocast.common.schemas import ARTICLES, RETRIEVED, VERSIONS
from autocast.common.store import Store
from autocast.release.splits import Question

Version = dict[str, Any]


def versions_by_question(store: Store) -> dict[str, list[Version]]:
    versions = defaultdict(list)
    for version in VERSIONS.read(store).to_pylist():
        versions[version["question_id"]].append(version)
    return versions


def with_text_as_of_last_day(
    question: Question, versions: list[Version], cutoff: date
) -> tuple[Question, list[Version]]:
    """The question in the wording of its last day, and the versions usable up to that day."""
    day = question["last_day"] or cutoff - ONE_DAY
    version, was_seen = version_as_of(versions, day)
    if was_seen:
        usable = [v for v in versions if v["fetched_at"] and v["fetched_at"] <= end_of(day)]
    else:
        # Backgrounds get edited as events unfold, and can state the outcome.
        version = version | {"background": None}
        usable = [version]
    wording = {"text": version["text"], "background": version["background"]}
    return question | wording | {"text_seen_later": not was_seen}, usable


class Horizons:
    """The days on which the questions of one split may have crowd values and articles."""

    def __init__(self, questions: list[Question]) -> None:
        self._ids = pa.array([row["question_id"] for row in questions], pa.string())
        self._opened = pa.array([day_of(row["opened_at"]) for row in questions], pa.date32())
        self._last = pa.array([row["last_day"] for row in questions], pa.date32())

    def crowd(self, crowd: pa.Table) -> pa.Table:
        last_day = self._last.take(pc.index_in(crowd["question_id"], self._ids))
        return crowd.filter(pc.less_equal(crowd["forecast_at"].cast(pa.date32()), last_day))

    def open_on(self, day: date) -> pa.Array:
        is_open = pc.and_(pc.less_equal(self._opened, day), pc.greater_equal(self._last, day))
        return self._ids.filter(is_open)


def daily_candidates(store: Store, horizons: dict[str, Horizons]) -> Iterator[tuple[str, pa.Table]]:
    """Each day's BM25 results for each split, pinned by text hash."""
    for day in RETRIEVED.digests(store):
        open_ids = {split: horizon.open_on(day) for split, horizon in horizons.items()}
        if not any(map(len, open_ids.values())):
            continue
        pinned = _pin(store, day)
        for split, ids in open_ids.items():
            yield split, pinned.filter(pc.is_in(pinned["question_id"], ids))


def _pin(store: Store, day: date) -> pa.Table:
    hits = _in_bm25_order(RETRIEVED.read(store, day))
    articles = ARTICLES.read(store, day, ["article_id", "text_hash", "crawled_at"])
    positions = pc.index_in(hits["article_id"], articles["article_id"].combine_chunks())
    if positions.null_count:
        raise AutocastError(
            f"The results of {day} name articles that are no longer in the corpus. "
            "Run `autocast index build` and `autocast index retrieve`."
        )
    found = articles.take(positions)
    pinned = hits.append_column("text_hash", found["text_hash"])
    pinned = pinned.append_column("date_is_claimed", pc.is_null(found["crawled_at"]))
    return pinned.cast(CANDIDATE_SCHEMA)


def _in_bm25_order(hits: pa.Table) -> pa.Table:
    """Undo any reranking, so that a release is the same with and without it."""
    if hits["rerank_score"].null_count == hits.num_rows:
        return hits
    order = [("question_id", "ascending"), ("bm25", "descending"), ("article_id", "ascending")]
    columns = dict(zip(hits.column_names, hits.sort_by(order).columns, strict=True))
    unscored = pa.nulls(hits.num_rows, pa.float32())
    return pa.table(columns | {"rank": hits["rank"], "rerank_score": unscored})
