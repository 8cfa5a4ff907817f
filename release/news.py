"""Write each day's candidates and a pointer to each of their articles, a day at a time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from autocast.common.articles import fetch_articles
from autocast.common.days import day_of
from autocast.common.digests import digest_bytes, digest_text
from autocast.common.errors import AutocastError
from autocast.common.progress import track
from autocast.common.releases import (
    CANDIDATE_SCHEMA,
    NEWS_TEXT,
    POINTER_SCHEMA,
    POINTERS,
    SPLITS,
    table_file,
)
from autocast.common.schemas import ARTICLES, RETRIEVED
from autocast.common.store import COMPRESSION, Store
from autocast.release.provenance import damaged_input
from autocast.release.rules import Rules
from autocast.release.splits import Question, Splits
from autocast.release.tables import Folder

_TEXT_SCHEMA = pa.schema(map(ARTICLES.schema.field, ("article_id", "title", "text")))
_ALL_BUT_TEXT = [name for name in ARTICLES.schema.names if name != "text"]
_CANDIDATES_PER_GROUP = 100_000
_POINTERS_PER_GROUP = 20_000
_TEXTS_PER_GROUP = 1_000


class _RowGroups:
    """Gathers days, which can hold one row or a million, into row groups of one size."""

    def __init__(self, writer: pq.ParquetWriter, size: int) -> None:
        self._writer, self._size = writer, size
        self._waiting, self._count = [writer.schema.empty_table()], 0

    def add(self, rows: pa.Table) -> None:
        self._waiting.append(rows)
        self._count += len(rows)
        if self._count >= self._size:
            self.flush(self._count - self._count % self._size)

    def flush(self, count: int | None = None) -> None:
        rows = pa.concat_tables(self._waiting).combine_chunks()
        if len(done := rows[:count]):
            self._writer.write_table(done, self._size)
        self._waiting, self._count = [rows[len(done) :]], len(rows) - len(done)


@contextmanager
def _streaming(folder: Folder, file: str, schema: pa.Schema, size: int) -> Iterator[_RowGroups]:
    with (
        folder.draft(file) as draft,
        pq.ParquetWriter(draft, schema, compression=COMPRESSION) as writer,
    ):
        groups = _RowGroups(writer, size)
        yield groups
        groups.flush()


class _Openings:
    """Which questions, of which split, may have articles on a day."""

    def __init__(self, splits: Splits) -> None:
        rows: list[Question] = [row for split in SPLITS for row in splits.questions[split]]
        self._ids = pa.array([row["question_id"] for row in rows], pa.string())
        self._first = np.array([day_of(row["opened_at"]).toordinal() for row in rows])
        self._last = np.array([row["last_day"].toordinal() for row in rows])
        self._split = np.repeat(range(len(SPLITS)), [len(splits.questions[s]) for s in SPLITS])

    def _are_open(self, day: date) -> np.ndarray:
        return (self._first <= day.toordinal()) & (day.toordinal() <= self._last)

    def any_on(self, day: date) -> bool:
        return bool(self._are_open(day).any())

    def split_numbers(self, day: date, ids: pa.ChunkedArray) -> pa.ChunkedArray:
        """For each id, its split's place in `SPLITS`, or null unless it is open."""
        are_open = self._are_open(day)
        return pa.array(self._split[are_open]).take(pc.index_in(ids, self._ids.filter(are_open)))


def write_news(folder: Folder, splits: Splits, rules: Rules) -> Counter[str]:
    store, openings, counts = folder.store, _Openings(splits), Counter(candidates=0, articles=0)
    digests = RETRIEVED.digests(store)
    days = [day for day in digests if rules.admits_news_of(day) and openings.any_on(day)]
    with ExitStack() as files:

        def stream(file: str, schema: pa.Schema, size: int) -> _RowGroups:
            return files.enter_context(_streaming(folder, file, schema, size))

        candidates = [
            stream(table_file("candidates", split), CANDIDATE_SCHEMA, _CANDIDATES_PER_GROUP)
            for split in SPLITS
        ]
        pointers = stream(POINTERS, POINTER_SCHEMA, _POINTERS_PER_GROUP)
        texts = stream(NEWS_TEXT, _TEXT_SCHEMA, _TEXTS_PER_GROUP) if rules.include_text else None
        for day in track(days, "release", len(days)):
            hits = _in_bm25_order(_read_hits(store, day, digests[day]))
            numbers = openings.split_numbers(day, hits["question_id"])
            hits, numbers = hits.filter(numbers.is_valid()), numbers.drop_null()
            if not len(hits):
                continue
            articles = _pointers(store, day, hits)
            pinned = _pin(day, hits, articles)
            for number in pc.unique(numbers).to_pylist():
                candidates[number].add(pinned.filter(pc.equal(numbers, number)))
            pointers.add(articles)
            if texts:
                ids = articles["article_id"].to_pylist()
                texts.add(fetch_articles(store, ids, ["title", "text"]))
            counts.update(candidates=len(hits), articles=len(articles))
    return counts


def _read_hits(store: Store, day: date, digest: str) -> pa.Table:
    if digest_bytes(data := store.read_bytes(RETRIEVED.path(day))) != digest:
        raise damaged_input(RETRIEVED.path(day))
    # Over thousands of small files, handing each column to a thread costs more than it saves.
    return pq.ParquetFile(pa.BufferReader(data)).read(use_threads=False)


def _read_articles(store: Store, day: date) -> pa.Table:
    """Without their text. A digest would have to read that too, and it is most of the corpus."""
    with store.open(ARTICLES.path(day)) as file:
        try:
            partition = pq.ParquetFile(file, pre_buffer=not store.is_local)
            return partition.read(_ALL_BUT_TEXT, use_threads=False)
        except pa.ArrowInvalid:
            raise damaged_input(ARTICLES.path(day)) from None


def _pointers(store: Store, day: date, hits: pa.Table) -> pa.Table:
    wanted = pc.unique(hits["article_id"])
    articles = _read_articles(store, day)
    articles = articles.filter(pc.is_in(articles["article_id"], wanted))
    if len(articles) < len(wanted):
        raise AutocastError(
            f"The results of {day} name articles that are no longer in the corpus. "
            "Run `autocast index build` and `autocast index retrieve`."
        )
    hashes = pa.array([digest_text(title or "") for title in articles["title"].to_pylist()])
    return articles.append_column("title_hash", hashes).select(POINTER_SCHEMA.names)


def _pin(day: date, hits: pa.Table, articles: pa.Table) -> pa.Table:
    places = pc.index_in(hits["article_id"], articles["article_id"].combine_chunks())
    pins = [articles["text_hash"].take(places), articles["crawled_at"].is_null().take(places)]
    days = pa.repeat(pa.scalar(day, pa.date32()), len(hits))
    return pa.Table.from_arrays([days, *hits.columns, *pins], schema=CANDIDATE_SCHEMA)


def _in_bm25_order(hits: pa.Table) -> pa.Table:
    """Undo any reranking, so that a release is the same with and without it."""
    if hits["rerank_score"].null_count == hits.num_rows:
        return hits
    order = [("question_id", "ascending"), ("bm25", "descending"), ("article_id", "ascending")]
    columns = dict(zip(hits.column_names, hits.sort_by(order).columns, strict=True))
    unscored = pa.nulls(hits.num_rows, pa.float32())
    return pa.table(columns | {"rank": hits["rank"], "rerank_score": unscored})
