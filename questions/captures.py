"""Raw responses and files, saved before they are parsed, and the formats that read them.

Each capture is first a Parquet file of one row in `LOOSE`, named after its content. A build packs
the loose ones into a batch that never changes again, so that it is parsed once, and years of
nightly refreshes list one file a night.

A fetcher calls `parse_capture(save_capture(store, Capture(kind, url, body, now)))`: the response is
then safe, and a changed layout raises. The next `build_questions` takes it in.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pyarrow as pa

from autocast.common.digests import digest_bytes, digest_value
from autocast.common.errors import AutocastError
from autocast.common.schemas import INSTANT
from autocast.common.store import Store
from autocast.questions.formats import Capture, Format
from autocast.questions.records import Record, SetAside

# One line a format. An imported file is of the first that recognises it.
FORMATS: tuple[Format, ...] = (
)

LOOSE = "questions/captures/loose"
BATCHES = "questions/captures/batches"

_SCHEMA = pa.schema(
    [
        ("kind", pa.string()),
        ("origin", pa.string()),
        ("data", pa.large_binary()),
        ("fetched_at", INSTANT),
        ("context", pa.map_(pa.string(), pa.string())),
    ]
)


def format_of(kind: str) -> Format:
    for each in FORMATS:
        if each.kind == kind:
            return each
    raise AutocastError(f"This Autocast cannot read captures of kind {kind}. Upgrade Autocast.")


def save_capture(store: Store, capture: Capture) -> Capture:
    """Scrub a fetched response, store it, and return it as stored. It needs no lock."""
    scrubbed = scrub_capture(capture)
    _write(store, f"{LOOSE}/{_identity(scrubbed)}.parquet", [scrubbed])
    return scrubbed


def scrub_capture(capture: Capture) -> Capture:
    scrub = format_of(capture.kind).scrub
    return replace(capture, data=scrub(capture)) if scrub else capture


def parse_capture(capture: Capture) -> list[Record | SetAside]:
    """Raises `AutocastError` if the capture as a whole is not what its kind promises."""
    return [
        replace(item, fetched_at=capture.fetched_at)
        if isinstance(item, Record) and item.fetched_at is None and capture.fetched_at
        else item
        for item in format_of(capture.kind).parse(capture)
    ]


def list_captures(store: Store) -> Iterator[Capture]:
    """Every stored capture. This reads them all: to see what is known, read the tables."""
    for folder in (BATCHES, LOOSE):
        for name in store.names(folder):
            yield from read_captures(store, f"{folder}/{name}")


def read_captures(store: Store, path: str) -> Iterator[Capture]:
    for row in store.read_table(path).to_pylist():
        yield Capture(**row | {"context": dict(row["context"])})


def _identity(capture: Capture) -> str:
    described = [capture.kind, capture.origin, capture.fetched_at, dict(capture.context)]
    return digest_value([*described, digest_bytes(capture.data)])


def _write(store: Store, path: str, captures: Sequence[Capture]) -> None:
    if not store.exists(path):
        rows = [{name: getattr(each, name) for name in _SCHEMA.names} for each in captures]
        table = pa.Table.from_pylist(rows, _SCHEMA)
        store.write_table(path, table, use_dictionary=False, write_statistics=False)
