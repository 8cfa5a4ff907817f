"""A `Capture` is one response or file as it arrived, and a `Format` is how one kind is read."""

from __future__ import annotations

import json
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from autocast.common.days import as_utc
from autocast.common.digests import digest_bytes, digest_value
from autocast.common.errors import AutocastError
from autocast.common.tabular import Columns, MissingColumnsError, Row, read_rows
from autocast.questions.records import Record, SetAside

# The most that one Parquet value can hold.
MAX_CAPTURE_BYTES = 2_000_000_000

_BETWEEN_RECORDS = re.compile(r"[\s,]*")
_SAMPLED_RECORDS = 5

# From a value of `PLATFORMS` and a user's id or name there, what is stored in their place.
Pseudonym = Callable[[str, object], str]


@dataclass(frozen=True)
class Capture:
    # A `Format.kind`.
    kind: str
    # A file's name, or an address with no secret in it.
    origin: str
    # Never gzipped. An imported text file is UTF-8 by now.
    data: bytes = field(repr=False)
    # Null for an imported file.
    fetched_at: datetime | None = None
    # What the parser needs and the bytes do not say, such as the question that a page is about.
    context: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def capture_id(self) -> str:
        fetched_at = self.fetched_at and as_utc(self.fetched_at)
        described = [self.kind, self.origin, fetched_at, dict(self.context)]
        return digest_value([*described, digest_bytes(self.data)])

    def json_records(self) -> Iterator[Row]:
        """The objects of a JSON list or of JSON Lines, or a lone object, one at a time."""
        text = self.data.decode()
        position = _skip(text, 0)
        is_list = text.startswith("[", position)
        position = _skip(text, position + is_list)
        decoder, number = json.JSONDecoder(), 0
        while position < len(text) and not (is_list and text[position] == "]"):
            number += 1
            try:
                record, position = decoder.raw_decode(text, position)
            except json.JSONDecodeError as error:
                # Only JSON Lines shows where the next record starts.
                position = len(text) if is_list else text.find("\n{", position) + 1 or len(text)
                if is_list or (number == 1 and position == len(text)):
                    raise self._damaged(str(error)) from None
                yield Row(f"record {number}", error=f"it is not JSON ({error})")
            else:
                is_object = isinstance(record, dict)
                fault = None if is_object else "it is not a JSON object"
                yield Row(f"record {number}", record if is_object else {}, fault)
            position = _skip(text, position)
        if is_list and text[position:].rstrip() != "]":
            raise self._damaged("its list is cut short or is followed by more text")

    @cached_property
    def first_objects(self) -> list[dict[str, Any]]:
        """A few of `json_records`, to recognise a file by; none if it is not JSON."""
        objects = []
        if re.match(rb"\s*(\[\s*)?\{", self.data):
            with suppress(AutocastError):
                for row in islice(self.json_records(), _SAMPLED_RECORDS):
                    objects.append(row.values)
        return objects

    def rows(self, columns: Columns) -> Iterator[Row]:
        """Read it as a table, in any form that `read_rows` takes."""
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "capture")
            path.write_bytes(self.data)
            try:
                yield from read_rows(path, columns)
            except AutocastError as error:
                raise type(error)(str(error).replace(str(path), self.origin)) from None

    def has_columns(self, columns: Columns) -> bool:
        try:
            return next(self.rows(columns), None) is not None
        except MissingColumnsError:
            return False

    def _damaged(self, fault: str) -> AutocastError:
        return AutocastError(f"{self.origin} is damaged JSON: {fault}. Get a whole copy.")


@dataclass(frozen=True)
class Format:
    # Stored with each capture, so it never changes.
    kind: str
    # Raises `AutocastError` if the whole capture is not what it should be.
    parse: Callable[[Capture], Iterable[Record | SetAside]]
    # Whether an imported file is of this kind. None for a kind that is only fetched.
    recognises: Callable[[Capture], bool] | None = None
    # The bytes to store: without people's names or secrets, and with pseudonyms where `parse`
    # must tell forecasters apart. It is applied once, before saving. None stores them as they are.
    scrub: Callable[[Capture, Pseudonym], bytes] | None = None
    # Raise it when `parse` would yield other records, so that stored captures are parsed again.
    version: int = 1


def _skip(text: str, position: int) -> int:
    gap = _BETWEEN_RECORDS.match(text, position)
    return gap.end() if gap else position
