"""CSV files that are safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Mapping, Sequence
from typing import Any


def as_text_cell(text: str) -> str:
    """An apostrophe stops a spreadsheet from running the text as a formula."""
    # A text that already looks escaped gains another, so that undoing this is exact.
    return f"'{text}" if text.lstrip("'").lstrip().startswith(("=", "+", "-", "@")) else text


def from_text_cell(cell: str) -> str:
    """Undo `as_text_cell`."""
    return cell[1:] if as_text_cell(cell[1:]) == cell else cell


def csv_bytes(rows: Sequence[Mapping[str, Any]]) -> bytes:
    """Rows that share their keys, which are the header. None is a blank cell."""
    file = io.StringIO()
    csv.writer(file).writerow(map(as_text_cell, rows[0]))
    # Text is always quoted, because some locales' spreadsheets split at a semicolon.
    csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows(
        [as_text_cell(cell) if isinstance(cell, str) else cell for cell in row.values()]
        for row in rows
    )
    text = file.getvalue()
    # Excel reads UTF-8 only after a byte-order mark, which plain ASCII can do without.
    return text.encode("ascii" if text.isascii() else "utf-8-sig")
