"""Tables saved as text: CSV with any usual separator, JSON and JSON Lines."""

import csv
import json
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

from autocast.common.columns import (
    HEADER_SEARCH_ROWS,
    Columns,
    Grid,
    MissingColumnsError,
    Row,
    rows_under_header,
)
from autocast.common.errors import AutocastError
from autocast.common.files import MAX_LINE_CHARACTERS, read_lines

_SEPARATORS = ",;\t|"
_STATED_SEPARATOR = re.compile(r'"?sep=([^\n])"?\s*', re.IGNORECASE)
# No line of JSON starts like a comment or a Markdown fence.
_NOT_JSON = re.compile(r"\s*(#|//|```|$)")
_RECORDS_SEARCHED = 1024

csv.field_size_limit(MAX_LINE_CHARACTERS)


def text_rows(path: Path, columns: Columns, encoding: str) -> Iterator[Row]:
    rest = read_lines(path, encoding)
    head = list(islice(rest, HEADER_SEARCH_ROWS))
    if head and "\0" in head[0][:100]:
        raise AutocastError(
            f"{path} has zero bytes, so it is not {encoding} text. Save it as UTF-8, or name its "
            "encoding, as in --encoding utf-16le."
        )
    lines = chain(head, rest)
    opening = "".join(line[:100] for line in head if not _NOT_JSON.match(line))
    if re.match(r"\s*\{", opening):
        return _json_rows(path, _json_lines(lines), columns)
    if re.match(r"\s*\[\s*[{\]]", opening):
        return _json_rows(path, _json_list(path, lines), columns)
    separator, titles = _find_header(path, head, columns)
    grid = _csv_grid(path, islice(lines, titles, None), separator, titles)
    # Spreadsheets separate with commas only where the point is the decimal mark.
    return rows_under_header(path, grid, columns, is_localised=separator != ",")


def _find_header(path: Path, head: list[str], columns: Columns) -> tuple[str, int]:
    """The separator under which a row names most of the columns, and the lines above that row."""
    stated = _STATED_SEPARATOR.fullmatch(head[0]) if head else None
    headers, misfits = {}, []
    for separator in stated[1] if stated else _SEPARATORS:
        reader, titles = csv.reader(head, delimiter=separator, skipinitialspace=True), 0
        for cells in reader:
            if columns.fit(cells):
                headers[separator, titles] = len(columns.positions(cells)), -titles, len(cells)
                break
            if titles < 5:
                misfits.append(cells)
            titles = reader.line_num
    if not headers:
        likeliest = max(misfits, key=lambda c: (len(columns.positions(c)), len(c)), default=[])
        raise columns.missing(path, likeliest)
    return max(headers, key=headers.__getitem__)


def _csv_grid(path: Path, lines: Iterable[str], separator: str, titles: int) -> Grid:
    # Strict, because an unclosed quote would otherwise swallow the rows after it.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = titles + 1
    try:
        for cells in reader:
            yield f"line {line}", cells
            line = titles + reader.line_num + 1
    except csv.Error as error:
        raise AutocastError(
            f"{path}, line {line}: {error}. A quoted cell must end with a quote, "
            'and a quote inside it must be doubled ("").'
        ) from None


def _json_lines(lines: Iterable[str]) -> Iterator[tuple[str, Any]]:
    """Each line's place and value, or the error in place of the value."""
    for number, line in enumerate(lines, 1):
        if not _NOT_JSON.match(line):
            try:
                yield f"line {number}", json.loads(line.rstrip(", \n"))
            except json.JSONDecodeError as error:
                yield f"line {number}", error


def _json_list(path: Path, lines: Iterable[str]) -> Iterator[tuple[str, Any]]:
    try:
        records = json.loads("".join("\n" if _NOT_JSON.match(line) else line for line in lines))
    except json.JSONDecodeError as error:
        raise AutocastError(f"{path} is not valid JSON: {error}.") from None
    return ((f"record {number}", record) for number, record in enumerate(records, 1))


def _json_rows(path: Path, records: Iterable[tuple[str, Any]], columns: Columns) -> Iterator[Row]:
    positions_by_keys = lru_cache(maxsize=256)(columns.positions)
    rows: list[Row] = []
    keys: tuple[str, ...] | None = None
    has_fitted = False
    for place, record in records:
        if isinstance(record, dict):
            keys = tuple(record)
            rows.append(Row(place, columns.pick(positions_by_keys(keys), list(record.values()))))
            has_fitted = has_fitted or columns.fit(keys)
        elif isinstance(record, json.JSONDecodeError):
            fault = f"{record.msg}: column {record.colno}"
            rows.append(Row(place, error=f"it is not a JSON object ({fault})"))
        else:
            rows.append(Row(place, error="it is not a JSON object"))
        # Rows are held back until one shows that this is the table that was asked for.
        if has_fitted:
            yield from rows
            rows.clear()
        elif len(rows) >= _RECORDS_SEARCHED:
            break
    if rows and keys is None:
        raise MissingColumnsError(
            f"{path}, {rows[0].place}: {rows[0].error}. Save one record a line, or a list of them."
        )
    if rows:
        raise columns.missing(path, keys or ())
