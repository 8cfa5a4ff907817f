"""Ranges for any question, in real units, and their quantiles as a table to be scored."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from autocast.common.errors import AutocastError
from autocast.common.extras import require_extra
from autocast.common.spreadsheets import from_text_cell
from autocast.common.store import Store
from autocast.common.tabular import Columns, whole_rows
from autocast.models.intervals.calibration import calibrated
from autocast.models.intervals.dataset import LONGEST_QUESTION
from autocast.models.intervals.formats import QUESTION_NAMES
from autocast.models.intervals.layout import IntervalRun, open_runs
from autocast.models.intervals.presets import DEFAULT_DATASET, USUAL_QUANTILES
from autocast.models.intervals.scales import LEVELS, POINT, QUANTILES, bounds, from_log, to_log
from autocast.models.runs import WEIGHTS

_COLUMNS = Columns(
    {"question": QUESTION_NAMES, "item": ["item id", "question id", "id"]}, ["question"]
)


@dataclass(frozen=True)
class Estimate:
    """`intervals` and `quantiles` are keyed by their levels, such as 0.9."""

    question: str
    point: float
    intervals: dict[float, tuple[float, float]]
    quantiles: dict[float, float]
    # Whether the question was longer than the model reads.
    is_cut: bool

    def quantile(self, level: float) -> float:
        """Between the model's own levels, it is interpolated on the log scale."""
        logs = to_log(list(self.quantiles.values()))
        return float(from_log(np.interp(check_level(level), QUANTILES, logs)))


class IntervalModel:
    """A finished run, ready to answer. By default, the one that scored best on validation."""

    def __init__(
        self, store: Store, run: str | None = None, dataset: str = DEFAULT_DATASET
    ) -> None:
        found = [IntervalRun.open(store, dataset, run)] if run else open_runs(store, dataset)
        self.run = min(found, key=lambda r: (not r.is_current, r.record["validation_score"]))
        require_extra("models")
        from autocast.models.intervals.network import IntervalNetwork

        self._network = IntervalNetwork.load(store, self.run.path(WEIGHTS))

    def predict(self, questions: Sequence[str], calibration: str | None = None) -> list[Estimate]:
        if isinstance(questions, str):
            raise AutocastError("Give a list of questions, even of one.")
        texts = [" ".join(each.encode(errors="replace").decode().split()) for each in questions]
        for number, text in enumerate(texts, 1):
            if not 0 < len(text) <= LONGEST_QUESTION:
                raise AutocastError(
                    f"Question {number} must have from 1 to {LONGEST_QUESTION:,} characters."
                )
        if not texts:
            return []
        rows = calibrated(self.run.record, self._network.predict(texts), calibration)
        encodings = self._network.tokenizer.encode_batch(texts)
        return [
            Estimate(
                question,
                float(row[POINT]),
                {
                    float(c): (float(a), float(b))
                    for c, a, b in zip(LEVELS, *bounds(row), strict=True)
                },
                dict(zip(QUANTILES.tolist(), row.tolist(), strict=True)),
                bool(encoding.overflowing),
            )
            for question, row, encoding in zip(questions, rows, encodings, strict=True)
        ]


def check_level(level: float) -> float:
    if not QUANTILES[0] <= level <= QUANTILES[-1]:
        raise AutocastError(
            f"A quantile's level must be from {QUANTILES[0]} to {QUANTILES[-1]}, not {level:g}."
        )
    return level


def read_questions(path: Path, encoding: str = "utf-8") -> dict[str, str]:
    """A table's questions, by its column `item` or else by their own text."""
    questions: dict[str, str] = {}
    for row in whole_rows(path, _COLUMNS, encoding):
        if row.values["question"] is None:
            raise AutocastError(f"{path}, {row.place}: the question is blank. Fill it in.")
        text = from_text_cell(str(row.values["question"]).strip())
        item = text if row.values["item"] is None else str(row.values["item"]).strip()
        if questions.setdefault(from_text_cell(item), text) != text:
            raise AutocastError(f"{path}, {row.place}: {item} has two questions. Rename one.")
    if not questions:
        raise AutocastError(f"{path} holds no question.")
    return questions


def long_form(
    forecaster: str, estimates: Mapping[str, Estimate], levels: Sequence[float] = USUAL_QUANTILES
) -> list[dict[str, Any]]:
    """The rows that the proficiency model scores, from estimates keyed by item."""
    return [
        {"forecaster": forecaster, "item": item, "quantile": level, "value": each.quantile(level)}
        for item, each in estimates.items()
        for level in levels
    ]
