"""Curves of values from 0 to 1, drawn in text."""

from collections.abc import Mapping, Sequence
from datetime import date

_LEVELS = 10
_WIDTH = 60
BOTH = "#"


def draw_curves(days: Sequence[date], curves: Mapping[str, Sequence[float | None]]) -> str:
    """`curves` are by the character that marks them, with a value or None for each day."""
    step = max(_WIDTH // len(days), 1)
    grid = [[" "] * len(days) for _ in range(_LEVELS + 1)]
    for mark, values in curves.items():
        for column, value in enumerate(values):
            if value is not None:
                row = grid[_LEVELS - round(value * _LEVELS)]
                row[column] = mark if row[column] == " " else BOTH
    lines = [
        f"{1 - level / _LEVELS:4.0%} |{''.join(mark * step for mark in row)}".rstrip()
        for level, row in enumerate(grid)
    ]
    width = len(days) * step
    return "\n".join([*lines, f"     +{'-' * width}", f"      {days[0]}{days[-1]!s:>{width - 10}}"])
