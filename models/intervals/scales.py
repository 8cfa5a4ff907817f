"""The ten levels, their quantiles, and the log scales on which answers are learnt and scored."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

LEVELS = np.arange(50, 100, 5) / 100
# A prediction is a row of 21 rising values: the lower bounds, the point, and the upper bounds.
QUANTILES = np.round(np.concatenate([(1 - LEVELS[::-1]) / 2, [0.5], (1 + LEVELS) / 2]), 3)
POINT = len(LEVELS)
# Below the logarithm of the largest float, with room to subtract one bound from another.
_LARGEST_LOG = 700


def bounds(quantiles: Floats) -> tuple[Floats, Floats]:
    """The lower and the upper bounds, with a column for each of `LEVELS`."""
    return quantiles[..., POINT - 1 :: -1], quantiles[..., POINT + 1 :]


def to_log(values: ArrayLike, signed: bool = True) -> Floats:
    """sign(x) ln(1 + |x|), or else ln(x)."""
    x = np.asarray(values, np.float64)
    return np.asarray(np.sign(x) * np.log1p(np.abs(x)) if signed else np.log(x))


def from_log(logs: ArrayLike, signed: bool = True) -> Floats:
    y = np.clip(np.asarray(logs, np.float64), -_LARGEST_LOG, _LARGEST_LOG)
    return np.asarray(np.sign(y) * np.expm1(np.abs(y)) if signed else np.exp(y))
