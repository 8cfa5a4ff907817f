"""The versions of a question's text, from its records."""

import calendar
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from autocast.questions.records import Record

_PERIOD_WORDS = {name.casefold() for name in (*calendar.month_name, *calendar.month_abbr)}
_PERIOD_WORDS |= {"sept", "q", "h", "fy", "to"}
_SENTENCE_END = re.compile(r"(?<=[.?!])\s+(?=[A-Z])")


@dataclass(frozen=True)
class Version:
    fetched_at: datetime | None
    text: str
    background: str | None


def is_only_a_period(title: str | None) -> bool:
    """Foretell named a question's parts "Apr 2022" and so on, and the release kept only that."""
    return title is not None and _PERIOD_WORDS.issuperset(re.findall(r"[^\W\d]+", title.casefold()))


def titled(records: Sequence[Record]) -> list[Record]:
    """The records whose text says what is asked, in the order given."""
    if proper := [each for each in records if each.text and not is_only_a_period(each.text)]:
        return proper
    return [
        replace(each, text=f"{each.text}: {_subject(each.background)}")
        for each in records
        if each.text and each.background
    ]


def _subject(background: str) -> str:
    sentences = _SENTENCE_END.split(" ".join(background.split()))
    return next((each for each in sentences if "resolve" in each), sentences[0])


def versions_of(records: Sequence[Record]) -> list[Version]:
    """From `titled` records, best first. Dated changes come in order, then the undated texts."""
    dated: dict[datetime, Record] = {}
    fullest_first = sorted(records, key=lambda each: each.background is None)
    for record in fullest_first:
        if record.fetched_at:
            dated.setdefault(record.fetched_at, record)
    versions: list[Version] = []
    for moment, record in sorted(dated.items()):
        # A list shows no background. The last one seen still stands, but a later one never does.
        background = record.background or (versions[-1].background if versions else None)
        if not versions or (record.text, background) != (
            versions[-1].text,
            versions[-1].background,
        ):
            versions.append(Version(moment, record.text or "", background))
    for record in fullest_first:
        if record.fetched_at is None and not any(
            record.text == seen.text and record.background in (None, seen.background)
            for seen in versions
        ):
            versions.append(Version(None, record.text or "", record.background))
    return versions
