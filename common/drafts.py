"""Local files that are still being written, and clearing those whose writers have died.

A writer holds the lock of a marker beside its draft. The kernel frees it when the writer ends.
"""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_NAME = "autocast-draft-"
_MARKER = ".lock"


@contextmanager
def lend_file(folder: Path, label: str) -> Iterator[Path]:
    """A new file name in the folder. What is left under it is deleted afterwards."""
    # Imported here: it costs read-only commands a tenth of a second.
    from filelock import FileLock

    folder.mkdir(parents=True, exist_ok=True)
    for marker in folder.glob(f"{_NAME}*{_MARKER}"):
        # Its writer is alive, which is a timeout, or it is another user's.
        with suppress(OSError), FileLock(marker, blocking=False):
            _remove(marker)
    marker = folder / f"{_NAME}{label}-{uuid.uuid4().hex}{_MARKER}"
    with FileLock(marker):
        try:
            yield marker.with_suffix("")
        finally:
            _remove(marker)


def discard_files(folder: Path, label: str) -> None:
    for file in folder.glob(f"{_NAME}{label}-*"):
        file.unlink(missing_ok=True)


def _remove(marker: Path) -> None:
    marker.with_suffix("").unlink(missing_ok=True)
    # Windows keeps a file that is open, until the next writer finds it free.
    with suppress(FileNotFoundError, PermissionError):
        marker.unlink()
