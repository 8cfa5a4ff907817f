"""SHA256SUMS, and checking that a release is still what was sealed."""

from __future__ import annotations

import hashlib
import re

import pyarrow.fs as arrow_fs

from autocast.common.digests import digest_value
from autocast.common.releases import Release, key_folder, public_folder
from autocast.common.store import Store
from autocast.common.work import Report

CHECKSUMS = "SHA256SUMS"

_LINE = re.compile(r"^([0-9a-f]{64}) [ *]([^\r\n]+)", re.MULTILINE)
_READ_BYTES = 8 << 20
_REMEDY = "restore it from a copy of the release"


def sha256(store: Store, path: str) -> str:
    digest = hashlib.sha256()
    with store.open(path) as file:
        while chunk := file.read(_READ_BYTES):
            digest.update(chunk)
    return digest.hexdigest()


def format_checksums(sums: dict[str, str]) -> bytes:
    return "".join(f"{sums[file]}  {file}\n" for file in sorted(sums)).encode()


def files_in(store: Store, folder: str) -> set[str]:
    """All but hidden files, which git, the Hugging Face Hub and desktops add to a copy."""
    base = store.locate(folder)
    selector = arrow_fs.FileSelector(base, allow_not_found=True, recursive=True)
    found = store.filesystem.get_file_info(selector)
    paths = (info.path.removeprefix(base) for info in found if info.is_file)
    return {path[1:] for path in paths if "/." not in path}


def verify_release(store: Store, name: str) -> Report:
    """Check every file against SHA256SUMS and the description, and the key if it is here.

    `failed` names each file that is missing, changed or no part of the release.
    """
    release, report = Release.open(store, name), Report("verify")
    sealed, present = release.description["files"], files_in(store, public_folder(name))
    listed = {}
    if CHECKSUMS in present:
        text = store.read_bytes(release.path(CHECKSUMS)).decode(errors="replace")
        listed = {file: checksum for checksum, file in _LINE.findall(text)}

    def check(path: str, is_present: bool, *expected: str) -> None:
        if not is_present:
            report.failed[path] = f"it is missing; {_REMEDY}"
        # The store's digests are the first half of a SHA-256.
        elif not all(map(sha256(store, path).startswith, expected)):
            report.failed[path] = f"it has changed since it was sealed; {_REMEDY}"
        else:
            report.current += 1

    for file in sorted({*listed, *sealed}):
        expected = [source[file] for source in (listed, sealed) if file in source]
        check(release.path(file), file in present, *expected)
    if not listed.keys() >= {*sealed, "release.json"}:
        report.failed[release.path(CHECKSUMS)] = f"it is missing or incomplete; {_REMEDY}"
    else:
        for file in sorted(present - {*listed, CHECKSUMS}):
            report.failed[release.path(file)] = "it is no part of the release; move it elsewhere"
    if digest_of(sealed, release.key_files) != release.digest:
        report.failed[release.path("release.json")] = f"its digest is not its files'; {_REMEDY}"
    for file, digest in release.key_files.items() if release.has_key else ():
        path = f"{key_folder(name)}/{file}"
        check(path, store.exists(path), digest)
    return report


def digest_of(files: dict[str, str], key_files: dict[str, str]) -> str:
    """A release's digest. It covers the key, so that answers cannot be changed unseen."""
    return digest_value(files | {f"key/{file}": digest for file, digest in key_files.items()})
