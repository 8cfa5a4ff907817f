"""What the tables of forecasts, items and forecasters share: their names and their numbers."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from autocast.common.cells import infer_decimal_comma, parse_number
from autocast.common.errors import AutocastError
from autocast.common.spreadsheets import from_text_cell
from autocast.common.tabular import Columns, Row, whole_rows
from autocast.models.proficiency.forecasts import Floats

# Squares of larger values, once scaled, could overflow.
MAX_SIZE = 1e100

FORECASTER = [
    *("forecaster id", "person", "person id", "participant", "participant id", "subject"),
    *("subject id", "respondent", "respondent id", "user", "user id", "model", "name", "id"),
]
ITEM = ["item id", "question id", "question"]
_NESTED = {list, dict}
_NO_ANSWER = {"na", "n/a", "#n/a", "nan", "null", "none", "-", "."}


def flat_rows(path: Path, columns: Columns, encoding: str) -> Iterator[Row]:
    for row in whole_rows(path, columns, encoding):
        if not _NESTED.isdisjoint(map(type, row.values.values())):
            raise AutocastError(f"{path}, {row.place}: a cell holds a list. Give one value a cell.")
        yield row


def parse_name(cell: object) -> str:
    """A column of ids that has a blank is saved by pandas as 17.0."""
    text = "" if cell is None else unicodedata.normalize("NFC", " ".join(str(cell).split()))
    return re.sub(r"^(\d+)\.0$", r"\1", from_text_cell(text))


def parse_values(
    path: Path, places: Sequence[str], cells: Sequence[Any], sample: Sequence[Row]
) -> Floats:
    """NaN for no answer. A percent sign is a unit, like a currency sign: 4.2% is 4.2.

    Where the cells do not show the decimal mark, the levels in a `sample` of their rows may.
    """
    distinct = dict.fromkeys(cells, np.nan)
    decimal_comma = infer_decimal_comma(distinct)
    if decimal_comma is None:
        decimal_comma = infer_decimal_comma(row.values.get("quantile") for row in sample)
    is_localised = any(row.is_localised for row in sample)
    for cell in distinct:
        if cell is None or str(cell).strip().casefold() in _NO_ANSWER:
            continue
        text = cell.strip().removesuffix("%") if isinstance(cell, str) else cell
        try:
            distinct[cell] = number = parse_number(text, decimal_comma, is_localised)
            if abs(number) > MAX_SIZE:
                raise ValueError(f"{cell} is beyond the limit of {MAX_SIZE:g}")
        except ValueError as error:
            raise AutocastError(f"{path}, {places[cells.index(cell)]}: {error}.") from None
    return np.fromiter(map(distinct.__getitem__, cells), float, len(cells))
