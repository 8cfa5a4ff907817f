"""Forecasters that read no news. A model has skill only as far as it beats these."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence

import numpy as np

from autocast.common.releases import Release
from autocast.models.cases import (
    Case,
    Crowd,
    Forecast,
    answer_index,
    as_forecast,
    count_choices,
    ignorance,
    load_cases,
    outcome,
)

# None where the forecaster has nothing to say.
Baseline = Callable[[Case], Forecast | None]

_NEGATION = re.compile(r"\b(not|no|never|cannot|neither|fails? to)\b|n['’]t\b", re.IGNORECASE)


def baselines(release: Release, split: str) -> dict[str, Baseline]:
    training, crowd = load_cases(release, "train")["last"], Crowd(release.crowd(split))
    return {
        "random": random_guess,
        "constant-0.5": lambda case: ignorance(case.question),
        "base-rate": _rates(training, lambda case: None),
        "negation-only": _rates(training, lambda case: case.qtype == "t/f" and is_negated(case)),
        "crowd": lambda case: crowd.latest(case.question, case.day),
    }


def random_guess(case: Case) -> Forecast:
    """For a number it is empty, which is scored as a uniform guess."""
    return [] if case.qtype == "num" else ignorance(case.question)


def is_negated(case: Case) -> bool:
    return bool(_NEGATION.search(case.text))


def _rates(training: Sequence[Case], feature: Callable[[Case], Hashable]) -> Baseline:
    """How training questions of the same type, number of choices and `feature` came out."""

    def kind(case: Case) -> Hashable:
        return case.qtype, count_choices(case.question), feature(case)

    answers: dict[Hashable, Counter[int]] = defaultdict(Counter)
    for case in training:
        if case.qtype != "num":
            answers[kind(case)][answer_index(case.question)] += 1
    numbers = [outcome(case.question)[0] for case in training if case.qtype == "num"]
    median = float(np.median(numbers or [0.5]))

    def forecast(case: Case) -> Forecast:
        if case.qtype == "num":
            return [median]
        # One is added to each count, so that an answer never seen stays possible.
        counts = [answers[kind(case)][index] + 1 for index in range(count_choices(case.question))]
        return as_forecast(case.question, [count / sum(counts) for count in counts])

    return forecast
