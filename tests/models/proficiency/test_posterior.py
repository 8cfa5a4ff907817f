import sys

import numpy as np
import pytest
from scipy.optimize import approx_fprime

from autocast.common.errors import AutocastError
from autocast.common.extras import has_extra
from autocast.models.proficiency.abilities import NotConvergedError
from autocast.models.proficiency.fitting import fit_proficiency
from autocast.models.proficiency.folders import write_fit
from autocast.models.proficiency.marginal import Problem, fit_marginal
from tests.models.proficiency.simulation import read_csv, simulate
from tests.support import unavailable

if not has_extra("posterior"):
    unavailable("the `posterior` extra is not installed")

STUDY = simulate(people=40, items=3, df=5.0, lead=0.5).study


@pytest.mark.parametrize("fix_a", [False, True])
def test_the_whitened_density_has_the_right_gradient_and_is_nearly_round(fix_a):
    from autocast.models.proficiency.posterior import WhitenedPosterior

    problem = Problem(STUDY.forecasts, STUDY.scaled(), np.arange(40) % 2, fix_a)
    density = WhitenedPosterior(problem, fit_marginal(problem))
    z = np.random.default_rng(0).normal(size=density.size)
    expected = approx_fprime(z, lambda z: density.log_density(z)[0])
    assert density.log_density(z)[1] == pytest.approx(expected, abs=1e-3)
    curvatures = np.linalg.eigvalsh(-approx_fprime(0 * z, lambda z: density.log_density(z)[1]))
    assert np.quantile(curvatures, [0.05, 0.95]) == pytest.approx([1, 1], abs=0.3)


def test_draws_agree_with_the_marginal_fit_and_open_in_arviz(tmp_path):
    from autocast.models.proficiency.posterior import arviz

    quick, sampled = (fit_proficiency(STUDY, fix_a=True, draws=draws) for draws in (None, 600))
    assert sampled.scores.abilities.theta == pytest.approx(quick.scores.abilities.theta, abs=0.1)
    for one, other in zip(quick.item_rows(), sampled.item_rows(), strict=True):
        assert other["b"] == pytest.approx(one["b"], abs=0.3 * one["b_se"])
        assert other["b_se"] == pytest.approx(one["b_se"], rel=0.2)
    write_fit(sampled, tmp_path, report=False)
    draws = arviz.from_netcdf(tmp_path / "posterior.nc").posterior
    assert set(draws) == {"b", "log_d", "log_sigma", "log_df", "theta", "group_mean"}
    assert draws["theta"].sel(forecaster="p3").mean() == pytest.approx(sampled.scale.thetas["p3"])
    assert max(float(row["r_hat"]) for row in read_csv(tmp_path / "diagnostics.csv")) <= 1.01
    write_fit(quick, tmp_path, report=False)
    assert not (tmp_path / "posterior.nc").exists()


def test_chains_that_are_too_short_are_an_error():
    with pytest.raises(NotConvergedError, match="Raise --draws"):
        fit_proficiency(STUDY, fix_a=True, draws=20)


def test_chains_are_added_until_there_are_enough_draws(monkeypatch):
    monkeypatch.setattr("autocast.models.proficiency.posterior.MAX_R_HAT", 2)
    monkeypatch.setattr("autocast.models.proficiency.posterior.MIN_ESS", 700)
    posterior = fit_proficiency(STUDY, fix_a=True, draws=100).posterior
    assert posterior.trace.posterior.sizes["chain"] > 4
    assert posterior.min_ess >= 700


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "arviz", None)
    with pytest.raises(AutocastError, match="`posterior` extra"):
        fit_proficiency(STUDY, draws=100)
