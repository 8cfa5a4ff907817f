"""Settle a question's outcome among sources that may disagree."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from autocast.questions.fields import letter_of
from autocast.questions.layout import Layout
from autocast.questions.records import YES_NO, Record, Status
from autocast.questions.scales import Scale

# Sources round positions, and give the bounds of dates only to the day.
_SAME_POSITION = 0.005


@dataclass(frozen=True)
class Claim:
    """One record's outcome, in the terms of the stored question."""

    record: Record
    status: Status
    answer: str | None = None
    value: float | None = None
    outside: str | None = None
    position: float | None = None

    def agrees(self, other: "Claim") -> bool:
        if self.position is not None and other.position is not None:
            return abs(self.position - other.position) <= _SAME_POSITION
        if "resolved" not in (self.status, other.status):
            # Metaculus called every void question ambiguous before it had "annulled".
            return True
        return (self.status, self.answer) == (other.status, other.answer)


def claim_of(record: Record, layout: Layout) -> Claim | None:
    """Raises `ValueError` if the record's answer has no place in the stored question."""
    if record.status in ("annulled", "ambiguous"):
        return Claim(record, record.status)
    if record.answer is not None:
        index = layout.index_of(record.answer, record.choices)
        return Claim(
            record, "resolved", YES_NO[index] if layout.qtype == "t/f" else letter_of(index)
        )
    if record.answer_position is None and record.answer_value is None:
        return None
    own, value, position = (
        Scale.of(record) or layout.scale,
        record.answer_value,
        record.answer_position,
    )
    if value is None and own and position is not None and math.isfinite(position):
        value = own.value(position)
    if value is not None and layout.scale and (position is None or own != layout.scale):
        position = layout.scale.position(value)
    if position is None:
        raise ValueError("its answer has no position, because no source gives the question's range")
    clipped = min(max(position, 0.0), 1.0)
    outside = (
        None if math.isclose(position, clipped, abs_tol=1e-9) else "above" if clipped else "below"
    )
    return Claim(record, "resolved", repr(clipped), value, outside, clipped)


def settle(claims: Sequence[Claim]) -> tuple[Claim | None, list[dict[str, Any]]]:
    """The claim to use, from claims best first, and rows of `conflicts` if any disagrees with it.

    A platform outranks a copy, and a later fetch an earlier one. Between equals none is used: a
    question without an answer does less harm than one with the wrong answer.
    """
    if not claims:
        return None, []
    best = claims[0]
    dissenting = [claim for claim in claims if not claim.agrees(best)]
    is_settled = all(_standing(claim) != _standing(best) for claim in dissenting)
    conflicts = [
        {
            "question_id": claim.record.question_id,
            "origin": claim.record.origin,
            "place": claim.record.place,
            "outcome": claim.answer or claim.status,
            "is_used": is_settled and claim.agrees(best),
        }
        for claim in (claims if dissenting else ())
    ]
    return best if is_settled else None, conflicts


def _standing(claim: Claim) -> object:
    return claim.record.distance, claim.record.fetched_at
