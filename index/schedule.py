"""Which text is searched for, for which question, on which days."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from typing import Any, NamedTuple

from autocast.common.days import ONE_DAY, day_of, forecast_span, version_as_of
from autocast.common.digests import digest_text
from autocast.common.schemas import QUESTIONS, VERSIONS
from autocast.common.store import Store

_TIMES = ["status", "opened_at", "scheduled_close_at", "closed_at", "resolved_at"]


class Stretch(NamedTuple):
    """Days on which a question is open and is searched for by one text."""

    question_id: str
    first: date
    last: date
    text: str
    query_hash: str


def hash_query(text: str) -> str:
    return digest_text(text)[:16]


def read_wordings(store: Store) -> defaultdict[str, list[dict[str, Any]]]:
    """The versions of each question's text, by question id."""
    versions = defaultdict(list)
    for version in VERSIONS.read(store, ["question_id", "fetched_at", "text"]).to_pylist():
        versions[version["question_id"]].append(version)
    return versions


def read_schedule(store: Store) -> list[Stretch]:
    """Every question's stretches, by question id. A twin is searched for by its original's text."""
    versions, schedule = read_wordings(store), []
    for question in QUESTIONS.read(store, ["question_id", "negation_of", *_TIMES]).to_pylist():
        if span := forecast_span(question):
            wordings = versions[question["negation_of"]] or versions[question["question_id"]]
            schedule += _stretches(question["question_id"], wordings, *span)
    return schedule


def _stretches(
    question_id: str, versions: list[dict[str, Any]], first: date, last: date
) -> list[Stretch]:
    fetched = {day_of(version["fetched_at"]) for version in versions if version["fetched_at"]}
    starts = [first, *sorted(day for day in fetched if first < day <= last)]
    ends = [*(start - ONE_DAY for start in starts[1:]), last]
    texts = [version_as_of(versions, start)[0]["text"] or "" for start in starts]
    return [
        Stretch(question_id, start, end, text, hash_query(text))
        for start, end, text in zip(starts, ends, texts, strict=True)
    ]


def digest_days(schedule: Iterable[Stretch], days: Sequence[date]) -> dict[date, str]:
    """For each of the sorted days with an open question, a digest of who asks what that day.

    It is a sum of hashes, so one sweep finds all the days without listing any day's questions.
    """
    changes = []
    for stretch in schedule:
        amount = int(digest_text(f"{stretch.question_id} {stretch.query_hash}"), 16)
        changes += [(stretch.first, amount), (stretch.last + ONE_DAY, -amount)]
    changes.sort(reverse=True)
    digests, total = {}, 0
    for day in days:
        while changes and changes[-1][0] <= day:
            total += changes.pop()[1]
        if total:
            digests[day] = f"{total:x}"
    return digests
