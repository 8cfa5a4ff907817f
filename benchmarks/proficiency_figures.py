"""The published figures of Setti et al. (IMPS 2025), beside ours on the same study."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow.csv

from autocast.models.proficiency import sscores
from autocast.models.proficiency.fitting import Fit, fit_proficiency
from autocast.models.proficiency.likelihood import LOG_DF, PARAMETERS, ItemValues, Likelihood
from autocast.models.proficiency.study import Study, load_study
from autocast.models.proficiency.validation import validate
from benchmarks.targets import Target

# The upper triangle, by rows, for a, b, d, df and sigma.
_SLIDES_TABLE = [-0.17, 0.00, -0.57, -0.04, -0.33, -0.18, -0.51, 0.35, 0.86, 0.52]
_LOG_LIKELIHOOD = -402_048.95
_PUBLISHED = [
    ("predicts wave 1", "theta", -0.635, 0.005),
    ("predicts wave 7", "theta", -0.734, 0.005),
    ("predicts wave 1", "S-score with repeats", 0.650, 0.002),
    ("predicts wave 7", "S-score with repeats", 0.758, 0.002),
    ("predictor waves", "theta with S-score with repeats", -0.907, 0.005),
    ("retest", "b", 0.78, 0.015),
    ("retest", "log_d", 0.88, 0.015),
    ("retest", "log_sigma", 0.86, 0.015),
    ("retest", "theta", 0.55, 0.015),
]


def load_published(folder: Path) -> Study:
    return load_study(
        folder / "forecasts.csv.gz",
        folder / "items.csv",
        where={"in_published_fit": "1"},
        group="superforecaster",
        forecasters=folder / "forecasters.csv",
    )


def fitted_rows(study: Study) -> Study:
    return study.using(study.forecasts.in_waves(["1", "2", "4", "6"])).first_answers()


def reproduction_targets(folder: Path) -> list[Target]:
    study = load_published(folder)
    fit = fit_proficiency(fitted_rows(study))
    return [
        Target(
            "values fitted less 158,800", abs(len(fit.scores.study.forecasts) - 158_800), at_most=0
        ),
        *agreement_targets(folder, fit, "default fit"),
        _log_likelihood_target(folder, fit),
        _s_score_target(folder, study),
        *_validation_targets(study),
    ]


def agreement_targets(folder: Path, fit: Fit, method: str) -> Iterator[Target]:
    table = np.corrcoef([*fit.natural_parameters().values()])[np.triu_indices(5, 1)]
    gap = np.abs(table - _SLIDES_TABLE).max()
    yield Target(f"{method}: worst gap to the correlation table", gap, at_most=0.015)
    means, sds, thetas = _published_estimates(folder, fit)
    ours = fit.scale.parameters([*fit.scale.items])
    ours[LOG_DF] = np.exp(ours[LOG_DF])
    gap = np.abs((ours - means) / sds).max()
    yield Target(f"{method}: worst gap to 160 item parameters, in SDs", gap, at_most=0.5)
    gap = np.abs(fit.scores.abilities.theta - thetas).max()
    yield Target(f"{method}: worst gap to 1,194 thetas", gap, at_most=0.03)


def _rows(path: Path) -> list[dict]:
    return pyarrow.csv.read_csv(path).to_pylist()


def _published_estimates(folder: Path, fit: Fit) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The items' means and SDs, which give df itself and not its logarithm, and the thetas."""
    rows = {(r["item"], r["parameter"]): r for r in _rows(folder / "published_item_parameters.csv")}
    names = [*PARAMETERS[:LOG_DF], "df"]
    means, sds = (
        np.array([[rows[item, name][column] for item in fit.scale.items] for name in names])
        for column in ("mean", "sd")
    )
    thetas = {str(row["forecaster"]): row["mean"] for row in _rows(folder / "published_theta.csv")}
    return means, sds, np.array([thetas[name] for name in fit.scale.thetas])


def _log_likelihood_target(folder: Path, fit: Fit) -> Target:
    means, _, thetas = _published_estimates(folder, fit)
    means[LOG_DF] = np.log(means[LOG_DF])
    total = sum(
        Likelihood(block, ItemValues(means), thetas[block.people]).log_density.sum()
        for block in fit.scale.blocks(fit.scores.study)
    )
    name = f"log-likelihood at the published means, {total:,.2f}: gap"
    return Target(name, abs(total - _LOG_LIKELIHOOD), at_most=0.1)


def _s_score_target(folder: Path, study: Study) -> Target:
    published = {
        (str(row["forecaster"]), row["item"], str(row["wave"])): row["sscore_standardized"]
        for row in _rows(folder / "published_sscores.csv.gz")
    }
    forecasts = study.forecasts
    s = sscores.s_scores(study, sscores.usual_levels(forecasts))
    keys = np.array([forecasts.forecaster, forecasts.item, forecasts.wave])[:, forecasts.starts]
    theirs = [
        published[forecasts.forecasters[person], forecasts.items[item], forecasts.waves[wave]]
        for person, item, wave in keys.T
    ]
    # The spread jumps where scores tie at the trimming cut, so a few may differ.
    gaps = np.abs(sscores.standardise_within_waves(study, s) - theirs)
    name = f"share of {len(s):,} standardised S-scores within 1e-6 (worst {gaps.max():.3f})"
    return Target(name, (gaps < 1e-6).mean(), at_least=0.99)


def _validation_targets(study: Study) -> Iterator[Target]:
    figures = {(each.check, each.name): each.value for each in validate(study).figures}
    for check, name, published, tolerance in _PUBLISHED:
        label = f"{check}, {name}: {figures[check, name]:.3f} against {published}: gap"
        yield Target(label, abs(figures[check, name] - published), at_most=tolerance)
    print(f"Retest of df: {figures['retest', 'df']:.2f}, which does not match the published 0.72.")
    ratio = figures["split half", "actual error over se"]
    yield Target(f"split-half error over se, {ratio:.3f}: gap to 1", abs(ratio - 1), at_most=0.2)
    for check in ("predicts wave 1", "predicts wave 7"):
        label = f"{check}, combined against the S-score"
        yield Target(
            label, figures[check, "combined"], at_least=round(figures[check, "S-score"], 3)
        )
    median, weighted = (figures["crowd's S-score, in SDs", n] for n in ("median", "weighted"))
    yield Target(
        "weighted crowd's S-score against the median's", weighted, at_most=round(median, 3)
    )
