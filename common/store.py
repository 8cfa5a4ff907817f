"""The store: one root, a folder or `s3://…`, whose files are replaced whole or not at all."""

from __future__ import annotations

import logging
import os
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import pyarrow as pa
import pyarrow.fs as arrow_fs
import pyarrow.parquet as pq

from autocast.common.digests import digest_chunks, digest_file, digest_text
from autocast.common.drafts import discard_files, lend_file
from autocast.common.errors import AutocastError

if TYPE_CHECKING:
    from autocast.common.leases import Lease

logger = logging.getLogger(__name__)

COMPRESSION = "zstd"

_READ_BYTES = 8 << 20
_REQUESTS_AT_ONCE = 16

Item = TypeVar("Item")
Result = TypeVar("Result")

# The S3 leases of this process, by root, name and thread.
_held: dict[tuple[str, str, int], Lease] = {}


@dataclass
class Draft:
    """A local file being written. `digest` is set once it is in the store."""

    file: Path
    digest: str = ""


class Store:
    """Files addressed by `/`-separated paths relative to the root.

    Reading a path that is absent raises `FileNotFoundError`. Every write returns its digest.
    """

    def __init__(self, root: str | os.PathLike[str]) -> None:
        address = os.fspath(root)
        self.is_local = "://" not in address
        if not (self.is_local or address.startswith("s3://")):
            raise AutocastError(f"The root {address} must be a folder or an s3:// address.")
        if not self.is_local and "@" in address.partition("?")[0]:
            raise AutocastError(
                "The root is shown in logs and in Prefect, so it must not hold credentials. "
                "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY instead."
            )
        self.root = str(Path(address).expanduser().resolve()) if self.is_local else address
        # Pickled with the store, so that workers stop writing once their run has lost its lock.
        self._leases: dict[str, Lease] = {}

    def __repr__(self) -> str:
        return f"Store({self.root!r})"

    @property
    def filesystem(self) -> arrow_fs.FileSystem:
        return _connect(self.root)[0]

    def locate(self, path: str) -> str:
        """The path as `filesystem` names it; for a local store, an absolute path."""
        return f"{_connect(self.root)[1]}/{path}"

    def exists(self, path: str) -> bool:
        info = self.filesystem.get_file_info(self.locate(path))
        return bool(info.type != arrow_fs.FileType.NotFound)

    def names(self, folder: str) -> list[str]:
        """The sorted names directly inside a folder; none if it is absent."""
        selector = arrow_fs.FileSelector(self.locate(folder), allow_not_found=True)
        return sorted(info.base_name for info in self.filesystem.get_file_info(selector))

    def open(self, path: str) -> pa.NativeFile:
        """Open for random access."""
        return self.filesystem.open_input_file(self.locate(path))

    def read_bytes(self, path: str) -> bytes:
        with self.open(path) as file:
            return bytes(file.read())

    def read_table(self, path: str, columns: list[str] | None = None) -> pa.Table:
        with self.open(path) as file:
            return pq.ParquetFile(file).read(columns)

    def digest(self, path: str) -> str:
        """The digest of the file as it now is."""
        with self.open(path) as file:
            return digest_chunks(iter(partial(file.read, _READ_BYTES), b""))

    def each(self, request: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Map small reads or writes over the items; on S3, several at once."""
        if self.is_local:
            return list(map(request, items))
        with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as threads:
            return list(threads.map(request, items))

    @contextmanager
    def draft(self, path: str) -> Iterator[Draft]:
        """Lend a local file that becomes `path` if the block ends without an error."""
        with lend_file(*self._draft_place(path)) as file:
            draft = Draft(file)
            yield draft
            draft.digest = digest_file(file)
            self._publish(file, path)

    def discard_drafts(self, folder: str) -> None:
        """Delete what killed writers left of files in a second-level folder. Hold its lock."""
        discard_files(*self._draft_place(folder))

    def write_bytes(self, path: str, data: bytes) -> str:
        with self.draft(path) as draft:
            draft.file.write_bytes(data)
        return draft.digest

    def write_table(self, path: str, table: pa.Table, **parquet_options: Any) -> str:
        with self.draft(path) as draft:
            # Chunk boundaries would show in the bytes, and equal rows must have equal digests.
            whole = table.combine_chunks()
            pq.write_table(whole, draft.file, compression=COMPRESSION, **parquet_options)
        return draft.digest

    def delete(self, path: str) -> None:
        self._confirm_leases()
        with suppress(FileNotFoundError):
            self.filesystem.delete_file(self.locate(path))

    def delete_folder(self, folder: str) -> None:
        self._confirm_leases()
        with suppress(FileNotFoundError):
            self.filesystem.delete_dir(self.locate(folder))

    @contextmanager
    def lock(self, name: str) -> Iterator[None]:
        """Wait to be the only writer of `name`. Re-entrant, and freed if the process dies.

        On S3 it is a lease, which a dead process keeps for up to a minute.
        """
        on_wait = partial(
            logger.warning, "Waiting for another run that is writing %s in %s.", name, self.root
        )
        with (self._lock_file if self.is_local else self._lease)(name, on_wait):
            yield

    @contextmanager
    def _lock_file(self, name: str, on_wait: Callable[[], None]) -> Iterator[None]:
        # Imported here: it costs read-only commands a tenth of a second.
        from filelock import FileLock, Timeout

        folder = Path(self.locate("locks"))
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / f"{name}.lock", is_singleton=True)
        try:
            held = lock.acquire(blocking=False)
        except Timeout:
            on_wait()
            held = lock.acquire()
        with held:
            yield

    @contextmanager
    def _lease(self, name: str, on_wait: Callable[[], None]) -> Iterator[None]:
        from autocast.common.leases import hold_lease

        key = (self.root, name, threading.get_ident())
        with ExitStack() as stack:
            if key not in _held:
                _held[key] = stack.enter_context(hold_lease(self.root, name, on_wait))
                stack.callback(_held.pop, key)
            if self._leases.get(name) != _held[key]:
                self._leases[name] = _held[key]
                stack.callback(self._leases.pop, name, None)
            yield

    def _confirm_leases(self) -> None:
        for lease in list(self._leases.values()):
            lease.confirm()

    def _draft_place(self, path: str) -> tuple[Path, str]:
        folder = self.locate("staging/drafts") if self.is_local else tempfile.gettempdir()
        return Path(folder), digest_text("/".join([self.root, *path.split("/")[:2]]))[:8]

    def _publish(self, file: Path, path: str) -> None:
        target = self.locate(path)
        if not self.is_local:
            self._confirm_leases()
            # S3 shows an object only once its upload is complete.
            arrow_fs.copy_files(str(file), target, destination_filesystem=self.filesystem)
            return
        # Without the sync, a power cut could leave a manifest beside an empty file.
        with file.open("rb+") as written:
            os.fsync(written.fileno())
        Path(target).parent.mkdir(parents=True, exist_ok=True)
        file.replace(target)


@cache
def _connect(root: str) -> tuple[arrow_fs.FileSystem, str]:
    if "://" not in root:
        return arrow_fs.LocalFileSystem(), root
    try:
        filesystem, base = arrow_fs.FileSystem.from_uri(root)
    except pa.ArrowInvalid as error:
        raise AutocastError(
            f"{error}. Write the root as s3://BUCKET/FOLDER?endpoint_override=HOST:PORT."
        ) from None
    return filesystem, base.rstrip("/")
