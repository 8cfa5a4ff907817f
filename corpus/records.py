"""Split a WARC file into records. warcio parses their headers.

warcio's own iterator is not used, because it takes a cut-off file for a whole one.
"""

import re
from collections.abc import Iterable, Iterator
from io import BytesIO
from itertools import chain
from typing import NamedTuple

from warcio.statusandheaders import StatusAndHeadersParser

from autocast.common.errors import AutocastError
from autocast.corpus.members import GZIP_MAGIC, MAX_MEMBER_BYTES, OnDamage, Piece, inflate_members

MAX_RECORD_BYTES = MAX_MEMBER_BYTES
MAX_HEADER_BYTES = 256 << 10

_START = re.compile(rb"WARC/\d\.\d+\r?\n")
_LONGEST_START = 16
_BLANK_LINE = re.compile(rb"\n\r?\n")
_LINE_ENDS = re.compile(rb"[\r\n]*")
_LENGTH = re.compile(rb"\ncontent-length:[ \t]*(\d{1,18})[ \t\r]*\n", re.IGNORECASE)
_RESPONSE = re.compile(rb"\nwarc-type:[ \t]*response", re.IGNORECASE)
_PARSER = StatusAndHeadersParser([], verify=False)


class Record(NamedTuple):
    """A response. `offset` and `length` are null unless those bytes of the file stand alone."""

    headers: dict[str, str]
    block: bytes
    offset: int | None
    length: int | None


def parse_headers(data: bytes) -> tuple[str, dict[str, str], int]:
    """The first line less its protocol, the headers by lower-case name, and their size."""
    stream = BytesIO(data[:MAX_HEADER_BYTES] if len(data) > MAX_HEADER_BYTES else data)
    parsed = _PARSER.parse(stream)
    headers = {name.lower(): value for name, value in parsed.headers}
    return parsed.statusline, headers, stream.tell()


def read_responses(chunks: Iterable[bytes], on_damage: OnDamage) -> Iterator[Record | str]:
    """Each response record, or the reason for passing over one.

    `on_damage` is told where the file is cut off or damaged. If it returns, reading goes on.
    """
    rest = iter(chunks)
    head = b""
    while len(head) < _LONGEST_START and (chunk := next(rest, None)) is not None:
        head += chunk
    if head[:100].lstrip().startswith(b"<"):
        raise AutocastError(f"it is an XML or HTML reply, not a WARC file: {head[:200]!r}")
    if not head:
        on_damage("it is empty")
    whole = chain([head], rest)
    is_plain = not head.startswith(GZIP_MAGIC[:2]) and head[:100].lstrip().startswith(b"WARC")
    pieces = map(Piece, whole) if is_plain else inflate_members(whole, on_damage)
    yield from _Splitter(pieces, is_plain).responses(on_damage)


class _Splitter:
    def __init__(self, pieces: Iterator[Piece], is_plain: bool) -> None:
        self._pieces = pieces
        self._is_plain = is_plain
        self._data = b""
        self._at = 0
        # How many inflated bytes came before `_data`.
        self._base = 0
        # The whole members in `_data`, by the count of inflated bytes before each.
        self._members: dict[int, Piece] = {}

    def responses(self, on_damage: OnDamage) -> Iterator[Record | str]:
        while self._skip_line_ends():
            start = self._base + self._at
            try:
                if result := self._next_record():
                    yield result
            except (EOFError, ValueError) as error:
                # A wrong length costs one record. Only a file that ends in one is incomplete.
                if self._skip_to_next_record():
                    yield "bad_record"
                else:
                    fault = "is cut off" if isinstance(error, EOFError) else "is not a WARC record"
                    on_damage(f"what starts at uncompressed byte {start:,} {fault}")

    def _next_record(self) -> Record | str | None:
        header = self._header()
        if not (length := _LENGTH.search(header)):
            raise ValueError
        size = len(header) + int(length[1])
        is_response = _RESPONSE.search(header)
        if size > MAX_RECORD_BYTES:
            self._check_fits_member(size)
            self._discard(size)
            return "too_large" if is_response else None
        self._fill(size + 2)
        end = self._at + size
        if len(self._data) < end:
            raise EOFError
        if self._data[end : end + 2].strip(b"\r\n"):
            raise ValueError
        start, self._at = self._at, end
        if not is_response:
            return None
        block = self._data[start + len(header) : end]
        return Record(parse_headers(header)[1], block, *self._place(start, size))

    def _header(self) -> bytes:
        while not (blank := _BLANK_LINE.search(self._data, self._at, self._at + MAX_HEADER_BYTES)):
            held = len(self._data) - self._at
            if held >= MAX_HEADER_BYTES:
                raise ValueError
            if not self._fill(held + 1):
                raise EOFError if _START.match(self._data, self._at) else ValueError
        if not _START.match(self._data, self._at):
            raise ValueError
        return self._data[self._at : blank.end()]

    def _check_fits_member(self, size: int) -> None:
        """Obeying an absurd length would swallow the records that follow."""
        member = self._members.get(self._base + self._at)
        if member is not None and member.data.endswith(b"\r\n\r\n") and len(member.data) < size:
            raise ValueError

    def _place(self, start: int, size: int) -> tuple[int | None, int | None]:
        if self._is_plain:
            return self._base + start, size
        member = self._members.get(self._base + start)
        if member is not None and 0 <= len(member.data) - size <= len(b"\r\n\r\n"):
            return member.offset, member.length
        return None, None

    def _fill(self, size: int) -> bool:
        """Try to hold `size` bytes from the current position on."""
        held = len(self._data) - self._at
        if held >= size:
            return True
        parts = [self._data[self._at :]] if held else []
        self._base += self._at
        self._members = {at: each for at, each in self._members.items() if at >= self._base}
        while held < size and (piece := next(self._pieces, None)) is not None:
            if piece.offset is not None:
                self._members[self._base + held] = piece
            parts.append(piece.data)
            held += len(piece.data)
        self._data, self._at = b"".join(parts), 0
        return held >= size

    def _discard(self, size: int) -> None:
        while size:
            if not self._fill(1):
                raise EOFError
            step = min(size, len(self._data) - self._at)
            self._at += step
            size -= step

    def _skip_line_ends(self) -> bool:
        while self._fill(1):
            if ends := _LINE_ENDS.match(self._data, self._at):
                self._at = ends.end()
            if self._at < len(self._data):
                return True
        return False

    def _skip_to_next_record(self) -> bool:
        self._at = min(self._at + 1, len(self._data))
        while not (start := _START.search(self._data, self._at)):
            self._at = max(self._at, len(self._data) - _LONGEST_START)
            if not self._fill(len(self._data) - self._at + 1):
                self._at = len(self._data)
                return False
        self._at = start.start()
        return True
