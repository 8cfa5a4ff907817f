"""Recover one day's articles, from WARC records or from a release's own text."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import date
from functools import partial
from itertools import groupby
from pathlib import PurePosixPath
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from autocast.common.articles import hydrated_path
from autocast.common.digests import digest_text
from autocast.common.errors import AutocastError
from autocast.common.manifests import Built
from autocast.common.releases import NEWS_TEXT, Release
from autocast.common.schemas import ARTICLES
from autocast.corpus.download import AbsentError, Chunks, download
from autocast.corpus.extract import Tally, read_articles
from autocast.corpus.guard import borrow_guard
from autocast.corpus.records import MAX_RECORD_BYTES
from autocast.corpus.settings import ALL_LANGUAGES, CorpusSettings
from autocast.release.hydrated import add_hydrated
from autocast.release.ranges import ReadRange, open_ranges

_EXTRACTORS = ("autocast", "newspaper")
_MISMATCH = (
    "the text does not match its hash; check the source, and use the version of Autocast that "
    "provenance.json names"
)

Row = dict[str, Any]


def check_reachable(settings: CorpusSettings, pointer: Row) -> None:
    """A mistyped address should fail once, and not after retries on each of a thousand days."""
    with open_ranges(settings) as read, suppress(AbsentError):
        read(_warc(pointer), 0, 1)


def _warc(pointer: Row) -> str:
    """A release is someone else's file, so its paths must not lead out of the source."""
    path = PurePosixPath(pointer["warc"])
    if path.is_absolute() or ".." in path.parts:
        raise AutocastError(f"the pointer of {pointer['article_id']} leads outside the source")
    return str(path)


@dataclass(frozen=True)
class Recovery:
    release: Release
    day: date
    pointers: pa.Table
    settings: CorpusSettings

    def build(self) -> Built:
        """What checks out is kept, even if the rest fails."""
        pointers, found, faults = self.pointers.to_pylist(), {}, list[str]()
        wanted = defaultdict(list)
        for pointer in pointers:
            wanted[_pinned(pointer)].append(pointer)
        has_text = self.release.description["include_text"]
        try:
            for page in self._included() if has_text else self._extracted(pointers, faults):
                texts = {"title": page["title"], "text": page["text"]}
                found.update({each["article_id"]: each | texts for each in wanted[_hashes(page)]})
        except (AutocastError, OSError) as error:
            faults.insert(0, str(error))
        outputs = {}
        if found:
            rows = pa.Table.from_pylist(list(found.values()), ARTICLES.schema)
            outputs[hydrated_path(self.day)] = add_hydrated(self.release.store, self.day, rows)
        if lost := [each["article_id"] for each in pointers if each["article_id"] not in found]:
            raise AutocastError(
                f"{len(lost):,} of {len(pointers):,} articles, such as {lost[0]}, were not "
                f"recovered: {faults[0] if faults else _MISMATCH}"
            )
        return Built(outputs, {"recovered": len(found)})

    def _included(self) -> list[Row]:
        store, ids = self.release.store, self.pointers["article_id"]
        bounds = [("article_id", ">=", ids[0].as_py()), ("article_id", "<=", ids[-1].as_py())]
        path = store.locate(self.release.path(NEWS_TEXT))
        return list(pq.read_table(path, filesystem=store.filesystem, filters=bounds).to_pylist())

    def _extracted(self, pointers: list[Row], faults: list[str]) -> Iterator[Row]:
        by_place = sorted(pointers, key=lambda each: (each["warc"], each["offset"] or 0))
        with open_ranges(self.settings) as read:
            for warc, group in groupby(by_place, _warc):
                try:
                    yield from self._from_warc(read, warc, list(group))
                except AbsentError as error:
                    faults.append(f"{error}; name a source that has it with --source")

    def _from_warc(self, read: ReadRange, warc: str, pointers: list[Row]) -> Iterator[Row]:
        readers: list[tuple[Callable[[], Chunks], list[Row]]]
        if any(each["offset"] is None for each in pointers):
            # A file that was compressed as a whole has no records that stand alone.
            readers = [(partial(download, self.settings, warc), pointers)]
        else:
            readers = [(partial(_record, read, warc, each), [each]) for each in pointers]
        for chunks, own in readers:
            unseen = set(map(_pinned, own))
            for settings in self._ways_to_extract(warc):
                with closing(chunks()) as data, borrow_guard() as guard:
                    for page in read_articles(data, warc, settings, Tally(), guard):
                        unseen.discard(_hashes(page))
                        yield page
                if not unseen:
                    break

    def _ways_to_extract(self, warc: str) -> Iterator[CorpusSettings]:
        """The maker may have used either extractor. The hashes decide, so no filter need apply."""
        for extractor in sorted(_EXTRACTORS, key=lambda each: each != self.settings.extractor):
            unfiltered = dict.fromkeys(("allow_hosts", "deny_hosts"), frozenset[str]())
            yield self.settings.model_copy(
                update=unfiltered
                | {"languages": frozenset({ALL_LANGUAGES}), "accept_damaged": frozenset({warc})}
                | {"extractor": extractor}
            )


def _record(read: ReadRange, warc: str, pointer: Row) -> Chunks:
    yield read(warc, pointer["offset"], min(pointer["length"], MAX_RECORD_BYTES))


def _pinned(pointer: Row) -> tuple[str, str]:
    return pointer["title_hash"], pointer["text_hash"]


def _hashes(page: Row) -> tuple[str, str]:
    return digest_text(page["title"] or ""), digest_text(page["text"])
