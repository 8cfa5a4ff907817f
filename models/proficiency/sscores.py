"""S-scores, which measure accuracy against the outcome. Lower is better."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from autocast.models.proficiency.forecasts import (
    Floats,
    Forecasts,
    Indices,
    mean_by,
    split_by,
)
from autocast.models.proficiency.study import Study

_TRIMMED = 0.2
# The root mean square of the central 80% of a standard normal.
_NORMAL_SPREAD = 0.6615
_MOST_Z = 5.0


def usual_levels(forecasts: Forecasts) -> list[list[float]]:
    """For each item, the levels that are given over half as often as its commonest."""
    usual = []
    for rows in split_by(forecasts.item):
        levels, counts = np.unique(forecasts.level[rows], return_counts=True)
        usual.append(levels[2 * counts > counts.max()].tolist())
    return usual


def s_scores(study: Study, levels: Sequence[Sequence[float]]) -> Floats:
    """Each answer's pinball loss, summed over its item's `levels`.

    It is NaN if the item is unresolved or a level is missing: skipping a level must not pay.
    """
    forecasts = study.forecasts
    loss, counted = np.zeros((2, len(forecasts)))
    for name, wanted, rows in zip(forecasts.items, levels, split_by(forecasts.item), strict=True):
        if (resolution := study.items[name].resolution) is not None:
            rows = rows[np.isin(forecasts.level[rows], wanted)]
            miss, level = resolution - forecasts.value[rows], forecasts.level[rows]
            loss[rows], counted[rows] = np.maximum(level * miss, (level - 1) * miss), 1
    needed = np.array([len(each) for each in levels])[forecasts.item[forecasts.starts]]
    is_whole = np.add.reduceat(counted, forecasts.starts) == needed
    return np.where(is_whole, np.add.reduceat(loss, forecasts.starts), np.nan)


def norm(scores: Floats) -> tuple[float, float]:
    """A trimmed mean and spread, which wild answers do not move. NaN if there is no spread."""
    scores = np.sort(scores[~np.isnan(scores)])
    if len(scores) < 3:
        return np.nan, np.nan
    cut = int(_TRIMMED * len(scores))
    centre = scores[cut : len(scores) - cut].mean()
    errors = np.abs(scores - centre)
    # Scores that are equal but for rounding must fall on the same side of the cut.
    kept = errors[errors <= np.quantile(errors, 1 - _TRIMMED) * (1 + 1e-12)]
    spread = np.sqrt((kept**2).sum() / ((1 - _TRIMMED) * len(scores) - 1)) / _NORMAL_SPREAD
    return float(centre), float(spread) if spread > 1e-12 * centre else np.nan


def standardise(scores: Floats, centre: Floats | float, spread: Floats | float) -> Floats:
    return np.asarray(np.clip((scores - centre) / spread, -_MOST_Z, _MOST_Z))


def standardise_within_waves(study: Study, scores: Floats) -> Floats:
    """The study's standardisation: within each group, wave and item."""
    forecasts, starts = study.forecasts, study.forecasts.starts
    labels = [study.groups.get(name, "") for name in forecasts.forecasters]
    group: Indices = np.unique(labels, return_inverse=True)[1][forecasts.forecaster[starts]]
    z = np.empty_like(scores)
    for rows in split_by(forecasts.item[starts], forecasts.wave[starts], group):
        z[rows] = standardise(scores[rows], *norm(scores[rows]))
    return z


def person_means(forecasts: Forecasts, of_answers: Floats) -> Floats:
    return mean_by(forecasts.forecaster[forecasts.starts], of_answers, len(forecasts.forecasters))


@dataclass(frozen=True)
class Combination:
    """A score from both theta and the outcomes: lower is better, as with S-scores.

    It is the mean of a person's standardised S-score and the one expected from their theta. That
    is a quadratic in theta, never rising, and level beyond the thetas that it was fitted to.
    """

    coefficients: list[float]
    lowest_theta: float
    highest_theta: float

    @classmethod
    def fit(cls, theta: Floats, mean_z: Floats) -> Combination:
        known = ~np.isnan(mean_z)
        coefficients = np.linalg.lstsq(np.vander(theta[known], 3), mean_z[known])[0]
        return cls(coefficients.tolist(), float(theta.min()), float(theta.max()))

    def score(self, theta: Floats, mean_z: Floats) -> Floats:
        grid = np.linspace(self.lowest_theta, self.highest_theta, 201)
        expected = np.minimum.accumulate(np.polyval(self.coefficients, grid))
        return np.asarray((np.interp(theta, grid, expected) + mean_z) / 2)
