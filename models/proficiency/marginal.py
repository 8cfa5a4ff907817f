"""The default fit: Newton's method on the item parameters, with theta integrated out.

Maximising over theta too would shrink every theta towards zero and inflate a to match.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import LinAlgError, cho_factor, cho_solve

from autocast.models.proficiency.abilities import NotConvergedError, Quadrature
from autocast.models.proficiency.forecasts import (
    Floats,
    Forecasts,
    Indices,
    split_by,
    sum_by,
)
from autocast.models.proficiency.likelihood import (
    GROUP_PRIOR_SD,
    LOG_A,
    LOG_SIGMA,
    PRIOR_SD,
    B,
    Block,
    ItemValues,
    make_blocks,
    offsets,
)

_MOST_STEPS = 200
# Of the step's squared length in standard errors.
_CONVERGED_BELOW = 1e-4
_SHORT_STEP = 4.0
_DENSE_SHARE = 0.05
# Past these, the fit is closing in on a few values that it can match exactly.
_MOST_SHRINKAGE = 3.0
_MOST_THETA = 5.0


class Problem:
    """The data and the priors. A `point` is the item parameters, flat, then the group means.

    Group 0 is the reference, whose mean is 0. An item's blur is `blur_share` of its spread.
    """

    def __init__(
        self, forecasts: Forecasts, y: Floats, group: Indices, fix_a: bool, blur_share: float = 0.0
    ) -> None:
        self.items, self.group = forecasts.items, group
        self.item_part = len(PRIOR_SD) * len(self.items)
        group_sd = np.full(group.max(), GROUP_PRIOR_SD)
        self.prior_precision = np.append(PRIOR_SD.repeat(len(self.items)), group_sd) ** -2
        is_free = np.ones(len(self.prior_precision))
        self.parameters(is_free)[LOG_A] = not fix_a
        self.free = np.flatnonzero(is_free)
        self.start = np.zeros(len(is_free))
        for item, rows in enumerate(split_by(forecasts.item)):
            self.parameters(self.start)[:3, item] = _first_guess(forecasts.level[rows], y[rows])
        self.blur = blur_share * np.exp(self.parameters(self.start)[LOG_SIGMA])
        self.blocks = make_blocks(forecasts, y, self.blur)

    def parameters(self, point: Floats) -> Floats:
        return point[: self.item_part].reshape(len(PRIOR_SD), -1)

    def group_means(self, point: Floats) -> Floats:
        return np.append(0.0, point[self.item_part :])

    def prior_mean(self, point: Floats) -> Floats:
        return self.group_means(point)[self.group]

    def positions(self, block: Block) -> Indices:
        """Where in a point each answer's five parameters lie."""
        return np.arange(len(PRIOR_SD))[:, None] * len(self.items) + block.item


@dataclass(frozen=True)
class MarginalFit:
    """`covariance` is of the point's free entries."""

    point: Floats
    covariance: Floats
    steps: int


@dataclass(frozen=True)
class _Expansion:
    point: Floats
    modes: Floats
    log_posterior: float
    gradient: Floats
    information: Floats
    # The diagonal that the information would have if each theta were known.
    stiffness: Floats


def fit_marginal(problem: Problem) -> MarginalFit:
    here = _expand(problem, problem.start, np.zeros(len(problem.group)))
    damping, step = 0.1, np.zeros(len(problem.start))
    for number in range(_MOST_STEPS):
        try:
            factor = cho_factor(here.information + np.diag(damping * here.stiffness))
        except LinAlgError:
            damping = max(4 * damping, 1e-3)
            continue
        step[problem.free] = cho_solve(factor, here.gradient)
        length = step[problem.free] @ here.gradient
        if damping == 0 and length < _CONVERGED_BELOW:
            return MarginalFit(here.point + step, cho_solve(factor, np.eye(len(factor[0]))), number)
        if there := _try_step(problem, here, step):
            here, damping = there, damping / 5 if damping > 1e-3 and length > 0.1 else 0.0
            _refuse_collapse(problem, here)
        else:
            damping = max(4 * damping, 1e-3)
    unsettled = problem.items[np.abs(problem.parameters(step)).max(axis=0).argmax()]
    raise NotConvergedError(
        f"The fit did not converge in {_MOST_STEPS} steps. The least settled item is {unsettled}: "
        "check its forecasts and its SD, leave it out with --skip-items, or try --fix-a."
    )


def _first_guess(levels: Floats, y: Floats) -> tuple[float, float, float]:
    """b, log d and log sigma from medians, since the values may have no mean."""
    q, by_level = offsets(levels), split_by(levels)
    level_q = np.array([q[rows[0]] for rows in by_level])
    medians = np.array([np.median(y[rows]) for rows in by_level])
    weights = np.sqrt([len(rows) for rows in by_level])
    d, b = np.polyfit(level_q, medians, 1, w=weights) if len(medians) > 1 else (0.0, medians[0])
    misses = np.abs(y - b - q * d)
    misses = misses[misses > 1e-9 * max(abs(b), abs(d))]
    sigma = float(np.median(misses)) if len(misses) else 1.0
    return b, np.log(max(d, sigma / 10)), np.log(sigma)


def _try_step(problem: Problem, here: _Expansion, step: Floats) -> _Expansion | None:
    logarithms = np.delete(problem.parameters(step), B, axis=0)
    step = step / max(np.abs(logarithms).max(), 1)
    with suppress(NotConvergedError), np.errstate(all="ignore"):
        there = _expand(problem, here.point + step, here.modes)
        rise = there.log_posterior - here.log_posterior
        if step[problem.free] @ here.gradient < _SHORT_STEP and rise > -1:
            # Moving the nodes changes the integral by more than a short step gains.
            rise = float(step[problem.free] @ (here.gradient + there.gradient)) / 2
        if rise >= 0 and np.isfinite(there.information).all():
            return there
    return None


def _refuse_collapse(problem: Problem, here: _Expansion) -> None:
    """Rounded values can lie exactly at the location, where the density has no upper bound."""
    shrinkage = problem.parameters(problem.start - here.point)[LOG_SIGMA]
    is_runaway = (here.modes - problem.prior_mean(here.point)).max() > _MOST_THETA
    if not problem.blur.any() and (is_runaway or shrinkage.max() > _MOST_SHRINKAGE):
        raise NotConvergedError("The fit is collapsing onto values that it matches exactly.")


def _expand(problem: Problem, point: Floats, modes: Floats) -> _Expansion:
    """The log posterior to second order, by Louis's identity.

    The information is what it would be with theta known, less the variance of the gradient.
    """
    items, prior_mean = ItemValues(problem.parameters(point)), problem.prior_mean(point)
    size, item_count = len(point), len(problem.items)
    gradient, modes = -problem.prior_precision * point, modes.copy()
    log_posterior = gradient @ point / 2
    known, lost = np.diag(problem.prior_precision), np.zeros((size, size))
    for block in problem.blocks:
        posterior = Quadrature(block, items, prior_mean[block.people], modes[block.people])
        modes[block.people] = posterior.mode
        log_posterior += posterior.log_marginal
        weights = posterior.weights.take(block.person, axis=1)
        for (row, column), second in posterior.likelihood.hessian().items():
            rows, columns = (each * item_count + np.arange(item_count) for each in (row, column))
            known[rows, columns] -= sum_by(block.item, (weights * second).sum(axis=0), item_count)
        used, slopes = slopes_at_nodes(problem, block, posterior, prior_mean[block.people])
        expected = np.einsum("np,npu->pu", posterior.weights, slopes)
        gradient[used] += expected.sum(axis=0)
        centred = ((slopes - expected) * np.sqrt(posterior.weights)[..., None]).reshape(
            -1, len(used)
        )
        lost[np.ix_(used, used)] += _gram(centred)
    known += np.triu(known, 1).T
    groups = np.arange(problem.item_part, size)
    known[groups, groups] += np.bincount(problem.group)[1:]
    free = problem.free
    stiffness = np.maximum(np.abs(known.diagonal()), problem.prior_precision)
    information = (known - lost)[np.ix_(free, free)]
    return _Expansion(point, modes, log_posterior, gradient[free], information, stiffness[free])


def _gram(matrix: Floats) -> Floats:
    """The matrix is mostly zeros where each person answers a few of many items."""
    if np.count_nonzero(matrix) > _DENSE_SHARE * matrix.size:
        return matrix.T @ matrix
    compact = sparse.csr_array(matrix)
    return np.asarray((compact.T @ compact).toarray())


def slopes_at_nodes(
    problem: Problem, block: Block, posterior: Quadrature, prior_mean: Floats
) -> tuple[Indices, Floats]:
    """The positions in a point that a block bears on, and nodes by people by those gradients."""
    answered, column = np.unique(block.item, return_inverse=True)
    nodes, people = posterior.nodes.shape
    # Summing is needed because a person may answer an item in several waves.
    cell = (np.arange(nodes)[:, None] * people + block.person) * len(answered) + column
    parts = [
        sum_by(cell.ravel(), slope.ravel(), nodes * people * len(answered)).reshape(
            nodes, people, -1
        )
        for slope in posterior.likelihood.gradient
    ]
    groups = np.arange(1, problem.group.max() + 1)
    is_member = problem.group[block.people, None] == groups
    parts.append((posterior.nodes - prior_mean)[..., None] * is_member)
    used = np.arange(len(PRIOR_SD))[:, None] * len(problem.items) + answered
    return np.append(used, problem.item_part + groups - 1), np.concatenate(parts, axis=-1)
