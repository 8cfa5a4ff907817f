"""Staged text: where articles wait between their extraction and their day's partition.

A source's text lies in parts sorted by `article_id` and named FIRST-DAY_LAST-DAY_DIGEST, so a
second extraction never overwrites other text of the first.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import date
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from autocast.common.articles import make_article_id
from autocast.common.days import day_of
from autocast.common.digests import digest_bytes, digest_chunks
from autocast.common.manifests import Built, Manifest
from autocast.common.schemas import ARTICLES
from autocast.common.store import COMPRESSION, Store
from autocast.corpus.sightings import (
    SIGHTINGS,
    SIGHTINGS_FOLDER,
    content_hash,
    fingerprint,
    sightings_path,
)
from autocast.corpus.takedown_list import Takedowns

TEXT_GROUP_ROWS = 256

_FOLDER = "staging/corpus"
_PART_BYTES = 16 << 20
_BYTES_BESIDE_TEXT = 1000
_SIGHTINGS_GROUP_ROWS = 4096
_STAGED = pa.schema(
    [(name, pa.string()) for name in ("article_id", "url", "host", "title", "text")]
)

Row = dict[str, Any]


def stage_articles(store: Store, unit: str, articles: Iterable[Row]) -> Built:
    """Write a source's text, then its sightings. `details["days"]` counts its articles by day.

    An article is filed under its `day` if it has one, and otherwise by its `crawled_at`.
    """
    takedowns = Takedowns.read(store)
    days: Counter[str] = Counter()
    path = sightings_path(unit)
    with (
        store.draft(path) as draft,
        pq.ParquetWriter(draft.file, SIGHTINGS, compression=COMPRESSION) as sightings,
    ):
        for rows in _sorted_batches(map(_identify, articles)):
            days.update(row["article_id"][:10] for row in rows)
            sightings.write_table(pa.Table.from_pylist(rows, SIGHTINGS), _SIGHTINGS_GROUP_ROWS)
            digest = digest_chunks(f"{r['article_id']}{r['content_hash']}".encode() for r in rows)
            name = f"{rows[0]['article_id'][:10]}_{rows[-1]['article_id'][:10]}_{digest}.parquet"
            texts = pa.Table.from_pylist(rows, _STAGED)
            _write_part(store, f"{_FOLDER}/{unit}/{name}", _without(texts, takedowns.covers(texts)))
            rows.clear()
    return Built({path: draft.digest}, details={"days": dict(sorted(days.items()))})


def staged_parts(store: Store, unit: str, day: date) -> list[str]:
    """The parts of a source that may hold text of the day."""
    return [path for path, first, last in _parts(store, unit) if first <= str(day) <= last]


def sweep(store: Store, sources: Mapping[str, Manifest], settled_days: Collection[str]) -> None:
    """Delete the text of days whose partitions are up to date, and of unfinished work."""
    for folder in (_FOLDER, ARTICLES.folder, SIGHTINGS_FOLDER):
        store.discard_drafts(folder)
    settled = pa.array(list(settled_days), pa.string())
    for unit in store.names(_FOLDER):
        source = sources.get(unit)
        if source is not None and source.recipe is not None:
            if source.error is not None:
                # Its sightings may be newer than its manifest, so nothing is known to be settled.
                continue
            waiting = [day for day in source.built.details["days"] if day not in settled_days]
            for path, first, last in _parts(store, unit):
                if not any(first <= day <= last for day in waiting):
                    store.delete(path)
                    continue
                ids = store.read_table(path, ["article_id"])["article_id"]
                _remove_rows(store, path, pc.is_in(pc.utf8_slice_codeunits(ids, 0, 10), settled))
            if _parts(store, unit):
                continue
        store.delete_folder(f"{_FOLDER}/{unit}")


def remove_taken_down(store: Store, takedowns: Takedowns) -> None:
    for unit in store.names(_FOLDER):
        for path, _, _ in _parts(store, unit):
            _remove_rows(store, path, takedowns.covers(store.read_table(path, ["url", "host"])))


def _identify(article: Row) -> Row:
    title, text = article["title"].encode(), article["text"].encode()
    text_hash = digest_bytes(text)
    day = article.get("day") or day_of(article["crawled_at"])
    return article | {
        "article_id": make_article_id(day, article["url"], text_hash),
        "title": title,
        "text": text,
        "text_hash": text_hash,
        "fingerprint": fingerprint(article["text"]),
        "content_hash": content_hash(title, text),
    }


def _sorted_batches(rows: Iterator[Row]) -> Iterator[list[Row]]:
    while True:
        batch, size = [], 0
        while size < _PART_BYTES and (row := next(rows, None)) is not None:
            batch.append(row)
            size += len(row["text"]) + len(row["title"]) + _BYTES_BESIDE_TEXT
        if not batch:
            return
        batch.sort(key=lambda row: row["article_id"])
        yield batch


def _parts(store: Store, unit: str) -> list[tuple[str, str, str]]:
    """Each part's path, first day and last day."""
    names = store.names(f"{_FOLDER}/{unit}")
    return [(f"{_FOLDER}/{unit}/{name}", name[:10], name[11:21]) for name in names]


def _without(rows: pa.Table, unwanted: pa.Array) -> pa.Table:
    return rows.filter(pc.invert(unwanted)) if pc.any(unwanted).as_py() else rows


def _remove_rows(store: Store, path: str, unwanted: pa.Array) -> None:
    if pc.any(unwanted).as_py():
        _write_part(store, path, _without(store.read_table(path), unwanted))


def _write_part(store: Store, path: str, rows: pa.Table) -> None:
    if not rows.num_rows:
        store.delete(path)
        return
    store.write_table(
        path,
        rows,
        row_group_size=TEXT_GROUP_ROWS,
        use_dictionary=False,
        write_statistics=["article_id"],
    )
