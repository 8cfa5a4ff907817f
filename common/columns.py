"""Finding the wanted columns in a user's table, and the rows under its header."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from autocast.common.errors import AutocastError

HEADER_SEARCH_ROWS = 50

# Each row's place and cells.
Grid = Iterator[tuple[str, list[Any]]]


@dataclass(frozen=True)
class Row:
    """`place` is like "line 7". A row that could not be read has an `error` and no values.

    `is_localised` says that the file is of a kind in which 4.000 may be four thousand.
    """

    place: str
    values: dict[str, Any] = field(default_factory=dict)
    error: str | None = None
    is_localised: bool = False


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
            name: [_simplify(spelling) for spelling in (name, *synonyms)]
            for name, synonyms in aliases.items()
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


def rows_under_header(
    path: Path, grid: Grid, columns: Columns, is_localised: bool
) -> Iterator[Row]:
    filled = ((place, cells) for place, cells in grid if not all(map(_is_filler, cells)))
    passed_over = []
    for _, header in islice(filled, HEADER_SEARCH_ROWS):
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
            yield Row(place, columns.pick(positions, cells), is_localised=is_localised)


@lru_cache(maxsize=1024)
def _simplify(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def _is_blank(cell: object) -> bool:
    return cell is None or cell != cell or (isinstance(cell, str) and not cell.strip())


def _is_filler(cell: object) -> bool:
    """A blank, or a part of a ruled line or of a Markdown fence."""
    return _is_blank(cell.strip(" -=:`") if isinstance(cell, str) else cell)
