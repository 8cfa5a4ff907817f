"""Read the fields that several formats share. A fault is a `ValueError` that names the value."""

import ast
import html
import json
import math
import re
import string
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from autocast.common.cells import parse_instant, parse_number
from autocast.questions.records import Record, SetAside

# What reading raises where data is not laid out as expected.
FAULTS = (ValueError, ArithmeticError, LookupError, TypeError, AttributeError, RecursionError)
PROFILE_LINK = re.compile(r"/(memberships/|accounts/profile/)")

# Platforms write a day in year 9999 for "never".
_NEVER_YEAR = 9999
_YES_NO = dict.fromkeys(("yes", "y", "true", "t", "1", "1.0"), "yes")
_YES_NO |= dict.fromkeys(("no", "n", "false", "f", "0", "0.0"), "no")
_LINK = re.compile(r"https?://(?:[^\s<>\"()\[\]]|\([^\s<>\"()]*\))+")
_CONTROL = re.compile(r"[\x00-\x1f\x7f\u200b\ufeff]")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


def or_set_aside(
    place: str, read: Callable[..., Record | SetAside], *arguments: Any
) -> Record | SetAside:
    """`read(place, *arguments)`, or the reason why the record there cannot be read."""
    try:
        return read(place, *arguments)
    except KeyError as error:
        return SetAside(place, f"it has no {error}")
    except (ValueError, ArithmeticError) as error:
        return SetAside(place, str(error))
    except FAULTS as error:
        return SetAside(place, f"a field is of the wrong kind ({error})")


def storable(text: str) -> str:
    """Half an emoji, left by a cut through JSON text, has no form in UTF-8."""
    return _LONE_SURROGATE.sub("\N{REPLACEMENT CHARACTER}", text)


def read_text(cell: object) -> str | None:
    """None for a blank."""
    if isinstance(cell, dict | list):
        raise ValueError(f"{cell!r:.60} is not text")
    return None if cell is None or cell != cell else storable(str(cell).strip()) or None


def read_title(cell: object) -> str | None:
    """One line, in which the same letters are always the same characters."""
    words = _CONTROL.sub(" ", read_text(cell) or "").split()
    return unicodedata.normalize("NFC", " ".join(words)) or None


def join_paragraphs(*cells: object) -> str | None:
    return "\n\n".join(dict.fromkeys(filter(None, map(read_text, cells)))) or None


def read_time(cell: object, day_first: bool | None = None) -> datetime | None:
    moment = None if read_text(cell) is None else parse_instant(cell, day_first)
    return None if moment and moment.year == _NEVER_YEAR else moment


def read_count(cell: object) -> int | None:
    return None if read_text(cell) is None else int(parse_number(cell, decimal_comma=False))


def read_quantity(cell: object, is_date: bool) -> float:
    """A number, or a date as Unix seconds."""
    return parse_instant(cell).timestamp() if is_date else parse_number(cell)


def read_yes_no(cell: object) -> str:
    if answer := _YES_NO.get(str(cell).strip().casefold()):
        return answer
    raise ValueError(f"the answer {cell!r} is neither yes nor no")


def read_literal(cell: object) -> Any:
    """A list or mapping, which a CSV file holds as JSON or as Python prints it."""
    if not isinstance(cell, str):
        return cell
    with suppress(ValueError, RecursionError):
        return json.loads(cell)
    try:
        return ast.literal_eval(cell.strip())
    except (ValueError, SyntaxError, RecursionError, MemoryError):
        raise ValueError(f"{cell!r:.60} is not a whole list") from None


def read_texts(cell: object) -> tuple[str, ...]:
    """A list, or text with its items on lines or between bars, semicolons or commas."""
    if isinstance(cell, list | tuple):
        items = cell
    elif (text := read_text(cell)) is None:
        return ()
    elif text.startswith("["):
        items = read_literal(text)
    else:
        separator = next((each for each in "\n|;" if each in text), r",(?!\d{3}\b)")
        items = re.split(separator.replace("|", r"\|"), text)
    return tuple(filter(None, map(read_title, items)))


def read_choices(cell: object) -> tuple[str, ...]:
    """Like `read_texts`, but a blank would shift the letters of the choices after it."""
    listed = read_literal(cell) if str(cell).lstrip().startswith("[") else cell
    choices = read_texts(listed)
    if isinstance(listed, list) and len(listed) != len(choices):
        raise ValueError("one of its choices is blank")
    return choices


def links_in(text: str | None) -> tuple[str, ...]:
    return tuple(link.rstrip(".,;:!?'*") for link in _LINK.findall(text or ""))


def cited_in(text: str) -> list[str]:
    """The addresses in HTML, Markdown or plain text, but for those of people's profiles."""
    links = dict.fromkeys(links_in(unescape(text)))
    return [link for link in links if not PROFILE_LINK.search(link)]


def unescape(text: str) -> str:
    """Only whole entities: "?a=1&copy=2" is an address, not a copyright sign."""
    return re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), text)


def letter_of(index: int) -> str:
    """A to Z, and then AA, AB and so on."""
    earlier, last = divmod(index, 26)
    return (letter_of(earlier - 1) if earlier else "") + string.ascii_uppercase[last]


def choice_lettered(letter: object, choices: Sequence[str]) -> str:
    for index, choice in enumerate(choices):
        if letter_of(index) == str(letter).strip().upper():
            return choice
    raise ValueError(f"the answer {letter!r} is not one of its {len(choices)} choices")


def unix_microseconds(seconds: Sequence[float]) -> NDArray[np.int64]:
    times = np.array(seconds, np.float64)
    if not (np.abs(times) < datetime(_NEVER_YEAR, 1, 1, tzinfo=UTC).timestamp()).all():
        raise ValueError("a crowd point's time is not in Unix seconds")
    return np.rint(times * 1e6).astype(np.int64)


def legacy_position(position: float) -> float:
    """Metaculus once wrote 2 for an outcome below the range, and 3 for one above it."""
    if not -1 < position <= 3:
        raise ValueError(f"its answer {position:g} is not a position between 0 and 1")
    return {2.0: -math.inf, 3.0: math.inf}.get(position, position)
