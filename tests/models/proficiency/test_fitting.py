from dataclasses import replace

import numpy as np
import pytest

from autocast.common.errors import AutocastError
from autocast.models.proficiency import marginal
from autocast.models.proficiency.abilities import NotConvergedError
from autocast.models.proficiency.fitting import fit_proficiency
from autocast.models.proficiency.likelihood import LOG_A, PARAMETERS
from tests.models.proficiency.simulation import simulate


def root_mean_square(values):
    return np.sqrt(np.mean(np.square(values)))


@pytest.mark.parametrize(
    ("design", "least_correlation"),
    [
        ({}, 0.95),
        ({"people": 1500, "each": 2}, 0.85),
        ({"people": 1500, "items": 50, "each": 2}, 0.8),
        ({"df": 0.3}, 0.8),
        ({"people": 1500, "each": 2, "df": 0.5}, 0.65),
        ({"levels": (0.01, 0.1, 0.33, 0.9)}, 0.94),
    ],
    ids=["plain", "few items", "few of many items", "very heavy tails", "both", "other levels"],
)
def test_known_parameters_are_recovered_within_their_errors(design, least_correlation):
    truth = simulate(**{"people": 500, "items": 12} | design)
    fit = fit_proficiency(truth.study)
    rows, abilities = fit.item_rows(), fit.scores.abilities
    estimates = np.array([[row[name] for row in rows] for name in PARAMETERS])
    errors = np.array([[row[f"{name}_se"] for row in rows] for name in PARAMETERS])
    assert 0.6 < root_mean_square((estimates - truth.parameters) / errors) < 1.4
    assert np.corrcoef(abilities.theta, truth.theta)[0, 1] > least_correlation
    assert root_mean_square((abilities.theta - truth.theta) / abilities.se) == pytest.approx(
        1, 0.15
    )
    assert not fit.scores.study.notes


@pytest.mark.parametrize(("each", "tolerance"), [(4, 0.3), (12, 0.2)])
def test_the_standard_error_allows_for_dependent_quantiles(each, tolerance):
    truth = simulate(people=800, items=12, each=each, shared=0.6)
    abilities = fit_proficiency(truth.study).scores.abilities
    misses = abilities.theta - truth.theta
    assert root_mean_square(misses / abilities.se) == pytest.approx(1, abs=tolerance)
    assert root_mean_square(misses / abilities.se_naive) > 1.6


def test_a_group_mean_is_recovered():
    means = fit_proficiency(simulate(people=1200, lead=0.8).study).scale.group_means
    assert means == {"rest": 0, "keen": pytest.approx(0.8, abs=0.15)}


def test_a_can_be_fixed():
    fit = fit_proficiency(simulate().study, fix_a=True)
    assert not fit.scale.parameters([*fit.scale.items])[LOG_A].any()


def test_theta_ignores_the_outcomes_and_the_combined_score_does_not():
    study = simulate().study
    moved = {
        name: replace(item, resolution=item.centre + 2, centre=item.centre + 2)
        for name, item in study.items.items()
    }
    before, after = (fit_proficiency(s).scores for s in (study, replace(study, items=moved)))
    assert after.abilities.theta == pytest.approx(before.abilities.theta, abs=1e-3)
    assert np.abs(after.combined - before.combined).max() > 0.1


def test_rounded_values_that_can_be_matched_exactly_do_not_break_the_fit():
    truth = simulate(people=40)
    forecasts = truth.study.forecasts
    value = np.where((forecasts.item == 0) & (forecasts.forecaster > 5), 0.0, forecasts.value)
    fit = fit_proficiency(truth.study.using(replace(forecasts, value=value)))
    assert "rounded" in fit.scores.study.notes[0]
    assert np.corrcoef(fit.scores.abilities.theta, truth.theta)[0, 1] > 0.85


def test_a_fit_that_does_not_converge_is_an_error(monkeypatch):
    monkeypatch.setattr(marginal, "_MOST_STEPS", 2)
    with pytest.raises(NotConvergedError, match=r"least settled item is i\d"):
        fit_proficiency(simulate().study)


def test_an_item_needs_a_crowd():
    study = simulate().study
    forecasts = study.forecasts
    thin = study.using(forecasts.where((forecasts.item > 0) | (forecasts.forecaster < 2)))
    fit = fit_proficiency(thin)
    assert "i0" not in fit.scale.items
    assert "Left out i0" in fit.scores.study.notes[0]
    with pytest.raises(AutocastError, match="proficiency score"):
        fit_proficiency(study.using(forecasts.where(forecasts.forecaster == 0)))


def test_too_many_items_are_refused():
    with pytest.raises(AutocastError, match="limits are 1,000 items"):
        fit_proficiency(simulate(people=3, items=1001).study)


def test_a_resolution_in_another_unit_is_pointed_out():
    study = simulate().study
    items = {**study.items, "i0": replace(study.items["i0"], resolution=90.0, centre=90.0)}
    assert "resolution of i0" in fit_proficiency(replace(study, items=items)).scores.study.notes[0]
