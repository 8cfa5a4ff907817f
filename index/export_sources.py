"""What an export reads: the store's tables or one split of a release, some questions at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from autocast.common.days import forecast_span, version_as_of
from autocast.common.errors import AutocastError
from autocast.common.progress import track
from autocast.common.releases import SPLITS, Release
from autocast.common.rerank_scores import attach_scores
from autocast.common.schemas import CROWD, QUESTIONS, RETRIEVED
from autocast.common.store import Store
from autocast.index.retrieval import pending_days
from autocast.index.schedule import read_wordings

Question = dict[str, Any]

_QUESTIONS_AT_ONCE = 250


@dataclass(frozen=True)
class Batch:
    """Questions with `first_day`, `last_day` and the text as of then, with their rows."""

    questions: list[Question]
    candidates: pa.Table
    crowd: pa.Table

    @property
    def last_days(self) -> dict[str, date]:
        return {question["question_id"]: question["last_day"] for question in self.questions}


def release_batches(store: Store, name: str, split: str) -> Iterator[Batch]:
    if split not in SPLITS:
        raise AutocastError(f"There is no split {split}. Choose from {', '.join(SPLITS)}.")
    release = Release.open(store, name)
    candidates, crowd = attach_scores(release, release.candidates(split)), release.crowd(split)
    for questions in _in_batches(release.questions(split).to_pylist()):
        yield Batch(questions, _of(questions, candidates), _of(questions, crowd))


def store_batches(store: Store) -> Iterator[Batch]:
    """Every question that was open on a retrieved day, with no split and no cut-off."""
    if pending := pending_days(store):
        raise AutocastError(
            f"Retrieval is not up to date for {pending[0]}. Run `autocast index retrieve`."
        )
    if not (days := list(RETRIEVED.digests(store))):
        raise AutocastError(f"Nothing has been retrieved in {store.root}, so none can be exported.")
    crowd = CROWD.read(store)
    for questions in _in_batches(_stored_questions(store, days[0], days[-1])):
        first, last = questions[0]["first_day"], max(each["last_day"] for each in questions)
        parts = [_of(questions, RETRIEVED.read(store, day)) for day in days if first <= day <= last]
        candidates = pa.concat_tables(parts or [RETRIEVED.read(store, days[0])[:0]])
        yield Batch(questions, candidates, _of(questions, crowd))


def _stored_questions(store: Store, first: date, last: date) -> list[Question]:
    versions, questions = read_wordings(store), []
    for question in QUESTIONS.read(store).drop_columns("background").to_pylist():
        if (span := forecast_span(question)) and span[0] <= last and first <= span[1]:
            last_day = min(span[1], last)
            text = version_as_of(versions[question["question_id"]], last_day)[0]["text"]
            questions.append(question | {"first_day": span[0], "last_day": last_day, "text": text})
    return questions


def _in_batches(questions: list[Question]) -> Iterator[list[Question]]:
    """By opening day, so that each batch reads few days."""
    ordered = sorted(questions, key=lambda each: (each["first_day"], each["question_id"]))
    starts = range(0, len(ordered), _QUESTIONS_AT_ONCE)
    for start in track(starts, "export", len(starts)):
        yield ordered[start : start + _QUESTIONS_AT_ONCE]


def _of(questions: list[Question], rows: pa.Table) -> pa.Table:
    ids = pa.array([question["question_id"] for question in questions])
    return rows.filter(pc.is_in(rows["question_id"], ids))
