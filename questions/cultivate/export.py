"""Foretell's spreadsheet export: a row for each answer, which repeats its question's columns."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any

from pydantic import ValidationError

from autocast.common.cells import infer_day_first, parse_instant, parse_number
from autocast.common.tabular import Columns, Row
from autocast.questions.cultivate.question import Question, first_fault, read_question, snapshot
from autocast.questions.formats import Capture, Format
from autocast.questions.records import Record, SetAside

_QUESTION_TIMES = (
    *("created_at", "updated_at", "published_at", "starts_at", "ends_at"),
    *("correctness_known_at", "resolved_at", "voided_at", "rejected_at"),
)
_TIMES = (
    *(f"question {name}" for name in _QUESTION_TIMES),
    *("answer updated_at", "answer correctness_known_at"),
)
_REQUIRED = ("question id", "question name", "answer id", "answer name", "answer probability")
_OPTIONAL = (
    *("question type", "question description", "question prediction_sets_count"),
    *("answer sort_order", "pending?", "challenges"),
)
_COLUMNS = Columns(dict.fromkeys((*_REQUIRED, *_OPTIONAL, *_TIMES), ()), _REQUIRED)


def _parse(capture: Capture) -> Iterator[Record | SetAside]:
    rows = list(capture.rows(_COLUMNS))
    day_first = infer_day_first(row.values.get(name) for row in rows for name in _TIMES)
    # The file does not say when it was made, but all in it still held at its latest update.
    updates = []
    by_question: dict[str, list[Row]] = {}
    doubtful: dict[str | None, str] = {}
    for position, row in enumerate(rows):
        if number := _number(row):
            by_question.setdefault(number, []).append(row)
            with suppress(ValueError):
                updates.append(parse_instant(row.values["question updated_at"], day_first))
            continue
        yield SetAside(row.place, row.error or "it has no question id")
        if row.error or row.values["answer id"]:
            # Without one of its answers, a question would be stored with the wrong choices.
            beside = rows[max(position - 1, 0) : position + 2]
            doubtful |= dict.fromkeys(map(_number, beside), row.place)
    for number, answers in by_question.items():
        place = answers[0].place
        try:
            if number in doubtful:
                raise ValueError(f"the unreadable {doubtful[number]} may be one of its answers")
            for item in _read(answers, day_first, max(updates, default=None)):
                yield replace(item, place=place)
        except ValueError as error:
            reason = first_fault(error) if isinstance(error, ValidationError) else str(error)
            yield SetAside(place, reason, f"C{number}" if number.isdecimal() else None)


def _number(row: Row) -> str | None:
    cell = row.values.get("question id")
    return None if cell is None else str(cell).strip().removesuffix(".0")


def _read(
    rows: list[Row], day_first: bool | None, exported_at: datetime | None
) -> Iterator[Record | SetAside]:
    # Exports joined end to end repeat answers.
    answers = list({row.values["answer id"]: _typed(row, day_first) for row in rows}.values())
    cells = answers[0]
    fields = {name.removeprefix("question "): cell for name, cell in cells.items()}
    question = Question.model_validate(
        fields
        | {
            "state": _state(cells),
            "tags": [tag.strip() for tag in (cells["challenges"] or "").split(",") if tag.strip()],
            "answers": [
                {name.removeprefix("answer "): cell for name, cell in answer.items()}
                for answer in answers
            ],
        }
    )
    updates = filter(None, (answer["answer updated_at"] for answer in answers))
    moved_at = max(updates, default=question.updated_at)
    for item in read_question(question, "C", exported_at):
        if isinstance(item, Record):
            crowd = snapshot(question, moved_at) if question.state == "active" else None
            item = replace(item, fetched_at=exported_at, crowd=crowd)
        yield item


def _typed(row: Row, day_first: bool | None) -> dict[str, Any]:
    cells: dict[str, Any] = {}
    for name, cell in row.values.items():
        try:
            if cell is None:
                cells[name] = None
            elif name in _TIMES:
                cells[name] = parse_instant(cell, day_first)
            elif name == "answer probability":
                cells[name] = parse_number(cell, decimal_comma="," in str(cell))
            elif name.endswith((" id", "_count", "_order")):
                cells[name] = parse_number(cell, decimal_comma=False)
            else:
                # A spreadsheet stores the answer "2021" as a number.
                cells[name] = str(cell)
        except ValueError as error:
            raise ValueError(f"{name} on {row.place}: {error}") from None
    return cells


def _state(cells: dict[str, Any]) -> str:
    for state in ("rejected", "voided", "resolved"):
        if cells[f"question {state}_at"]:
            return state
    is_pending = (cells["pending?"] or "").strip().lower() in ("true", "t", "yes", "y", "1")
    return "pending" if is_pending else "active"


FORETELL_EXPORT = Format("foretell_export", _parse, lambda capture: capture.has_columns(_COLUMNS))
