"""The range of a numeric question, on which a real value has a 0-1 position."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from autocast.questions.records import Record

# Nearer to 1 than this, the logarithmic formula is mostly rounding error.
_LINEAR_TOLERANCE = 1e-9


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    # How much steeper the value rises at the top of the range than at the bottom.
    ratio: float = 1.0

    def __post_init__(self) -> None:
        if not (math.isfinite(self.high - self.low) and self.low < self.high):
            raise ValueError(f"its minimum {self.low:g} is not below its maximum {self.high:g}")
        if not 0 < self.ratio < math.inf:
            raise ValueError(f"its deriv_ratio {self.ratio:g} is not above 0")

    @classmethod
    def of(cls, record: Record) -> Scale | None:
        if record.range_min is None or record.range_max is None:
            return None
        ratio = 1.0 if record.deriv_ratio is None else record.deriv_ratio
        return cls(record.range_min, record.range_max, ratio)

    @property
    def _is_linear(self) -> bool:
        return abs(self.ratio - 1) < _LINEAR_TOLERANCE

    def values(self, positions: NDArray[np.float64]) -> NDArray[np.float64]:
        share = positions if self._is_linear else (self.ratio**positions - 1) / (self.ratio - 1)
        return self.low + (self.high - self.low) * share

    def positions(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """Not clipped. Past the point that a logarithmic scale never reaches, it is infinite."""
        share = (values - self.low) / (self.high - self.low)
        if self._is_linear:
            return share
        with np.errstate(divide="ignore"):
            growth = np.log(np.maximum(share * (self.ratio - 1) + 1, 0))
        return np.asarray(growth / math.log(self.ratio))

    def value(self, position: float) -> float:
        return float(self.values(np.array(position, np.float64)))

    def position(self, value: float) -> float:
        return float(self.positions(np.array(value, np.float64)))
