"""Placing forecasters on a fitted scale, and the crowd forecast that their thetas weight."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from autocast.common.errors import AutocastError
from autocast.models.proficiency import sscores
from autocast.models.proficiency.abilities import Abilities, estimate_abilities
from autocast.models.proficiency.forecasts import (
    Floats,
    Forecasts,
    listed,
    run_starts,
    spelt_as,
    split_by,
)
from autocast.models.proficiency.scale import Scale
from autocast.models.proficiency.study import Study


@dataclass(frozen=True)
class Scores:
    """`s` and `z` are for each answer, the rest for each forecaster. NaN means no score."""

    study: Study
    abilities: Abilities
    s: Floats
    z: Floats
    mean_z: Floats
    combined: Floats

    def forecaster_rows(self) -> list[dict[str, Any]]:
        forecasts = self.study.forecasts
        columns = {
            "forecaster": forecasts.forecasters,
            "theta": self.abilities.theta,
            "se": self.abilities.se,
            "se_naive": self.abilities.se_naive,
            "answers": np.bincount(forecasts.forecaster[forecasts.starts]),
            "s_score": self.mean_z,
            "combined": self.combined,
        }
        return as_rows(columns)

    def answer_rows(self) -> list[dict[str, Any]]:
        forecasts, starts = self.study.forecasts, self.study.forecasts.starts
        columns = {
            "forecaster": [forecasts.forecasters[each] for each in forecasts.forecaster[starts]],
            "item": [forecasts.items[each] for each in forecasts.item[starts]],
            "wave": [forecasts.waves[each] for each in forecasts.wave[starts]],
            "s": self.s,
            "z": self.z,
        }
        return as_rows(columns)


def score_forecasters(
    scale: Scale,
    forecasts: Forecasts,
    groups: Mapping[str, str] | None = None,
    keep_repeats: bool = False,
) -> Scores:
    """Each forecaster's scores depend on the scale and on their own answers alone."""
    forecasts = replace(forecasts, items=spelt_as(forecasts.items, scale.items))
    groups = groups and dict(zip(groups, spelt_as(groups.values(), scale.group_means), strict=True))
    unknown = [name for name in forecasts.items if name not in scale.items]
    if unknown == forecasts.items:
        raise AutocastError(
            f"The scale has none of the items {listed(unknown)}. It has {listed([*scale.items])}."
        )
    items = {name: fitted.item for name, fitted in scale.items.items()}
    study = Study(forecasts.on_items(items), items, groups or {})
    if unknown:
        study = study.noting(f"Left out {listed(unknown)}, which the scale does not have.")
    if unscored := sorted(set(forecasts.forecasters) - set(study.forecasts.forecasters)):
        study = study.noting(f"No score for {listed(unscored)}, with no item of the scale.")
    study = study if keep_repeats else study.first_answers()
    names = study.forecasts.forecasters
    if strange := {groups[name] for name in names if groups} - scale.group_means.keys():
        raise AutocastError(f"The scale was fitted without the group {listed(sorted(strange))}.")
    prior_mean = np.array([scale.group_means[groups[name]] if groups else 0.0 for name in names])
    blocks = scale.blocks(study)
    parameters = scale.parameters(study.forecasts.items)
    abilities = estimate_abilities(blocks, parameters, prior_mean, scale.dependence)
    return score_outcomes(scale, study, abilities)


def score_outcomes(scale: Scale, study: Study, abilities: Abilities) -> Scores:
    forecasts = study.forecasts
    fitted = [scale.items[name] for name in forecasts.items]
    item = forecasts.item[forecasts.starts]
    s = sscores.s_scores(study, [each.levels for each in fitted])
    norms = np.array([(each.s_centre, each.s_spread) for each in fitted], dtype=float)
    z = sscores.standardise(s, *norms[item].T)
    is_resolved = np.array([each.item.resolution is not None for each in fitted])[item]
    if partial := int((np.isnan(s) & is_resolved).sum()):
        study = study.noting(
            f"No S-score for {partial:,} answers that lack one of the usual levels."
        )
    mean_z = sscores.person_means(forecasts, z)
    return Scores(study, abilities, s, z, mean_z, scale.combination.score(abilities.theta, mean_z))


def crowd_forecast(forecasts: Forecasts, thetas: Mapping[str, float]) -> Forecasts:
    """Two forecasters, "median" and "weighted", for each item and wave, at the usual levels.

    A weight is exp(2·theta), the model's precision where a is 1. Someone with no theta has 0.
    """
    theta = np.array([thetas.get(name, 0.0) for name in spelt_as(forecasts.forecasters, thetas)])
    weights = np.exp(2 * theta)[forecasts.forecaster]
    usual = sscores.usual_levels(forecasts)
    cells = [
        rows
        for rows in split_by(forecasts.item, forecasts.wave, forecasts.level)
        if forecasts.level[rows[0]] in usual[forecasts.item[rows[0]]]
    ]
    plain = [np.median(forecasts.value[rows]) for rows in cells]
    weighted = [_weighted_median(forecasts.value[rows], weights[rows]) for rows in cells]
    firsts = np.tile([rows[0] for rows in cells], 2)
    keys = np.repeat([0, 1], len(cells)), forecasts.item[firsts], forecasts.wave[firsts]
    # People's quantiles may cross, but the crowd's should be a distribution.
    answers = np.split(np.array(plain + weighted), run_starts(*keys)[1:])
    value = np.concatenate([np.sort(answer) for answer in answers])
    names = ["median", "weighted"], forecasts.items, forecasts.waves
    return Forecasts(*names, *keys, forecasts.level[firsts], value)


def forecast_rows(forecasts: Forecasts) -> list[dict[str, Any]]:
    """The long form, which `read_forecasts` reads."""
    columns = {
        "forecaster": [forecasts.forecasters[each] for each in forecasts.forecaster],
        "item": [forecasts.items[each] for each in forecasts.item],
        "wave": [forecasts.waves[each] for each in forecasts.wave],
        "quantile": forecasts.level,
        "value": forecasts.value,
    }
    return as_rows(columns)


def as_rows(columns: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Rows of plain Python values, with None for NaN."""
    lists = [
        [None if cell != cell else cell for cell in column.tolist()]
        if isinstance(column, np.ndarray)
        else column
        for column in columns.values()
    ]
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*lists, strict=True)]


def _weighted_median(values: Floats, weights: Floats) -> float:
    """With equal weights it is the plain median."""
    order = np.argsort(values)
    share = np.cumsum(weights[order]) / weights.sum()
    return float(values[order[np.searchsorted(share, [0.5 - 1e-9, 0.5 + 1e-9])]].mean())
