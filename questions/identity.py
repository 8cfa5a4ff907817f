"""Decide which records are about the same question."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime, time, timedelta

from autocast.common.digests import digest_text
from autocast.questions.records import Record, plain_words

_PLATFORM_ID = re.compile(r"[MGC]\d+(-\d+)?")

Openings = Mapping[tuple[str, date], set[tuple[str, datetime]]]


def by_question(records: Sequence[Record]) -> dict[str, list[Record]]:
    """The records of each question, with its id filled in."""
    records = _with_claimed_ids(records)
    openings = _openings(records)
    questions: dict[str, list[Record]] = defaultdict(list)
    for record in records:
        question_id = record.question_id or _matching_id(record, openings) or _new_id(record)
        named = record if record.question_id else replace(record, question_id=question_id)
        questions[question_id].append(named)
    return questions


def _with_claimed_ids(records: Sequence[Record]) -> list[Record]:
    """A user's "C1" is Foretell's question 1 only if it has its text, or is alone with that id.

    A similar text will not do: it may be the twin, with the opposite answer.
    """
    claimed: dict[str | None, set[str]] = defaultdict(set)
    for record in records:
        if _PLATFORM_ID.fullmatch(record.own_id or ""):
            claimed[record.own_id].add(plain_words(record.text))
    known: dict[str | None, set[str]] = defaultdict(set)
    for record in records:
        if record.text and record.question_id in claimed:
            known[record.question_id].add(plain_words(record.text))
    titles = {name: texts for name, texts in claimed.items() if len(texts) == 1} | known
    return [
        replace(record, question_id=record.own_id)
        if record.own_id in titles and plain_words(record.text) in titles[record.own_id]
        else record
        for record in records
    ]


def _openings(records: Sequence[Record]) -> Openings:
    """Every text of a question with an id, paired with each of its opening times."""
    texts: dict[str, set[str]] = defaultdict(set)
    times: dict[str, set[datetime]] = defaultdict(set)
    for record in records:
        if record.question_id and record.text:
            texts[record.question_id].add(record.text)
        if record.question_id and record.opened_at:
            times[record.question_id].add(record.opened_at)
    openings = defaultdict(set)
    for question_id, moments in times.items():
        for text in map(plain_words, texts[question_id]):
            for moment in moments:
                openings[text, moment.date()].add((question_id, moment))
    return openings


def _matching_id(record: Record, openings: Openings) -> str | None:
    """A time that was cut to the minute or the day will do, unless it leaves a choice."""
    if (opened := record.opened_at) is None:
        return None
    same_day = openings.get((plain_words(record.text), opened.date()), set())
    exact = {question_id for question_id, moment in same_day if moment == opened}
    near = {
        question_id
        for question_id, moment in same_day
        if abs(moment - opened) < timedelta(minutes=1) or time.min in (moment.time(), opened.time())
    }
    return min(exact or near) if exact or len(near) == 1 else None


def _new_id(record: Record) -> str:
    opened = f"{record.opened_at:%Y-%m-%dT%H:%M:%S}" if record.opened_at else ""
    return f"U{digest_text(f'{plain_words(record.text)} {opened}')[:16]}"
