"""Each forecaster's theta given the items: its posterior by quadrature, and its standard error."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from autocast.common.errors import AutocastError
from autocast.models.proficiency.forecasts import Floats
from autocast.models.proficiency.likelihood import Block, ItemValues, Likelihood

_MOST_STEPS = 100
_FEW_VALUES = 30


class NotConvergedError(AutocastError):
    """The fit gave no estimate that can be trusted."""


class Quadrature:
    """The posterior of a block's thetas, on Gauss-Hermite nodes placed for each person.

    Nodes shared by everyone would be wider apart than a well-measured person's whole posterior.
    """

    def __init__(self, block: Block, items: ItemValues, prior_mean: Floats, start: Floats) -> None:
        self.mode, precision = _find_modes(block, items, prior_mean, start)
        # Few values leave the posterior skewed.
        is_thin = np.quantile(block.by_person(block.count), 0.1) < _FEW_VALUES
        points, log_weights = _rule(11 if is_thin else 5)
        self.nodes = self.mode + points / np.sqrt(precision)
        self.likelihood = Likelihood(block, items, self.nodes)
        log_mass = block.by_person(self.likelihood.log_density) + log_weights
        log_mass -= ((self.nodes - prior_mean) ** 2 + np.log(2 * np.pi * precision)) / 2
        peak = log_mass.max(axis=0)
        mass = np.exp(log_mass - peak)
        self.log_marginal = float((peak + np.log(mass.sum(axis=0))).sum())
        self.weights = mass / mass.sum(axis=0)
        self.mean = (self.weights * self.nodes).sum(axis=0)
        self.sd = np.sqrt((self.weights * (self.nodes - self.mean) ** 2).sum(axis=0))


@dataclass(frozen=True)
class Abilities:
    """`se_naive` is the posterior SD, which takes an answer's quantiles to be independent."""

    theta: Floats
    se: Floats
    se_naive: Floats
    dependence: float


def estimate_abilities(
    blocks: Sequence[Block], parameters: Floats, prior_mean: Floats, dependence: float | None = None
) -> Abilities:
    """`dependence` is the correlation of the evidence on theta between two quantiles of an answer.

    An answer of n quantiles then has 1 + (n - 1)·dependence times the variance that the model
    gives it. If None, it is estimated from how much each person's answers disagree.
    """
    items = ItemValues(parameters)
    estimates, excess, excess_if_dependent = [], 0.0, 0.0
    for block in blocks:
        prior = prior_mean[block.people]
        posterior = Quadrature(block, items, prior, prior)
        at_mode = Likelihood(block, items, posterior.mode)
        information = at_mode.theta_information
        shared = (block.count - 1) * information
        precision = 1 + block.by_person(information)
        inflation = block.by_person(shared) / precision
        estimates.append([posterior.mean, posterior.sd, inflation])
        # The squared slope's expectation allows for theta having been fitted to these answers.
        leverage = information / precision[block.person]
        excess += (at_mode.theta_slope**2 - information * (1 - leverage)).sum()
        refitted = information * leverage * inflation[block.person]
        excess_if_dependent += (shared * (1 - 2 * leverage) + refitted).sum()
    if dependence is None:
        dependence = max(float(excess / excess_if_dependent), 0.0) if excess_if_dependent else 0.0
    theta, sd, inflation = np.concatenate(estimates, axis=1)
    return Abilities(theta, sd * np.sqrt(1 + dependence * inflation), sd, dependence)


@cache
def _rule(count: int) -> tuple[Floats, Floats]:
    points, weights = np.polynomial.hermite_e.hermegauss(count)
    return points[:, None], (np.log(weights) + points**2 / 2)[:, None]


def _find_modes(
    block: Block, items: ItemValues, prior_mean: Floats, theta: Floats
) -> tuple[Floats, Floats]:
    """Newton's method, with a reach that halves at each overshoot so that it cannot cycle."""
    reach, last_step = np.ones_like(theta), np.zeros_like(theta)
    for _ in range(_MOST_STEPS):
        likelihood = Likelihood(block, items, theta)
        precision = 1 + block.by_person(likelihood.theta_information)
        step = (block.by_person(likelihood.theta_slope) + prior_mean - theta) / precision
        if np.abs(step).max() < 1e-3:
            return theta + step, precision
        reach = np.where(step * last_step < 0, np.abs(last_step) / 2, 1.5 * reach)
        last_step = np.clip(step, -reach, reach)
        theta = theta + last_step
    raise NotConvergedError(
        "Theta did not converge. Check the forecasts' units and the items' SDs."
    )
