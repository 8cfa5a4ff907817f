"""Amounts in a subject, and the complement of a bound on one: "fewer than 3" for "at least 3"."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

from autocast.questions.negation.tokens import (
    Edit,
    Token,
    Unsure,
    insert_before,
    remove_up_to,
    replace,
    spell,
    words,
)

_OPPOSITE_BOUNDS = {
    "no more than": "more than",
    "no fewer than": "fewer than",
    "no less than": "less than",
    "more than": "no more than",
    "over": "no more than",
    "at most": "more than",
    "fewer than": "at least",
    "less than": "at least",
    "at least": "fewer than",
    "most of": "no more than half of",
    "most": "no more than half of",
    "the majority of": "no more than half of",
    "a majority of": "no more than half of",
    ">": "≤",
    "≥": "<",
    "<": "≥",
    "≤": ">",
}
AMOUNTS = words(
    "majority minority plurality supermajority total number few lot couple pair half "
    "dozen hundred thousand million billion trillion percent share portion "
    "proportion fraction percentage minimum maximum combined "
    # "A barrel of oil", like "a typical home", stands for a kind and not for some one of them.
    "barrel gallon litre liter ounce pound ton tonne kilogram dollar euro bitcoin unit"
)
KINDS = words("typical average median random randomly given")
_AMOUNT = re.compile(
    r"half\b|\d+[a-z]+ of |an? (?:third|quarter|dozen|hundred|thousand|\w+illion) "
)
# Nobody asks whether exactly a million people will do something: it is a threshold.
_ROUND_AMOUNT = re.compile(
    r"(?:[1-9]\d*%|(?:one )?half|a third|two thirds) of "
    r"|(?:[\d,]+,000|[\d.]+ [mb]illion) (?:people|NAME|[a-z]+s)\b|[1-9]00 people\b"
)
_OR_MORE = re.compile(r"\S+ or more\b|[\d,]+\+ ")
_COMPARISON = re.compile(r"(?:more|fewer) (?!than|and|or)(?:NAME |[a-z]+ )?(?:people|[a-z]+s)\b")
_SOME_OF_A_LIST = re.compile(r"\w+ of (?:NAME |the )+, (?:NAME |the |, )+(?:and|or)(?: NAME| the)+")
_RIVALS = words("more less fewer rather other and or")
FRACTIONS = words("third quarter fourth fifth sixth eighth tenth")
QUANTIFIERS = words(
    "all both each every everyone everybody everything most many much few several some only "
    "exactly just about around approximately nearly almost roughly more less fewer at up under "
    "between half enough multiple various numerous dozens hundreds thousands millions billions "
    "not neither either any no over < > ≥ ≤ = + ~"
)


def is_bounded(subject: Sequence[Token]) -> bool:
    spelled = spell(subject)
    is_bound = find_opening(subject, _OPPOSITE_BOUNDS) or _OR_MORE.match(spelled)
    is_bound = is_bound or _ROUND_AMOUNT.match(spelled) or _COMPARISON.match(spelled)
    one = re.match(r"(?:at least (?:one|1)|one or more) (\S+)", spelled)
    return bool(is_bound) and not (one and one[1] not in AMOUNTS | FRACTIONS)


def negate_bound(subject: Sequence[Token], predicate: Sequence[Token]) -> list[Edit]:
    if not is_bounded(subject):
        return []
    opening = find_opening(subject, _OPPOSITE_BOUNDS)
    if opening is None:
        return _negate_threshold(subject, predicate)
    length = len(opening.split())
    amount = subject[length:]
    is_share = "half" in _OPPOSITE_BOUNDS[opening]
    if not amount or not (is_share or amount[0].is_number or _AMOUNT.match(spell(amount))):
        raise Unsure("its subject is quantified")
    _check_is_one_amount(amount)
    opposite = _fewer(amount) if opening == "at least" else _OPPOSITE_BOUNDS[opening]
    return [replace(subject[:length], opposite)]


def _negate_threshold(subject: Sequence[Token], predicate: Sequence[Token]) -> list[Edit]:
    """As in "3 million people", "5 or more banks", "100+ ships" and "more people … than"."""
    first, spelled = subject[0], spell(subject)
    if first.is_number and len(subject) > 3 and spell(subject[1:3]) == "or more":
        _check_is_one_amount(subject[3:])
        return [insert_before(first, _fewer(subject)), remove_up_to(subject[1], subject[3])]
    _check_is_one_amount(subject)
    if _ROUND_AMOUNT.match(spelled):
        return [insert_before(first, _fewer(subject))]
    if first.text.endswith("+"):
        return [replace([first], f"{_fewer(subject)} {first.text[:-1]}")]
    # In "more people earn less than before", the "than" belongs to another word.
    has_rival = any(token.entry.tag == "AJC" or token.word in _RIVALS for token in predicate)
    if _COMPARISON.match(spelled) and " than " in spell(predicate) and not has_rival:
        return [insert_before(first, "no")]
    raise Unsure("its subject is quantified")


def _check_is_one_amount(amount: Sequence[Token]) -> None:
    """As "rockets and shells" are, which are counted together."""
    has_several_parts = any(
        token.word in ("but", "any", "each", "every")
        or (token.word in ("and", "or") and (after.entry.tag != "NN2" or after.is_number))
        for token, after in pairwise([*amount, amount[0]])
    )
    if has_several_parts and not _SOME_OF_A_LIST.fullmatch(spell(amount)):
        raise Unsure("its subject has several parts")


def _fewer(amount: Sequence[Token]) -> str:
    is_measure = re.search(
        r"[%$€£]|\d[a-z]+ of|\b(?:half|percent|thirds?|quarters?)\b", spell(amount[:3])
    )
    return "less than" if is_measure else "fewer than"


def is_quantity(phrase: Sequence[Token]) -> bool:
    first = phrase[0]
    is_year = re.fullmatch(r"(?:19|20)\d\d", first.word.removesuffix("'s"))
    is_count = spell(phrase[1:2]) in ("people", "troops", "soldiers", "protesters")
    return first.word in QUANTIFIERS or (first.is_number and (is_count or not is_year))


def find_opening(phrase: Sequence[Token], openings: Iterable[str]) -> str | None:
    spelled = f"{spell(phrase)} "
    return next((each for each in openings if spelled.startswith(f"{each} ")), None)
