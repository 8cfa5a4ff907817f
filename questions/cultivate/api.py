"""Pages of the Cultivate Forecasts API. Their contexts are those of the site's pages."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import Any
from urllib.parse import urljoin

from pydantic import BaseModel, ValidationError

from autocast.questions.cultivate.question import (
    Instant,
    LayoutError,
    Probability,
    Question,
    choice_id,
    first_fault,
    read_question,
    validated,
)
from autocast.questions.cultivate.scrub import scrub_api
from autocast.questions.formats import Capture, Format
from autocast.questions.records import Crowd, Forecast, Record, SetAside


class _Prediction(BaseModel):
    answer_id: int
    forecasted_probability: Probability
    final_probability: Probability | None = None
    filled_at: Instant | None = None
    refunded_at: Instant | None = None
    made_after_correctness_known: bool | None = None


class _PredictionSet(BaseModel):
    question_id: int
    forecaster: str
    created_at: Instant
    predictions: list[_Prediction]
    links: list[str]


class _Consensus(BaseModel):
    question_id: int
    answer_id: int
    consensus_at: Instant
    strategy: str
    decay_args: dict[str, Any] | None = None
    normalized_value: Probability | None


def items_of(capture: Capture) -> list[dict[str, Any]]:
    """The page's list, which is named as the kind is."""
    key = capture.kind.removeprefix("cultivate_api_")
    items: list[dict[str, Any]] | None = json.loads(capture.data).get(key)
    if items is None or not all("id" in item for item in items):
        raise LayoutError(capture.origin, f"it has no list of {key} with ids")
    return items


def _parse_questions(capture: Capture) -> Iterator[Record | SetAside]:
    letter = capture.context["letter"]
    items, unreadable = items_of(capture), 0
    for item in items:
        try:
            question = Question.model_validate(item)
        except ValidationError as error:
            if (unreadable := unreadable + 1) == len(items):
                raise LayoutError(capture.origin, first_fault(error)) from None
            yield SetAside(f"question {item['id']}", first_fault(error), f"{letter}{item['id']}")
            continue
        url = urljoin(capture.origin, f"/questions/{question.id}")
        for each in read_question(question, letter, capture.fetched_at):
            yield replace(each, url=url) if isinstance(each, Record) else each


def _parse_prediction_sets(capture: Capture) -> Iterator[Record]:
    sets = [validated(_PredictionSet, item, capture.origin) for item in items_of(capture)]
    _check_filter(capture, {each.question_id for each in sets})
    forecasts = []
    consensus: dict[datetime, dict[int, float]] = defaultdict(dict)
    for each in sorted(sets, key=lambda each: each.created_at):
        made = [one for one in each.predictions if not one.refunded_at]
        if not made or any(one.made_after_correctness_known for one in made):
            continue
        shares = {choice_id(one.answer_id): one.forecasted_probability for one in made}
        forecasts.append(Forecast(each.forecaster, each.created_at, shares))
        # The consensus is computed when a forecast is filled, which may be after later ones came.
        at = max([each.created_at, *(one.filled_at for one in made if one.filled_at)])
        for one in made:
            if one.final_probability is not None:
                consensus[at][one.answer_id] = one.final_probability
    if sets:
        yield replace(
            _about(capture),
            crowd=_published(consensus, "after each forecast"),
            forecasts=tuple(forecasts),
            source_links=tuple(dict.fromkeys(link for each in sets for link in each.links)),
        )


def _parse_consensus_histories(capture: Capture) -> Iterator[Record]:
    """A record for each strategy, because the site interleaves several."""
    points = [validated(_Consensus, item, capture.origin) for item in items_of(capture)]
    _check_filter(capture, {point.question_id for point in points})
    series: dict[str, dict[datetime, dict[int, float]]] = defaultdict(lambda: defaultdict(dict))
    for point in points:
        if point.normalized_value is not None:
            method = f"{point.strategy} {json.dumps(point.decay_args, sort_keys=True)}"
            series[method][point.consensus_at][point.answer_id] = point.normalized_value
    for method, consensus in sorted(series.items()):
        yield replace(_about(capture), crowd=_published(consensus, method))


def _parse_comments(capture: Capture) -> Iterator[Record]:
    if links := dict.fromkeys(link for item in items_of(capture) for link in item["links"]):
        yield replace(_about(capture), source_links=tuple(links))


def _about(capture: Capture) -> Record:
    number = capture.context["number"]
    return Record(place=f"question {number}", question_id=capture.context["letter"] + number)


def _check_filter(capture: Capture, numbers: set[int]) -> None:
    if numbers - {int(capture.context["number"])}:
        raise LayoutError(capture.origin, "it holds forecasts of other questions")


def _published(consensus: dict[datetime, dict[int, float]], method: str) -> Crowd | None:
    answers = sorted({answer for row in consensus.values() for answer in row})
    points = [(at, [row.get(answer) for answer in answers]) for at, row in consensus.items()]
    return Crowd.of("published", points, list(map(choice_id, answers)), method) if answers else None


QUESTIONS = Format("cultivate_api_questions", _parse_questions, scrub=scrub_api)
PREDICTION_SETS = Format("cultivate_api_prediction_sets", _parse_prediction_sets, scrub=scrub_api)
CONSENSUS_HISTORIES = Format(
    "cultivate_api_consensus_histories", _parse_consensus_histories, scrub=scrub_api
)
COMMENTS = Format("cultivate_api_comments", _parse_comments, scrub=scrub_api)
