"""The store's raw responses and files, which nothing can make again.

A fetched capture is first a Parquet file of one row in `LOOSE`. A build packs the loose ones into a
batch that never changes again, so that it is parsed once, and years of nightly refreshes list one
file a night. Imported files go straight into batches. Every file's name ends in a digest of its
captures, which each read checks.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

import pyarrow as pa
import pyarrow.parquet as pq

from autocast.common.digests import digest_value
from autocast.common.errors import AutocastError
from autocast.common.manifests import Manifest, check_store, read_manifests, write_manifest
from autocast.common.schemas import INSTANT
from autocast.common.store import Store
from autocast.common.work import Report
from autocast.questions.formats import Capture

LOOSE = "questions/captures/loose"
BATCHES = "questions/captures/batches"
DAMAGED = "questions/captures/damaged"
# How the names of batches start. Those of fetched ones go on with a time, and so sort by it.
FETCHED, IMPORTED = "fetched-", "imported-"
# The stage that parses the batches. Its manifests hold their digests, for `verify`.
STAGE = "question_records"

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


class DamagedCapturesError(AutocastError):
    def __init__(self, store: Store, path: str) -> None:
        super().__init__(
            f"{store.locate(path)} is damaged or missing, and nothing can make it again. Restore "
            "it from a copy, or do without it: `autocast questions build --drop-damaged`."
        )


def save_capture(store: Store, capture: Capture) -> None:
    """Store a fetched response that has been scrubbed. It needs no lock."""
    _write(store, f"{LOOSE}/{_stamp(capture)}-", [capture])


def list_captures(store: Store) -> Iterator[Capture]:
    """Every stored capture. This reads them all: to see what is known, read the tables."""
    for path in _paths(store):
        yield from read_captures(store, path)


def read_captures(store: Store, path: str) -> list[Capture]:
    # Read apart from decoding, so that a fault of the disk or the network is not taken for damage.
    packed = store.read_bytes(path) if store.exists(path) else b""
    try:
        parts = pq.ParquetFile(pa.BufferReader(packed)).iter_batches(16, columns=_SCHEMA.names[1:])
        rows = (row for part in parts for row in part.to_pylist())
        found = [Capture(**row | {"context": dict(row["context"])}) for row in rows]
        if path.endswith(_ending(found)):
            return found
    except (OSError, ValueError, TypeError, KeyError, OverflowError, NotImplementedError):
        pass
    raise DamagedCapturesError(store, path)


def batch_names(store: Store) -> list[str]:
    """Those that were parsed count even if they are missing, so that no question just vanishes."""
    parsed = {name for name, each in read_manifests(store, STAGE).items() if each.built.outputs}
    return sorted(parsed.union(_names(store, BATCHES)))


def batch_path(name: str) -> str:
    return f"{BATCHES}/{name}.parquet"


def loose_paths(store: Store) -> list[str]:
    return [f"{LOOSE}/{name}.parquet" for name in _names(store, LOOSE)]


def pack_loose(store: Store) -> None:
    """Move the loose captures into batches. The caller holds the lock of `questions`.

    After a crash some are packed twice, which changes no row.
    """
    check_store(store)
    paths = loose_paths(store)
    for batch in _batched(each for path in paths for each in read_captures(store, path)):
        _write(store, f"{BATCHES}/{FETCHED}{_stamp(batch[-1])}-", batch)
    for path in paths:
        store.delete(path)


def save_imports(store: Store, captures: Iterable[Capture], replaces: bool = False) -> set[str]:
    """Store the scrubbed files that are new, and return their ids.

    The caller holds the lock of `questions`. With `replaces`, other files that were imported
    under the same names are then removed.
    """
    stored = {n: _origins(store, n) for n in batch_names(store) if n.startswith(IMPORTED)}
    known = {each for origins in stored.values() for each in origins}
    given: dict[str, str] = {}

    def new() -> Iterator[Capture]:
        for capture in captures:
            if capture.capture_id not in known and capture.capture_id not in given:
                yield capture
            given[capture.capture_id] = capture.origin

    for batch in _batched(new()):
        _write(store, f"{BATCHES}/{IMPORTED}", batch)
    replaced = set(given.values()) if replaces else set()
    for name, origins in stored.items():
        if old := {each for each in origins.keys() - given.keys() if origins[each] in replaced}:
            _remove_imports(store, name, old)
    return given.keys() - known


def drop_damaged(store: Store) -> Report:
    """Move each damaged file of captures to `DAMAGED`, and forget the missing ones."""
    report = Report("drop_damaged")
    with store.lock("questions"):
        for path in _paths(store):
            try:
                read_captures(store, path)
                report.current += 1
            except DamagedCapturesError:
                if store.exists(path):
                    store.write_bytes(f"{DAMAGED}/{path.split('/')[-1]}", store.read_bytes(path))
                _forget(store, path)
                report.notes.append(f"Dropped {path}. Import again, or fetch with --everything.")
    return report


def _names(store: Store, folder: str) -> list[str]:
    names = (name for name in store.names(folder) if not name.startswith("."))
    return [name.removesuffix(".parquet") for name in names if name.endswith(".parquet")]


def _paths(store: Store) -> list[str]:
    return [*map(batch_path, batch_names(store)), *loose_paths(store)]


def _origins(store: Store, batch: str) -> Mapping[str, str]:
    try:
        columns = store.read_table(batch_path(batch), ["capture_id", "origin"]).to_pydict()
        return dict(zip(columns["capture_id"], columns["origin"], strict=True))
    except (OSError, ValueError, KeyError):
        return {each.capture_id: each.origin for each in read_captures(store, batch_path(batch))}


def _remove_imports(store: Store, batch: str, capture_ids: Collection[str]) -> None:
    held = read_captures(store, batch_path(batch))
    if kept := [each for each in held if each.capture_id not in capture_ids]:
        _write(store, f"{BATCHES}/{IMPORTED}", kept)
    _forget(store, batch_path(batch))


def _forget(store: Store, path: str) -> None:
    folder, _, name = path.removesuffix(".parquet").rpartition("/")
    if folder == BATCHES:
        write_manifest(store, STAGE, Manifest(name))
    store.delete(path)


def _stamp(capture: Capture) -> str:
    return f"{capture.fetched_at:%Y%m%dT%H%M%S%f}"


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


def _ending(captures: Sequence[Capture]) -> str:
    return f"{digest_value([each.capture_id for each in captures])}.parquet"


def _write(store: Store, opening: str, captures: Sequence[Capture]) -> None:
    ordered = sorted(captures, key=lambda each: (each.origin, each.capture_id))
    if not store.exists(path := opening + _ending(ordered)):
        rows = [{name: getattr(each, name) for name in _SCHEMA.names} for each in ordered]
        table = pa.Table.from_pylist(rows, _SCHEMA)
        store.write_table(path, table, use_dictionary=False, write_statistics=False)
