"""The rules of time. Every instant is UTC, every day is a UTC day, and ranges are inclusive."""

from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime, time, timedelta
from typing import Any, TypeVar

from autocast.common.errors import AutocastError

ONE_DAY = timedelta(days=1)

Version = TypeVar("Version", bound=Mapping[str, Any])


def as_utc(moment: datetime) -> datetime:
    """The same instant in UTC. A time with no zone is taken to be UTC, never local."""
    return moment.replace(tzinfo=UTC) if moment.tzinfo is None else moment.astimezone(UTC)


def day_of(moment: datetime) -> date:
    return as_utc(moment).date()


def start_of(day: date) -> datetime:
    return datetime.combine(day, time.min, UTC)


def end_of(day: date) -> datetime:
    """The last instant of the day: a forecast as of that day sees what is `<=` it."""
    return datetime.combine(day, time.max, UTC)


def days_between(first: date, last: date) -> list[date]:
    if first > last:
        raise AutocastError(f"The range starts on {first}, after its end on {last}. Swap them.")
    return [first + timedelta(days=offset) for offset in range((last - first).days + 1)]


def forecast_span(question: Mapping[str, Any]) -> tuple[date, date] | None:
    """The first and last days on which a row of `questions` may be forecast, if there are any.

    The last is the last whole day before the question closed or its outcome became known.
    A question that has ended at an unknown time has no safe day at all.
    """
    ends = [question[column] for column in ("closed_at", "scheduled_close_at", "resolved_at")]
    has_ended = question["status"] not in ("upcoming", "open")
    if question["opened_at"] is None or (has_ended and not any(ends)):
        return None
    first = day_of(question["opened_at"])
    end = min((day_of(end) for end in ends if end is not None), default=date.max)
    return (first, end - ONE_DAY) if first < end else None


def version_as_of(versions: Iterable[Version], day: date) -> tuple[Version, bool]:
    """The question text to use on `day`, and whether it is known to have existed by then.

    That is the last version fetched by the day, or else the earliest. A version with no fetch
    time may have been edited at any time, so it counts as later than all the others.
    """
    never = datetime.max.replace(tzinfo=UTC)
    ordered = sorted(versions, key=lambda version: version["fetched_at"] or never)
    seen = [v for v in ordered if v["fetched_at"] is not None and v["fetched_at"] <= end_of(day)]
    return (seen[-1], True) if seen else (ordered[0], False)
