"""The one reader of users' tables, in the forms in which people save them."""

from __future__ import annotations

import csv
import gzip
import io
import json
import re
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, cast

import pyarrow as pa
import pyarrow.parquet as pq
import webencodings
from python_calamine import CalamineError, CalamineWorkbook

from autocast.common.errors import AutocastError

MAX_LINE_CHARACTERS = 64_000_000
_HEADER_SEARCH_ROWS = 50
_SEPARATORS = ",;\t|"
_BATCH_ROWS = 1024

csv.field_size_limit(MAX_LINE_CHARACTERS)


@dataclass(frozen=True)
class Row:
    """`place` is like "line 7". A row that could not be read has an `error` and no values."""

    place: str
    values: dict[str, Any] = field(default_factory=dict)
    error: str | None = None


class MissingColumnsError(AutocastError):
    """The file is readable, but it is not the table that was asked for."""


class Columns:
    """The columns wanted from a table: for each of our names, the other names that it goes by.

    Case, spaces and punctuation in names are ignored. Where a table has several names for one
    column, ours wins, and then the first listed. Further columns whose names `others` accepts
    follow ours, under their own names; a repeated name gains a trailing space.
    """

    def __init__(
        self,
        aliases: Mapping[str, Sequence[str]],
        required: Collection[str],
        others: Callable[[str], bool] | None = None,
    ) -> None:
        self._others = others
        self._spellings = {
            name: [_simplify(spelling) for spelling in (name, *others)]
            for name, others in aliases.items()
        }
        self.required = required

    def positions(self, header: Sequence[object]) -> dict[str, int]:
        names = [_simplify(str(cell)) for cell in header]
        found = {}
        for name, spellings in self._spellings.items():
            if spelling := next((each for each in spellings if each in names), None):
                found[name] = names.index(spelling)
        for position, name in enumerate(map(str, header)):
            if self._others and self._others(name):
                while name in found:
                    name += " "
                found[name] = position
        return found

    def fit(self, header: Sequence[object]) -> bool:
        return self.positions(header).keys() >= set(self.required)

    def pick(self, positions: Mapping[str, int], cells: Sequence[Any]) -> dict[str, Any]:
        values = dict.fromkeys(self._spellings)
        for name, position in positions.items():
            if position < len(cells) and not _is_blank(cells[position]):
                values[name] = cells[position]
        return values

    def missing(self, path: Path, header: Sequence[object]) -> MissingColumnsError:
        absent = [name for name in self.required if name not in self.positions(header)]
        found = ", ".join(str(cell)[:40] for cell in header[:20]) or "nothing"
        return MissingColumnsError(
            f"{path} has no column named {' or '.join(absent)} (found: {found}). "
            "Add or rename the column."
        )


def read_rows(path: Path, columns: Columns, encoding: str = "utf-8") -> Iterator[Row]:
    """Stream a CSV, spreadsheet, JSON Lines, JSON, Parquet or Arrow table; text may be gzipped.

    Every row has all of `columns`, None where blank. Empty rows and titles are passed over.
    """
    with naming_faults(path):
        with path.open("rb") as file:
            magic = file.read(6)
        if magic.startswith((b"PAR1", b"ARROW1", b"\xff\xff\xff\xff")):
            yield from _arrow_rows(path, magic, columns)
        elif magic.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            yield from _sheet_rows(path, columns)
        else:
            yield from _text_rows(path, columns, encoding)


def read_lines(path: Path, encoding: str = "utf-8") -> Iterator[str]:
    """Stream a text file, perhaps gzipped, with line ends as "\\n". A byte-order mark wins."""
    if webencodings.lookup(encoding) is None:
        raise AutocastError(f"{encoding!r} is not an encoding. Try utf-8 or windows-1252.")
    with naming_faults(path), open_uncompressed(path) as file:
        chunks, _ = webencodings.iter_decode(
            iter(partial(file.read, 1 << 20), b""), encoding, errors="strict"
        )
        newlines = io.IncrementalNewlineDecoder(None, translate=True)
        unfinished = ""
        for chunk in chunks:
            *lines, unfinished = (unfinished + newlines.decode(chunk)).split("\n")
            yield from (f"{line}\n" for line in lines)
            if len(unfinished) > MAX_LINE_CHARACTERS:
                raise AutocastError(
                    f"{path} has a line of over {MAX_LINE_CHARACTERS:,} characters. "
                    "Save it with one record a line."
                )
        if last := unfinished + newlines.decode("", final=True):
            yield last


def open_uncompressed(path: Path) -> IO[bytes]:
    return cast(IO[bytes], gzip.open(path)) if path.suffix.lower() == ".gz" else path.open("rb")


@contextmanager
def naming_faults(path: Path) -> Iterator[None]:
    """Turn what libraries raise for an unreadable file into an error that names it."""
    try:
        yield
    except UnicodeDecodeError as error:
        near = error.object[max(error.start - 20, 0) : error.end + 20]
        raise AutocastError(
            f"{path} is not {error.encoding.upper()} text near {near!r}. Save it as UTF-8, or "
            "name its encoding, as in --encoding windows-1252."
        ) from None
    except RecursionError:
        raise AutocastError(f"{path} is nested too deeply to be a table of records.") from None
    except (OSError, EOFError, ValueError, zlib.error, CalamineError, pa.ArrowException) as error:
        raise AutocastError(f"{path} cannot be read: {error}") from error


@lru_cache(maxsize=1024)
def _simplify(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def _is_blank(cell: object) -> bool:
    return cell is None or cell != cell or (isinstance(cell, str) and not cell.strip())


def _arrow_rows(path: Path, magic: bytes, columns: Columns) -> Iterator[Row]:
    with pa.OSFile(str(path)) as file:
        if magic.startswith(b"PAR1"):
            parquet = pq.ParquetFile(file, pre_buffer=False, buffer_size=1 << 20)
            header, batches = parquet.schema_arrow.names, parquet.iter_batches(_BATCH_ROWS)
        elif magic.startswith(b"ARROW1"):
            arrow = pa.ipc.open_file(file)
            header = arrow.schema.names
            batches = map(arrow.get_batch, range(arrow.num_record_batches))
        else:
            batches = pa.ipc.open_stream(file)
            header = batches.schema.names
        if not columns.fit(header):
            raise columns.missing(path, header)
        wanted = columns.positions(header)
        positions = {name: position for position, name in enumerate(wanted)}
        records = chain.from_iterable(
            zip(*(_to_python(batch.column(each)) for each in wanted.values()), strict=True)
            for batch in batches
        )
        for number, cells in enumerate(records, 1):
            yield Row(f"row {number}", columns.pick(positions, cells))


def _to_python(column: pa.Array) -> list[Any]:
    if pa.types.is_timestamp(column.type):
        # Python's datetime cannot hold the nanoseconds that pandas writes.
        column = column.cast(pa.timestamp("us", column.type.tz), safe=False)
    return cast(list[Any], column.to_pylist())


def _sheet_rows(path: Path, columns: Columns) -> Iterator[Row]:
    """Every sheet that has the columns is read, so that no row is silently left behind."""
    with path.open("rb") as file:
        workbook = CalamineWorkbook.from_filelike(file)
    sheets = {
        name: workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(
            skip_empty_area=False
        )
        for name in workbook.sheet_names
    }
    fitting = [n for n, rows in sheets.items() if any(map(columns.fit, rows[:_HEADER_SEARCH_ROWS]))]
    for name in fitting or workbook.sheet_names[:1]:
        # A spreadsheet stores the id 17 as 17.0.
        placed = (
            (f"sheet {name} row {number}", [_whole_if_integral(cell) for cell in cells])
            for number, cells in enumerate(sheets[name], 1)
        )
        yield from _rows_under_header(path, placed, columns)


def _whole_if_integral(cell: Any) -> Any:
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell


def _text_rows(path: Path, columns: Columns, encoding: str) -> Iterator[Row]:
    rest = read_lines(path, encoding)
    head = list(islice(rest, _HEADER_SEARCH_ROWS))
    opening = "".join(line[:100] for line in head)
    lines = chain(head, rest)
    if re.match(r"\s*\{", opening):
        numbered = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
        yield from _json_rows(path, ((f"line {n}", line) for n, line in numbered), columns)
    elif re.match(r"\s*\[\s*[{\]]", opening):
        records = enumerate(json.loads("".join(lines)), 1)
        yield from _json_rows(path, ((f"record {n}", record) for n, record in records), columns)
    else:
        separator = max(_SEPARATORS, key=lambda each: _header_strength(head, each, columns))
        yield from _rows_under_header(path, _csv_cells(path, lines, separator), columns)


def _header_strength(head: list[str], separator: str, columns: Columns) -> tuple[bool, int]:
    candidates = [line[:10_000].split(separator) for line in head]
    strengths = ((columns.fit(cells), len(columns.positions(cells))) for cells in candidates)
    return max(strengths, default=(False, 0))


def _csv_cells(path: Path, lines: Iterable[str], separator: str) -> Iterator[tuple[str, list[Any]]]:
    # Strict, because an unclosed quote would otherwise swallow the rows after it.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield f"line {line}", cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise AutocastError(
            f"{path}, line {line}: {error}. A quoted cell must end with a quote, "
            'and a quote inside it must be doubled ("").'
        ) from None


def _rows_under_header(
    path: Path, placed: Iterator[tuple[str, list[Any]]], columns: Columns
) -> Iterator[Row]:
    filled = ((place, cells) for place, cells in placed if not all(map(_is_blank, cells)))
    passed_over = []
    for _, header in islice(filled, _HEADER_SEARCH_ROWS):
        if columns.fit(header):
            break
        passed_over.append(header)
    else:
        raise columns.missing(path, max(passed_over[:5], key=len, default=[]))
    positions = columns.positions(header)
    for place, cells in filled:
        if not all(map(_is_blank, cells[len(header) :])):
            yield Row(place, error="it has more cells than the header; quote its separators")
        elif cells != header:  # Files joined end to end repeat it.
            yield Row(place, columns.pick(positions, cells))


def _json_rows(path: Path, placed: Iterable[tuple[str, Any]], columns: Columns) -> Iterator[Row]:
    positions_by_keys = lru_cache(maxsize=256)(columns.positions)
    rows: list[Row] = []
    keys: tuple[str, ...] = ()
    has_fitted = False
    for place, record in placed:
        try:
            record = json.loads(record) if isinstance(record, str) else record
            keys = tuple(record.keys())
            rows.append(Row(place, columns.pick(positions_by_keys(keys), list(record.values()))))
            has_fitted = has_fitted or columns.fit(keys)
        except (ValueError, AttributeError) as error:
            rows.append(Row(place, error=f"it is not a JSON object ({error})"))
        # Rows are held back until one shows that this is the table that was asked for.
        if has_fitted:
            yield from rows
            rows.clear()
        elif len(rows) >= _BATCH_ROWS:
            break
    if rows:
        raise columns.missing(path, keys)
