"""Checks of the scores on data that they did not see."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from autocast.common.errors import AutocastError
from autocast.models.proficiency import sscores
from autocast.models.proficiency.fitting import Fit, fit_proficiency
from autocast.models.proficiency.forecasts import Floats, Forecasts, listed, run_starts
from autocast.models.proficiency.likelihood import LOG_DF, PARAMETERS
from autocast.models.proficiency.scoring import crowd_forecast, score_forecasters
from autocast.models.proficiency.study import Study

_FOLDS = 5
_SPLITS = 5
_RESAMPLES = 1000


@dataclass(frozen=True)
class Figure:
    """`low` and `high` bound a 95% interval. A correlation has the `points` behind it."""

    check: str
    name: str
    value: float
    n: int
    low: float | None = None
    high: float | None = None
    points: Floats | None = field(default=None, repr=False, compare=False)

    def row(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "points"}


@dataclass(frozen=True)
class Validation:
    figures: list[Figure]
    notes: tuple[str, ...]


def validate(
    study: Study, outcome_waves: Collection[str] = (), fix_a: bool = False, seed: int = 0
) -> Validation:
    """The other waves predict `outcome_waves`: the first and the last, or the second of two."""
    waves = study.forecasts.waves
    if outcome_waves:
        outcomes = study.forecasts.in_waves(outcome_waves).waves
    else:
        outcomes = [waves[0], waves[-1]] if len(waves) > 2 else waves[1:]
    if not (predictors := [wave for wave in waves if wave not in outcomes]):
        raise AutocastError("Every wave is an outcome. Leave one to predict from.")
    seen = study.using(study.forecasts.in_waves(predictors))
    fit, random = fit_proficiency(seen, fix_a), np.random.default_rng(seed)
    figures: list[Figure] = []
    note = "With one wave there is no prediction or retest."
    if outcomes:
        figures += _prediction(study, seen, fit, outcomes, random)
        first, *_, last = outcomes if len(outcomes) > 1 else waves
        figures += _retest(study, first, last)
        note = f"Waves {listed(predictors)} predict {listed(outcomes)}. Retest: {first} and {last}."
    if len(fit.scale.items) > 1:
        figures += _split_half(fit, random)
        unseen = study.forecasts.in_waves(outcomes or predictors)
        figures += _crowd(fit.scores.study, study.using(unseen), fix_a, random)
    if not figures:
        raise AutocastError("There is too little to validate. It needs two or more items.")
    return Validation(figures, (*fit.scores.study.notes, note))


def _mean_z(study: Study, names: list[str]) -> Floats:
    forecasts = study.forecasts
    s = sscores.s_scores(study, sscores.usual_levels(forecasts))
    means = sscores.person_means(forecasts, sscores.standardise_within_waves(study, s))
    return _for_each(names, forecasts, means)


def _for_each(names: list[str], forecasts: Forecasts, values: Floats) -> Floats:
    known = dict(zip(forecasts.forecasters, values, strict=True))
    return np.array([known.get(name, np.nan) for name in names])


def _complete(*columns: Floats) -> Floats:
    stacked = np.array(columns)
    return np.asarray(stacked[:, ~np.isnan(stacked).any(axis=0)])


def _correlation(check: str, name: str, x: Floats, y: Floats) -> Iterator[Figure]:
    """Nothing, if too few have both."""
    points = _complete(x, y)
    if (n := points.shape[1]) > 3 and np.ptp(points, axis=1).all():
        r = float(np.asarray(np.corrcoef(points))[0, 1])
        low, high = np.tanh(np.arctanh(r * (1 - 1e-12)) + np.array([-1.96, 1.96]) / np.sqrt(n - 3))
        yield Figure(check, name, r, n, float(low), float(high), points)


def _bootstrap(
    check: str,
    name: str,
    statistic: Callable[[Floats], float],
    columns: Floats,
    random: np.random.Generator,
) -> Figure:
    n = columns.shape[1]
    with np.errstate(all="ignore"):
        resampled = [statistic(columns[:, random.integers(n, size=n)]) for _ in range(_RESAMPLES)]
    low, high = np.nanquantile(resampled, [0.025, 0.975])
    return Figure(check, name, float(statistic(columns)), n, float(low), float(high))


def _prediction(
    study: Study, seen: Study, fit: Fit, outcomes: list[str], random: np.random.Generator
) -> Iterator[Figure]:
    fitted = fit.scores.study
    names, theta = fitted.forecasts.forecasters, fit.scores.abilities.theta
    mean_z = _mean_z(fitted, names)
    scores = {"theta": theta, "S-score": mean_z, "combined": fit.scores.combined}
    if len(seen.forecasts) > len(fitted.forecasts):
        scores["S-score with repeats"] = _mean_z(seen, names)
    if study.groups:
        scores["combined within groups"] = sscores.Combination.fit(theta, mean_z).score(
            theta, mean_z
        )
    for name in [name for name in scores if name.startswith("S-score")]:
        yield from _correlation("predictor waves", f"theta with {name}", theta, scores[name])

    forecasts = study.forecasts
    is_outcome = np.isin(forecasts.waves, outcomes)[forecasts.wave]
    pair = forecasts.forecaster * len(forecasts.items) + forecasts.item
    # A second answer to the same item would flatter every score.
    is_new = is_outcome & ~np.isin(pair, pair[~is_outcome])
    for wave in outcomes:
        if not (rows := is_new & (forecasts.wave == forecasts.waves.index(wave))).any():
            continue
        check, outcome = f"predicts wave {wave}", _mean_z(study.using(forecasts.where(rows)), names)
        for name, score in scores.items():
            yield from _correlation(check, name, score, outcome)
        for name in [name for name in scores if name.startswith("combined")]:
            if (columns := _complete(outcome, scores[name], mean_z)).shape[1] > 3:
                yield _bootstrap(check, f"{name} minus S-score", _gain, columns, random)


def _gain(columns: Floats) -> float:
    _, challenger, incumbent = np.asarray(np.corrcoef(columns))[0]
    return float(challenger - incumbent)


def _retest(study: Study, *waves: str) -> Iterator[Figure]:
    """One wave is too little to estimate a."""
    scales = [
        fit_proficiency(study.using(study.forecasts.in_waves([wave])), fix_a=True).scale
        for wave in waves
    ]
    if shared := [name for name in scales[0].items if name in scales[1].items]:
        first, last = (scale.parameters(shared) for scale in scales)
        for row, name in enumerate(PARAMETERS[:3]):
            yield from _correlation("retest", name, first[row], last[row])
        yield from _correlation("retest", "df", np.exp(first[LOG_DF]), np.exp(last[LOG_DF]))
    names = study.forecasts.forecasters
    thetas = [np.array([scale.thetas.get(name, np.nan) for name in names]) for scale in scales]
    yield from _correlation("retest", "theta", *thetas)


def _split_half(fit: Fit, random: np.random.Generator) -> Iterator[Figure]:
    """Score two random halves of each person's answers: the gap should be what the errors say."""
    study = fit.scores.study
    forecasts, names = study.forecasts, study.forecasts.forecasters
    person = forecasts.forecaster[forecasts.starts]
    if len(run_starts(person)) == len(person):
        return
    gaps: dict[str, list[Floats]] = {"se": [], "se_naive": []}
    for _ in range(_SPLITS):
        side = (np.argsort(np.argsort(person + random.random(len(person)))) % 2)[forecasts.answer]
        halves = [forecasts.where(side == each) for each in (0, 1)]
        estimates = [score_forecasters(fit.scale, half, study.groups).abilities for half in halves]
        for error, found in gaps.items():
            (one, one_error), (other, other_error) = (
                [_for_each(names, half, values) for values in (each.theta, getattr(each, error))]
                for half, each in zip(halves, estimates, strict=True)
            )
            found.append((one - other) / np.hypot(one_error, other_error))
    for error, found in gaps.items():
        complete = _complete(*found)
        ratio = float(np.sqrt(np.mean(complete**2)))
        yield Figure("split half", f"actual error over {error}", ratio, complete.shape[1])


def _crowd(
    seen: Study, unseen: Study, fix_a: bool, random: np.random.Generator
) -> Iterator[Figure]:
    """Each item's crowd is weighted by a fit that had nobody's answers to that item."""
    items = random.permutation(seen.forecasts.items).tolist()
    losses = []
    for fold in range(min(_FOLDS, len(items))):
        known = set(items) - set(items[fold::_FOLDS])
        # Items that only the outcome waves have were seen by no fit, so any one will do.
        held = set(items[fold::_FOLDS]) | (set() if fold else set(unseen.items) - set(items))
        if held.isdisjoint(unseen.forecasts.items):
            continue
        thetas = fit_proficiency(seen.using(seen.forecasts.on_items(known)), fix_a).scale.thetas
        crowd = crowd_forecast(unseen.forecasts.on_items(held), thetas)
        s = sscores.s_scores(unseen.using(crowd), sscores.usual_levels(crowd))
        sds = np.array([unseen.items[name].hist_sd for name in crowd.items])
        item = crowd.item[crowd.starts]
        for number, sd in enumerate(sds):
            losses.append((s[item == number] / sd).reshape(2, -1).mean(axis=1))
    columns = _complete(*np.reshape(losses, (-1, 2)).T)
    if n := columns.shape[1]:
        check = "crowd's S-score, in SDs"
        yield Figure(check, "median", float(columns[0].mean()), n)
        yield Figure(check, "weighted", float(columns[1].mean()), n)
        yield _bootstrap(check, "weighted minus median", np.mean, np.diff(columns, axis=0), random)
