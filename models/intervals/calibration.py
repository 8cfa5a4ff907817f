"""Conformal calibration of the network's quantiles, on a log scale. Intervals stay nested."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from autocast.common.errors import AutocastError
from autocast.models.intervals.metrics import BIN_SIZE, adaptive_rms
from autocast.models.intervals.presets import CALIBRATIONS
from autocast.models.intervals.scales import QUANTILES, Floats, from_log, to_log

# With fewer, no validation answer lies beyond the 2.5% quantile by rank.
FEWEST_ANSWERS = 39
_FEWEST_BINS, _MOST_BINS = 4, 100
# The paper's best model has 13.5, and a split of a few thousand measures it to about a point.
_WANTED_RMS = 11
_PULLS = np.arange(0, 1, 0.05)
# Keeps quantiles apart, so that each answer has one position among them.
_PARTING = 1e-9 * (np.arange(len(QUANTILES)) - len(QUANTILES) // 2)


@dataclass(frozen=True)
class Calibration:
    """Each quantile is read off the network's own at the position, from 0 to 20, in `positions`.

    First the network's are moved the share `pull` of the way along the maps that take each
    column of `predicted` to `true`.
    """

    positions: list[float]
    pull: float = 0
    predicted: list[list[float]] = field(default_factory=list)
    true: list[float] = field(default_factory=list)

    def apply(self, logs: Floats) -> Floats:
        rows, positions = self._pulled(logs), np.array(self.positions)
        left = np.clip(np.floor(positions), 0, len(QUANTILES) - 2).astype(int)
        return np.asarray(rows[:, left] + (positions - left) * np.diff(rows)[:, left])

    def _pulled(self, logs: Floats) -> Floats:
        if self.pull:
            columns = zip(logs.T, self.predicted, strict=True)
            mapped = np.array([_along(column, knots, self.true) for column, knots in columns])
            logs = np.sort(logs + self.pull * (mapped.T - logs))
        return logs + _PARTING


def calibrate(raw: Floats, answers: Floats, signed: bool) -> dict[str, dict[str, Any]]:
    """Both calibrations, as a run's record holds them. `raw` and `answers` are in real units."""
    kept = signed | (answers > 0)
    logs, labels = to_log(raw[kept], signed), to_log(answers[kept], signed)
    return {
        "overall": asdict(calibrate_overall(logs, labels)),
        "magnitude": asdict(calibrate_by_magnitude(logs, labels)),
    }


def calibrated(record: Mapping[str, Any], raw: Floats, kind: str | None = None) -> Floats:
    """A run's raw quantiles under one of its calibrations, by default its own."""
    kind, signed = kind or record["calibration"], record["settings"]["signed"]
    if kind not in CALIBRATIONS:
        raise AutocastError(
            f"There is no calibration {kind}. Choose from {', '.join(CALIBRATIONS)}."
        )
    if kind == "none":
        return raw
    return from_log(Calibration(**record["calibrations"][kind]).apply(to_log(raw, signed)), signed)


def calibrate_overall(logs: Floats, labels: Floats) -> Calibration:
    """Each level then covers a new question's answer at least as often as it says."""
    return _conformal(Calibration([]), logs, labels)


def calibrate_by_magnitude(logs: Floats, labels: Floats) -> Calibration:
    """Also even out coverage between small and large answers, at the price of longer intervals.

    Among questions of one true size, a 10% quantile should exceed the answer a tenth of the time.
    So the 90th percentile of those predicted quantiles is mapped to that size, and so on. The
    pull is the least that brings Adaptive RMS down to `_WANTED_RMS`, or else the best.
    """
    count = min(max(len(labels) // BIN_SIZE, _FEWEST_BINS), _MOST_BINS)
    bins = np.array_split(np.argsort(labels, kind="stable"), count)
    knots = np.array([np.diag(np.quantile(logs[rows], 1 - QUANTILES, axis=0)) for rows in bins])
    true = [float(np.median(labels[rows])) for rows in bins]
    predicted = np.sort(knots, axis=0).T.tolist()
    tried = [_conformal(Calibration([], float(p), predicted, true), logs, labels) for p in _PULLS]
    return min(tried, key=lambda each: max(adaptive_rms(each.apply(logs), labels), _WANTED_RMS))


def _along(values: Floats, knots: list[float], true: list[float]) -> Floats:
    """Beyond the knots the map has a slope of one, or no interval would reach the extremes."""
    beyond = values - np.clip(values, knots[0], knots[-1])
    return np.asarray(np.interp(values, knots, true) + beyond)


def _conformal(start: Calibration, logs: Floats, labels: Floats) -> Calibration:
    rows = start._pulled(logs)
    left = np.clip((rows <= labels[:, None]).sum(axis=1) - 1, 0, len(QUANTILES) - 2)
    low, high = (rows[np.arange(len(rows)), left + step] for step in (0, 1))
    found = np.sort(left + (labels - low) / (high - low))
    ranks = np.round((len(found) + 1) * QUANTILES, 6)
    outward = np.where(QUANTILES < 0.5, np.floor(ranks), np.ceil(ranks)).astype(int)
    return Calibration(found[outward - 1].tolist(), start.pull, start.predicted, start.true)
