"""The peer: the same model in PyMC, with its default NUTS on one core, for 60 draws.

A default run takes far longer than five minutes, so its rate is estimated, in its favour. It starts
at the posterior mean with the diagonal mass matrix that its warm-up seeks. Only the draws after a
short search for a step size are timed, and compiling is free.
"""

import time
from dataclasses import dataclass

import arviz
import numpy as np
import pymc as pm

from autocast.models.proficiency.fitting import Fit
from autocast.models.proficiency.likelihood import (
    GROUP_PRIOR_SD,
    LOG_SIGMA,
    PARAMETERS,
    PRIOR_SD,
    B,
    ItemValues,
    Likelihood,
    offsets,
)

_TUNING_DRAWS = 20
_DRAWS = 60
_MOST_CPU_SECONDS = 300
# The authors' least ESS. Their greatest, 33,992, is more than ArviZ can give one chain of 5,000
# draws, so they ran at least two.
_AUTHORS_ESS_A_DRAW = 572 / 10_000
# By default, 1,000 draws follow 1,000 of warm-up.
_ITERATIONS_A_DRAW = 2


@dataclass(frozen=True)
class PeerRun:
    draws: int
    gradients: int
    cpu_seconds: float
    min_ess: float
    log_likelihood_gap: float

    @property
    def ess_per_cpu_second(self) -> float:
        """So few draws give a poor ESS, so the authors' rate is used where it is higher."""
        ess = max(self.min_ess, _AUTHORS_ESS_A_DRAW * self.draws)
        return ess / (_ITERATIONS_A_DRAW * self.cpu_seconds)


def run_pymc(fit: Fit) -> PeerRun:
    """`fit` has a posterior, two groups and a free a."""
    posterior, model = fit.posterior.trace.posterior, _model(fit)
    names = [variable.name for variable in model.value_vars]
    start = {name: posterior[name].mean(("chain", "draw")).values for name in names}
    variances = np.concatenate([posterior[name].var(("chain", "draw")).values for name in names])
    theirs = model.compile_logp(model.observed_RVs)(start)
    items = ItemValues(fit.scale.parameters([*fit.scale.items]))
    ours = sum(
        Likelihood(block, items, start["theta"][block.people]).log_density.sum()
        for block in fit.scale.blocks(fit.scores.study)
    )
    clocks, gradients, points = [], [], []

    def record(trace, draw):
        clocks.append(time.process_time())
        gradients.append(draw.stats[0]["tree_size"])
        points.append(np.concatenate([draw.point[name] for name in names]))
        if clocks[-1] > deadline:
            raise KeyboardInterrupt

    with model:
        step = pm.NUTS(scaling=variances, is_cov=True)
        deadline = time.process_time() + _MOST_CPU_SECONDS
        pm.sample(
            draws=_DRAWS,
            tune=_TUNING_DRAWS,
            step=step,
            initvals=start,
            chains=1,
            cores=1,
            random_seed=0,
            callback=record,
            progressbar=False,
            return_inferencedata=False,
            compute_convergence_checks=False,
        )
    kept = np.array(points[_TUNING_DRAWS:])
    min_ess = float(arviz.ess(arviz.convert_to_dataset(kept[None]))["x"].min())
    cpu_seconds = clocks[-1] - clocks[_TUNING_DRAWS - 1]
    steps = int(sum(gradients[_TUNING_DRAWS:]))
    return PeerRun(len(kept), steps, cpu_seconds, min_ess, abs(float(theirs) - ours))


def _model(fit: Fit) -> pm.Model:
    study = fit.scores.study
    forecasts, item = study.forecasts, study.forecasts.item
    reference = next(iter(fit.scale.group_means))
    is_other = np.array([study.groups[name] != reference for name in forecasts.forecasters])
    with pm.Model() as model:
        parameters = [
            pm.Normal(name, 0, sd, shape=len(forecasts.items))
            for name, sd in zip(PARAMETERS, PRIOR_SD, strict=True)
        ]
        d, _, a, df = (pm.math.exp(each) for each in parameters[1:])
        theta = pm.Normal(
            "theta", pm.Normal("group_mean", 0, GROUP_PRIOR_SD, shape=1)[0] * is_other
        )
        pm.StudentT(
            "y",
            nu=df[item],
            mu=parameters[B][item] + offsets(forecasts.level) * d[item],
            sigma=pm.math.exp(parameters[LOG_SIGMA][item] - a[item] * theta[forecasts.forecaster]),
            observed=study.scaled(),
        )
    return model
