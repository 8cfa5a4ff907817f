"""Lay the corpus's days out as a calendar."""

from __future__ import annotations

from calendar import monthrange
from dataclasses import dataclass
from datetime import date
from math import ceil
from statistics import median

from autocast.common.days import days_between
from autocast.release.report.coverage import Coverage

_SHADES = 4
# The median day falls amid the third shade, so both thin and swollen days stand out.
_SHADES_TO_MEDIAN = 2.5


@dataclass(frozen=True)
class Cell:
    day: date
    # Classes of the page's style; none for a day outside the corpus's span.
    kind: str = ""
    label: str = ""


@dataclass(frozen=True)
class Calendar:
    """`months` leaves out the years in which there is nothing."""

    first: date
    last: date
    gaps: int
    shade_width: int
    months: list[list[Cell]]


def lay_out(coverage: Coverage) -> Calendar | None:
    if not (days := coverage.articles.keys() | coverage.unfinished):
        return None
    first, last = min(days), max(days)
    shade_width = ceil(median(coverage.articles.values() or [1]) / _SHADES_TO_MEDIAN)
    months = [
        [
            _cell(coverage, day, shade_width) if first <= day <= last else Cell(day)
            for day in days_between(
                date(year, month, 1), date(year, month, monthrange(year, month)[1])
            )
        ]
        for year in sorted({day.year for day in days})
        for month in range(1, 13)
        if (first.year, first.month) <= (year, month) <= (last.year, last.month)
    ]
    return Calendar(first, last, (last - first).days + 1 - len(days), shade_width, months)


def _cell(coverage: Coverage, day: date, shade_width: int) -> Cell:
    count = coverage.articles.get(day, 0)
    label = f"{day}: {count:,} article{'s' * (count != 1)}"
    if day in coverage.unfinished:
        return Cell(day, "unfinished", f"{label}, unfinished")
    if not count:
        return Cell(day, "gap", label)
    shade = f"shade{min(ceil(count / shade_width), _SHADES)}"
    if day not in coverage.claimed:
        return Cell(day, shade, label)
    claimed = "perhaps some" if (known := coverage.claimed[day]) is None else f"{known:,}"
    return Cell(day, f"{shade} claimed", f"{label}, {claimed} by claimed date")
