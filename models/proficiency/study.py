"""A study: forecasts, with what is known of their items and forecasters."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from autocast.common.errors import AutocastError
from autocast.common.tabular import Columns, Row
from autocast.models.proficiency.forecasts import (
    Floats,
    Forecasts,
    listed,
    require_known,
    spelt_as,
    split_by,
)
from autocast.models.proficiency.inputs import FORECASTER, ITEM, flat_rows, parse_name, parse_values
from autocast.models.proficiency.reading import read_forecasts

_ITEM_COLUMNS = {
    "item": [*ITEM, "id", "name"],
    "resolution": ["outcome", "resolved value", "actual", "truth", "true value", "answer"],
    "hist_sd": ["historical sd", "hist sd recovered", "sd hist", "sd", "std", "standard deviation"],
}


@dataclass(frozen=True)
class Item:
    """Y is (forecast - centre) / hist_sd. The centre is the resolution, or else the crowd's median.

    `sd_source` is "given", "series" or "estimated".
    """

    resolution: float | None
    centre: float
    hist_sd: float
    sd_source: str = "given"


@dataclass(frozen=True)
class Study:
    """`groups` has each forecaster's group, if groups are used. `notes` say what was assumed."""

    forecasts: Forecasts
    items: Mapping[str, Item]
    groups: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def scaled(self) -> Floats:
        items = [self.items[name] for name in self.forecasts.items]
        centre, sd = np.array([(item.centre, item.hist_sd) for item in items]).T
        item = self.forecasts.item
        return np.asarray((self.forecasts.value - centre[item]) / sd[item])

    def using(self, forecasts: Forecasts) -> Study:
        return replace(self, forecasts=forecasts)

    def noting(self, *notes: str) -> Study:
        return replace(self, notes=(*self.notes, *notes))

    def first_answers(self) -> Study:
        first = self.forecasts.first_answers()
        if not (repeats := len(self.forecasts.starts) - len(first.starts)):
            return self
        return self.using(first).noting(
            f"Left out {repeats:,} later answers to items that the forecaster had already answered."
        )


def load_study(
    forecasts: Path,
    items: Path,
    *,
    series: Path | None = None,
    waves: Collection[str] = (),
    only_items: Collection[str] = (),
    skip_items: Collection[str] = (),
    where: Mapping[str, str] | None = None,
    group: str | None = None,
    forecasters: Path | None = None,
    encoding: str = "utf-8",
) -> Study:
    """`where` keeps the items whose columns have these values; `group` is a forecasters' column."""
    if forecasters and not group:
        raise AutocastError(f"Name the column of {forecasters} to use, with --group.")
    answers = read_forecasts(forecasts, encoding)
    known, unwanted = _read_items(items, answers, where or {}, encoding)
    require_known("item", [*only_items, *skip_items], answers.items)
    answers = answers.in_waves(waves)
    answers = answers.on_items(set(only_items or answers.items) - set(skip_items) - unwanted)
    if unknown := [name for name in answers.items if name not in known]:
        raise AutocastError(
            f"{items} has no row for {listed(unknown)}. Add rows, or use --skip-items."
        )
    series_sds = _read_series(series, answers, encoding) if series else {}
    described = {
        name: _describe(name, *known[name], series_sds, answers.level[rows], answers.value[rows])
        for name, rows in zip(answers.items, split_by(answers.item), strict=True)
    }
    groups = read_groups(forecasters or forecasts, group, answers, encoding) if group else {}
    notes = []
    if estimated := [name for name, item in described.items() if item.sd_source == "estimated"]:
        notes.append(f"The historical SD was estimated from the forecasts for {listed(estimated)}.")
    if unresolved := [name for name, item in described.items() if item.resolution is None]:
        notes.append(f"No resolution, so no S-score or bias, for {listed(unresolved)}.")
    return Study(answers, described, groups, tuple(notes))


def read_groups(path: Path, column: str, forecasts: Forecasts, encoding: str) -> dict[str, str]:
    columns = Columns({"forecaster": FORECASTER, column: []}, ["forecaster", column])
    rows = list(flat_rows(path, columns, encoding))
    names = _names(rows, "forecaster", forecasts.forecasters)
    groups: dict[str, str] = {}
    for row, name, group in zip(rows, names, _names(rows, column), strict=True):
        if group and groups.setdefault(name, group) != group:
            raise AutocastError(f"{path}, {row.place}: {name} is in two groups. Keep one.")
    if absent := [name for name in forecasts.forecasters if name not in groups]:
        raise AutocastError(f"{path} gives no {column} for {listed(absent)}. Fill it in.")
    return groups


def _read_items(
    path: Path, forecasts: Forecasts, where: Mapping[str, str], encoding: str
) -> tuple[dict[str, tuple[float | None, float | None]], set[str]]:
    """Each item's resolution and SD, and the items that `where` rules out."""
    columns = Columns(dict.fromkeys(where, ()) | _ITEM_COLUMNS, ["item", "resolution", *where])
    rows = list(flat_rows(path, columns, encoding))
    known: dict[str, tuple[float | None, float | None]] = {}
    unwanted = set()
    names, table = (
        _names(rows, "item", forecasts.items),
        _numbers(path, rows, ["resolution", "hist_sd"]),
    )
    for row, name, numbers in zip(rows, names, table, strict=True):
        if not name:
            raise AutocastError(f"{path}, {row.place}: the item has no name. Fill it in.")
        resolution, sd = (None if np.isnan(number) else float(number) for number in numbers)
        if known.setdefault(name, (resolution, sd)) != (resolution, sd):
            raise AutocastError(f"{path}, {row.place}: {name} has two rows that differ. Keep one.")
        if any(parse_name(row.values[k]).casefold() != v.casefold() for k, v in where.items()):
            unwanted.add(name)
    return known, unwanted


def _read_series(path: Path, forecasts: Forecasts, encoding: str) -> dict[str, float]:
    columns = Columns({"item": ITEM, "value": ["observation"]}, ["item", "value"])
    rows = list(flat_rows(path, columns, encoding))
    series: dict[str, list[float]] = {}
    names = _names(rows, "item", forecasts.items)
    for name, (value,) in zip(names, _numbers(path, rows, ["value"]), strict=True):
        if not np.isnan(value):
            series.setdefault(name, []).append(value)
    return {name: float(np.std(v, ddof=1)) if len(v) > 1 else 0.0 for name, v in series.items()}


def _names(rows: Sequence[Row], column: str, known: Sequence[str] = ()) -> list[str]:
    return spelt_as((parse_name(row.values[column]) for row in rows), known)


def _numbers(path: Path, rows: Sequence[Row], names: Sequence[str]) -> Floats:
    places = [row.place for row in rows for _ in names]
    cells = [row.values[name] for row in rows for name in names]
    return parse_values(path, places, cells, rows).reshape(-1, len(names))


def _describe(
    name: str,
    resolution: float | None,
    given_sd: float | None,
    series_sds: Mapping[str, float],
    levels: Floats,
    values: Floats,
) -> Item:
    off_centre = np.abs(levels - 0.5)
    medians = values[off_centre == off_centre.min()]
    crowd = float(np.median(medians))
    if given_sd is not None:
        sd, source = given_sd, "given"
    elif name in series_sds:
        sd, source = series_sds[name], "series"
    else:
        # Where most people give the same median, the other quantiles still show the unit.
        spreads = (np.median(np.abs(medians - crowd)), np.median(np.abs(values - crowd)))
        sd, source = float(spreads[0] or spreads[1]), "estimated"
    if sd <= 0:
        raise AutocastError(
            f"The historical SD of {name} ({source}) is {sd:g}. Give a positive one as hist_sd "
            "in the items' table, or use --skip-items."
        )
    return Item(resolution, crowd if resolution is None else resolution, sd, source)
