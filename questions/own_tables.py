"""A user's own table of questions. Only the text is needed, and the type is inferred."""

import json
import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any

from autocast.common.cells import infer_day_first, infer_decimal_comma, parse_instant, parse_number
from autocast.questions import fields
from autocast.questions.formats import Capture, Format, Pseudonym
from autocast.questions.own_columns import COLUMNS, TIMES
from autocast.questions.records import YES_NO, Crowd, QuestionType, Record, SetAside, Status

_TYPE_NAMES: dict[QuestionType, tuple[str, ...]] = {
    "t/f": ("tf", "truefalse", "binary", "yesno", "boolean", "bool"),
    "mc": ("mc", "mcq", "multiplechoice", "categorical", "choice"),
    "num": ("num", "numeric", "numerical", "number", "continuous", "discrete", "date"),
}
_VOID: dict[str, Status] = {"ambiguous": "ambiguous"}
_VOID |= dict.fromkeys(("annulled", "void", "voided", "cancelled", "canceled"), "annulled")
_UNANSWERED: dict[str, Status] = {"closed": "closed", "resolved": "closed", "upcoming": "upcoming"}
_OUTSIDE = {"below": -math.inf, "above": math.inf}
_NOTHING = {"n/a", "#n/a", "na", "none", "nan", "nat", "null", "-", "–", "?"}
_NOTHING |= {"tbd", "unresolved", "pending"}
_DATE = re.compile(r"\d[/.-]\d\d?[/.-]\d|[a-z]{3}")
_OPEN_ENDED = ("who", "what", "which", "when", "where", "how")
_CLAUSE_OPENER = re.compile(
    rf"(?:^|[,:)\]] )({'|'.join(_OPEN_ENDED)}|will|is|are|does|do|did|has|have|can|would)\b"
)


def _scrub(capture: Capture, _: Pseudonym) -> bytes:
    """Keep the known columns alone, as JSON Lines: any other may hold people's names."""
    lines = (json.dumps(vars(row), default=str) for row in capture.rows(COLUMNS))
    return "\n".join(lines).encode()


def _parse(capture: Capture) -> Iterator[Record | SetAside]:
    rows = [row.values for row in capture.json_records()]
    dated = (*TIMES, "range_min", "range_max", "answer")
    day_first = infer_day_first(row["values"].get(name) for row in rows for name in dated)
    figures = (
        row["values"].get(name)
        for row in rows
        if not row["values"].get("choices")
        for name in ("range_min", "range_max", "answer", "answer_value", "forecast")
    )
    decimal_comma = infer_decimal_comma(each for each in figures if not _DATE.search(str(each)))
    has_series = any(row["values"].get("forecast_at") for row in rows)
    for row in rows:
        if row["error"]:
            yield SetAside(row["place"], row["error"])
            continue
        number = partial(
            parse_number, decimal_comma=decimal_comma, is_localised=row["is_localised"]
        )
        item = fields.or_set_aside(row["place"], _question, row["values"], day_first, number)
        yield item
        has_forecast = _word(row["values"]["forecast"]) not in _NOTHING
        if isinstance(item, Record) and has_forecast and item.crowd is None:
            reason = "its forecast is left out: it has no `forecast_at`"
            yield SetAside(item.place, reason, is_fault=has_series)


def _question(
    place: str, cells: Mapping[str, Any], day_first: bool | None, number: Callable[[object], float]
) -> Record | SetAside:
    choices = fields.read_choices(cells["choices"])
    blanks = _NOTHING - set(map(_word, choices))
    row = {name: None if _word(cell) in blanks else cell for name, cell in cells.items()}
    text, own_id = fields.read_title(row["question"]), fields.read_text(row["question_id"])
    if text is None or not re.search(r"[^\W\d]", text):
        raise ValueError("it has no question text")
    if own_id and re.fullmatch(r"[MGCU][\da-f-]+-not", own_id):
        return SetAside(place, "it is a twin, made anew from its original", is_fault=False)
    times = {name: _time(name, row[name], day_first) for name in TIMES}
    answer = row["answer"] if row["answer_value"] is None else row["answer_value"]
    void = _VOID.get(_word(row["status"])) or (answer not in choices and _VOID.get(_word(answer)))
    answer = None if void else answer
    status = void or _status(_word(row["status"]), answer)
    has_ended = status not in ("upcoming", "open")
    group = fields.read_text(row["group_id"])
    record = Record(
        place=place,
        own_id=own_id,
        group_id=group,
        url=fields.read_text(row["url"]),
        fetched_at=times["fetched_at"],
        qtype=_qtype(row, text, choices, answer),
        text=text,
        background=fields.join_paragraphs(row["background"], row["resolution_criteria"]),
        status=status,
        opened_at=times["opened_at"],
        scheduled_close_at=times["scheduled_close_at"]
        or (None if has_ended else times["closed_at"]),
        closed_at=times["closed_at"] if has_ended else None,
        resolved_at=times["resolved_at"] if has_ended else None,
        tags=fields.read_texts(row["category"]) + fields.read_texts(row["tags"]),
        source_links=fields.links_in(" ".join(fields.read_texts(row["source_links"]))),
        distance=1,
    )
    opened, ended = record.opened_at, times["closed_at"] or times["scheduled_close_at"]
    if opened and ended and ended.date() < opened.date():
        raise ValueError(f"it closes on {ended:%Y-%m-%d}, before it opens on {opened:%Y-%m-%d}")
    if record.qtype == "t/f":
        record = replace(record, answer=None if answer is None else fields.read_yes_no(answer))
    elif record.qtype == "mc":
        record = replace(record, choices=choices, answer=_choice(answer, choices))
    else:
        record = replace(record, **_quantities(row, answer, day_first, number))
    return replace(record, crowd=_crowd(row["forecast"], times["forecast_at"], record))


def _word(cell: object) -> str:
    return str(cell).strip().casefold()


def _time(column: str, cell: object, day_first: bool | None) -> datetime | None:
    if _word(cell) in ("true", "false", *YES_NO):
        return None
    try:
        return fields.read_time(cell, day_first)
    except ValueError as error:
        raise ValueError(f"{column}: {error}") from None


def _status(stated: str, answer: object) -> Status:
    if answer is not None:
        return "resolved"
    return _UNANSWERED.get(stated, "open")


def _qtype(
    row: Mapping[str, Any], text: str, choices: tuple[str, ...], answer: object
) -> QuestionType:
    if row["qtype"] is not None:
        for qtype, names in _TYPE_NAMES.items():
            if re.sub(r"[\W_]", "", _word(row["qtype"])) in names:
                return qtype
        raise ValueError(f"its type {row['qtype']!r} is not t/f, mc or num")
    if choices:
        return "t/f" if set(map(_word, choices)) in ({*YES_NO}, {"true", "false"}) else "mc"
    if row["range_min"] is not None or row["range_max"] is not None:
        return "num"
    openers = _CLAUSE_OPENER.findall(text.casefold())
    # "When the ferry docks, will …" still asks for a yes or a no.
    is_open_ended = openers and openers[0] in _OPEN_ENDED and "will" not in openers
    if is_open_ended and _word(answer) not in YES_NO:
        raise ValueError(
            "it is not a yes/no question, so give its `choices`, or its `min` and `max`"
        )
    if "?" not in text and answer is None and not openers:
        raise ValueError("its text does not read as a question; end it with ?, or give its `type`")
    return "t/f"


def _choice(answer: object, choices: tuple[str, ...]) -> str | None:
    if not choices:
        raise ValueError("it is multiple choice and has no `choices`; list them as A | B | C")
    if answer is None:
        return None
    named = (choice for choice in choices if _word(choice) == _word(fields.read_title(answer)))
    return next(named, None) or fields.choice_lettered(answer, choices)


def _quantities(
    row: Mapping[str, Any],
    answer: object,
    day_first: bool | None,
    number: Callable[[object], float],
) -> dict[str, Any]:
    if row["range_min"] is None or row["range_max"] is None:
        raise ValueError("it is numeric and lacks a `min` or a `max`, which its 0-1 position needs")
    is_date = _word(row["qtype"]) == "date" or _word(row["is_date"]) == "true"
    is_date = is_date or bool(_DATE.search(_word(row["range_max"])))

    def read(cell: object) -> float:
        if is_date:
            return parse_instant(cell, day_first).timestamp()
        return number(cell)

    # In Autocast's own table, `answer` is then a clipped position and not the value.
    outside = _OUTSIDE.get(_word(row["answer_outside"])) if row["answer_value"] is None else None
    return {
        "answer_position": outside,
        "range_min": read(row["range_min"]),
        "range_max": read(row["range_max"]),
        "deriv_ratio": parse_number(row["deriv_ratio"] or 1),
        "is_date": is_date,
        "answer_value": None if answer is None or outside else read(answer),
    }


def _crowd(cell: object, moment: datetime | None, record: Record) -> Crowd | None:
    """A forecast with no time could be from after the outcome, so it is never used."""
    if cell is None or moment is None:
        return None
    shares = list(map(parse_number, fields.read_texts(cell) if record.qtype == "mc" else (cell,)))
    if record.qtype == "num" and not 0 <= shares[0] <= 1:
        raise ValueError(f"its forecast {cell!r} is not a 0-1 position in its range")
    return Crowd.of("published", [(moment, shares)], method="own")


OWN_TABLE = Format("own_table", _parse, lambda capture: capture.has_columns(COLUMNS), _scrub)
