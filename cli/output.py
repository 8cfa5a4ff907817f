"""Printing. Results go to standard output; progress and errors go to standard error."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from datetime import date
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from autocast.common.work import Report

# Publishers' text must not be able to drive the terminal.
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
# Rich holds a whole table, and takes a second for every 10,000 cells.
_MOST_ROWS_WRAPPED = 500
_WIDEST_PADDING = 100


def printable(value: object) -> str:
    return _CONTROL_CHARACTERS.sub(" ", "" if value is None else str(value))


def rounded(value: float | str) -> str:
    """A number to four digits, with separators."""
    return value if isinstance(value, str) else f"{float(f'{value:.4g}'):,.12g}"


def print_text(text: str = "") -> None:
    print(printable(text))


def print_json(row: Mapping[str, Any]) -> None:
    print(json.dumps(row, default=lambda v: v.isoformat() if isinstance(v, date) else str(v)))


def print_rows(rows: Iterable[Mapping[str, Any]], as_json: bool, title: str | None = None) -> None:
    """Print rows that share their keys, as a table or as JSON lines."""
    if as_json:
        for row in rows:
            print_json(row)
        return
    rest = iter(rows)
    first = list(islice(rest, _MOST_ROWS_WRAPPED + 1))
    if title:
        print_text(title)
    if not first:
        print_text("No rows.")
    elif len(first) > _MOST_ROWS_WRAPPED:
        _stream_table(first, rest)
    else:
        _wrap_table(first)


def _wrap_table(rows: Sequence[Mapping[str, Any]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in rows[0]:
        table.add_column(Text(printable(name)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(value)) for value in row.values()))
    console = Console()
    if not console.is_terminal:
        # A pipe or a log file has no width to wrap at.
        console.width = 10_000
    console.print(table)


def _stream_table(first: Sequence[Mapping[str, Any]], rest: Iterable[Mapping[str, Any]]) -> None:
    """A line for each row, in columns that are as wide as the first rows need."""

    def on_one_line(values: Iterable[Any]) -> list[str]:
        return [" ".join(printable(value).split()) for value in values]

    names, *lines = map(on_one_line, [first[0], *(row.values() for row in first)])
    widths = [min(max(map(len, each)), _WIDEST_PADDING) for each in zip(names, *lines, strict=True)]
    rule = ["─" * width for width in widths]
    for cells in chain([names, rule], lines, (on_one_line(row.values()) for row in rest)):
        print("   ".join(map(str.ljust, cells, widths)).rstrip())


def print_reports(reports: Sequence[Report], as_json: bool) -> None:
    """Print what stages did, then raise if any of their work is left undone."""
    from autocast.common.work import raise_failures

    for report in reports:
        if as_json:
            print_json(asdict(report))
        else:
            print_text(str(report))
    raise_failures(reports)
