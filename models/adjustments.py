"""Corrections to a model's probabilities that need no retraining, chosen on validation."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from autocast.models.cases import Case, CaseKey, Forecast, answer_index, as_forecast, per_choice
from autocast.models.metrics import LEAST_PROBABILITY, Scores
from autocast.models.presets import ModelSettings

Forecasts = Mapping[CaseKey, Forecast]

_TEMPERATURES = np.geomspace(1 / 4, 64, 65)
_FOLDS = 5
# Smaller gains are rounding.
_LEAST_GAIN = 1e-9


@dataclass(frozen=True)
class Adjustments:
    twins_sum_to_one: bool = False
    # By question type. Above 1 makes forecasts less sure.
    temperatures: dict[str, float] = field(default_factory=dict)

    def apply(self, cases: Sequence[Case], forecasts: Forecasts) -> dict[CaseKey, Forecast]:
        adjusted = {case.key: forecasts[case.key] for case in cases}
        for case in cases if self.twins_sum_to_one else ():
            if (original := (case.question["negation_of"], case.day)) in adjusted:
                agreed = (forecasts[original][0] + 1 - forecasts[case.key][0]) / 2
                adjusted[original], adjusted[case.key] = [agreed], [1 - agreed]
        for case in cases:
            if temperature := self.temperatures.get(case.qtype):
                scaled = _scale(per_choice(case.question, adjusted[case.key]), temperature)
                adjusted[case.key] = as_forecast(case.question, scaled[0].tolist())
        return adjusted

    def describe(self) -> str:
        kept = [f"temperature {value:.2f} for {kind}" for kind, value in self.temperatures.items()]
        kept += ["twins sum to one"] if self.twins_sum_to_one else []
        return f"Adjustments: {', '.join(kept) or 'none'}."


def choose_adjustments(
    cases: Sequence[Case], forecasts: Forecasts, settings: ModelSettings
) -> Adjustments:
    """Those that the settings allow and that lower the loss on these cases."""
    chosen = Adjustments()
    if settings.twins_sum_to_one and cases:
        tried = replace(chosen, twins_sum_to_one=True)
        if _gains(cases, forecasts, tried.apply(cases, forecasts)):
            chosen, forecasts = tried, tried.apply(cases, forecasts)
    temperatures = {}
    for qtype in ("t/f", "mc") if settings.temperature_scaling else ():
        if temperature := _temperature([c for c in cases if c.qtype == qtype], forecasts):
            temperatures[qtype] = temperature
    return replace(chosen, temperatures=temperatures)


def _temperature(cases: Sequence[Case], forecasts: Forecasts) -> float | None:
    """The best temperature, if one gains on questions that it was not fitted to."""
    groups = np.unique([case.question["group_id"] for case in cases], return_inverse=True)[1]
    if not cases or groups.max() + 1 < _FOLDS:
        return None
    surprises = np.array([_surprises(case, forecasts[case.key]) for case in cases])
    unseen: dict[CaseKey, Forecast] = {}
    for fold in range(_FOLDS):
        is_held_out = groups % _FOLDS == fold
        fitted = float(_TEMPERATURES[surprises[~is_held_out].sum(0).argmin()])
        held_out = [cases[row] for row in np.flatnonzero(is_held_out).tolist()]
        unseen |= Adjustments(temperatures={cases[0].qtype: fitted}).apply(held_out, forecasts)
    best = float(_TEMPERATURES[surprises.sum(0).argmin()])
    # Growing surer on a lucky validation split costs far more than growing less sure.
    return best if _gains(cases, forecasts, unseen, standard_errors=2 * (best < 1)) else None


def _surprises(case: Case, forecast: Forecast) -> np.ndarray:
    """The log score at each temperature."""
    scaled = _scale(per_choice(case.question, forecast), _TEMPERATURES)
    return np.asarray(-np.log(scaled[:, answer_index(case.question)]))


def _scale(probabilities: Sequence[float], temperatures: float | np.ndarray) -> np.ndarray:
    """One row of probabilities for each temperature."""
    powers = np.maximum(probabilities, LEAST_PROBABILITY) ** (1 / np.reshape(temperatures, (-1, 1)))
    return np.asarray(powers / powers.sum(1, keepdims=True))


def _gains(
    cases: Sequence[Case], before: Forecasts, after: Forecasts, standard_errors: int = 0
) -> bool:
    old, new = (Scores.of(cases, [each[case.key] for case in cases]) for each in (before, after))
    gains = np.bincount(np.unique(old.groups, return_inverse=True)[1], old.losses - new.losses)
    return bool(gains.mean() > standard_errors * gains.std() / len(gains) ** 0.5 + _LEAST_GAIN)
