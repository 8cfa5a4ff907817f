"""Users' forecasts, in long or wide form."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from autocast.common.cells import parse_number
from autocast.common.errors import AutocastError
from autocast.common.tabular import Columns, Row
from autocast.models.proficiency.forecasts import (
    Floats,
    Forecasts,
    Indices,
    listed,
    run_numbers,
    run_starts,
    spelt_as,
)
from autocast.models.proficiency.inputs import FORECASTER, ITEM, flat_rows, parse_name, parse_values

MAX_LEVELS = 200
_SAMPLED_ROWS = 200

_ALIASES = {
    "forecaster": FORECASTER,
    "item": ITEM,
    "wave": ["round"],
    "quantile": ["quantile level", "percentile", "level", "q", "p", "probability"],
    "value": ["forecast", "response", "estimate", "prediction", "answer"],
}
_LEVEL = r"(?:(?:q|p|x|quantile|percentile|pct)[ _]?)?(\d*[.,]?\d+(?:e-\d\d?)?)"
_LEVEL += r"(?:st|nd|rd|th)? ?(%|percentile)?"
_LEVEL_COLUMN = re.compile(rf"(?:(.+?)[ _:/-]+)??(?:{_LEVEL}|median)", re.IGNORECASE)


def read_forecasts(path: Path, encoding: str = "utf-8") -> Forecasts:
    """Read a row for each value, for each answer (q05, q25…) or for each forecaster (gas_q05…)."""
    columns = Columns(_ALIASES, ["forecaster"], others=lambda name: bool(_level_column(name)))
    table = flat_rows(path, columns, encoding)
    sample = list(islice(table, _SAMPLED_ROWS))
    places, people, items, waves, levels, cells = _long_columns(chain(sample, table))
    value = parse_values(path, places, cells, sample)
    if np.isnan(value).all():
        raise AutocastError(
            f"{path} holds no forecast. It needs the columns forecaster, item, quantile and value; "
            "or forecaster, item, q05, q25…; or forecaster, ITEM_q05, ITEM_q25…"
        )
    rows = np.flatnonzero(~np.isnan(value))
    for name, column in (("forecaster", people), ("item", items), ("quantile", levels)):
        _require_filled(path, places, rows, name, column)
    if any(wave is not None for wave in waves):
        _require_filled(path, places, rows, "wave", waves)
    forecasters, forecaster = _number(people, _natural_order)
    item_names, item = _number(items, _natural_order)
    wave_names, wave = _number(waves, lambda name: _natural_order(name)[1::2])
    level = _parse_levels(path, places, levels)
    keys = (forecaster, item, wave, level)
    rows = rows[np.lexsort([key[rows] for key in reversed(keys)])]
    starts = run_starts(*(key[rows] for key in keys))
    first = rows[starts][run_numbers(starts, len(rows))]
    if len(clashes := np.flatnonzero(value[rows] != value[first])):
        one, other = first[clashes[0]], rows[clashes[0]]
        raise AutocastError(
            f"{path}, {places[one]} and {places[other]}: {people[one]} has two values for "
            f"{items[one]} at the level {level[one]:g}. Remove one, or add a wave column."
        )
    rows = rows[starts]
    names = forecasters, item_names, wave_names
    forecasts = Forecasts(
        *names, forecaster[rows], item[rows], wave[rows], level[rows], value[rows]
    )
    if np.bincount(forecasts.answer).max() > MAX_LEVELS:
        raise AutocastError(f"{path} has an answer of over {MAX_LEVELS} quantiles. Keep fewer.")
    # This drops the names that came only with blanks.
    return forecasts.where(np.ones(len(forecasts), dtype=bool))


def _long_columns(table: Iterable[Row]) -> list[list[Any]]:
    """Equal cells share one object, since a long table repeats nearly all of its text."""
    records, seen = _records(table), dict[Any, Any]()
    places, *columns = (list[Any]() for _ in range(6))
    while batch := list(islice(records, 256)):
        new_places, *new_columns = zip(*batch, strict=True)
        places += new_places
        for column, cells in zip(columns, new_columns, strict=True):
            column += map(seen.setdefault, cells, cells)
    return [places, *columns]


def _records(table: Iterable[Row]) -> Iterator[tuple[Any, ...]]:
    """Place, forecaster, item, wave, level and value."""
    for row in table:
        forecaster, item, wave, level, value, *wide = row.values.values()
        if not wide or (level is not None and value is not None):
            yield row.place, forecaster, item, wave, level, value
            continue
        for name, cell in list(row.values.items())[len(_ALIASES) :]:
            prefix, level = _level_column(name) or (None, None)
            # Beside an item column, only a bare level is one: "attempt 2" is not.
            if item is None or prefix is None:
                yield row.place, forecaster, prefix or item, wave, level, cell


@lru_cache(maxsize=1 << 16)
def _level_column(name: str) -> tuple[str | None, str] | None:
    """The item, if any, and the level that a wide column's name gives."""
    if len(name) > 300 or not (match := _LEVEL_COLUMN.fullmatch(name.strip())):
        return None
    prefix, number, percent = match.groups()
    if prefix and prefix.casefold() == "unnamed":  # The index, as pandas saves it again.
        return None
    if prefix and prefix.casefold() in ("value", *_ALIASES["value"]):
        prefix = None
    return prefix, f"{number}{'%' if percent else ''}" if number else "50%"


def _parse_levels(path: Path, places: Sequence[str], cells: Sequence[Any]) -> Floats:
    """Levels are percentages if any of them is over 1."""
    texts = {cell: _level_column(str(cell)) for cell in dict.fromkeys(cells)}
    written = {cell: each[1] for cell, each in texts.items() if each and not each[0]}
    levels = {cell: parse_number(text, "," in text) for cell, text in written.items()}
    bare = [cell for cell, text in written.items() if "%" not in text]
    if any(levels[cell] > 1 for cell in bare):
        levels |= {cell: levels[cell] / 100 for cell in bare}
    levels = {cell: round(level, 6) for cell, level in levels.items()}
    for cell in texts:
        if cell is not None and not 0 < levels.get(cell, 0) < 1:
            raise AutocastError(
                f"{path}, {places[cells.index(cell)]}: {cell!r} is not a quantile level. "
                "Write one between 0 and 1, or between 0% and 100%, without the ends."
            )
    if len(levels) > 1 and max(levels.values()) < 0.25:
        raise AutocastError(
            f"{path}: {listed(list(written.values()))} look like ranks, not quantile levels. "
            "Name each by its level, as in q05, q25, q50."
        )
    return np.fromiter(map((levels | {None: 0.5}).__getitem__, cells), float, len(cells))


def _require_filled(
    path: Path, places: Sequence[str], rows: Indices, name: str, column: Sequence[Any]
) -> None:
    if None in column:
        for row in rows:
            if column[row] is None:
                raise AutocastError(
                    f"{path}, {places[row]}: a value has no {name}. Fill it in, or add the column."
                )


def _natural_order(name: str) -> list[Any]:
    """Text and numbers by turns, so that wave 2 comes before wave 10."""
    parts = re.split(r"(\d{1,18})", name)
    return [int(part) if position % 2 else part for position, part in enumerate(parts)]


def _number(cells: Sequence[Any], order: Callable[[str], list[Any]]) -> tuple[list[str], Indices]:
    distinct = dict.fromkeys(cells)
    name_of = dict(zip(distinct, spelt_as(map(parse_name, distinct)), strict=True))
    names = sorted(dict.fromkeys(name_of.values()), key=order)
    position = {name: number for number, name in enumerate(names)}
    number_of = {cell: position[name] for cell, name in name_of.items()}
    return names, np.fromiter(map(number_of.__getitem__, cells), np.intp)
