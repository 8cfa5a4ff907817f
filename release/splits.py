"""Which split each question belongs to at a cut-off, and what of it that split may show."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any

from autocast.common.days import ONE_DAY, day_of, end_of, forecast_span, start_of, version_as_of
from autocast.common.releases import SPLITS
from autocast.release.rules import Rules
from autocast.release.wording import near_identical

Question = dict[str, Any]
Version = dict[str, Any]

VALIDATION_SHARE = 0.15


@dataclass(frozen=True)
class Splits:
    questions: dict[str, list[Question]]
    # The reason for each question that is in no split.
    left_out: dict[str, str]

    def leave_out(self, split: str, originals: Collection[str], reason: str) -> None:
        """Twins go with their originals."""
        rows = self.questions[split]
        self.questions[split] = [row for row in rows if _original(row) not in originals]
        self.left_out.update({r["question_id"]: reason for r in rows if _original(r) in originals})


def split_questions(
    questions: list[Question],
    versions: Iterable[Version],
    rules: Rules,
    tested_before: Collection[str] = (),
) -> Splits:
    """Rows of `questions` and `question_versions`, and the ids in earlier test splits."""
    wordings = defaultdict(list)
    for version in versions:
        wordings[version["question_id"]].append(version)
    splits = Splits({split: [] for split in SPLITS}, {})
    for question in questions:
        place, row = _place(question, rules)
        if place == "test" and rules.hold_back:
            # Any later day would tell that the question was still open on it.
            row["last_day"] = row["first_day"]
        if place in SPLITS:
            splits.questions[place].append(_worded(row, wordings[row["question_id"]]))
        else:
            splits.left_out[question["question_id"]] = place

    if rules.hold_back:
        early = _resolved_early(splits.questions["test"], rules)
        splits.leave_out("test", early, "resolved_ahead_of_plan")
        # That "by 2030" is still unresolved answers "by 2020".
        unresolved = set(map(_original, splits.questions["auxiliary"]))
        splits.leave_out("auxiliary", unresolved, "unresolved_and_held_back")
    splits.leave_out("test", tested_before, "in_an_earlier_test_split")
    _separate_training(splits, rules)
    return splits


def _separate_training(splits: Splits, rules: Rules) -> None:
    """Training gives way, so that the test split does not depend on what resembles it."""
    rows = splits.questions
    tested = {row["group_id"] for row in rows["test"]}
    grouped = {_original(row) for row in rows["train"] if row["group_id"] in tested}
    splits.leave_out("train", grouped, "group_is_in_test")

    def give_way_to(split: str) -> None:
        if not rules.keep_near_identical:
            alike = _resembling(rows["train"], rows[split])
            splits.leave_out("train", alike, f"near_identical_in_{split}")

    give_way_to("test")
    latest = _latest_groups(rows["train"])
    rows["validation"] = [row for row in rows["train"] if row["group_id"] in latest]
    rows["train"] = [row for row in rows["train"] if row["group_id"] not in latest]
    give_way_to("validation")


def _place(question: Question, rules: Rules) -> tuple[str, Question]:
    """The question's split or its reason to be left out, and its row."""
    if question["status"] in ("annulled", "ambiguous"):
        return "annulled_or_ambiguous", question
    if (span := forecast_span(question)) is None:
        return "no_forecast_day", question
    first_day, last_day = span
    if question["choices_changed_at"] is not None:
        # Only the final choices are stored, and one that was added late is a hint.
        first_day = max(first_day, day_of(question["choices_changed_at"]))
        if first_day > last_day:
            return "choices_changed_after_last_day", question
    if rules.is_past_until(first_day):
        return "opened_after_until", question
    row: Question = question | {"first_day": first_day, "last_day": last_day}
    row["resolve_time_assumed"] = False
    if question["answer"] is None:
        if question["status"] == "resolved":
            return "answer_unknown", row
        return _as_known_before(rules.cutoff, row)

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
        return _as_known_before(rules.cutoff, row)
    return "test", row | {"first_day": max(first_day, rules.cutoff)}


def _later_by(moment: datetime, delay: timedelta) -> datetime:
    # Close times in the year 9999 exist.
    return moment + min(delay, datetime.max.replace(tzinfo=moment.tzinfo) - moment)


def _as_known_before(cutoff: date, row: Question) -> tuple[str, Question]:
    """An auxiliary question may be trained on, so it must show nothing from the cut-off on."""
    if row["first_day"] >= cutoff:
        return "unresolved_and_asked_after_cutoff", row
    has_closed = row["closed_at"] is not None and row["closed_at"] < start_of(cutoff)
    return "auxiliary", without_outcome(row) | {
        "status": "closed" if has_closed else "open",
        "closed_at": row["closed_at"] if has_closed else None,
        "last_day": min(row["last_day"], cutoff - ONE_DAY),
    }


def without_outcome(row: Question) -> Question:
    outcome = ("answer", "answer_value", "answer_outside", "closed_at", "resolved_at")
    return row | dict.fromkeys(outcome) | {"status": "open", "resolve_time_assumed": False}


def _worded(row: Question, versions: Sequence[Version]) -> Question:
    """The row in the wording of its last day, with the `versions` usable up to that day."""
    version, was_seen = version_as_of(versions, row["last_day"])
    if was_seen:
        latest = end_of(row["last_day"])
        usable = [each for each in versions if each["fetched_at"] and each["fetched_at"] <= latest]
    else:
        # Backgrounds get edited as events unfold, and can state the outcome.
        version = version | {"background": None}
        usable = [version]
    wording = {"text": version["text"], "background": version["background"]}
    return row | wording | {"text_seen_later": not was_seen, "versions": usable}


def _resolved_early(test: list[Question], rules: Rules) -> set[str]:
    """Those that were planned to stay open for longer than the split admits outcomes."""
    ends = (row["resolved_at"] or row["closed_at"] or row["scheduled_close_at"] for row in test)
    horizon = end_of(rules.until or max(map(day_of, ends), default=rules.cutoff))
    return {_original(row) for row in test if (row["scheduled_close_at"] or horizon) > horizon}


def _resembling(rows: list[Question], others: list[Question]) -> set[str]:
    ours, theirs = (
        [(_original(row), version["text"]) for row in side for version in row["versions"]]
        for side in (rows, others)
    )
    return set(near_identical(ours, theirs))


def _original(row: Question) -> str:
    return str(row["negation_of"] or row["question_id"])


def _latest_groups(resolved: list[Question]) -> set[str]:
    """The groups that resolved last. At least one is taken and at least one is left."""
    by_time = sorted(resolved, key=lambda row: (row["resolved_at"], row["group_id"]), reverse=True)
    groups = list(dict.fromkeys(row["group_id"] for row in by_time))
    return set(groups[: min(max(round(len(groups) * VALIDATION_SHARE), 1), len(groups) - 1)])
