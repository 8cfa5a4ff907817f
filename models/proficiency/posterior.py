"""Posterior draws from nutpie's NUTS, in coordinates that the marginal fit makes nearly round."""

from __future__ import annotations

import sys
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from autocast.models.proficiency.abilities import NotConvergedError, Quadrature
from autocast.models.proficiency.forecasts import Floats, sum_by
from autocast.models.proficiency.likelihood import PARAMETERS, ItemValues, Likelihood
from autocast.models.proficiency.marginal import MarginalFit, Problem, slopes_at_nodes

with warnings.catch_warnings():
    # ArviZ announces its next version once a day.
    warnings.simplefilter("ignore", FutureWarning)
    import arviz
    from nutpie import sample
    from nutpie.compiled_pyfunc import from_pyfunc

MAX_R_HAT = 1.01
MIN_ESS = 400
_MOST_DIVERGING = 0.01
_CHAINS_A_RUN = 4
_MOST_RUNS = 3
_TUNING_DRAWS = 150


@dataclass(frozen=True)
class Posterior:
    """`trace` is ArviZ's InferenceData and `summary` its table. The arrays are means and SDs."""

    trace: Any
    summary: Any
    point: Floats
    errors: Floats
    theta: Floats
    theta_sd: Floats
    max_r_hat: float
    min_ess: float
    divergences: int


class WhitenedPosterior:
    """The joint density of the items and thetas, as a function of near-standard-normal `z`.

    Each theta is measured from where the item parameters lead one to expect it, in units of the
    SD that they lead one to expect. Otherwise the sampler would crawl along the ridge on which all
    thetas and sigmas rise together, and through the funnel in which a larger a narrows each theta.
    """

    def __init__(self, problem: Problem, fit: MarginalFit) -> None:
        self._problem, self._centre = problem, fit.point
        self._root = np.linalg.cholesky(fit.covariance)
        items, prior_mean = ItemValues(problem.parameters(fit.point)), problem.prior_mean(fit.point)
        moments, responses, widening = [], [], np.zeros(len(fit.point))
        for block in problem.blocks:
            prior = prior_mean[block.people]
            posterior = Quadrature(block, items, prior, prior)
            moments.append([posterior.mean, posterior.sd])
            # The derivative of theta's mean is its covariance with the gradient.
            used, slopes = slopes_at_nodes(problem, block, posterior, prior)
            deviations = posterior.weights * (posterior.nodes - posterior.mean)
            response = np.zeros((len(prior), len(fit.point)))
            response[:, used] = np.einsum("np,npu->pu", deviations, slopes)
            # The same holds for its variance, and so for the logarithm of its SD.
            excess = posterior.weights * (
                ((posterior.nodes - posterior.mean) / posterior.sd) ** 2 - 1
            )
            widening[used] += np.einsum("np,npu->u", excess / 2, slopes)
            responses.append(sparse.csr_array(response[:, problem.free]))
        self._theta, self._theta_sd = np.concatenate(moments, axis=1)
        self._widening = widening[problem.free] / len(self._theta)
        self._response = sparse.vstack(responses, format="csr")
        self._response_transposed = self._response.T.tocsr()
        self._positions = [problem.positions(block).ravel() for block in problem.blocks]
        self.size = len(problem.free) + len(self._theta)

    def place(self, z: Floats) -> tuple[Floats, Floats, Floats]:
        """The point, the thetas, and the SDs that scale them."""
        shift = self._root @ z[: len(self._root)]
        point = self._centre.copy()
        point[self._problem.free] += shift
        sd = self._theta_sd * np.exp(self._widening @ shift)
        return point, self._theta + self._response @ shift + sd * z[len(self._root) :], sd

    @np.errstate(all="ignore")
    def log_density(self, z: Floats) -> tuple[float, Floats]:
        """With its gradient. An overflow far from the mode is a divergence to the sampler."""
        problem = self._problem
        point, theta, sd = self.place(z)
        items = ItemValues(problem.parameters(point))
        by_point, by_theta = -problem.prior_precision * point, problem.prior_mean(point) - theta
        total = (by_point @ point - by_theta @ by_theta) / 2 + np.log(sd).sum()
        by_point[problem.item_part :] -= np.bincount(problem.group, by_theta)[1:]
        for block, positions in zip(problem.blocks, self._positions, strict=True):
            likelihood = Likelihood(block, items, theta[block.people])
            total += likelihood.log_density.sum()
            by_point += sum_by(positions, likelihood.gradient.ravel(), len(point))
            by_theta[block.people] += block.by_person(likelihood.theta_slope)
        by_shift = by_point[problem.free] + self._response_transposed @ by_theta
        by_shift += self._widening * (len(sd) + (sd * by_theta) @ z[len(self._root) :])
        return float(total), np.concatenate([by_shift @ self._root, sd * by_theta])


def sample_posterior(
    problem: Problem,
    fit: MarginalFit,
    forecasters: list[str],
    groups: list[str],
    draws: int,
    seed: int,
) -> Posterior:
    """Chains are added while the diagnostics fail, and none is ever discarded.

    Among a thousand parameters, one R-hat can pass its limit by chance alone.
    """
    density, runs = WhitenedPosterior(problem, fit), []
    for run_seed in np.random.SeedSequence(seed).generate_state(_MOST_RUNS):
        runs.append(_run_chains(density, draws, int(run_seed)))
        raw = arviz.concat(runs, dim="chain") if len(runs) > 1 else runs[0]
        points, thetas = raw.posterior["point"].values, raw.posterior["theta"].values
        trace = _name_draws(problem, points, thetas, forecasters, groups)
        trace.add_groups(sample_stats=raw.sample_stats)
        summary = arviz.summary(trace, round_to="none")
        r_hat, ess = summary["r_hat"].fillna(np.inf), summary["ess_bulk"].fillna(0)
        diverging = raw.sample_stats["diverging"].values
        if (
            r_hat.max() <= MAX_R_HAT
            and ess.min() >= MIN_ESS
            and diverging.mean() <= _MOST_DIVERGING
        ):
            point, errors, theta, theta_sd = (
                moment(each, axis=(0, 1))
                for each in (points, thetas)
                for moment in (np.mean, np.std)
            )
            diagnostics = float(r_hat.max()), float(ess.min()), int(diverging.sum())
            return Posterior(trace, summary, point, errors, theta, theta_sd, *diagnostics)
    raise NotConvergedError(
        f"The chains did not converge: R-hat is {r_hat.max():.3f} for {r_hat.idxmax()} (at most "
        f"{MAX_R_HAT}), ESS is {ess.min():.0f} for {ess.idxmin()} (at least {MIN_ESS}), and "
        f"{diverging.mean():.1%} of draws diverged. Raise --draws, or try --fix-a."
    )


def _run_chains(density: WhitenedPosterior, draws: int, seed: int) -> Any:
    model = from_pyfunc(
        density.size,
        lambda: density.log_density,
        lambda *_: lambda z: dict(zip(("point", "theta"), density.place(z)[:2], strict=True)),
        [np.dtype(float)] * 2,
        [part.shape for part in density.place(np.zeros(density.size))[:2]],
        ["point", "theta"],
        # Chains start more widely spread than the posterior, as R-hat assumes.
        make_initial_point_fn=lambda seed: np.random.default_rng(seed).uniform(-2, 2, density.size),
    )
    # One core, because the density holds Python's lock for much of its time.
    raw = sample(
        model,
        draws=draws,
        tune=_TUNING_DRAWS,
        chains=_CHAINS_A_RUN,
        cores=1,
        seed=seed,
        save_warmup=False,
        progress_bar=sys.stderr.isatty(),
    )
    # nutpie answers Ctrl-C by returning the draws so far.
    thetas = raw.posterior["theta"].values
    if thetas.shape[:2] != (_CHAINS_A_RUN, draws) or np.isnan(thetas).any():
        raise KeyboardInterrupt
    return raw


def _name_draws(
    problem: Problem, points: Floats, thetas: Floats, forecasters: list[str], groups: list[str]
) -> Any:
    count = len(problem.items)
    variables = {
        name: points[..., number * count : (number + 1) * count]
        for number, name in enumerate(PARAMETERS)
        if number * count in problem.free
    }
    dims = {name: ["item"] for name in variables} | {"theta": ["forecaster"]}
    variables["theta"] = thetas
    if len(groups) > 1:
        variables["group_mean"], dims["group_mean"] = points[..., problem.item_part :], ["group"]
    coords = {"item": problem.items, "forecaster": forecasters, "group": groups[1:]}
    return arviz.from_dict(variables, coords=coords, dims=dims)
