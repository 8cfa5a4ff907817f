"""The paper's metrics and proper scores, with bootstrap intervals that keep groups together."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import log, nan

import numpy as np
from numpy.typing import NDArray

from autocast.models.cases import Case, Forecast, answer_index, outcome, per_choice

Floats = NDArray[np.float64]

METRICS = ("t/f", "mc", "num", "score", "brier", "log", "calibration")
CALIBRATION_BIN = 50
# So that one sure and wrong forecast does not make a mean log score infinite.
LEAST_PROBABILITY = 1e-15
RESAMPLES = 1000


def paper_score(true_false: Floats, choice: Floats, number: Floats) -> Floats:
    """From percent accuracies and percent absolute error. It runs from -50 to 100."""
    return (true_false + choice - number) / 2


def calibration_error(confidence: Floats, correct: Floats) -> float:
    """The RMS gap between confidence and accuracy, in bins of 50; the last takes the remainder."""
    if not len(confidence):
        return nan
    order = np.argsort(confidence, kind="stable")
    starts = np.arange(max(len(order) // CALIBRATION_BIN, 1)) * CALIBRATION_BIN
    sizes = np.diff(starts, append=len(order))
    gaps = np.add.reduceat((confidence - correct)[order], starts) / sizes
    return float(np.sqrt((sizes * gaps**2).sum() / len(order)))


@dataclass(frozen=True)
class Scores:
    """One entry a case. A measure that does not apply to the case's type is NaN."""

    groups: NDArray[np.str_]
    qtypes: NDArray[np.str_]
    correct: Floats
    confidence: Floats
    brier: Floats
    log: Floats
    error: Floats

    @classmethod
    def of(cls, cases: Sequence[Case], forecasts: Sequence[Forecast]) -> Scores:
        measures = [_measure(*pair) for pair in zip(cases, forecasts, strict=True)]
        return cls(
            np.array([case.question["group_id"] for case in cases], str),
            np.array([case.qtype for case in cases], str),
            *np.array(measures, float).reshape(-1, 5).T,
        )

    @property
    def losses(self) -> Floats:
        """What validation minimises: the Brier score of a choice, and the error of a number."""
        return np.where(self.qtypes == "num", self.error, self.brier)


def resampled_metrics(scores: Scores) -> dict[str, Floats]:
    """Each metric on the cases as they are, and then on each resample of their groups.

    The resamples depend on the groups alone, so two forecasters' can be subtracted in pairs.
    """
    names, members = np.unique(scores.groups, return_inverse=True)
    draws = _draws(len(names))
    is_choice = scores.qtypes != "num"

    def mean(values: Floats, where: NDArray[np.bool_]) -> Floats:
        totals, counts = (
            np.einsum("rg,g->r", draws, np.bincount(members[where], weights, len(names)))
            for weights in (values[where], None)
        )
        return np.asarray(totals / np.where(counts, counts, nan))

    table = {
        "t/f": 100 * mean(scores.correct, scores.qtypes == "t/f"),
        "mc": 100 * mean(scores.correct, scores.qtypes == "mc"),
        "num": 100 * mean(scores.error, ~is_choice),
    }
    # Sorted once here, so that sorting each resample costs little.
    rows = np.flatnonzero(is_choice)[np.argsort(scores.confidence[is_choice], kind="stable")]
    picks = (rows.repeat(draw[members[rows]]) for draw in draws)
    errors = 100 * np.array(
        [calibration_error(scores.confidence[p], scores.correct[p]) for p in picks]
    )
    # Repeated questions make bins noisier, so resamples overstate this error. Centre them on it.
    if len(rows):
        errors[1:] = np.maximum(errors[1:] - np.nanmedian(errors[1:]) + errors[0], 0)
    return table | {
        "score": paper_score(*table.values()),
        "brier": mean(scores.brier, is_choice),
        "log": mean(scores.log, is_choice),
        "calibration": errors,
    }


def with_interval(resampled: Floats) -> tuple[float, float, float] | None:
    """The value and its 95% interval, or None where no case bears on it."""
    if np.isnan(resampled[0]):
        return None
    low, high = np.nanquantile(resampled[1:], (0.025, 0.975))
    return float(resampled[0]), float(low), float(high)


@lru_cache(2)
def _draws(groups: int) -> NDArray[np.uint8]:
    """How often each group is taken: once each, and then in each resample."""
    random, chances = np.random.default_rng(0), np.full(groups, 1 / groups)
    # A group is taken once on average, so a byte holds its count.
    draws = np.ones((1 + RESAMPLES, groups), np.uint8)
    for draw in draws[1:]:
        draw[:] = random.multinomial(groups, chances)
    return draws


def _measure(case: Case, forecast: Forecast) -> tuple[float, ...]:
    question = case.question
    if case.qtype == "num":
        (truth,) = outcome(question)
        # An empty forecast is a uniform guess, and this is the error to be expected of one.
        error = abs(forecast[0] - truth) if forecast else truth**2 - truth + 0.5
        return nan, nan, nan, nan, error
    probabilities = per_choice(question, forecast)
    given, top = probabilities[answer_index(question)], max(probabilities)
    # A tie earns what picking among the tied choices at random would.
    tied = [abs(probability - top) < 1e-12 for probability in probabilities]
    correct = tied[answer_index(question)] / sum(tied)
    brier = (sum(probability**2 for probability in probabilities) - 2 * given + 1) / 2
    return correct, top, brier, -log(max(given, LEAST_PROBABILITY)), nan
