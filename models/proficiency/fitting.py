"""`fit_proficiency`: from a study to a scale and its forecasters' scores."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from threadpoolctl import threadpool_limits

from autocast.common.errors import AutocastError
from autocast.common.extras import require_extra
from autocast.models.proficiency import sscores
from autocast.models.proficiency.abilities import Abilities, NotConvergedError, estimate_abilities
from autocast.models.proficiency.forecasts import Floats, listed, split_by
from autocast.models.proficiency.information import authors_information, fisher_information
from autocast.models.proficiency.likelihood import LOG_A, LOG_D, LOG_DF, LOG_SIGMA, PARAMETERS, B
from autocast.models.proficiency.marginal import Problem, fit_marginal
from autocast.models.proficiency.scale import FittedItem, Scale
from autocast.models.proficiency.scoring import Scores, as_rows, score_outcomes
from autocast.models.proficiency.study import Study

if TYPE_CHECKING:
    from autocast.models.proficiency.posterior import Posterior

MAX_ITEMS = 1000
MAX_GROUPS = 100
MIN_FORECASTERS_AN_ITEM = 3
_BLUR_SHARE = 0.2
_SUSPECT_BIAS = 25
_MANY_ITEMS = 200


@dataclass(frozen=True)
class Fit:
    scale: Scale
    scores: Scores
    posterior: Posterior | None

    def summary(self) -> dict[str, Any]:
        forecasts = self.scores.study.forecasts
        diagnostics = ("max_r_hat", "min_ess", "divergences") if self.posterior else ()
        return {
            "values": len(forecasts),
            "forecasters": len(forecasts.forecasters),
            "items": len(forecasts.items),
            "group_means": self.scale.group_means,
            "dependence": self.scale.dependence,
            **{name: getattr(self.posterior, name) for name in diagnostics},
            "notes": self.scores.study.notes,
        }

    def describe(self) -> list[str]:
        """What was fitted, how, and with what assumptions."""
        forecasts, abilities = self.scores.study.forecasts, self.scores.abilities
        lines = [
            f"Fitted {len(forecasts):,} values from {len(forecasts.forecasters):,} forecasters "
            f"on {len(forecasts.items):,} items.",
            f"The median standard error of theta is {np.median(abilities.se):.2f}; it would be "
            f"{np.median(abilities.se_naive):.2f} if an answer's quantiles were independent.",
        ]
        if means := [f"{name}: {mean:.2f}" for name, mean in self.scale.group_means.items()]:
            lines.append(f"Mean theta by group, against the largest: {'; '.join(means)}.")
        if posterior := self.posterior:
            lines.append(
                f"The posterior has R-hat at most {posterior.max_r_hat:.3f}, bulk ESS at least "
                f"{posterior.min_ess:,.0f} and {posterior.divergences} divergences."
            )
        return [*lines, *self.scores.study.notes]

    def natural_parameters(self) -> dict[str, Floats]:
        estimates = self.scale.parameters([*self.scale.items])
        a, d, df, sigma = np.exp(estimates[[LOG_A, LOG_D, LOG_DF, LOG_SIGMA]])
        return {"a": a, "b": estimates[B], "d": d, "df": df, "sigma": sigma}

    def item_rows(self) -> list[dict[str, Any]]:
        forecasts, fitted = self.scores.study.forecasts, self.scale.items.values()
        columns: dict[str, Any] = {
            "item": [*self.scale.items],
            "answers": np.bincount(forecasts.item[forecasts.starts]),
            "resolution": [each.item.resolution for each in fitted],
            "hist_sd": [each.item.hist_sd for each in fitted],
            "sd_source": [each.item.sd_source for each in fitted],
            **self.natural_parameters(),
        }
        for name in PARAMETERS:
            columns[name] = [each.estimates[name] for each in fitted]
            columns[f"{name}_se"] = [each.errors[name] for each in fitted]
        columns["fisher_information"] = fisher_information(self.scale)
        columns["authors_information"] = authors_information(self.scale, np.zeros(1))[:, 0]
        return as_rows(columns)


def fit_proficiency(
    study: Study,
    fix_a: bool = False,
    keep_repeats: bool = False,
    draws: int | None = None,
    seed: int = 0,
) -> Fit:
    """Fit by marginal likelihood or, given `draws` for each chain, sample the posterior.

    Raises `NotConvergedError` rather than return a doubtful fit.
    """
    if draws is not None:
        require_extra("posterior")
    study = _without_thin_items(study if keep_repeats else study.first_answers())
    forecasts = study.forecasts
    labels = [study.groups.get(name, "") for name in forecasts.forecasters]
    groups = [label for label, _ in Counter(labels).most_common()]
    if len(forecasts.items) > MAX_ITEMS or len(groups) > MAX_GROUPS:
        raise AutocastError(
            f"The limits are {MAX_ITEMS:,} items and {MAX_GROUPS} groups, and there are "
            f"{len(forecasts.items):,} and {len(groups):,}. Choose fewer."
        )
    group = np.array([groups.index(label) for label in labels])
    posterior = None
    # On small matrices, threads cost more than they save.
    with threadpool_limits(1 if len(forecasts.items) < _MANY_ITEMS else None):
        try:
            marginal = fit_marginal(problem := Problem(forecasts, study.scaled(), group, fix_a))
        except NotConvergedError:
            problem = Problem(forecasts, study.scaled(), group, fix_a, _BLUR_SHARE)
            marginal = fit_marginal(problem)
            study = study.noting(
                "The plain model collapsed onto values that it could match exactly, so each value "
                f"was taken to be rounded by {_BLUR_SHARE:.0%} of its item's spread."
            )
        point, errors = marginal.point, np.zeros_like(marginal.point)
        errors[problem.free] = np.sqrt(marginal.covariance.diagonal())
        if draws is not None:
            from autocast.models.proficiency.posterior import sample_posterior

            posterior = sample_posterior(
                problem, marginal, forecasts.forecasters, groups, draws, seed
            )
            point, errors = posterior.point, posterior.errors
    parameters = problem.parameters(point)
    abilities = estimate_abilities(problem.blocks, parameters, problem.prior_mean(point))
    if posterior:
        # The draws' variance also holds the doubt about the items, which is added unchanged.
        se = np.sqrt(abilities.se**2 - abilities.se_naive**2 + posterior.theta_sd**2)
        abilities = replace(abilities, theta=posterior.theta, se=se, se_naive=posterior.theta_sd)
    if far := [forecasts.items[i] for i in np.flatnonzero(np.abs(parameters[B]) > _SUSPECT_BIAS)]:
        study = study.noting(
            f"The crowd is over {_SUSPECT_BIAS} SDs from the resolution of {listed(far)}. "
            "Check that forecasts, resolution and SD are in the same unit."
        )
    means = dict(zip(groups, problem.group_means(point).tolist(), strict=True))
    scale = _make_scale(
        study, parameters, problem.parameters(errors), problem.blur, means, abilities
    )
    return Fit(scale, score_outcomes(scale, study, abilities), posterior)


def _without_thin_items(study: Study) -> Study:
    """Theta measures closeness to the crowd, so an item needs a crowd."""
    forecasts, first = study.forecasts, study.forecasts.first_answers()
    counts = np.bincount(first.item[first.starts])
    thin = [first.items[each] for each in np.flatnonzero(counts < MIN_FORECASTERS_AN_ITEM)]
    if thin == forecasts.items:
        raise AutocastError(
            f"A fit needs items that {MIN_FORECASTERS_AN_ITEM} or more forecasters answered. "
            "To place a few forecasters on a fitted scale, use `proficiency score`."
        )
    if not thin:
        return study
    kept = forecasts.on_items(set(forecasts.items) - set(thin))
    note = f"Left out {listed(thin)}, with under {MIN_FORECASTERS_AN_ITEM} forecasters."
    if lost := sorted(set(forecasts.forecasters) - set(kept.forecasters)):
        note += f" No score for {listed(lost)}, with no other item."
    return study.using(kept).noting(note)


def _make_scale(
    study: Study,
    parameters: Floats,
    errors: Floats,
    blur: Floats,
    group_means: dict[str, float],
    abilities: Abilities,
) -> Scale:
    forecasts = study.forecasts
    levels = sscores.usual_levels(forecasts)
    s = sscores.s_scores(study, levels)
    item = forecasts.item[forecasts.starts]
    norms = np.array([sscores.norm(s[rows]) for rows in split_by(item)])
    mean_z = sscores.person_means(forecasts, sscores.standardise(s, *norms[item].T))
    items = {
        name: FittedItem(
            study.items[name],
            levels[i],
            float(blur[i]),
            dict(zip(PARAMETERS, parameters[:, i].tolist(), strict=True)),
            dict(zip(PARAMETERS, errors[:, i].tolist(), strict=True)),
            *(None if np.isnan(each) else float(each) for each in norms[i]),
        )
        for i, name in enumerate(forecasts.items)
    }
    return Scale(
        items,
        group_means if study.groups else {},
        abilities.dependence,
        sscores.Combination.fit(abilities.theta, mean_z),
        dict(zip(forecasts.forecasters, abilities.theta.tolist(), strict=True)),
    )
