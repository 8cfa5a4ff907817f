"""The text that models read, in one template for all of them."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from string import ascii_uppercase

from autocast.common.errors import AutocastError
from autocast.models.cases import Case, Question, count_choices

# An answer is one token. After Z come T5's hundred sentinel tokens.
CHOICE_LABELS = (*ascii_uppercase, *(f"<extra_id_{number}>" for number in range(100)))
TRUE_FALSE_LABELS = ("yes", "no")


@dataclass(frozen=True)
class Article:
    day: date
    title: str
    text: str


def answer_labels(question: Question) -> tuple[str, ...]:
    if question["qtype"] == "t/f":
        return TRUE_FALSE_LABELS
    if count_choices(question) > len(CHOICE_LABELS):
        raise AutocastError(
            f"The question {question['question_id']} has {count_choices(question)} choices, and "
            f"the models take at most {len(CHOICE_LABELS)}."
        )
    return CHOICE_LABELS[: count_choices(question)]


def question_prompt(case: Case) -> str:
    question, prompt = case.question, f"question: {case.text}"
    if case.qtype == "mc":
        labelled = zip(answer_labels(question), question["choices"], strict=True)
        return f"{prompt} choices: {' | '.join(f'{label}: {text}' for label, text in labelled)}."
    if case.qtype == "num" and None not in (question["range_min"], question["range_max"]):
        low, high = (write_value(question, question[end]) for end in ("range_min", "range_max"))
        return f"{prompt} bounds: min: {low} | max: {high} | deriv: {_ratio(question):g}."
    return prompt


def passage(prompt: str, article: Article, with_date: bool) -> str:
    dated = f" date: {article.day}" if with_date else ""
    return f"{prompt}{dated} title: {article.title} context: {article.text}"


def value_at(question: Question, position: float) -> float:
    """The value, in the question's own units, at a 0-1 position of its range."""
    ratio = _ratio(question)
    share = position if ratio == 1 else (ratio**position - 1) / (ratio - 1)
    return float(question["range_min"] + (question["range_max"] - question["range_min"]) * share)


def write_value(question: Question, value: float) -> str:
    if question["is_date"]:
        return str((datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=value)).date())
    return f"{value:.10g}"


def _ratio(question: Question) -> float:
    return float(question["deriv_ratio"] or 1)
