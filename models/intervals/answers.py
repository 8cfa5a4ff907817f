"""Numeric answers as people write them."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from autocast.common.cells import AmbiguousNumberError, parse_number
from autocast.models.intervals.latex import evaluate_latex

LONGEST_ANSWER = 120

_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen"
_SMALL += " fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: value for value, word in enumerate(_SMALL.split())}
_WORDS |= {word: 10 * value for value, word in enumerate(_TENS.split(), 2)}
_POWERS = {"thousand": 3, "million": 6, "billion": 9, "trillion": 12, "quadrillion": 15}
_SCALES = {"dozen": 12.0, "hundred": 100.0, "bn": 1e9, "mn": 1e6, "tn": 1e12}
_SCALES |= {word: 10.0**power for word, power in _POWERS.items()}
# Only after a currency sign: 5m is otherwise a length, and 5k a race.
_MONEY_SCALES = {"k": 1e3, "m": 1e6, "b": 1e9}

_UNDER_100 = rf"(?:(?:{'|'.join(_TENS.split())})(?:[ -](?:{'|'.join(_SMALL.split()[1:10])}))?"
_UNDER_100 += rf"|{'|'.join(_SMALL.split())})\b"
_UNDER_1000 = rf"(?:{_UNDER_100} hundred(?:(?: and)? {_UNDER_100})?|{_UNDER_100})"
_POWER = rf" (?:{'|'.join(_POWERS)})\b"
_IN_WORDS = re.compile(rf"(?:{_UNDER_1000}{_POWER},?(?: and)? )*{_UNDER_1000}(?:{_POWER})?", re.I)
_DIGITS = r"(?:\d{1,3}(?:[ '’]\d{3})+(?!\d)|\d+|(?=[.,]\d))(?:[.,]\d+)*(?:[eE][+-]?\d+)?"
_QUANTITY = re.compile(
    rf"(?P<sign>[+-]?) ?(?:(?P<whole>\d+) (?=\d+/))?(?P<digits>{_DIGITS})"
    r"(?: ?/ ?(?P<under>\d+))?(?P<rest>.*)"
)
_UNIT = re.compile(
    r"(?:(?:square|sq|cubic|nautical|metric|light)[ -])?"
    r"(?:(?:(?:kilo|centi|milli|mega|giga)?(?:met(?:er|re)|gram|lit(?:er|re)|watt|second|byte)"
    r"|mile|yard|acre|hectare|pound|ounce|ton|tonne|gallon|pint|minute|hour|day|week|month|year"
    r"|degree|dollar|euro|volt|joule|calorie|unit)s?|cents|feet|foot|inch|inches|percent"
    r"|[kcmnμ]?m|[km]?g|m?s|ml|ft|lbs?|oz|mph|rpm|[kmg]?(?:hz|w|j|v|ev|pa)|°[cf]?)"
    r"(?:\^?[23])?(?:(?:/| per )(?:s|h|hr|second|hour)(?:\^?2)?)?",
    re.I,
)
_ASKS_FOR_A_QUANTITY = re.compile(
    r"\b(?:how (?:many|much|long|old|far|high|tall|big|large|fast|deep|wide|heavy|often)|number"
    r"|(?:what|which) year|when (?:did|was)|percent(?:age)?|total|value|calculate|compute|find"
    r"|length|height|distance|area|volume|speed|mass|weight|age|population|temperature|rate"
    r"|angle|measure|perimeter|probability|cost|price|amount|size|average|maximum|minimum)\b",
    re.I,
)
_ROUGHLY = re.compile(r"^(?:(?:about|approximately|approx\.|around|roughly|some) |[~≈] ?)", re.I)
_CURRENCY = re.compile(r"(?:US)?[$€£¥] ?")
_RANGE = re.compile(
    r"(?:over|under|nearly|almost|up to|at (?:least|most)|(?:more|less|fewer) than|between|[<>≤≥])"
    r" ?\$?\d.*|\$?\d[\d.,]*%? ?(?:-|to|or) ?\$?\d.*",
    re.I,
)
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"^\$(.+)\$$|^\\\((.+)\\\)$", r"\1\2"),
        (r"\\(?:text|textrm|textbf|mbox|mathrm) ?\{([^{}]*)\}", r" \1"),
        (r"\{,\}|, ?\\! ?", ","),
        (r"\\[,;! ]", " "),
        (r"\\([$%])", r"\1"),
        (r"\^ ?\{?\\circ\}?|°(?! ?[CF])", " degrees"),
        (r"%|\bper cent\b", " percent"),
        (r"[−–]", "-"),
        (r"\N{FRACTION SLASH}", "/"),
        (r"(?<=\d) ?[x×] ?(?=10 ?\^)", r"\\times"),
        (r"^[a-z] ?= ?|(?<=\w)\.$", ""),
        (r"(?i)^an? (?=dozen|hundred|thousand|[mb]illion)", "1 "),
    )
]
_SUPERSCRIPTS = re.compile("[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]+")


class Dropped(Exception):
    """A row that gives no question. The message is the reason that it is counted under."""


@dataclass(frozen=True)
class Quantity:
    """`unit` is set if the answer has one that its question does not name."""

    value: float
    unit: str = ""


def parse_answer(
    answer: object, question: str = "", decimal_comma: bool | None = False
) -> Quantity:
    """Read one answer, or raise `Dropped`. A percentage stays one: 12% is 12."""
    if isinstance(answer, bool) or len(str(answer)) > LONGEST_ANSWER:
        raise Dropped("not_a_number")
    text = _plain(str(answer))
    if "\\" not in text and _RANGE.fullmatch(text):
        raise Dropped("range_or_bound")
    try:
        value, unit = _value_and_unit(text, decimal_comma)
    except AmbiguousNumberError:
        raise
    except (ValueError, ArithmeticError):
        raise Dropped("not_a_number") from None
    if not math.isfinite(value):
        raise Dropped("not_a_number")
    # Rounded, so that 8.2 million equals 8,200,000.
    return Quantity(float(f"{value:.15g}") + 0.0, _unit_to_name(unit, question))


def parse_answers(
    answers: Sequence[object], question: str, decimal_comma: bool | None = False
) -> Quantity:
    """Read an answer's spellings. A name can have a number among its aliases, and is dropped."""
    if len(answers) == 1:
        return parse_answer(answers[0], question, decimal_comma)
    found = []
    for answer in answers:
        with suppress(Dropped):
            found.append(parse_answer(answer, question, decimal_comma))
    if not found:
        raise Dropped("not_a_number" if answers else "no_answer")
    is_asked = _ASKS_FOR_A_QUANTITY.search(question) and not found[0].unit
    is_meant = is_asked or 2 * len(found) > len(answers)
    if not is_meant or len({each.value for each in found}) > 1:
        raise Dropped("doubtful_alias")
    return found[0]


def _plain(text: str) -> str:
    # Unicode's normal form would turn 10³ into 103, and 6½ into 61/2.
    text = _SUPERSCRIPTS.sub(lambda match: f"^{match[0]}", re.sub("(?=[¼-¾⅐-⅞])", " ", text))
    text = unicodedata.normalize("NFKC", text).strip()
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return _ROUGHLY.sub("", " ".join(text.split()))


def _value_and_unit(text: str, decimal_comma: bool | None) -> tuple[float, str]:
    text, currencies = _CURRENCY.subn("", text)
    if "\\" in text or re.match(r"-?[\d.]+ ?\^", text):
        formula, unit = re.findall(r"(.*?)(?: ([a-zA-Z°][a-zA-Z /]*(?:\^[23])?))?$", text)[0]
        return evaluate_latex(formula), unit
    if words := _IN_WORDS.match(text):
        value, rest = _from_words(words[0]), text[words.end() :]
    elif (match := _QUANTITY.fullmatch(text)) and not re.match(r"0\d", match["digits"]):
        value, rest = _from_digits(match, decimal_comma), match["rest"]
    else:
        raise ValueError(text)
    if rest == "s":
        raise ValueError(f"{text} is a decade")
    scales = _SCALES | _MONEY_SCALES if currencies else _SCALES
    following = rest.split()
    while following and following[0].lower() in scales:
        value *= scales[following.pop(0).lower()]
    return value, " ".join(following)


def _from_digits(match: re.Match[str], decimal_comma: bool | None) -> float:
    value = parse_number(match["digits"], decimal_comma, is_localised=True)
    value = int(match["whole"] or 0) + value / int(match["under"] or 1)
    return -value if match["sign"] == "-" else value


def _from_words(text: str) -> float:
    total = group = 0.0
    for word in re.findall("[a-z]+", text.lower()):
        if word in _POWERS:
            total, group = total + group * _SCALES[word], 0
        else:
            group = group * 100 if word == "hundred" else group + _WORDS.get(word, 0)
    return total + group


def _unit_to_name(unit: str, question: str) -> str:
    """Words after a number are its unit only if a quantity was asked for: not so "48 Hours"."""
    asked = question.casefold().replace("%", " percent")
    if not unit or unit == "percent":
        return "" if unit in asked else unit
    if _ASKS_FOR_A_QUANTITY.search(question):
        stems = {word.removesuffix("s") for word in re.findall(r"[^\W\d]{2,}", asked)}
        if all(word.removesuffix("s") in stems for word in unit.casefold().split()):
            return ""
        if _UNIT.fullmatch(unit):
            return unit
    raise Dropped("number_among_words")
