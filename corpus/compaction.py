"""Write one day's partition. Sightings alone decide its rows; text is then streamed to them."""

import heapq
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from autocast.common.days import ONE_DAY
from autocast.common.digests import digest_chunks
from autocast.common.manifests import Built, Manifest
from autocast.common.schemas import ARTICLES
from autocast.common.store import COMPRESSION, Store
from autocast.corpus.sightings import SIGHTINGS, content_hash, read_days, sightings_path
from autocast.corpus.staging import TEXT_GROUP_ROWS, staged_parts
from autocast.corpus.takedown_list import Takedowns

DUPLICATE_WINDOW = timedelta(days=30)

# The earliest sighting wins, and a crawl beats a claim. Ties go by content, never by arrival.
_PRECEDENCE = ["fingerprint", "crawled_at", "article_id", "content_hash", "warc", "offset"]
_PRECEDENCE += ["published_at", "modified_at", "language"]

Text = tuple[bytes, bytes, bytes]


@dataclass(frozen=True)
class Day:
    """`sources` sighted articles on the day; `earlier` has those of each day in its window."""

    day: date
    sources: Sequence[str]
    earlier: Sequence[Sequence[str]]
    previous: Manifest


def compact_day(store: Store, work: Day) -> Built:
    """`details["lacking"]` names the sources whose text was needed and is no longer stored."""
    sighted = _read_sightings(store, work)
    novel = _first_sightings(store, work, sighted)
    counts = {"duplicates": sighted.num_rows - novel.num_rows}
    del sighted
    kept = novel.filter(pc.invert(Takedowns.read(store).covers(novel))).sort_by("article_id")
    counts["taken_down"] = novel.num_rows - kept.num_rows
    del novel

    path, previous = ARTICLES.path(work.day), work.previous
    details = {"rows": _digest_rows(kept), "lacking": []}
    if previous.error is None and previous.built.details == details and store.exists(path):
        return Built(previous.built.outputs, counts | {"articles": kept.num_rows}, details)
    digest, lacking = _write_partition(store, work, kept)
    counts["articles"] = kept.num_rows - len(lacking)
    details["lacking"] = sorted({work.sources[source] for source in lacking})
    return Built({path: digest}, counts, details)


def _read_sightings(store: Store, work: Day) -> pa.Table:
    tables = [SIGHTINGS.append(pa.field("source", pa.int32())).empty_table()]
    for number, unit in enumerate(work.sources):
        for rows in read_days(store, sightings_path(unit), work.day, work.day, SIGHTINGS.names):
            source = pa.repeat(pa.scalar(number, pa.int32()), rows.num_rows)
            tables.append(rows.append_column("source", source))
    return pa.concat_tables(tables)


def _first_sightings(store: Store, work: Day, sighted: pa.Table) -> pa.Table:
    if not sighted.num_rows:
        return sighted
    order = pc.sort_indices(sighted, [(name, "ascending") for name in _PRECEDENCE]).to_numpy()
    prints, firsts = np.unique(sighted["fingerprint"].to_numpy()[order], return_index=True)
    is_novel = np.ones(len(prints), bool)
    window = (work.day - DUPLICATE_WINDOW, work.day - ONE_DAY)
    for unit in {unit for units in work.earlier for unit in units}:
        for rows in read_days(store, sightings_path(unit), *window, ["fingerprint"]):
            seen = rows["fingerprint"].to_numpy()
            places = np.searchsorted(prints, seen).clip(max=len(prints) - 1)
            is_novel[places[prints[places] == seen]] = False
    return sighted.take(order[firsts[is_novel]])


def _digest_rows(kept: pa.Table) -> str:
    # Joined as text, because Arrow's own buffers may differ between equal tables.
    columns = [pc.cast(_as_number(kept[name]), pa.string()) for name in _PRECEDENCE[1:]]
    lines = pc.binary_join_element_wise(*columns, "\n", null_handling="replace")
    return digest_chunks(lines.cast(pa.binary()).to_pylist())


def _as_number(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return column.cast(pa.int64()) if pa.types.is_timestamp(column.type) else column


def _write_partition(store: Store, work: Day, kept: pa.Table) -> tuple[str, list[int]]:
    """The file's digest, and the source of each row whose text was not found."""
    units = [work.sources[number] for number in pc.unique(kept["source"]).to_pylist()]
    staged = [part for unit in units for part in staged_parts(store, unit, work.day)]
    streams = [_texts(store, part, work.day) for part in staged]
    offers = heapq.merge(_stored_texts(store, work), *streams)
    offer = next(offers, None)
    lacking: list[int] = []
    with (
        store.draft(ARTICLES.path(work.day)) as draft,
        pq.ParquetWriter(
            draft.file,
            ARTICLES.schema,
            compression=COMPRESSION,
            use_dictionary=["host", "language", "warc"],
            write_statistics=["article_id", "host", "crawled_at", "published_at"],
        ) as partition,
    ):
        for start in range(0, kept.num_rows, TEXT_GROUP_ROWS):
            rows = kept.slice(start, TEXT_GROUP_ROWS)
            ids = rows["article_id"].cast(pa.binary()).to_pylist()
            found: list[Text | None] = []
            for article_id, wanted in zip(ids, rows["content_hash"].to_pylist(), strict=True):
                match = None
                while offer is not None and offer[0] <= article_id:
                    if not match and offer[0] == article_id and content_hash(*offer[1:]) == wanted:
                        match = offer
                    offer = next(offers, None)
                found.append(match)
            for position, name in ((1, "title"), (2, "text")):
                column = pa.array([each and each[position] for each in found], pa.string())
                rows = rows.append_column(name, column)
            if None in found:
                lacking += rows["source"].filter(rows["text"].is_null()).to_pylist()
                rows = rows.filter(rows["text"].is_valid())
            if rows.num_rows:
                partition.write_table(rows.select(ARTICLES.schema.names).combine_chunks())
    return draft.digest, lacking


def _texts(store: Store, path: str, day: date) -> Iterator[Text]:
    for rows in read_days(store, path, day, day, ["article_id", "title", "text"]):
        columns = [column.cast(pa.binary()).to_pylist() for column in rows.columns]
        del rows
        yield from zip(*columns, strict=True)


def _stored_texts(store: Store, work: Day) -> Iterator[Text]:
    """What can be read of the partition that is being replaced."""
    path = ARTICLES.path(work.day)
    try:
        with suppress(FileNotFoundError):
            yield from _texts(store, path, work.day)
    except (OSError, pa.ArrowException):
        # Taking an outage for damage would replace a sound partition with an empty one.
        digest = store.digest(path)
        if digest == work.previous.built.outputs.get(path):
            raise
