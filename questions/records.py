"""What every parser yields: a `Record` for each question, or a `SetAside` where it cannot.

A record is a question as one source saw it at one time. It may be partial: an id with only crowd
points, individual forecasts or source links will do. None means "this source does not say", and
never erases what another source says. All times are UTC and carry their zone.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal

import numpy as np
from numpy.typing import NDArray

QuestionType = Literal["t/f", "mc", "num"]
Status = Literal["upcoming", "open", "closed", "resolved", "annulled", "ambiguous"]
# published: the platform's own history. snapshot: only its value when fetched.
# rebuilt: computed from individual forecasts. withheld: asked for, and it came back empty.
CrowdStatus = Literal["published", "snapshot", "rebuilt", "withheld"]

# By the first letter of a question's id. Foretell's successors share its numbering.
PLATFORMS = {"M": "metaculus", "G": "gjopen", "C": "foretell"}
YES_NO = ("yes", "no")

_WORD = re.compile(r"\w+|[^\w\s'\"‘’“”?]")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


@dataclass(frozen=True, eq=False)
class Crowd:
    """Crowd points in any order: `times` in Unix microseconds, and a row of `values` for each.

    With no `labels`, a row is [P(yes)], [0-1 position], or one probability for each of the
    record's `choices`. Otherwise `labels` name the columns, each by a choice's text or by its
    entry in `choice_ids`, and the build puts them in the stored order. NaN means "not stated".
    """

    status: CrowdStatus
    times: NDArray[np.int64]
    values: NDArray[np.float64]
    labels: tuple[str, ...] = ()
    # Series of one method are joined point by point. Those of different methods never interleave.
    method: str = ""

    @classmethod
    def of(
        cls,
        status: CrowdStatus,
        points: Iterable[tuple[datetime, Sequence[float | None]]],
        labels: Sequence[str] = (),
        method: str = "",
    ) -> Crowd:
        """From (time, row) pairs. With no pairs at all, the crowd is withheld."""
        pairs = list(points)
        if not pairs:
            return WITHHELD
        times = np.array([microseconds(moment) for moment, _ in pairs], np.int64)
        values = np.array([row for _, row in pairs], np.float64)
        return cls(status, times, values, tuple(labels), method)


WITHHELD = Crowd("withheld", np.empty(0, np.int64), np.empty((0, 1)))


@dataclass(frozen=True)
class Forecast:
    """One person's forecast. `forecaster` is a pseudonym.

    `probabilities` are 0-1, by a choice's text ("yes" will do for true/false, in any case) or by
    its entry in `choice_ids`. Where no record has a published series, the build rebuilds the crowd
    from the forecasts of all of a question's records, so a parser need not.
    """

    forecaster: str
    forecast_at: datetime
    probabilities: Mapping[str, float]


@dataclass(frozen=True, kw_only=True)
class Record:
    # Where in its capture it stands, such as "line 7" or "post 123".
    place: str
    # The capture's origin and id, which `parse_capture` fills in.
    origin: str = ""
    capture_id: str = ""
    # A letter of `PLATFORMS` and the platform's number. Without one, `text` is needed.
    question_id: str | None = None
    # Only for a question that is from none of `PLATFORMS`.
    platform: str | None = None
    # What a user's own table calls it, which may or may not be a platform's id.
    own_id: str | None = None
    # Shared by questions that must not straddle a split, such as the members of one post.
    group_id: str | None = None
    url: str | None = None
    # Only where the content itself says; otherwise the capture's fetch time is filled in.
    fetched_at: datetime | None = None

    qtype: QuestionType | None = None
    # A record with `text` is a version of the question. Leave `background` None if it is not shown.
    text: str | None = None
    background: str | None = None
    # The options of an "mc" question, in the source's order. True/false needs none.
    choices: tuple[str, ...] | None = None
    # The platform's ids of those options; for true/false, of "yes" and then of "no".
    choice_ids: tuple[str, ...] = ()
    choices_changed_at: datetime | None = None
    # Bounds and values of date questions are in Unix seconds. A `deriv_ratio` of 1 is linear.
    range_min: float | None = None
    range_max: float | None = None
    deriv_ratio: float | None = None
    is_date: bool | None = None
    open_lower_bound: bool | None = None
    open_upper_bound: bool | None = None

    status: Status | None = None
    # "yes", "no", or the text (not the letter) of the correct choice.
    answer: str | None = None
    # For "num", either or both: the build derives the other. Outside the range by an unknown
    # amount, the position is -inf or +inf.
    answer_value: float | None = None
    answer_position: float | None = None

    opened_at: datetime | None = None
    # The planned close. Never the actual one, which gives away that a question ended early.
    scheduled_close_at: datetime | None = None
    closed_at: datetime | None = None
    # When the outcome became known.
    resolved_at: datetime | None = None

    tags: tuple[str, ...] = ()
    source_links: tuple[str, ...] = ()
    forecaster_count: int | None = None
    prediction_count: int | None = None
    # None if the source was not asked for it; `WITHHELD` if it was, and gave nothing.
    crowd: Crowd | None = None
    forecasts: tuple[Forecast, ...] = ()

    # A record with a negation of `text` says nothing else about its question.
    negated_text: str | None = None
    # The source lists twins under their originals' ids, so this record may be either.
    may_be_twin: bool = False
    is_first_of_its_id: bool = False
    # How many copies lie between the platform and this record. A nearer one outranks it.
    distance: int = 0


@dataclass(frozen=True)
class SetAside:
    """A record that cannot be used. The reason names the cause, and never a forecaster."""

    place: str
    reason: str
    question_id: str | None = None
    # False for what nobody need correct: it is no question, or it waits for its question.
    is_fault: bool = True
    origin: str = ""
    capture_id: str = ""

    @classmethod
    def of(cls, record: Record, reason: str, is_fault: bool = True) -> SetAside:
        return cls(
            record.place, reason, record.question_id, is_fault, record.origin, record.capture_id
        )

    def order(self) -> tuple[str, int, str]:
        """Sorts line 9 before line 10."""
        return self.origin, len(self.place), str(self)


def plain_words(text: str | None) -> str:
    """A text as it is compared: case, spacing and the style of quotes and dashes do not count."""
    return " ".join(_WORD.findall((text or "").casefold().replace("–", "-")))


def microseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND
