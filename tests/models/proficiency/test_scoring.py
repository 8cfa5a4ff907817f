from dataclasses import replace

import numpy as np
import pytest
from scipy import integrate, stats

from autocast.common.errors import AutocastError
from autocast.models.proficiency import information, sscores
from autocast.models.proficiency.fitting import fit_proficiency
from autocast.models.proficiency.likelihood import PARAMETERS
from autocast.models.proficiency.scale import Scale
from autocast.models.proficiency.scoring import crowd_forecast, score_forecasters
from autocast.models.proficiency.validation import validate
from tests.models.proficiency.simulation import LEVELS, simulate


@pytest.fixture(scope="module")
def fit():
    return fit_proficiency(simulate(shared=0.5).study)


def test_a_forecaster_scored_alone_on_the_stored_scale_gets_the_fits_scores(fit, tmp_path):
    fit.scale.save(tmp_path)
    forecasts = fit.scores.study.forecasts
    alone = score_forecasters(Scale.load(tmp_path), forecasts.where(forecasts.forecaster == 7))
    assert alone.forecaster_rows() == [pytest.approx(fit.scores.forecaster_rows()[7], abs=1e-3)]


def test_items_and_groups_are_found_in_the_scale_in_any_case():
    fit = fit_proficiency(study := simulate(people=40, items=3, lead=0.5).study)
    forecasts = replace(study.forecasts, items=[name.upper() for name in study.forecasts.items])
    groups = {name: group.title() for name, group in study.groups.items()}
    scores = score_forecasters(fit.scale, forecasts, groups)
    assert scores.abilities.theta == pytest.approx(fit.scores.abilities.theta, abs=1e-3)


def test_items_that_the_scale_lacks_are_named(fit):
    wider = simulate(items=9).study.forecasts
    assert "Left out i8" in score_forecasters(fit.scale, wider).study.notes[0]
    with pytest.raises(AutocastError, match="none of the items i8"):
        score_forecasters(fit.scale, wider.on_items(["i8"]))


@pytest.mark.parametrize(("text", "message"), [("{", "damaged"), ('{"format": 2}', "later")])
def test_an_unreadable_scale_is_an_error(tmp_path, text, message):
    (tmp_path / "scale.json").write_text(text)
    with pytest.raises(AutocastError, match=message):
        Scale.load(tmp_path)


def test_an_s_score_needs_every_level_and_ignores_extra_ones():
    study = simulate(people=2, items=1, levels=(0.25, 0.5, 0.75)).study
    forecasts = replace(study.forecasts, value=np.array([-4.0, 99, 2, 0, 0, 0]))
    scores = sscores.s_scores(study.using(forecasts.where(np.arange(6) < 5)), [[0.25, 0.75]])
    assert scores == pytest.approx([0.25 * 4 + 0.25 * 2, np.nan], nan_ok=True)


def test_the_norm_is_that_of_a_normal_despite_a_wild_score():
    scores = np.append(stats.norm.ppf(np.arange(1, 2000) / 2000, 10, 2), 1e12)
    assert sscores.norm(scores) == pytest.approx((10, 2), abs=0.01)


def test_a_higher_theta_never_worsens_the_combined_score():
    theta = np.linspace(-2, 2, 50)
    combination = sscores.Combination.fit(theta, (theta - 1) ** 2)
    scores = combination.score(np.array([-9, -2, 0, 1, 2, 9]), np.full(6, 1.0))
    assert scores == pytest.approx([5, 5, 1, 0.5, 0.5, 0.5])


def test_both_kinds_of_information_agree_with_their_integrals(fit):
    estimates = dict.fromkeys(PARAMETERS, 0.0) | {"log_df": np.log(5)}
    item = replace(fit.scale.items["i0"], levels=[0.5], estimates=estimates)
    scale = replace(fit.scale, items={"i0": item})

    def curvature(y, theta=0.0, h=1e-3):
        return -stats.t.logpdf(y, 5, 0, np.exp(-theta + np.array([-h, 0, h]))) @ [1, -2, 1] / h**2

    expected = [integrate.quad(curvature, -10, 10, (t,), epsabs=1e-4)[0] for t in (-2, 0, 2)]
    found = information.authors_information(scale, np.array([-2.0, 0, 2]))[0]
    assert found == pytest.approx(expected, abs=1e-3)
    fisher = integrate.quad(lambda y: curvature(y) * stats.t.pdf(y, 5), -99, 99, epsabs=1e-4)[0]
    assert information.fisher_information(scale) == pytest.approx([fisher], abs=1e-3)


def test_a_short_form_has_the_best_items_and_the_error_that_it_promises(fit):
    form = information.short_form(fit.scale, 4)
    best = np.sort(information.fisher_information(fit.scale))[::-1][:4]
    assert [row["fisher_information"] for row in form] == pytest.approx(best)
    answers = fit.scores.study.forecasts.on_items([row["item"] for row in form])
    errors = score_forecasters(fit.scale, answers).abilities.se
    assert np.median(errors) == pytest.approx(form[-1]["se_so_far"], rel=0.1)


def test_the_crowd_follows_the_proficient_and_never_crosses():
    forecasts = simulate(people=4, items=1, levels=(0.25, 0.75)).study.forecasts
    forecasts = replace(forecasts, value=np.array([1.0, 2, 3, 4, 5, 6, 9, 8]))
    assert crowd_forecast(forecasts, {}).value.tolist() == [4, 5, 4, 5]
    assert crowd_forecast(forecasts, {"P3": 1.0}).value.tolist() == [4, 5, 8, 9]


def figures_of(study):
    return {(figure.check, figure.name): figure for figure in validate(study).figures}


def test_validation_finds_what_was_simulated():
    figures = figures_of(simulate(people=300, items=15, waves=3, shared=0.4).study)
    assert figures["predicts wave 3", "theta"].high < -0.6
    assert figures["predicts wave 1", "combined"].low > 0.6
    assert figures["retest", "b"].value > 0.95
    assert figures["split half", "actual error over se"].value == pytest.approx(1, abs=0.2)
    assert figures["split half", "actual error over se_naive"].value > 1.3
    assert figures["crowd's S-score, in SDs", "weighted"].n == 15


def test_outcome_waves_do_not_reach_the_predictors():
    study = simulate(people=100, waves=3).study
    forecasts = study.forecasts
    noise = np.random.default_rng(1).normal(0, 30, len(forecasts)) * (forecasts.wave != 1)
    changed = study.using(replace(forecasts, value=forecasts.value + noise))
    before, after = figures_of(study), figures_of(changed)
    for name in ("theta", "S-score", "combined"):
        key = "predicts wave 1", name
        assert (before[key].points[0] == after[key].points[0]).all()
        assert abs(after[key].value) < 0.3 < abs(before[key].value)


def test_one_wave_gives_the_checks_that_need_no_other():
    checks = {check for check, _ in figures_of(simulate(levels=LEVELS[1:4]).study)}
    assert checks == {"split half", "crowd's S-score, in SDs"}
