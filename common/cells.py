"""Dates and numbers as people write them. An ambiguous one is a `ValueError`, never a guess."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

from dateutil import parser as dateutil

from autocast.common.days import as_utc, start_of

_YEAR_LAST = re.compile(r"(?<![\d:./-])(\d{1,2})([/.-]) ?(\d{1,2})\2 ?(?:\d{4}|\d{2})(?!\d)")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
# Between digits, a gap only ever sets off three: "3 4" is not 34.
_DECORATION = re.compile(r"[$€£]|(?<!\d)[ '’]|[ '’](?!\d)|[ '’](?=\d{3}(?!\d))")
_LONE_MARK = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
_UNIX_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# Only names with one meaning: CST and IST each have three.
_ZONE_HOURS = {"UTC": 0, "GMT": 0, "Z": 0, "CET": 1, "CEST": 2}
_ZONE_HOURS |= {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}


class AmbiguousNumberError(ValueError):
    """1,234 or 1.234, where nothing shows which mark is the decimal one."""


def infer_day_first(cells: Iterable[object]) -> bool | None:
    """Whether these cells put the day before the month, if they show it and agree."""
    orders = {_day_first_shown(cell) for cell in cells if isinstance(cell, str)} - {None}
    return orders.pop() if len(orders) == 1 else None


def infer_decimal_comma(cells: Iterable[object]) -> bool | None:
    """Whether these cells mark decimals with a comma, if they show it and agree."""
    marks = {_decimal_comma_shown(cell) for cell in cells if isinstance(cell, str)} - {None}
    return marks.pop() if len(marks) == 1 else None


def parse_instant(cell: object, day_first: bool | None = None) -> datetime:
    """Read a date or a time. With no zone it is UTC, and with no time of day, midnight."""
    try:
        if isinstance(cell, datetime):
            return as_utc(cell)
        if isinstance(cell, date):
            return start_of(cell)
        text = " ".join(str(cell).split())
        with suppress(ValueError):
            # Python would also read ten or more digits as a date followed by a time.
            if len(text) == 8 or not _NUMBER.fullmatch(text):
                return as_utc(datetime.fromisoformat(text))
        if _NUMBER.fullmatch(text):
            return _instant_from_number(float(text))
        return _instant_from_words(text, day_first)
    except OverflowError:
        raise ValueError(f"{cell!r} is not a date between the years 1 and 9999") from None


def parse_number(
    cell: object, decimal_comma: bool | None = None, is_localised: bool = False
) -> float:
    """Read 1234.5, 1,234.5, 1.234,5, 1 234,5 or 12%.

    A lone 1,234 needs `decimal_comma`, and so does 1.234 from a row that `is_localised`.
    """
    text = _DECORATION.sub("", " ".join(str(cell).split())).replace("\N{MINUS SIGN}", "-")
    digits = text.removesuffix("%")
    if isinstance(cell, str):
        if decimal_comma is None:
            if (lone := _LONE_MARK.fullmatch(digits)) and (lone[1] == "," or is_localised):
                raise AmbiguousNumberError(
                    f"the {'comma' if lone[1] == ',' else 'point'} in {cell!r} may mark thousands "
                    f"or decimals; write {digits.replace(lone[1], '')} or {digits}0"
                )
            decimal_comma = digits.count(".") > 1 or (
                digits.count(",") == 1 and digits.rfind(",") > digits.rfind(".")
            )
        thousands, decimal = ".," if decimal_comma else ",."
        if re.fullmatch(rf"[+-]?[1-9]\d{{0,2}}([{thousands}]\d{{3}})+([{decimal}]\d*)?", digits):
            digits = digits.replace(thousands, "")
        digits = digits.replace(decimal, ".")
    if not _NUMBER.fullmatch(digits) or not math.isfinite(number := float(digits)):
        raise ValueError(f"{cell!r} is not a number")
    return number / 100 if text.endswith("%") else number


def _decimal_comma_shown(text: str) -> bool | None:
    match = re.search(r"(\d[\d.,]*|)([.,])(\d+)", text)
    if not match or _LONE_MARK.fullmatch(match[0]):
        return None
    # A mark that comes twice separates thousands.
    return (match[2] == ",") != (match[2] in match[1])


def _day_first_shown(text: str) -> bool | None:
    if match := _YEAR_LAST.search(text):
        # No convention writes the month first with dots.
        if int(match[1]) > 12 or (match[2] == "." and int(match[3]) <= 12):
            return True
        if int(match[3]) > 12:
            return False
    return None


def _instant_from_number(number: float) -> datetime:
    """The ranges, which do not overlap, each cover at least the years 1973 to 2100."""
    if 20_000 <= number < 80_000:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
    for per_second in (1, 1e3, 1e6, 1e9):
        if 1e8 <= number / per_second < 1e11:
            return _UNIX_EPOCH + timedelta(seconds=number / per_second)
    raise ValueError(f"{number:g} is not a date; write it as YYYY-MM-DD")


def _zone_offset(name: str | None, seconds: int | None) -> int:
    if seconds is None and name is not None and name not in _ZONE_HOURS:
        raise ValueError(f"the time zone {name} is ambiguous; write an offset such as +02:00")
    return seconds if seconds is not None else _ZONE_HOURS[name or "UTC"] * 3600


def _instant_from_words(text: str, day_first: bool | None) -> datetime:
    order: bool | None = False
    if match := _YEAR_LAST.search(text):
        shown = _day_first_shown(text)
        order = day_first if shown is None else shown
        if order is None and int(match[1]) != int(match[3]):
            raise ValueError(f"{text!r} may have the day or the month first; write YYYY-MM-DD")
    # dateutil reads GMT+2 as POSIX does, two hours west, which is not what people mean.
    plain = re.sub(r"(?:GMT|UTC) ?(?=[+-]\d)", "", text)
    try:
        # It also fills what is absent from the default, so two defaults expose a partial date.
        first, second = (
            dateutil.parse(plain, default=default, dayfirst=bool(order), tzinfos=_zone_offset)
            for default in (datetime(2000, 1, 1, tzinfo=UTC), datetime(2004, 3, 3, tzinfo=UTC))
        )
    except dateutil.ParserError as error:
        raise ValueError(f"{text!r} is not a date ({error}); write it as YYYY-MM-DD") from None
    if first != second:
        raise ValueError(f"{text!r} lacks a day, a month or a year; write it as YYYY-MM-DD")
    return as_utc(first)
