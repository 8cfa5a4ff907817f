"""Synthetic questions about invented places, for trying the interval model offline."""

import random
from itertools import product
from pathlib import Path

from autocast.common.spreadsheets import csv_bytes

_STARTS = ("Quill", "Bramble", "Tarn", "Fen", "Moss", "Gull", "Wren", "Cinder", "Thistle", "Ink")
_ENDS = ("haven", "port", "wick", "ford", "mere", "stead", "holm", "combe")
# For each question, its typical answer and the spread of that answer's logarithm.
_QUESTIONS = {
    "How many lighthouses has {}?": (4, 0.5),
    "In what year was {} founded?": (1700, 0.05),
    "How many people live in {}?": (20_000, 1.0),
    "How many herring does {} land in a year?": (30_000_000, 1.5),
    "What is the lowest temperature ever felt in {}?": (-15, 0.4),
}


def write_quantities(path: Path) -> Path:
    """A plain table of questions and answers, the same each time."""
    draw = random.Random(0)
    rows = [
        {
            "question": text.format(start + end),
            "answer": round(size * draw.lognormvariate(0, spread)),
        }
        for start, end in product(_STARTS, _ENDS)
        for text, (size, spread) in _QUESTIONS.items()
    ]
    path.write_bytes(csv_bytes(rows))
    return path
