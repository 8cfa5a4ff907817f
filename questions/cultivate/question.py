"""A Cultivate question, which pages, the API and the export all describe with the same fields."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, ValidationError
from selectolax.lexbor import LexborHTMLParser

from autocast.common.days import as_utc
from autocast.common.errors import AutocastError
from autocast.questions.cultivate.markup import links_of, one_line, plain_text
from autocast.questions.records import YES_NO, Crowd, Record, SetAside, Status

Model = TypeVar("Model", bound=BaseModel)
Instant = Annotated[datetime, AfterValidator(as_utc)]
Probability = Annotated[float, Field(ge=0, le=1)]
Line = Annotated[str, AfterValidator(one_line), Field(min_length=1)]
Tag = Annotated[str, BeforeValidator(lambda tag: tag.get("name") if isinstance(tag, dict) else tag)]
State = Literal[
    "pending",
    "active",
    "suspended",
    "pending_resolution",
    "resolved",
    "voided",
    "refunded",
    "rejected",
]

_STATUSES: dict[str, Status] = {
    "pending": "upcoming",
    "active": "open",
    "suspended": "open",
    "pending_resolution": "closed",
    "resolved": "resolved",
    "voided": "annulled",
    "refunded": "annulled",
}
_SEVERAL_OUTCOMES = re.compile("NonExclusive|TimePeriod|Continuous|Discussion")


class LayoutError(AutocastError):
    def __init__(self, origin: str, fault: str) -> None:
        super().__init__(
            f"{origin} is not laid out as expected: {fault}. If the site has changed, upgrade "
            "Autocast."
        )


class Answer(BaseModel):
    id: int | None = None
    name: Line
    probability: Probability | None = None
    sort_order: int | None = None
    correctness_known_at: Instant | None = None


class Clarification(BaseModel):
    content: str


class Question(BaseModel):
    id: int
    name: Line
    answers: list[Answer]
    state: State | None = None
    type: str | None = None
    is_exclusive: bool | None = Field(None, alias="exclusive?")
    description: str | None = None
    clarifications: list[Clarification] | None = None
    tags: list[Tag] | None = None
    predictors_count: int | None = None
    prediction_sets_count: int | None = None
    predictions_count: int | None = None
    created_at: Instant | None = None
    updated_at: Instant | None = None
    published_at: Instant | None = None
    starts_at: Instant | None = None
    ends_at: Instant | None = None
    closed_at: Instant | None = None
    scoring_end_time: Instant | None = None
    correctness_known_at: Instant | None = None
    resolved_at: Instant | None = None
    voided_at: Instant | None = None

    @property
    def is_yes_no(self) -> bool:
        names = sorted(answer.name.lower() for answer in self.answers)
        return len(names) == 1 or names == ["no", "yes"]

    @property
    def choices(self) -> list[Answer]:
        """The answers as the site shows them, but always with yes before no."""
        if self.is_yes_no:
            return sorted(self.answers, key=lambda answer: answer.name.lower() == "no")
        return sorted(self.answers, key=lambda answer: answer.sort_order or 0)

    @property
    def choice_ids(self) -> tuple[str, ...]:
        return tuple(choice_id(each.id) if each.id else each.name for each in self.choices)


def choice_id(answer_id: int) -> str:
    """Marked, because an answer's text may be a number too."""
    return f"answer {answer_id}"


def validated(model: type[Model], value: Any, origin: str) -> Model:
    try:
        return model.model_validate(value)
    except ValidationError as error:
        raise LayoutError(origin, first_fault(error)) from None


def first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    return f"{'.'.join(map(str, fault['loc'])) or 'it'}: {fault['msg'].lower()}"


def read_question(
    question: Question, letter: str, seen_at: datetime | None, ticked: str | None = None
) -> Iterator[Record | SetAside]:
    """The record, and why its outcome is left out if it is. `ticked` is a page's right answer."""
    place, question_id = f"question {question.id}", f"{letter}{question.id}"
    if reason := _why_unusable(question):
        yield SetAside(place, reason, question_id, is_fault=not question.answers)
        return
    status = _status(question, seen_at, ticked)
    is_live = status in ("upcoming", "open")
    outcome = _outcome(question, ticked) if status == "resolved" else None
    background = [question.description] if question.description is not None else []
    if is_live:
        # Once a question has ended, nothing shows which of its days came before a clarification.
        background += [each.content for each in question.clarifications or []]
    html = "<br>".join(background)
    ends = [question.ends_at, question.closed_at, question.scoring_end_time, question.voided_at]
    starts = filter(None, [question.starts_at, question.published_at])
    yield Record(
        place=place,
        question_id=question_id,
        qtype="t/f" if question.is_yes_no else "mc",
        text=question.name,
        background=plain_text(html) if background else None,
        choices=None if question.is_yes_no else tuple(each.name for each in question.choices),
        choice_ids=question.choice_ids,
        status="closed" if status == "resolved" and outcome is None else status,
        answer=outcome,
        opened_at=max(starts, default=question.created_at),
        # The site moves `ends_at` when a question ends early, so only a live one shows the plan.
        scheduled_close_at=question.ends_at if is_live else None,
        closed_at=None if is_live else min(filter(None, ends), default=None),
        resolved_at=_known_at(question, outcome) if status == "resolved" else None,
        tags=tuple(question.tags or ()),
        source_links=links_of(LexborHTMLParser(html).css("a")),
        forecaster_count=question.predictors_count,
        prediction_count=question.prediction_sets_count,
        crowd=snapshot(question, seen_at) if status == "open" else None,
    )
    if status == "resolved" and outcome is None:
        yield SetAside(place, "it is resolved, but not to exactly one answer", question_id)


def snapshot(question: Question, moment: datetime | None) -> Crowd | None:
    """The answers' probabilities. They are the crowd's from the first forecast to the close."""
    row = [answer.probability for answer in question.choices]
    counts = (question.predictors_count, question.prediction_sets_count, question.predictions_count)
    if moment is None or None in row or not any(counts):
        return None
    return Crowd.of("snapshot", [(moment, row)], question.choice_ids)


def _why_unusable(question: Question) -> str | None:
    if question.state == "rejected":
        return "the site rejected it"
    if not question.answers:
        return "it has no answers"
    is_one_of_many = len(question.answers) > 1 and question.is_exclusive is False
    if is_one_of_many or _SEVERAL_OUTCOMES.search(question.type or ""):
        return f"it is a {question.type} with no single right answer"
    return None


def _status(question: Question, seen_at: datetime | None, ticked: str | None) -> Status:
    status = _STATUSES[
        question.state or ("resolved" if question.resolved_at or ticked else "active")
    ]
    if question.voided_at:
        return "annulled"
    if status == "open" and question.ends_at and seen_at and question.ends_at <= seen_at:
        return "closed"
    return status


def _outcome(question: Question, ticked: str | None) -> str | None:
    """Resolving sets the right answer's probability to 1, and the others' to 0."""
    choices = question.choices
    names = list(YES_NO) if question.is_yes_no else [answer.name for answer in choices]
    shares = [answer.probability for answer in choices]
    if len(shares) == 1:
        shares.append(None if shares[0] is None else 1 - shares[0])
    found = set()
    if shares.count(1) == 1 and shares.count(0) == len(shares) - 1:
        found.add(names[shares.index(1)])
    if ticked is not None:
        found.add(ticked.lower() if question.is_yes_no else ticked)
    return found.pop() if len(found) == 1 and found <= set(names) else None


def _known_at(question: Question, outcome: str | None) -> datetime | None:
    # A wrong option may be ruled out long before the right one is known.
    deciding = [each for each in question.answers if question.is_yes_no or each.name == outcome]
    times = [question.correctness_known_at, question.resolved_at]
    times += [answer.correctness_known_at for answer in deciding]
    return min(filter(None, times), default=None)
