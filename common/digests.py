"""Content digests, by which a unit of work knows whether its inputs have changed."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

# 128 bits of SHA-256: no accidental collision among billions, at half the size.
_HEX_DIGITS = 32


def digest_chunks(chunks: Iterable[bytes]) -> str:
    sha = hashlib.sha256()
    for chunk in chunks:
        sha.update(chunk)
    return sha.hexdigest()[:_HEX_DIGITS]


def digest_bytes(data: bytes) -> str:
    return digest_chunks([data])


def digest_text(text: str) -> str:
    return digest_bytes(text.encode())


def digest_file(path: Path) -> str:
    with path.open("rb") as file:
        return digest_chunks(iter(lambda: file.read(1 << 20), b""))


def digest_value(value: object) -> str:
    """Digest anything that JSON can hold, dates too. The order of keys does not matter."""
    return digest_text(json.dumps(value, sort_keys=True, default=str))
