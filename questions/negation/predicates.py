"""Negate a predicate, where "not" is certain to reach over all of it."""

import re
from collections.abc import Sequence

from autocast.questions.negation.tokens import (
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

# What follows one of these is out of reach of the rules, and is negated along with the whole.
_OPENS_CLAUSE = RELATIVES | words("if when whether")
_OUTSCOPES_ANY_NEGATION = re.compile(
    r"\b(?:some(?:one|body|thing|time|where|day)?|several|because|unless|but|whereas|thereby"
    r"|rather|instead|or not|if so|if not)\b"
)
_OUTSCOPES_NOT = re.compile(
    r"(?<!\S)(?:each(?! other)|every(?:one|body|thing|where)?|only|then|and"
    r"|(?<!result )(?<!resulting )(?:on|in|for|during) "
    r"(?:at least(?! one (?!hundred|thousand|\S+illion))|\S+ or more|\S+ consecutive)"
    r"|while(?! (?:\S+ing|in|on|it|he|she|still)\b))(?!\S)"
)
# An "and" joins no two claims in a range, between adverbs, or in the description of one object.
_HARMLESS_AND = re.compile(
    r"\b(?:between|both)(?: and including)?\b(?:(?! and ).)* and\b|\b\w+ly and \w+ly\b"
    r"|\bup and running\b"
    r"|^(?:\S+ ){1,3}(?:an?|any|its|their) (?:(?!and )\S+ ){1,4}(?:of|with|involving|on|for) "
    r"(?:(?!and )\S+ ){1,6}and (?!an? |the )"
)
_NEGATIVES = words("no not never neither none nothing nobody")
_LASTING_VERBS = words("remain stay last continue keep maintain serve survive")
_OPPOSITE_PAIRS = {"either": ("or", "neither", "nor"), "neither": ("nor", "either", "or")}
_OPPOSITE_ADVERBS = {"ever": "never", "never": "ever", "still": "no longer"}


def check_reach(predicate: Sequence[Token]) -> None:
    """Refuse a predicate of which a part lies outside even a negative subject."""
    if found := _OUTSCOPES_ANY_NEGATION.search(spell(main_clause(predicate))):
        raise Unsure(f"“{found[0]}” may lie outside the negation")
    if spell(predicate[-2:]) == "or not":
        raise Unsure("it is not a yes-or-no question")


def _check_reach_of_not(predicate: Sequence[Token]) -> None:
    clause = main_clause(predicate)
    spelled = _HARMLESS_AND.sub("", spell(clause))
    if found := _OUTSCOPES_NOT.search(spelled):
        raise Unsure(f"“{found[0]}” may lie outside the negation")
    if "until" in spelled.split() and not any(each.word in _LASTING_VERBS for each in clause[:2]):
        raise Unsure("“not … until” has two readings")
    if _joining_verbs(predicate, "and"):
        raise Unsure("“and” may lie outside the negation")


def negate_predicate(predicate: Sequence[Token], verb: int) -> list[Edit]:
    """`predicate` starts with any adverbs, and has its verb at `verb`."""
    _check_reach_of_not(predicate)
    first = predicate[0]
    if any(token.word in words("not never each either neither") for token in predicate[1:verb]):
        raise Unsure("an adverb may lie outside the negation")
    if first.word in _OPPOSITE_PAIRS:
        return _swap_pair(predicate)
    if first.word in _OPPOSITE_ADVERBS:
        return [replace([first], _OPPOSITE_ADVERBS[first.word])]
    if negative := re.match(r"(?:not|fail to) ", spell(predicate)):
        if _joining_verbs(predicate, "or") or re.search(
            r"\b(?:either|nor|yet)\b", spell(predicate)
        ):
            raise Unsure("the reach of its own negative is unclear")
        return [remove_up_to(first, predicate[len(negative[0].split())])]
    if first.word in ("each", "not"):
        raise Unsure("an adverb may lie outside the negation")
    following = predicate[verb + 1 : verb + 3]
    if any(token.word in _NEGATIVES for token in following[:1]):
        return _drop_negative_object(following)
    word = "Not" if first.text.istitle() and first.word else "not"
    return [insert_before(first, word), *_widen_occasions(main_clause(predicate))]


def main_clause(predicate: Sequence[Token]) -> Sequence[Token]:
    ends = (at for at, token in enumerate(predicate) if token.word in _OPENS_CLAUSE)
    return predicate[: next(ends, len(predicate))]


def _widen_occasions(clause: Sequence[Token]) -> list[Edit]:
    """After "not", "on at least one day" must become "on any day"."""
    return [
        replace(clause[at + 1 : at + 4], "any")
        for at, token in enumerate(clause)
        if token.word in words("on in for during")
        and spell(clause[at + 1 : at + 4]) == "at least one"
    ]


def _joining_verbs(predicate: Sequence[Token], conjunction: str) -> list[Token]:
    """The conjunctions that a further verb seems to follow."""
    return [
        token
        for before, token, after in zip(predicate, predicate[1:], predicate[2:], strict=False)
        if token.word == conjunction
        and ((after.entry.verb_odds or 0) > 0 or (after.is_adverb and not before.is_adverb))
    ]


def _swap_pair(predicate: Sequence[Token]) -> list[Edit]:
    joint, new_opening, new_joint = _OPPOSITE_PAIRS[predicate[0].word]
    joints = [token for token in predicate if token.word == joint]
    if len(joints) != 1:
        raise Unsure(f"the reach of “{predicate[0].word}” is unclear")
    return [replace(predicate[:1], new_opening), replace(joints, new_joint)]


def _drop_negative_object(following: Sequence[Token]) -> list[Edit]:
    if len(following) < 2 or following[0].word != "no" or following[1].word == "longer":
        raise Unsure("it is already negative")
    if following[1].word in words("more less fewer later earlier higher lower greater"):
        return [remove_up_to(following[0], following[1])]
    if following[1].word == "one":
        raise Unsure("it is already negative")
    return [replace(following[:1], "any")]
