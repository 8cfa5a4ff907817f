"""Inflate a file one gzip member at a time, so that each is checked and its place is known."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from isal import isal_zlib
from isal.igzip_lib import IsalError

GZIP_MAGIC = b"\x1f\x8b\x08"
MAX_MEMBER_BYTES = 16 << 20
# The inflater copies whatever it is fed beyond the member's end, so windows are small. They are
# always full, because it misreads a gzip header that is split between two.
_FEED_BYTES = 32 << 10

OnDamage = Callable[[str], None]


class Piece(NamedTuple):
    """Inflated bytes. A whole member has passed its checksum, and has an offset and a length."""

    data: bytes
    offset: int | None = None
    length: int | None = None


class _Input:
    """A window on the compressed bytes that can go back to the start of the current member."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._data = b""
        self._base = 0
        self.keep_from = 0
        self.position = 0

    def peek(self) -> memoryview:
        at = self.position - self._base
        if len(self._data) - at < _FEED_BYTES:
            parts, ahead = [], len(self._data) - at
            while ahead < _FEED_BYTES and (chunk := next(self._chunks, None)) is not None:
                parts.append(chunk)
                ahead += len(chunk)
            if parts:
                self._data = b"".join([self._data[self.keep_from - self._base :], *parts])
                self._base, at = self.keep_from, self.position - self.keep_from
        return memoryview(self._data)[at : at + _FEED_BYTES]

    def skip_to_next_member(self) -> None:
        self.position = self.keep_from + 1
        while len(window := bytes(self.peek())) >= len(GZIP_MAGIC):
            found = window.find(GZIP_MAGIC)
            self.position += found if found >= 0 else len(window) - len(GZIP_MAGIC) + 1
            self.keep_from = self.position
            if found >= 0:
                return
        self.position += len(window)


def inflate_members(chunks: Iterator[bytes], on_damage: OnDamage) -> Iterator[Piece]:
    """If `on_damage` returns, reading goes on at the next member."""
    source = _Input(chunks)
    while source.peek():
        start = source.keep_from = source.position
        try:
            yield from _inflate_member(source)
        except (EOFError, IsalError) as error:  # type: ignore[misc]  # isal's stub is wrong
            fault = "is cut off" if isinstance(error, EOFError) else "is damaged"
            on_damage(f"the gzip member at byte {start:,} {fault}")
            source.skip_to_next_member()


def _inflate_member(source: _Input) -> Iterator[Piece]:
    start = source.position
    inflater = isal_zlib.decompressobj(wbits=31)
    parts: list[bytes] = []
    size = 0
    is_whole = True
    while not inflater.eof:
        if not (window := source.peek()):
            raise EOFError
        # Deflate expands at most 1,032 times, which bounds what one window can become.
        parts.append(inflater.decompress(window))
        source.position += len(window) - len(inflater.unused_data)
        size += len(parts[-1])
        if max(size, source.position - source.keep_from) > MAX_MEMBER_BYTES:
            yield Piece(b"".join(parts))
            parts, size, is_whole, source.keep_from = [], 0, False, source.position - 1
    data = b"".join(parts)
    yield Piece(data, start, source.position - start) if is_whole else Piece(data)
