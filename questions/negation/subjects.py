"""Negate a quantified subject. After one, "not" would deny too little: "Will any state not…"."""

import re
from collections.abc import Sequence

from autocast.questions.negation.amounts import (
    AMOUNTS,
    FRACTIONS,
    KINDS,
    QUANTIFIERS,
    find_opening,
    is_quantity,
    negate_bound,
)
from autocast.questions.negation.joint_subjects import negate_joint_subject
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
    up_to,
    words,
)

# Each opening and its complement. The first that matches is used.
_OPPOSITES = {
    "at least one of": "none of",
    "at least 1 of": "none of",
    "one or more of": "none of",
    "one or both of": "neither of",
    "any two": "no two",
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
    "some of": "none of",
    "some": "no",
    "another": "no other",
    "any": "no",
    "an": "no",
    "a": "no",
    "no": "any",
}
_INNER_QUANTIFIER = re.compile(
    r"\b(?:any\w*|each|every|either|some|ever|not|no|never|neither|nor|majority of)\b"
    r"|\bof (?:one|at least)\b"
)
_RANGE = re.compile(
    r"\bbetween (?:(?! and ).)* and\b"
    r"|\bor (?:more|less|fewer|higher|lower|greater|larger|stronger|older|later|above|below)\b"
)
_SAID_OF_A_KIND = re.compile(
    r"(?:still )?(?:cost|earn|be (?:worth|cheaper|\S+ (?:expensive|likely)|(?:more|less) than))\b"
)
# "The leader of a province" may be any one of them, and "the price of a ticket" is one figure.
_PEOPLE_OF = (
    "leader|head|president|chief|NAME|chair|chairman|owner|founder|governor|mayor|members|shares"
)
_OF_SOME_ONE = re.compile(rf"(?:the )?(?:\S+ )?(?:{_PEOPLE_OF}) of an? (?!.* (?:and|any) )")
# Not "the total of any fund" or "the absence of any deal".
_OF_ANY_ONE = re.compile(
    rf"(?:the )?(?:\S+ )?(?:{_PEOPLE_OF}|price|government|currency|population|capital)"
    r" of any (?!.* (?:and|any) )"
)
# What follows these is part of the noun phrase that they are in.
_NESTED_OR = re.compile(
    r"\bsuch as [^,]*|\b(?:in|on|of|from|by) (?:(?:the )?(?:NAME )+(?:, )?)+or the(?: NAME)+$"
)
# "Experts from A or B", of which "no experts from A or B" is the complement.
_BARE_PLURAL = re.compile(
    r"(?!the |either |its )(?:[a-z]+ |NAME )?(?:members|experts|officials|troops|inspectors) "
    r"(?:from|of) (?!.*\b(?:and|an?|any)\b).*"
    r"|(?:formal |official |new )?(?:talks|negotiations)"
    r" (?:between (?:(?! and ).)+ and|on|over|with) (?!.*\b(?:and|any|each)\b).*"
)
_SECOND_SUBJECT = re.compile(
    r"\b(?:or|and) (?:an?|the|any|another|one|no|at least)\b|[a-z] or(?: NAME)+$"
)
_SHARED = re.compile(r"[%$€£]|\b(?:all|every|majority|total|combined|least|than|more)\b")
_PARTICULAR = re.compile(r"an? (?:recent|certain|particular|specific|upcoming) ")


def negate_subject(subject: Sequence[Token], predicate: Sequence[Token]) -> list[Edit]:
    """The edits that negate the clause through its subject; none if the subject is definite."""
    if not subject or subject[0].text == "," or subject[0].word in PREPOSITIONS - QUANTIFIERS:
        raise Unsure("its subject was not found")
    if not subject[0].word and subject[0].text.lower() in QUANTIFIERS | _OPPOSITES.keys() | {"one"}:
        raise Unsure("its subject may be a name or a quantifier")
    if subject[0].word in ("a", "an") and (
        _SAID_OF_A_KIND.match(spell(predicate)) or _PARTICULAR.match(spell(subject))
    ):
        raise Unsure("its subject may be a kind, or a particular one")
    if edits := negate_bound(subject, predicate) or negate_indefinite(subject):
        return edits
    if re.match(r"(?:(?:new|federal|NAME) )*legislation\b", spell(subject)):
        return [insert_before(subject[0], "no")]
    nors = [token for token in subject if token.word == "nor"]
    if subject[0].word == "neither" and len(nors) == 1:
        return [replace(subject[:1], "either"), replace(nors, "or")]
    if re.match(r"(?:both|all) (?!.*\b(?:or|any\w*|but|except)\b)", spell(subject)):
        return _float_quantifier(subject, predicate)
    head = up_to(subject, RELATIVES)
    if re.fullmatch(
        r"(?:the )?(?:NAME )+(?:, )?at any (?:point|time)(?:(?! or| and).)*", spell(head)
    ):
        return [replace([next(token for token in head if token.word == "any")], "no")]
    if re.search(r"\b(?:and|or) the .*\b(?:that|which|who)\b", spell(subject[len(head) :])):
        raise Unsure("its subject has several parts")
    phrase = _RANGE.sub("", spell(head))
    if subject[0].word == "either" and "or" not in spell(subject).split():
        return [replace(subject[:1], "neither")]
    if any(each.text.lower() == "and/or" for each in head) and _SHARED.search(spell(predicate)):
        raise Unsure("“A and/or B” may do together what neither does alone")
    if subject[0].word == "either" or " or " in phrase:
        return _negate_alternatives(subject)
    if not is_quantity(subject) and _OF_ANY_ONE.match(phrase):
        return [replace([next(token for token in head if token.word == "any")], "no")]
    if is_quantity(subject) or _INNER_QUANTIFIER.search(phrase) or _OF_SOME_ONE.match(phrase):
        raise Unsure("its subject is quantified")
    return negate_joint_subject(subject, head, predicate)


def negate_indefinite(phrase: Sequence[Token]) -> list[Edit]:
    """Turn "a", "any" or "at least one" into "no", and back."""
    opening = find_opening(phrase, _OPPOSITES)
    if opening is None:
        return []
    length = len(opening.split())
    rest = phrase[length:]
    noun = up_to(rest, PREPOSITIONS | RELATIVES)
    if not opening.endswith(" of") and (
        (rest and is_quantity(rest) and not (opening in ARTICLES and rest[0].text[0].isdigit()))
        or (noun and noun[-1].word in FRACTIONS | AMOUNTS)
        or any(token.word in KINDS for token in noun)
        or (any(token.word in AMOUNTS for token in noun) and noun[-1].entry.tag != "NN1")
    ):
        raise Unsure("its subject is an amount")
    spelled = _NESTED_OR.sub("", _RANGE.sub("", spell(up_to(rest, RELATIVES))))
    if _SECOND_SUBJECT.search(spelled):
        if opening in ("a", "an") and " and " not in spelled:
            return _negate_alternatives(phrase)
        raise Unsure("its subject has several parts")
    if any(token.word == "and" for token in noun) and not opening.endswith(" of"):
        raise Unsure("its subject has several parts")
    return [replace(phrase[:length], _OPPOSITES[opening])]


def _float_quantifier(subject: Sequence[Token], predicate: Sequence[Token]) -> list[Edit]:
    """Turn "both A and B win" into "A and B not both win"."""
    rest = subject[2:] if subject[1].word == "of" else subject[1:]
    if not rest or is_quantity(rest) or rest[0].word in words("them us which that"):
        raise Unsure("its subject is quantified")
    if subject[0].text.istitle() or predicate[0].is_adverb:
        raise Unsure("its subject is quantified")
    return [
        remove_up_to(subject[0], rest[0]),
        insert_before(predicate[0], f"not {subject[0].word}"),
    ]


def _negate_alternatives(subject: Sequence[Token]) -> list[Edit]:
    """Turn "A or B" into "neither A nor B", if the "or" joins whole subjects."""
    places = [at for at, token in enumerate(subject) if token.word == "or"]
    has_either = subject[0].word == "either"
    if places and spell(subject[places[0] :]).startswith("or any "):
        places = places[:1]  # Any later "or" lies under the "any".
    if _BARE_PLURAL.fullmatch(spell(subject)):
        return [insert_before(subject[0], "no")]
    if len(places) != 1 or any(token.word == "and" for token in subject):
        raise Unsure("its subject has several parts")
    first, last = subject[has_either : places[0]], subject[places[0] + 1 :]
    if not first or not last or is_quantity(first):
        raise Unsure("its subject is quantified")
    is_nested = any(
        token.word in PREPOSITIONS | RELATIVES or token.entry.tag in ("VVG", "VVN")
        for token in first[1:]
    )
    if is_nested and not has_either:
        raise Unsure("the reach of “or” in its subject is unclear")
    neither = replace(subject[:1], "neither") if has_either else insert_before(first[0], "neither")
    if spell(last[:2]) == "one of":
        return [neither, replace([subject[places[0]], last[0]], "nor any")]
    if is_quantity(last) and last[0].word != "any":
        raise Unsure("its subject is quantified")
    return [neither, replace([subject[places[0]]], "nor")]
