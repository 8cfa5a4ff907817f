"""Merge records into questions. The result does not depend on the order of the records."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from autocast.common.digests import digest_text
from autocast.questions.categories import categorise
from autocast.questions.crowds import merge_crowds, merge_forecasts
from autocast.questions.identity import by_question
from autocast.questions.layout import Layout
from autocast.questions.outcomes import Claim, claim_of, settle
from autocast.questions.records import (
    PLATFORMS,
    Crowd,
    Forecast,
    Record,
    SetAside,
    plain_words,
)
from autocast.questions.scales import Scale
from autocast.questions.twins import restore_originals
from autocast.questions.versions import Version, is_only_a_period, titled, versions_of

_PROGRESS = {
    None: 0,
    "upcoming": 1,
    "open": 2,
    "closed": 3,
    "resolved": 4,
    "annulled": 4,
    "ambiguous": 4,
}
_ENDED = _PROGRESS["closed"]


@dataclass(frozen=True)
class Question:
    row: dict[str, Any]
    versions: list[Version]
    crowd: Crowd | None
    forecasts: list[Forecast]


@dataclass
class Merged:
    # Originals only.
    questions: list[Question] = field(default_factory=list)
    # The negation that a source gives for a text.
    negations: dict[str, str] = field(default_factory=dict)
    set_aside: set[SetAside] = field(default_factory=set)
    conflicts: list[dict[str, Any]] = field(default_factory=list)

    def leave_out(self, record: Record, reason: str, is_fault: bool = True) -> None:
        self.set_aside.add(SetAside.of(record, reason, is_fault))


def merge(items: Iterable[Record | SetAside]) -> Merged:
    merged = Merged()
    records, negations = _sort_out(items, merged)
    records, twins = _sort_out(restore_originals(records, negations), merged)
    for _, own in sorted(by_question(records).items()):
        if question := _question(sorted(own, key=_rank, reverse=True), merged):
            merged.questions.append(question)
    _match_negations([*negations, *twins], merged)
    return merged


def _sort_out(
    items: Iterable[Record | SetAside], merged: Merged
) -> tuple[list[Record], list[Record]]:
    records: list[Record] = []
    negations: list[Record] = []
    for item in items:
        if isinstance(item, SetAside):
            merged.set_aside.add(item)
        else:
            (negations if item.negated_text else records).append(item)
    return records, negations


def _match_negations(negations: Sequence[Record], merged: Merged) -> None:
    texts = {version.text for question in merged.questions for version in question.versions}
    offered: dict[str, str] = {}
    for each in sorted(negations, key=lambda each: (each.distance, each.negated_text)):
        offered.setdefault(plain_words(each.text), each.negated_text or "")
    spellings = {text: plain_words(text) for text in sorted(texts)}
    merged.negations = {text: offered[key] for text, key in spellings.items() if key in offered}
    stored = set(spellings.values())
    for each in negations:
        if plain_words(each.text) not in stored:
            reason = "it negates a text that no question has; it waits for one"
            merged.leave_out(each, reason, is_fault=False)


def fetch_order(record: Record) -> tuple[datetime, ...]:
    """Sorts by fetch time, after the records that have none."""
    return (record.fetched_at,) if record.fetched_at else ()


def _rank(record: Record) -> tuple[Any, ...]:
    """Higher is better. Without a fetch time, the record that has seen more is the later."""
    crowd = record.crowd
    return (
        -record.distance,
        fetch_order(record),
        _PROGRESS[record.status],
        int(crowd.times.max()) if crowd and len(crowd.times) else 0,
        record.background is not None,
        record.origin,
        record.capture_id,
        record.place,
    )


def _first(records: Iterable[Record], name: str) -> Any:
    return next((value for each in records if (value := getattr(each, name)) is not None), None)


def _question(records: list[Record], merged: Merged) -> Question | None:
    """From one question's records, best first."""
    qtype = _first(records, "qtype")
    for record in records:
        if record.qtype not in (None, qtype):
            merged.leave_out(record, f"it is {record.qtype}, and a better source says {qtype}")
    records = [record for record in records if record.qtype in (None, qtype)]
    texts = titled(records)
    layout = Layout.of(qtype, records) if qtype else None
    if not texts or layout is None or not layout.width:
        lacking = "type or choices" if texts else "text"
        if not texts and any(record.text for record in records):
            lacking = "subject: the title is only a period"
        reason = f"no source gives its question's {lacking}; it waits for one"
        for record in records:
            merged.leave_out(record, reason, is_fault=bool(record.text))
        return None
    question_id = records[0].question_id or ""
    forecasts = merge_forecasts(records, layout, merged.leave_out)
    # The rule that rebuilds a consensus is that of the Cultivate sites.
    crowd = merge_crowds(
        records, () if question_id[0] == "M" else forecasts, layout, merged.leave_out
    )
    tags = sorted({tag for record in records for tag in record.tags})
    scaled = [record for record in records if record.range_min is not None]
    row = {
        "question_id": question_id,
        "group_id": _first(records, "group_id") or _group_of_parts(records) or question_id,
        "platform": PLATFORMS.get(question_id[0]) or _first(records, "platform") or "other",
        "qtype": qtype,
        "text": texts[0].text,
        "choices": list(layout.choices) or None,
        "range_min": layout.scale and layout.scale.low,
        "range_max": layout.scale and layout.scale.high,
        "deriv_ratio": layout.scale and layout.scale.ratio,
        "tags": tags,
        "source_links": sorted({link for record in records for link in record.source_links}),
        "crowd_status": crowd and crowd.status,
        "background": _first([*texts, *records], "background"),
        **{
            name: _first(scaled, name)
            for name in ("is_date", "open_lower_bound", "open_upper_bound")
        },
        "choices_changed_at": _choices_changed_at(records, layout),
        **{name: _first(records, name) for name in ("opened_at", "url", "own_id")},
        **{name: highest(records, name) for name in ("forecaster_count", "prediction_count")},
        **categorise(tags, texts[0].text or ""),
        **_ending(records, layout, merged),
    }
    return Question(row, versions_of(texts), crowd, forecasts)


def highest(records: Iterable[Record], name: str) -> int | None:
    return max(
        (value for each in records if (value := getattr(each, name)) is not None), default=None
    )


def _choices_changed_at(records: Sequence[Record], layout: Layout) -> datetime | None:
    """When a source says so, or else the first fetch since which they have been as they are.

    A number's range counts too: it is widened towards where the outcome is heading.
    """
    stated = max(filter(None, (each.choices_changed_at for each in records)), default=None)
    stored = layout.scale or _spellings(layout.choices)
    fetches = [
        (each.fetched_at, offered == stored)
        for each in records
        if each.fetched_at and (offered := Scale.of(each) or _spellings(each.choices or ()))
    ]
    differed = max((moment for moment, is_same in fetches if not is_same), default=None)
    if differed is None or (stated and stated > differed):
        return stated
    return min((moment for moment, _ in fetches if moment > differed), default=differed)


def _spellings(choices: Iterable[str]) -> set[str]:
    return set(map(plain_words, choices))


def _group_of_parts(records: Sequence[Record]) -> str | None:
    """The parts of a Foretell question, titled by their periods, share a background."""
    background = _first((each for each in records if is_only_a_period(each.text)), "background")
    return background and f"U{digest_text(background)[:16]}"


def _ending(records: Sequence[Record], layout: Layout, merged: Merged) -> dict[str, Any]:
    stating = [record for record in records if record.status]
    # Only the platform's latest word can show that a question was reopened.
    latest = next((each for each in stating[:1] if each.fetched_at and not each.distance), None)
    withdrawn_by: tuple[datetime, ...] = ()
    if latest and latest.status in ("open", "closed"):
        seen_open = (each for each in stating if each.status == "open" and not each.distance)
        withdrawn_by = max(map(fetch_order, seen_open), default=())
    claims: list[Claim] = []
    for record in records:
        if () < fetch_order(record) < withdrawn_by:
            continue
        try:
            claims += filter(None, [claim_of(record, layout)])
        except (ValueError, OverflowError) as error:
            merged.leave_out(record, f"its outcome is left out: {error}")
    used, conflicts = settle(claims)
    merged.conflicts += conflicts
    statuses = (record.status for record in ([latest] if latest else stating))
    furthest = max(statuses, key=_PROGRESS.__getitem__, default=None)
    has_ended = bool(claims) or _PROGRESS[furthest] >= _ENDED
    knowing = [claim.record for claim in claims if used is None or claim.agrees(used)]
    # The earliest close is the safe one: after it, news may show the outcome.
    closes: list[datetime] = [each.closed_at for each in knowing if each.closed_at]
    return {
        "status": used.status if used else "closed" if has_ended else furthest or "open",
        "answer": used and used.answer,
        "answer_value": used and used.value,
        "answer_outside": used and used.outside,
        "scheduled_close_at": _first(records, "scheduled_close_at"),
        "closed_at": min(closes, default=_first(records, "closed_at")) if has_ended else None,
        "resolved_at": _first([*knowing, *records], "resolved_at") if has_ended else None,
    }
