"""The one reader of users' tables, in the forms in which people save them."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any, cast

import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineWorkbook

from autocast.common.columns import (
    HEADER_SEARCH_ROWS,
    Columns,
    MissingColumnsError,
    Row,
    rows_under_header,
)
from autocast.common.errors import AutocastError
from autocast.common.files import naming_faults
from autocast.common.text_tables import text_rows

__all__ = ["Columns", "MissingColumnsError", "Row", "is_binary", "read_rows", "whole_rows"]

# How files start: Parquet and the two forms of Arrow; xlsx or ods, and xls.
_ARROW = (b"PAR1", b"ARROW1", b"\xff\xff\xff\xff")
_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_BATCH_ROWS = 1024


def read_rows(path: Path, columns: Columns, encoding: str = "utf-8") -> Iterator[Row]:
    """Stream a CSV, spreadsheet, JSON Lines, JSON, Parquet or Arrow table; text may be gzipped.

    Every row has all of `columns`, None where blank. Empty rows and titles are passed over.
    """
    with naming_faults(path):
        with path.open("rb") as file:
            magic = file.read(6)
        if magic.startswith(_ARROW):
            yield from _arrow_rows(path, magic, columns)
        elif magic.startswith(_WORKBOOK):
            yield from _sheet_rows(path, columns)
        else:
            yield from text_rows(path, columns, encoding)


def whole_rows(path: Path, columns: Columns, encoding: str = "utf-8") -> Iterator[Row]:
    """As `read_rows`, but a row that cannot be read is an error."""
    for row in read_rows(path, columns, encoding):
        if row.error:
            raise AutocastError(f"{path}, {row.place}: {row.error}.")
        yield row


def is_binary(content: bytes) -> bool:
    return content.startswith(_ARROW + _WORKBOOK)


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
    fitting = [n for n, rows in sheets.items() if any(map(columns.fit, rows[:HEADER_SEARCH_ROWS]))]
    for name in fitting or workbook.sheet_names[:1]:
        # A spreadsheet stores the id 17 as 17.0.
        grid = (
            (f"sheet {name} row {number}", [_whole_if_integral(cell) for cell in cells])
            for number, cells in enumerate(sheets[name], 1)
        )
        yield from rows_under_header(path, grid, columns, is_localised=True)


def _whole_if_integral(cell: Any) -> Any:
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell
