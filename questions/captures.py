"""Raw responses and files, saved before they are parsed, and the formats that read them.

A fetched capture is first a Parquet file of one row in `LOOSE`, named after its time and content.
A build packs the loose ones into a batch that never changes again, so that it is parsed once, and
years of nightly refreshes list one file a night. Imported files go straight into batches.

A fetcher calls `parse_capture(save_capture(store, Capture(kind, url, body, now)))`: the response is
then safe, and a changed layout raises. The next `build_questions` takes it in.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq

from autocast.common.digests import digest_value
from autocast.common.errors import AutocastError
from autocast.common.schemas import INSTANT
from autocast.common.store import Store
from autocast.questions.autocast_files import AUTOCAST_NEGATIONS, AUTOCAST_QUESTIONS
from autocast.questions.cultivate.export import FORETELL_EXPORT
from autocast.questions.fetch.formats import FETCHED_FORMATS
from autocast.questions.forecastbench import FORECASTBENCH
from autocast.questions.formats import Capture, Format
from autocast.questions.metaculus.exports import METACULUS_EXPORT
from autocast.questions.metaculus.responses import METACULUS_POSTS
from autocast.questions.own_tables import OWN_TABLE
from autocast.questions.records import Record, SetAside

# One line a format. An imported file is of the first that recognises it.
FORMATS: tuple[Format, ...] = (
    METACULUS_POSTS,
    METACULUS_EXPORT,
    FORECASTBENCH,
    AUTOCAST_QUESTIONS,
    AUTOCAST_NEGATIONS,
    *FETCHED_FORMATS,
    FORETELL_EXPORT,
    # Last, because any table with a column of questions fits it.
    OWN_TABLE,
)

LOOSE = "questions/captures/loose"
BATCHES = "questions/captures/batches"
# How the names of batches start. Those of fetched ones go on with a time, and so sort by it.
FETCHED, IMPORTED = "fetched-", "imported-"

_BATCH_BYTES = 64_000_000
_SCHEMA = pa.schema(
    [
        ("capture_id", pa.string()),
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
    _write(store, f"{LOOSE}/{_stamp(scrubbed)}-{scrubbed.capture_id}.parquet", [scrubbed])
    return scrubbed


def scrub_capture(capture: Capture) -> Capture:
    scrub = format_of(capture.kind).scrub
    return replace(capture, data=scrub(capture)) if scrub else capture


def parse_capture(capture: Capture) -> list[Record | SetAside]:
    """Raises `AutocastError` if the capture as a whole is not what its kind promises."""
    return [_placed(item, capture) for item in format_of(capture.kind).parse(capture)]


def list_captures(store: Store) -> Iterator[Capture]:
    """Every stored capture. This reads them all: to see what is known, read the tables."""
    for folder in (BATCHES, LOOSE):
        for name in store.names(folder):
            yield from read_captures(store, f"{folder}/{name}")


def read_captures(store: Store, path: str) -> Iterator[Capture]:
    with store.open(path) as file:
        for rows in pq.ParquetFile(file).iter_batches(16, columns=_SCHEMA.names[1:]):
            for row in rows.to_pylist():
                yield Capture(**row | {"context": dict(row["context"])})


def batch_names(store: Store) -> list[str]:
    return [name.removesuffix(".parquet") for name in store.names(BATCHES)]


def batch_path(name: str) -> str:
    return f"{BATCHES}/{name}.parquet"


def pack_loose(store: Store) -> None:
    """Move the loose captures into batches. The caller holds the lock of `questions`.

    After a crash some are packed twice, which changes no row.
    """
    paths = [f"{LOOSE}/{name}" for name in store.names(LOOSE)]
    for batch in _batched(each for path in paths for each in read_captures(store, path)):
        _write_batch(store, f"{FETCHED}{_stamp(batch[-1])}-", batch)
    for path in paths:
        store.delete(path)


def save_imports(store: Store, captures: Iterable[Capture], replaces: bool = False) -> set[str]:
    """Store the scrubbed files that are new, and return their ids.

    The caller holds the lock of `questions`. With `replaces`, other files that were imported
    under the same names are then removed.
    """
    stored = {
        name: store.read_table(batch_path(name), ["capture_id", "origin"]).to_pydict()
        for name in batch_names(store)
        if name.startswith(IMPORTED)
    }
    known = {each for batch in stored.values() for each in batch["capture_id"]}
    given: dict[str, str] = {}

    def new() -> Iterator[Capture]:
        for capture in captures:
            if capture.capture_id not in known and capture.capture_id not in given:
                yield capture
            given[capture.capture_id] = capture.origin

    for batch in _batched(new()):
        _write_batch(store, IMPORTED, batch)
    origins = set(given.values()) if replaces else set()
    for name, listed in stored.items():
        pairs = zip(listed["capture_id"], listed["origin"], strict=True)
        if old := {each for each, origin in pairs if origin in origins and each not in given}:
            held = read_captures(store, batch_path(name))
            if kept := [each for each in held if each.capture_id not in old]:
                _write_batch(store, IMPORTED, kept)
            store.delete(batch_path(name))
    return given.keys() - known


def _placed(item: Record | SetAside, capture: Capture) -> Record | SetAside:
    if isinstance(item, SetAside):
        return replace(item, origin=capture.origin)
    fetched_at = item.fetched_at or capture.fetched_at
    return replace(
        item, origin=capture.origin, capture_id=capture.capture_id, fetched_at=fetched_at
    )


def _stamp(capture: Capture) -> str:
    return f"{capture.fetched_at:%Y%m%dT%H%M%S%f}" if capture.fetched_at else "0"


def _batched(captures: Iterable[Capture]) -> Iterator[list[Capture]]:
    batch: list[Capture] = []
    size = 0
    for capture in captures:
        batch.append(capture)
        size += len(capture.data)
        if size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _write_batch(store: Store, prefix: str, captures: Sequence[Capture]) -> None:
    ordered = sorted(captures, key=lambda each: (each.origin, each.capture_id))
    name = prefix + digest_value([each.capture_id for each in ordered])
    _write(store, batch_path(name), ordered)


def _write(store: Store, path: str, captures: Sequence[Capture]) -> None:
    if not store.exists(path):
        rows = [{name: getattr(each, name) for name in _SCHEMA.names} for each in captures]
        table = pa.Table.from_pylist(rows, _SCHEMA)
        store.write_table(path, table, use_dictionary=False, write_statistics=False)
