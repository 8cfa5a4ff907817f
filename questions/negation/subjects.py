"""Negate a quantified subject. After one, "not" would deny too little: "Will any state not…"."""

import re
from collections.abc import Sequence

from autocast.questions.negation.tokens import (
    ARTICLES,
    PREPOSITIONS,
    RELATIVES,
    Edit,
    Token,
    Unsure,
    insert_before,
    remove_up_to,
    replace,
    spell,
    words,
)

# Each opening and its complement. The first that matches is used.
_OPPOSITES = {
    "at least one of": "none of",
    "at least 1 of": "none of",
    "one or more of": "none of",
    "any one of": "none of",
    "any of": "none of",
    "one of": "none of",
    "either of": "neither of",
    "none of": "any of",
    "neither of": "either of",
    "at least one": "no",
    "at least 1": "no",
    "one or more": "no",
    "no one": "anyone",
    "nobody": "anybody",
    "nothing": "anything",
    "anyone": "no one",
    "someone": "no one",
    "anybody": "nobody",
    "somebody": "nobody",
    "anything": "nothing",
    "something": "nothing",
    "another": "no other",
    "any": "no",
    "an": "no",
    "a": "no",
    "no": "any",
}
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
    ">": "≤",
    "≥": "<",
    "<": "≥",
    "≤": ">",
}
_AMOUNTS = words(
    "majority minority plurality supermajority total number few lot couple pair half "
    "dozen hundred thousand million billion trillion percent share portion "
    "proportion fraction percentage minimum maximum combined "
    # "A barrel of oil" and "a typical home" stand for a kind, not for some one of them.
    "barrel gallon litre liter ounce pound ton tonne kilogram dollar euro bitcoin unit "
    "typical average median random randomly given"
)
_FRACTIONS = words("third quarter fourth fifth sixth eighth tenth")
_QUANTIFIERS = words(
    "all both each every everyone everybody everything most many much few several some only "
    "exactly just about around approximately nearly almost roughly more less fewer at up under "
    "between half enough multiple various numerous dozens hundreds thousands millions billions "
    "not neither either any no over < > ≥ ≤ ="
)
_INNER_QUANTIFIER = re.compile(
    r"\b(?:any\w*|each|every|either|some|ever|not|no|never|neither|nor)\b|\bof (?:one|at least)\b"
)
_RANGE = re.compile(r"\bbetween (?:(?! and ).)* and\b|\bor (?:more|less|fewer|higher|lower)\b")
_SAID_OF_A_KIND = re.compile(r"(?:still )?(?:cost|earn|be (?:worth|cheaper|\S+ expensive))\b")
# What A and B can only do together.
_JOINT_ACT = re.compile(
    r"both |(?:meet|agree|merge|marry|divorce)(?: (?:to|on|in|at|before|by|between|for|during)\b|$)"
    r"|\S+ (?:(?!the |with )\S+ ){0,5}(?:agreement|deal|ceasefire|treaty|talks|negotiations"
    r"|relations|meeting|summit|merger|debate|war)\b(?!.* with )|.*\b(?:each other|together)\b"
)


def negate_subject(subject: Sequence[Token], predicate: Sequence[Token]) -> list[Edit]:
    """The edits that negate the clause through its subject; none if the subject is definite."""
    if not subject or subject[0].text == "," or subject[0].word in PREPOSITIONS - _QUANTIFIERS:
        raise Unsure("its subject was not found")
    if not subject[0].word and subject[0].text.lower() in _QUANTIFIERS | _OPPOSITES.keys() | {
        "one"
    }:
        raise Unsure("its subject may be a name or a quantifier")
    if subject[0].word in ("a", "an") and _SAID_OF_A_KIND.match(spell(predicate)):
        raise Unsure("its subject may stand for a kind")
    if edits := _negate_bound(subject) or negate_indefinite(subject):
        return edits
    if re.match(r"(?:(?:new|federal|NAME) )*legislation\b", spell(subject)):
        return [insert_before(subject[0], "no")]
    nors = [token for token in subject if token.word == "nor"]
    if subject[0].word == "neither" and len(nors) == 1:
        return [replace(subject[:1], "either"), replace(nors, "or")]
    head = _up_to(subject, RELATIVES)
    phrase = _RANGE.sub("", spell(head))
    if subject[0].word == "either" or " or " in phrase:
        return _negate_alternatives(subject)
    if _is_quantity(subject) or _INNER_QUANTIFIER.search(phrase):
        raise Unsure("its subject is quantified")
    if " and " in phrase and _is_several(head) and not _JOINT_ACT.match(spell(predicate)):
        raise Unsure("“not” after “A and B” would deny it of each")
    return []


def negate_indefinite(phrase: Sequence[Token]) -> list[Edit]:
    """Turn "a", "any" or "at least one" into "no", and back."""
    opening = _opening(phrase, _OPPOSITES)
    if opening is None:
        return []
    length = len(opening.split())
    rest = phrase[length:]
    noun = _up_to(rest, PREPOSITIONS | RELATIVES)
    if not opening.endswith(" of") and (
        (rest and _is_quantity(rest) and not (opening in ARTICLES and rest[0].text[0].isdigit()))
        or (noun and noun[-1].word in _FRACTIONS)
        or any(token.word in _AMOUNTS for token in noun)
    ):
        raise Unsure("its subject is an amount")
    spelled = _RANGE.sub("", spell(_up_to(rest, RELATIVES)))
    if re.search(r"\b(?:or|and) (?:an?|the|any|another|one|no|at least)\b", spelled):
        if opening in ("a", "an") and " and " not in spelled:
            return _negate_alternatives(phrase)
        raise Unsure("its subject has several parts")
    if any(token.word == "and" for token in noun) and not opening.endswith(" of"):
        raise Unsure("its subject has several parts")
    return [replace(phrase[:length], _OPPOSITES[opening])]


def is_bounded(subject: Sequence[Token]) -> bool:
    spelled = spell(subject)
    is_bound = _opening(subject, _OPPOSITE_BOUNDS) or re.match(r"\S+ or more\b", spelled)
    one = re.match(r"(?:at least (?:one|1)|one or more) (\S+)", spelled)
    return bool(is_bound) and not (one and one[1] not in _AMOUNTS | _FRACTIONS)


def _negate_bound(subject: Sequence[Token]) -> list[Edit]:
    spelled = spell(subject)
    if re.match(r"\S+ or more\b", spelled) and subject[0].is_number and subject[0].word != "one":
        edits = [insert_before(subject[0], _fewer(subject)), remove_up_to(subject[1], subject[3])]
        return edits if len(subject) > 3 else []
    opening = _opening(subject, _OPPOSITE_BOUNDS)
    if opening is None:
        return []
    length = len(opening.split())
    amount = subject[length:]
    if not is_bounded(subject):
        return []
    if not amount or not (amount[0].is_number or amount[0].word == "half"):
        raise Unsure("its subject is quantified")
    if re.search(r"\b(?:and|or|but|any|each|every)\b", spell(amount)):
        raise Unsure("its subject has several parts")
    opposite = _fewer(amount) if opening == "at least" else _OPPOSITE_BOUNDS[opening]
    return [replace(subject[:length], opposite)]


def _fewer(amount: Sequence[Token]) -> str:
    is_measure = re.search(r"[%$€£]|\b(?:half|percent|thirds?|quarters?)\b", spell(amount[:3]))
    return "less than" if is_measure else "fewer than"


def _negate_alternatives(subject: Sequence[Token]) -> list[Edit]:
    """Turn "A or B" into "neither A nor B", if the "or" joins whole subjects."""
    places = [at for at, token in enumerate(subject) if token.word == "or"]
    has_either = subject[0].word == "either"
    if len(places) != 1 or any(token.word == "and" for token in subject):
        raise Unsure("its subject has several parts")
    first, last = subject[has_either : places[0]], subject[places[0] + 1 :]
    if not first or not last or _is_quantity(first):
        raise Unsure("its subject is quantified")
    is_nested = any(
        token.word in PREPOSITIONS | RELATIVES or token.entry.tag in ("VVG", "VVN")
        for token in first[1:]
    )
    if is_nested and not has_either:
        raise Unsure("the reach of “or” in its subject is unclear")
    if _is_quantity(last) and last[0].word != "any":
        raise Unsure("its subject is quantified")
    neither = replace(subject[:1], "neither") if has_either else insert_before(first[0], "neither")
    return [neither, replace([subject[places[0]]], "nor")]


def _is_several(subject: Sequence[Token]) -> bool:
    """Whether a subject with "and" in it names several things, of which the verb may hold apart."""
    first = _up_to(subject, words("and"))
    last = subject[len(first) + 1 :]
    if not last or last[0].word in ARTICLES:
        return True
    noun = _up_to(first, PREPOSITIONS)
    return len(noun) == len(first) or noun[-1].entry.tag == "NN2"


def _is_quantity(phrase: Sequence[Token]) -> bool:
    first = phrase[0]
    is_year = re.fullmatch(r"(?:19|20)\d\d", first.word.removesuffix("'s"))
    return first.word in _QUANTIFIERS or (first.is_number and not is_year)


def _opening(phrase: Sequence[Token], openings: dict[str, str]) -> str | None:
    spelled = f"{spell(phrase)} "
    return next((each for each in openings if spelled.startswith(f"{each} ")), None)


def _up_to(tokens: Sequence[Token], stops: frozenset[str]) -> Sequence[Token]:
    end = next((at for at, token in enumerate(tokens) if at and token.word in stops), len(tokens))
    return tokens[:end]
