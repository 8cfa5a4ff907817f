"""The files released with the Autocast paper: questions as JSON or CSV, and negations."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from autocast.common.cells import infer_day_first, parse_instant, parse_number
from autocast.common.tabular import Columns, Row
from autocast.questions import fields
from autocast.questions.formats import Capture, Format
from autocast.questions.records import Crowd, Record, SetAside, Status, microseconds
from autocast.questions.twins import holds_twins

_RELEASE_FIELDS = ("question", "qtype", "choices", "publish_time", "close_time")
_OTHER_FIELDS = ("id", "background", "status", "crowd", "tags", "source_links")
_COLUMNS = Columns(
    dict.fromkeys((*_RELEASE_FIELDS, *_OTHER_FIELDS, "prediction_count", "forecaster_count"), ())
    | {"answer": ["answers"]},
    required=_RELEASE_FIELDS,
)
_NEGATION_COLUMNS = Columns(
    dict.fromkeys(("id", "original", "negated"), ()), required=("original", "negated")
)
# Autocast's own exports also carry the ids that it gives.
_ID = re.compile(r"[MGC]\d+(-\d+)?|U[0-9a-f]{16}")


def _rows(capture: Capture, columns: Columns) -> Iterator[Row]:
    # The release is one line of JSON, far longer than a table's lines may be.
    return capture.json_records() if capture.first_objects else capture.rows(columns)


def _has_fields(capture: Capture, columns: Columns) -> bool:
    if capture.first_objects:
        return any(each.keys() >= set(columns.required) for each in capture.first_objects)
    return capture.has_columns(columns)


def _is_release(capture: Capture) -> bool:
    """A user's own table may borrow the column names, but not the ids, crowds or ranges as well."""
    if not _has_fields(capture, _COLUMNS):
        return False
    rows = (row.values for row in _rows(capture, _COLUMNS) if row.error is None)
    return any(
        _has_id(row) or row.get("crowd") or "deriv_ratio" in str(row.get("choices")) for row in rows
    )


def _has_id(row: Mapping[str, Any]) -> bool:
    return bool(_ID.fullmatch(str(row.get("id")).strip()))


def _parse_questions(capture: Capture) -> list[Record | SetAside]:
    day_first = None
    if not capture.first_objects:
        rows = [row.values for row in capture.rows(_COLUMNS)]
        day_first = infer_day_first(row.get(name) for row in rows for name in _RELEASE_FIELDS[3:])
    return _mark_possible_twins(
        [
            SetAside(row.place, row.error)
            if row.error
            else fields.or_set_aside(row.place, _question, row.values, day_first)
            for row in _rows(capture, _COLUMNS)
        ]
    )


def _mark_possible_twins(items: list[Record | SetAside]) -> list[Record | SetAside]:
    """In a file with twins, no true/false row can be taken for an original."""
    binary = [
        item
        for item in items
        if isinstance(item, Record) and item.qtype == "t/f" and item.question_id
    ]
    has_twins = holds_twins(binary)
    first_texts = {each.question_id: each.text for each in reversed(binary)}
    marked = {
        each.place: replace(
            each, may_be_twin=True, is_first_of_its_id=each.text == first_texts[each.question_id]
        )
        for each in binary
        if has_twins or each.may_be_twin
    }
    return [marked.get(item.place, item) for item in items]


def _question(place: str, row: Mapping[str, Any], day_first: bool | None) -> Record:
    qtype = fields.read_text(row["qtype"])
    if qtype not in ("t/f", "mc", "num"):
        raise ValueError(f"its qtype {qtype!r} is not t/f, mc or num")
    answer = fields.read_text(row.get("answer", row.get("answers")))
    stated_status = (fields.read_text(row.get("status")) or "").casefold()
    # The test files state no status, and hold only questions that have resolved.
    is_open = answer is None and stated_status in ("active", "open", "upcoming")
    status: Status = "open" if is_open else "closed" if answer is None else "resolved"
    close = fields.read_time(row["close_time"], day_first)
    background = fields.read_text(row.get("background"))
    own_id = fields.read_text(row.get("id"))
    record = Record(
        place=place,
        question_id=own_id if _has_id(row) else None,
        own_id=None if _has_id(row) else own_id,
        qtype=qtype,  # type: ignore[arg-type]
        text=_title(row["question"]),
        background=background and fields.unescape(background),
        status=status,
        opened_at=fields.read_time(row["publish_time"], day_first),
        # One field holds the planned close while a question is open, and then the actual one.
        scheduled_close_at=close if is_open else None,
        closed_at=None if is_open else close,
        tags=fields.read_texts(row.get("tags")),
        source_links=fields.read_texts(row.get("source_links")),
        forecaster_count=fields.read_count(row.get("forecaster_count")),
        prediction_count=fields.read_count(row.get("prediction_count")),
        crowd=_crowd(fields.read_literal(row.get("crowd"))),
        may_be_twin=qtype == "t/f" and _has_id(row) and not stated_status,
        # Answers were joined to the test file by text, which is wrong where a text recurs.
        distance=1 if stated_status else 2,
    )
    if qtype == "t/f":
        return replace(record, answer=answer and fields.read_yes_no(answer))
    if qtype == "mc":
        choices = fields.read_choices(row["choices"])
        return replace(
            record, choices=choices, answer=answer and fields.choice_lettered(answer, choices)
        )
    position = None if answer is None else fields.legacy_position(parse_number(answer))
    return replace(record, answer_position=position, **_range(fields.read_literal(row["choices"])))


def _title(cell: object) -> str:
    title = fields.read_title(cell)
    if title is None:
        raise ValueError("it has no question text")
    if re.fullmatch(r"\d{5}|\d{4}-\d\d-01( 00:00:00)?", title):
        # A spreadsheet took a title such as "Apr 2022" for a date.
        return f"{parse_instant(title):%b %Y}"
    return title


def _range(choices: Any) -> dict[str, Any]:
    if not isinstance(choices, dict):
        # The release leaves out the range of a question that has no answer.
        return {}
    is_date = bool(re.match(r"\d{4}-\d\d-\d\d", str(choices["min"])))
    return {
        "range_min": fields.read_quantity(choices["min"], is_date),
        "range_max": fields.read_quantity(choices["max"], is_date),
        "deriv_ratio": parse_number(choices.get("deriv_ratio", 1)),
        "is_date": is_date,
    }


def _crowd(points: Any) -> Crowd | None:
    if not isinstance(points, list) or not points:
        return None
    stamps = [point["timestamp"] for point in points]
    try:
        # Arrow reads the release's own spelling of a time twenty times faster.
        column = pa.array(stamps, pa.string()).cast(pa.timestamp("us", "UTC"))
        times = column.cast(pa.int64()).to_numpy()
    except pa.ArrowException:
        times = np.array([microseconds(parse_instant(stamp)) for stamp in stamps], np.int64)
    try:
        values = np.array([point["forecast"] for point in points], np.float64)
    except ValueError:
        raise ValueError(
            "its crowd forecasts are not all numbers, or lists of one length"
        ) from None
    return Crowd("published", times, values.reshape(len(points), -1), method="autocast")


def _parse_negations(capture: Capture) -> Iterator[Record | SetAside]:
    for row in _rows(capture, _NEGATION_COLUMNS):
        if row.error:
            yield SetAside(row.place, row.error)
        else:
            yield fields.or_set_aside(row.place, _negation, row.values)


def _negation(place: str, row: Mapping[str, Any]) -> Record | SetAside:
    question_id = fields.read_text(row.get("id"))
    original, negated = fields.read_title(row["original"]), fields.read_title(row["negated"])
    if original is None or negated is None:
        return SetAside(place, "its original or its negation is blank", question_id)
    if original.casefold() == negated.casefold():
        return SetAside(place, "its negation equals its original", question_id, is_fault=False)
    return Record(place=place, question_id=question_id, text=original, negated_text=negated)


AUTOCAST_QUESTIONS = Format("autocast_questions", _parse_questions, _is_release)
AUTOCAST_NEGATIONS = Format(
    "autocast_negations", _parse_negations, lambda capture: _has_fields(capture, _NEGATION_COLUMNS)
)
