"""The question behind `autocast forecast`, stored or the user's own, and its candidate articles."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from autocast.common.articles import day_of_article, fetch_articles
from autocast.common.cells import parse_instant, parse_number
from autocast.common.days import forecast_span, version_as_of
from autocast.common.errors import AutocastError
from autocast.common.schemas import QUESTIONS, RETRIEVED, VERSIONS
from autocast.common.store import Store
from autocast.index.queries import parse_query
from autocast.index.schedule import hash_query
from autocast.index.search import DAYS_BACK, shards_between
from autocast.index.searcher import open_searcher
from autocast.index.settings import RetrievalSettings
from autocast.models.cases import Question
from autocast.questions.negation.rules import negate

MAX_CHARACTERS = 10_000
_ROWS = RETRIEVED.schema.insert(0, pa.field("day", pa.date32()))


@dataclass(frozen=True)
class Asked:
    """News is read from `first_day` to `last_day`. `versions` are the wordings of a stored one."""

    question: Question
    twin: Question | None
    first_day: date
    last_day: date
    versions: Sequence[Mapping[str, Any]] = ()

    @property
    def is_stored(self) -> bool:
        return bool(self.versions)

    def wording(self, question: Question, day: date) -> str:
        own = [each for each in self.versions if each["question_id"] == question["question_id"]]
        return str((version_as_of(own, day)[0] if own else question)["text"])


def stored_question(store: Store, text: str, as_of: date) -> Asked | None:
    questions = QUESTIONS.read(store)
    named = (pc.field("question_id") == text.strip()) | (pc.field("text") == text.strip())
    if not (matches := questions.filter(named).to_pylist()):
        return None
    spans = [(row, span) for row in matches if (span := forecast_span(row)) and span[0] <= as_of]
    if not spans:
        raise AutocastError(f"{matches[0]['question_id']} has no forecast day up to {as_of}.")
    # A wording may be asked again every year.
    question, (first, last) = max(spans, key=lambda each: each[1])
    own = question["question_id"]
    is_twin = (pc.field("negation_of") == own) | (
        pc.field("question_id") == (question["negation_of"] or "")
    )
    twins = questions.filter(is_twin).to_pylist()
    ids = [own, *(twin["question_id"] for twin in twins)]
    versions = VERSIONS.read(store).filter(pc.field("question_id").isin(ids)).to_pylist()
    return Asked(question, twins[0] if twins else None, first, min(last, as_of), versions)


def own_question(
    text: str,
    as_of: date,
    since: date | None,
    choices: Sequence[str],
    bounds: tuple[str, str] | None,
) -> Asked:
    if not 0 < len(text.strip()) <= MAX_CHARACTERS:
        raise AutocastError(f"A question has from 1 to {MAX_CHARACTERS:,} characters.")
    if choices and bounds:
        raise AutocastError("A question has either choices or a range, not both.")
    if choices and not len(set(choices)) == len(choices) > 1:
        raise AutocastError("A multiple-choice question needs two or more different choices.")
    question: dict[str, Any] = dict.fromkeys(QUESTIONS.schema.names)
    question |= {"question_id": "own", "text": text.strip()}
    twin = None
    if bounds:
        question |= {"qtype": "num"} | _range(*bounds)
    elif choices:
        question |= {"qtype": "mc", "choices": list(choices)}
    else:
        question |= {"qtype": "t/f", "choices": ["yes", "no"]}
        twin = question | {
            "question_id": "own-not",
            "negation_of": "own",
            "text": negate(text).text,
        }
    return Asked(
        question, twin, since or as_of - timedelta(min(DAYS_BACK, as_of.toordinal() - 1)), as_of
    )


def _range(low: str, high: str) -> dict[str, Any]:
    try:
        ends, is_date = [parse_number(low), parse_number(high)], False
    except ValueError as error:
        try:
            ends, is_date = [parse_instant(end).timestamp() for end in (low, high)], True
        except ValueError:
            raise AutocastError(f"A range takes two numbers or two days: {error}.") from None
    if ends[0] >= ends[1]:
        raise AutocastError(f"The range must start below its end, and {low} is not below {high}.")
    return {"range_min": ends[0], "range_max": ends[1], "is_date": is_date}


def find_candidates(store: Store, asked: Asked) -> pa.Table:
    """Each day's best articles, as daily retrieval stored them or would have."""
    parts = _stored_rows(store, asked) if asked.is_stored else _searched_rows(store, asked)
    rows = pa.concat_tables([_ROWS.empty_table(), *parts])
    found = fetch_articles(store, rows["article_id"].to_pylist(), ["text_hash"]).combine_chunks()
    places = pc.index_in(rows["article_id"], found["article_id"])
    # An article that was taken down since is no longer a candidate.
    return rows.append_column("text_hash", found["text_hash"].take(places)).filter(
        places.is_valid()
    )


def _stored_rows(store: Store, asked: Asked) -> Iterator[pa.Table]:
    is_own = pc.field("question_id") == asked.question["question_id"]
    for day in RETRIEVED.digests(store):
        if asked.first_day <= day <= asked.last_day:
            yield RETRIEVED.read(store, day).filter(is_own)


def _searched_rows(store: Store, asked: Asked) -> Iterator[pa.Table]:
    text, settings = asked.question["text"], RetrievalSettings.load()
    for shard in shards_between(store, asked.first_day, asked.last_day):
        with open_searcher(store, [shard], settings) as searcher:
            hits = searcher.find([parse_query(text)], settings.hits_per_day).to_pylist()
        shared = {"question_id": asked.question["question_id"], "query_hash": hash_query(text)}
        rows = [
            hit | shared | {"day": day_of_article(hit["article_id"]), "rank": rank}
            for rank, hit in enumerate(hits, 1)
        ]
        yield pa.Table.from_pylist(rows, _ROWS)
