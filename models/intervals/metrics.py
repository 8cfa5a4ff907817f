"""Scores of intervals. `quantiles` has a row for each answer, and both are in real units."""

import numpy as np

from autocast.models.intervals.scales import LEVELS, POINT, Floats, bounds, to_log

BIN_SIZE = 100


def covered(quantiles: Floats, answers: Floats) -> Floats:
    """1 where a level's interval holds the answer, bounds included."""
    lower, upper = bounds(quantiles)
    return ((lower <= answers[:, None]) & (answers[:, None] <= upper)).astype(np.float64)


def adaptive_rms(quantiles: Floats, answers: Floats, bin_size: int = BIN_SIZE) -> float:
    """The paper's Algorithm 1, in percentage points. Equal answers keep their order."""
    hits = covered(quantiles, answers)[np.argsort(answers, kind="stable")]
    bins = np.split(hits, range(bin_size, len(hits), bin_size))
    errors = np.array([each.mean(axis=0) for each in bins]) - LEVELS
    return float(100 * np.sqrt((errors**2).mean(axis=0)).mean())


def point_distance(quantiles: Floats, answers: Floats) -> float | None:
    """The median error of the point, as a multiple of the answer."""
    return _median_relative(np.abs(quantiles[:, [POINT]] - answers[:, None]), answers)


def interval_length(quantiles: Floats, answers: Floats) -> float | None:
    """The median length as a multiple of the answer, averaged over the levels."""
    lower, upper = bounds(quantiles)
    return _median_relative(upper - lower, answers)


def interval_scores(quantiles: Floats, answers: Floats) -> Floats:
    """For each answer, the mean over the levels of Winkler's score on the signed log scale."""
    (lower, upper), truth = bounds(to_log(quantiles)), to_log(answers)[:, None]
    miss = np.maximum(lower - truth, 0) + np.maximum(truth - upper, 0)
    return np.asarray((upper - lower + 2 / (1 - LEVELS) * miss).mean(axis=1))


def _median_relative(sizes: Floats, answers: Floats) -> float | None:
    """An answer of zero has no multiples, and is left out."""
    if not (kept := answers != 0).any():
        return None
    with np.errstate(over="ignore"):
        return float(np.median(sizes[kept] / np.abs(answers[kept, None]), axis=0).mean())
