"""Which split each question belongs to at a cut-off, and what of it that split may show."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any

from autocast.common.days import ONE_DAY, day_of, forecast_span, start_of
from autocast.common.errors import AutocastError
from autocast.common.releases import SPLITS

Question = dict[str, Any]

VALIDATION_SHARE = 0.15


@dataclass(frozen=True)
class SplitRules:
    """The cut-off is the first instant of its day; `until` includes its whole day."""

    cutoff: date
    until: date | None = None
    assume_resolved_after: int | None = None

    def __post_init__(self) -> None:
        if self.until is not None and self.until < self.cutoff:
            raise AutocastError(f"--until {self.until} is before --cutoff {self.cutoff}.")
        if not 0 <= (self.assume_resolved_after or 0) <= 36_500:
            raise AutocastError("--assume-resolved-after takes from 0 to 36,500 days.")

    def is_past_until(self, day: date) -> bool:
        return self.until is not None and day > self.until


@dataclass(frozen=True)
class Splits:
    questions: dict[str, list[Question]]
    # The reason for each question that is in no split.
    left_out: dict[str, str]


def split_questions(questions: list[Question], rules: SplitRules) -> Splits:
    splits = Splits({split: [] for split in SPLITS}, {})
    for question in questions:
        place, row = _place(question, rules)
        if place in SPLITS:
            splits.questions[place].append(row)
        else:
            splits.left_out[question["question_id"]] = place

    # Training gives way, so that the test split does not depend on the grouping.
    tested = {question["group_id"] for question in splits.questions["test"]}
    resolved, splits.questions["train"] = splits.questions["train"], []
    latest = _latest_groups([row for row in resolved if row["group_id"] not in tested])
    for row in resolved:
        if row["group_id"] in tested:
            splits.left_out[row["question_id"]] = "group_is_in_test"
        else:
            splits.questions["validation" if row["group_id"] in latest else "train"].append(row)
    return splits


def _place(question: Question, rules: SplitRules) -> tuple[str, Question]:
    """The question's split or its reason to be left out, and its row."""
    if question["status"] in ("annulled", "ambiguous"):
        return "annulled_or_ambiguous", question
    if (span := forecast_span(question)) is None:
        return "no_forecast_day", question
    first_day, last_day = span
    if rules.is_past_until(first_day):
        return "opened_after_until", question
    row: Question = question | {"first_day": first_day, "last_day": last_day}
    row["resolve_time_assumed"] = False
    if question["answer"] is None:
        if question["status"] == "resolved":
            return "answer_unknown", row
        return "auxiliary", _as_known_before(rules.cutoff, row)

    closed_at = question["closed_at"] or question["scheduled_close_at"]
    if question["resolved_at"] is None and rules.assume_resolved_after is not None and closed_at:
        assumed = _later_by(closed_at, timedelta(days=rules.assume_resolved_after))
        row |= {"resolved_at": assumed, "resolve_time_assumed": True}
    if last_day < rules.cutoff:
        if row["resolved_at"] is None:
            return "no_resolve_time", row
        if row["resolved_at"] >= start_of(rules.cutoff):
            return "closed_before_but_resolved_after_cutoff", row
        return "train", row
    if (ended_at := row["resolved_at"] or closed_at) is None:
        return "no_resolve_time", row
    if rules.is_past_until(day_of(ended_at)):
        return "auxiliary", _as_known_before(rules.cutoff, row)
    return "test", row | {"first_day": max(first_day, rules.cutoff)}


def _later_by(moment: datetime, delay: timedelta) -> datetime:
    # Close times in the year 9999 exist.
    return moment + min(delay, datetime.max.replace(tzinfo=moment.tzinfo) - moment)


def _as_known_before(cutoff: date, row: Question) -> Question:
    """An auxiliary question may be trained on, so it must show nothing from the cut-off on."""
    has_opened = row["first_day"] < cutoff
    has_closed = row["closed_at"] is not None and row["closed_at"] < start_of(cutoff)
    return row | {
        "status": "closed" if has_closed else "open" if has_opened else "upcoming",
        "answer": None,
        "answer_value": None,
        "closed_at": row["closed_at"] if has_closed else None,
        "resolved_at": None,
        "resolve_time_assumed": False,
        "first_day": row["first_day"] if has_opened else None,
        "last_day": min(row["last_day"], cutoff - ONE_DAY) if has_opened else None,
    }


def _latest_groups(resolved: list[Question]) -> set[str]:
    """The groups that resolved last. At least one is taken and at least one is left."""
    by_time = sorted(resolved, key=lambda row: (row["resolved_at"], row["group_id"]), reverse=True)
    groups = list(dict.fromkeys(row["group_id"] for row in by_time))
    return set(groups[: min(max(round(len(groups) * VALIDATION_SHARE), 1), len(groups) - 1)])
