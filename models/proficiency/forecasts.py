"""Quantile forecasts in memory. An answer is one forecaster's quantiles for an item in a wave."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from autocast.common.errors import AutocastError

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Forecasts:
    """One entry a value, sorted by forecaster, item, wave and level.

    `forecaster`, `item` and `wave` index the lists of names, each of which has a value.
    """

    forecasters: list[str]
    items: list[str]
    waves: list[str]
    forecaster: Indices
    item: Indices
    wave: Indices
    level: Floats
    value: Floats

    def __len__(self) -> int:
        return len(self.value)

    @cached_property
    def starts(self) -> Indices:
        """Where each answer begins."""
        return run_starts(self.forecaster, self.item, self.wave)

    @cached_property
    def answer(self) -> Indices:
        """The answer that each value belongs to."""
        return run_numbers(self.starts, len(self))

    def where(self, keep: Flags) -> Forecasts:
        if not keep.any():
            raise AutocastError("No forecast is left. Choose other waves or items.")
        forecasters, forecaster = _renumber(self.forecasters, self.forecaster[keep])
        items, item = _renumber(self.items, self.item[keep])
        waves, wave = _renumber(self.waves, self.wave[keep])
        return replace(
            self,
            forecasters=forecasters,
            items=items,
            waves=waves,
            forecaster=forecaster,
            item=item,
            wave=wave,
            level=self.level[keep],
            value=self.value[keep],
        )

    def in_waves(self, waves: Collection[str]) -> Forecasts:
        """Naming no wave keeps them all."""
        if not waves:
            return self
        require_known("wave", waves, self.waves)
        return self.where(np.isin(self.waves, list(waves))[self.wave])

    def on_items(self, items: Collection[str]) -> Forecasts:
        return self.where(np.isin(self.items, list(items))[self.item])

    def first_answers(self) -> Forecasts:
        """Where someone answered an item in several waves, keep the earliest."""
        starts = run_starts(self.forecaster, self.item)
        return self.where(self.wave == self.wave[starts][run_numbers(starts, len(self))])


def run_starts(*keys: Indices | Floats) -> Indices:
    """Where each run of equal keys begins."""
    changes = np.logical_or.reduce([key[1:] != key[:-1] for key in keys])
    return np.flatnonzero(np.concatenate([[True], changes]))


def run_numbers(starts: Indices, length: int) -> Indices:
    return np.repeat(np.arange(len(starts)), np.diff(starts, append=length))


def split_by(*keys: Indices | Floats) -> list[Indices]:
    """The positions that share each combination of keys, in the keys' order."""
    order = np.lexsort(keys[::-1])
    return np.split(order, run_starts(*(key[order] for key in keys))[1:])


def sum_by(index: Indices, values: Floats, length: int) -> Floats:
    return np.bincount(index, values, length).astype(float, copy=False)


def mean_by(index: Indices, values: Floats, length: int) -> Floats:
    """NaN values are passed over, and an index with no other has the mean NaN."""
    known = ~np.isnan(values)
    counts = np.bincount(index[known], minlength=length)
    return sum_by(index[known], values[known], length) / np.where(counts, counts, np.nan)


def listed(names: Sequence[str], most: int = 8) -> str:
    shown = ", ".join(name[:40] for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def spelt_as(names: Iterable[str], known: Iterable[str] = ()) -> list[str]:
    """Names that differ only in case are one, spelt as in `known` or else as it first appears."""
    spellings = {name.casefold(): name for name in known}
    return [spellings.setdefault(name.casefold(), name) for name in names]


def require_known(kind: str, wanted: Collection[str], known: Sequence[str]) -> None:
    if unknown := sorted(set(wanted) - set(known)):
        raise AutocastError(
            f"There is no {kind} {listed(unknown)}. The forecasts have: {listed(known) or 'none'}."
        )


def _renumber(names: list[str], index: Indices) -> tuple[list[str], Indices]:
    used = np.bincount(index, minlength=len(names)) > 0
    return [names[each] for each in np.flatnonzero(used)], (np.cumsum(used) - 1)[index]
