"""The proficiency model on the published study: its figures, its speed, and PyMC's.

Needs the `posterior` extra and the `benchmarks` group. Ten times the forecasters are ten copies
of each. Nothing else is sampled or scaled, except PyMC's run: see `proficiency_pymc`.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from autocast.models.proficiency.fitting import fit_proficiency
from autocast.models.proficiency.study import Study
from benchmarks.proficiency_figures import (
    agreement_targets,
    fitted_rows,
    load_published,
    reproduction_targets,
)
from benchmarks.proficiency_pymc import run_pymc
from benchmarks.targets import Target

Result = TypeVar("Result")


def run(data: Path) -> list[Target]:
    folder = data / "proficiency"
    targets = reproduction_targets(folder)
    whole, reading = _timed(lambda: load_published(folder))
    study = fitted_rows(whole)
    once, tenfold = (
        min(_timed(lambda each=each: fit_proficiency(each))[1] for _ in range(3))
        for each in (study, _copies(study, 10))
    )
    print(f"Reading took {reading:.2f} CPU-seconds; fitting, {once:.2f} and {tenfold:.2f}.")
    sampled, sampling = _timed(lambda: fit_proficiency(study, draws=1000))
    posterior = sampled.posterior
    rate = posterior.min_ess / sampling
    print(f"Sampling took {sampling:.0f} CPU-seconds: {rate:.1f} ESS each.", flush=True)
    peer = run_pymc(sampled)
    print(f"PyMC: {peer}, or at most about {peer.ess_per_cpu_second:.3f} ESS a CPU-second.")
    return [
        *targets,
        *agreement_targets(folder, sampled, "posterior"),
        Target("default fit, CPU-seconds", once, at_most=1),
        Target(
            "default fit on ten times the forecasters, times as long", tenfold / once, at_most=12
        ),
        Target("posterior, worst R-hat", posterior.max_r_hat, at_most=1.01),
        Target("posterior, least bulk ESS", posterior.min_ess, at_least=572),
        Target("gap between PyMC's log-likelihood and ours", peer.log_likelihood_gap, at_most=0.1),
        Target("ESS a CPU-second, times PyMC's", rate / peer.ess_per_cpu_second, at_least=100),
    ]


def _timed(work: Callable[[], Result]) -> tuple[Result, float]:
    started = time.process_time()
    return work(), time.process_time() - started


def _copies(study: Study, count: int) -> Study:
    forecasts, people = study.forecasts, study.forecasts.forecasters
    groups = {f"{copy} {name}": study.groups[name] for copy in range(count) for name in people}
    forecaster = (np.arange(count)[:, None] * len(people) + forecasts.forecaster).ravel()
    same = {n: np.tile(getattr(forecasts, n), count) for n in ("item", "wave", "level", "value")}
    copied = replace(forecasts, forecasters=[*groups], forecaster=forecaster, **same)
    return replace(study, forecasts=copied, groups=groups)
