import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.optimize import approx_fprime

from autocast.models.proficiency.abilities import Quadrature
from autocast.models.proficiency.likelihood import ItemValues, Likelihood, make_blocks, offsets
from tests.models.proficiency.simulation import LEVELS, simulate


def ragged(seed, blur=0.0):
    """Three people on one item, with some values missing."""
    truth = simulate(people=3, items=1, df=0.8, seed=seed)
    study = truth.study.using(truth.study.forecasts.where(np.arange(15) % 7 != 0))
    (block,) = make_blocks(study.forecasts, study.scaled(), np.array([blur]))
    return truth, study, block


def test_offsets_are_the_slides_and_rise_between_them():
    assert offsets(np.array(LEVELS)) == pytest.approx([-2, -1, 0, 1, 2])
    assert (np.diff(offsets(np.linspace(0.001, 0.999, 99))) > 0).all()


@given(st.integers(0, 10_000))
def test_the_density_is_students_t(seed):
    truth, study, block = ragged(seed)
    forecasts, items = study.forecasts, ItemValues(truth.parameters)
    scale = np.exp(items.log_sigma - items.a * truth.theta[forecasts.forecaster])
    location = items.b + offsets(forecasts.level) * items.d
    each = stats.t.logpdf(study.scaled(), items.df, location, scale)
    expected = np.bincount(forecasts.answer, each)
    assert Likelihood(block, items, truth.theta).log_density == pytest.approx(expected)


@given(st.integers(0, 10_000), st.sampled_from([0.0, 0.3]))
def test_derivatives_agree_with_differences(seed, blur):
    truth, _, block = ragged(seed, blur)

    def at(parameters=truth.parameters[:, 0], theta=truth.theta):
        return Likelihood(block, ItemValues(parameters[:, None]), theta)

    def close(expected):
        return pytest.approx(expected, rel=1e-3, abs=1e-3)

    point = truth.parameters[:, 0]
    assert close(approx_fprime(point, lambda p: at(p).log_density)) == at().gradient.T
    second = approx_fprime(point, lambda p: at(p).gradient.sum(axis=1))
    assert len(hessian := at().hessian()) == 15
    assert {k: v.sum() for k, v in hessian.items()} == close({k: second[k] for k in hessian})
    slope = approx_fprime(truth.theta, lambda t: at(theta=t).log_density.sum())
    assert at().theta_slope == close(slope)
    bend = approx_fprime(truth.theta, lambda t: at(theta=t).theta_slope.sum())
    assert at().theta_information == close(-bend)


@given(st.integers(0, 10_000), st.floats(-8, 8))
def test_quadrature_agrees_with_a_fine_grid_from_any_start(seed, start):
    truth, _, block = ragged(seed)
    items, grid = ItemValues(truth.parameters), np.linspace(-9, 9, 901)[:, None]
    mass = np.exp(Likelihood(block, items, grid.repeat(3, axis=1)).log_density) * stats.norm.pdf(
        grid
    )
    posterior = Quadrature(block, items, np.zeros(3), np.full(3, start))
    assert posterior.mean == pytest.approx((grid * mass).sum(axis=0) / mass.sum(axis=0), abs=2e-3)
    assert posterior.log_marginal == pytest.approx(np.log(0.02 * mass.sum(axis=0)).sum(), abs=2e-3)
