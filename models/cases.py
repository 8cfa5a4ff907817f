"""What is forecast and when. A case is one question on one day.

A forecast has the crowd table's form: [P(yes)], a probability per choice, or [0-1 position].
"""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa

from autocast.common.days import ONE_DAY, day_of, version_as_of
from autocast.common.releases import Release

Question = Mapping[str, Any]
Forecast = list[float]
CaseKey = tuple[str, date]

_SHARES_OF_SCHEDULE = (1 / 3, 2 / 3)
_DAYS_WITHOUT_SCHEDULE = (7, 60)


@dataclass(frozen=True, eq=False)
class Case:
    """`text` is the question's wording on that day."""

    question: Question
    day: date
    text: str

    @property
    def key(self) -> CaseKey:
        return self.question["question_id"], self.day

    @property
    def qtype(self) -> str:
        return str(self.question["qtype"])


def count_choices(question: Question) -> int:
    return {"t/f": 2, "num": 0, "mc": len(question["choices"] or ())}[question["qtype"]]


def answer_index(question: Question) -> int:
    """The right choice; yes comes before no."""
    answer: str = question["answer"]
    if question["qtype"] == "t/f":
        return ("yes", "no").index(answer)
    # After Z comes AA.
    return reduce(lambda number, letter: 26 * number + ord(letter) - ord("A") + 1, answer, 0) - 1


def outcome(question: Question) -> Forecast:
    """The forecast of someone who knows the answer."""
    if question["qtype"] == "num":
        return [min(max(float(question["answer"]), 0.0), 1.0)]
    one_hot = [float(index == answer_index(question)) for index in range(count_choices(question))]
    return as_forecast(question, one_hot)


def ignorance(question: Question) -> Forecast:
    if question["qtype"] == "mc":
        return [1 / count_choices(question)] * count_choices(question)
    return [0.5]


def per_choice(question: Question, forecast: Sequence[float]) -> list[float]:
    return [forecast[0], 1 - forecast[0]] if question["qtype"] == "t/f" else list(forecast)


def as_forecast(question: Question, probabilities: Sequence[float]) -> Forecast:
    return list(probabilities[:1] if question["qtype"] == "t/f" else probabilities)


def scheduled_days(question: Question, horizon: date) -> list[date]:
    """Days fixed by what was planned, on which the question turned out still to be open.

    Anyone forecasting on such a day knows that it is open, so the day tells nothing more. A
    question planned to close after `horizon`, the last day on which its split admits outcomes,
    is in the split only because it ended early. That tells much, so it has no such days.
    """
    first: date = question["first_day"]
    if question["scheduled_close_at"] is None:
        offsets = set(_DAYS_WITHOUT_SCHEDULE)
    elif (planned := day_of(question["scheduled_close_at"])) > horizon:
        offsets = set()
    else:
        offsets = {int((planned - first).days * share) for share in _SHARES_OF_SCHEDULE}
    days = (first + timedelta(days=offset) for offset in sorted(offsets))
    return [day for day in days if day <= question["last_day"]]


def load_cases(release: Release, split: str) -> dict[str, list[Case]]:
    """A split's cases by view: on each question's `last` day, and on its `scheduled` days."""
    versions = defaultdict(list)
    for version in release.versions(split).drop_columns("background").to_pylist():
        versions[version["question_id"]].append(version)
    horizon = release.cutoff - ONE_DAY
    if split == "test":
        horizon = date.fromisoformat(release.description["until"] or str(date.max))

    def on(question: Question, day: date) -> Case:
        return Case(question, day, version_as_of(versions[question["question_id"]], day)[0]["text"])

    rows = release.questions(split).drop_columns("background").to_pylist()
    questions = [row for row in rows if row["last_day"] is not None]
    return {
        "last": [on(question, question["last_day"]) for question in questions],
        "scheduled": [on(q, day) for q in questions for day in scheduled_days(q, horizon)],
    }


def distinct_cases(views: Mapping[str, Sequence[Case]]) -> list[Case]:
    by_key = {case.key: case for cases in views.values() for case in cases}
    return [by_key[key] for key in sorted(by_key)]


class Crowd:
    """The crowd's forecast as of any day, from rows of the crowd table."""

    def __init__(self, points: pa.Table) -> None:
        points = points.sort_by([("question_id", "ascending"), ("forecast_at", "ascending")])
        self._forecasts = points["forecast"].combine_chunks()
        self._days = points["forecast_at"].cast(pa.date32()).to_numpy()
        self._spans = {}
        start = 0
        for run in points["question_id"].value_counts().to_pylist():
            self._spans[run["values"]] = (start, start + run["counts"])
            start += run["counts"]

    def latest(self, question: Question, day: date) -> Forecast | None:
        """The last forecast made by the end of the day."""
        return self._mean(question, self._rows_of_latest_day(question, day)[-1:])

    def daily_mean(self, question: Question, day: date) -> Forecast | None:
        """The mean of that day's forecasts, or else of the last day before it that had any."""
        return self._mean(question, self._rows_of_latest_day(question, day))

    def _rows_of_latest_day(self, question: Question, day: date) -> range:
        start, end = self._spans.get(question["question_id"], (0, 0))
        end = bisect_right(self._days, np.datetime64(day), start, end)
        if end > start:
            start = bisect_right(self._days, self._days[end - 1] - 1, start, end)
        return range(start, end)

    def _mean(self, question: Question, rows: range) -> Forecast | None:
        # A platform may add choices later, and then earlier forecasts are of another question.
        size = len(ignorance(question))
        points = [p for row in rows if len(p := self._forecasts[row].as_py() or ()) == size]
        if not points:
            return None
        mean = np.clip(np.mean(np.array(points, float), axis=0), 0, 1)
        total = mean.sum() if question["qtype"] == "mc" else 1
        return (mean / total).tolist() if total > 0 and np.isfinite(mean).all() else None
