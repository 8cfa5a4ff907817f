"""The files in what a user names: a file, a folder or a tar archive."""

from __future__ import annotations

import re
import shutil
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from autocast.common.errors import AutocastError
from autocast.common.files import naming_faults

# TriviaQA's largest file has about 2 GB.
LARGEST_MEMBER_BYTES = 8 << 30

_ARCHIVE = re.compile(r"\.(tar|tgz|tar\.(gz|bz2|xz))$", re.I)
# MMLU's auxiliary_train holds other data sets, under other licences.
_NOT_DATA = re.compile(
    r"(^|/)(\.|~\$|__MACOSX/|auxiliary_train/)|(^|/)(readme|licen[sc]e)[^/]*$|\.(md|py|html)$", re.I
)


def files_in(path: Path) -> dict[str, Path]:
    """By a name that does not depend on where the folder lies."""
    if not path.exists():
        raise AutocastError(f"There is no file or folder {path}.")
    if not path.is_dir():
        return {path.name: path}
    inside = {file.relative_to(path).as_posix(): file for file in sorted(path.rglob("*"))}
    return {
        f"{path.resolve().name}/{name}": file
        for name, file in inside.items()
        if file.is_file() and not _NOT_DATA.search(name)
    }


def unpacked(name: str, path: Path) -> Iterator[tuple[str, Path]]:
    """The file itself, or each member of an archive in turn, as a copy that is soon deleted."""
    if not _ARCHIVE.search(name):
        yield name, path
        return
    with tempfile.TemporaryDirectory() as folder, naming_faults(path):
        try:
            with tarfile.open(path, "r|*") as archive:
                for member in archive:
                    inner = PurePosixPath(member.name)
                    if member.isfile() and not _NOT_DATA.search(str(inner)):
                        copy = _copy_out(archive, member, Path(folder, inner.name))
                        yield f"{name}/{inner}", copy
                        copy.unlink()
        except tarfile.TarError as error:
            raise AutocastError(f"{path} cannot be read: {error}. Fetch it again.") from error


def _copy_out(archive: tarfile.TarFile, member: tarfile.TarInfo, copy: Path) -> Path:
    if member.size > LARGEST_MEMBER_BYTES:
        raise AutocastError(
            f"{member.name} in {archive.name!s} is over {LARGEST_MEMBER_BYTES >> 30} GiB. Split it."
        )
    source = archive.extractfile(member)
    assert source is not None
    with copy.open("wb") as target:
        shutil.copyfileobj(source, target)
    return copy
