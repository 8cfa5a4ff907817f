"""Negate a predicate, where "not" is certain to reach over all of it."""

import re
from collections.abc import Sequence
from itertools import pairwise

from autocast.questions.negation.conjunctions import add_both, opens_with_verb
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
    r"\b(?:some(?:where|day|time|(?! point))|several|because|unless|but|whereas|thereby|rather"
    r"|instead|or not|if so|if not)\b"
)
_OFFERS_CHOICE = re.compile(
    r"\b(?:or not$|yes or no|true or false|if and only if"
    r"|(?:higher|lower) (?:, the same , )?or (?:higher|lower))\b"
)
_OUTSCOPES_NOT = re.compile(
    r"(?<!\S)(?:^\S+ only|then"
    r"|(?<!result )(?<!resulting )(?:on|in|for|during) "
    r"(?:at least|\S+ or more|\S+ consecutive"
    r"|(?:more than \S+|most|(?<!in )(?:two|three|four|five|\d\d?)|\S+(?= quarters))"
    r" (?:day|month|quarter|occasion)s)"
    r"|while(?! (?:\S+ing|in|on|it|he|she|still|(?:NAME )+is)\b))(?!\S)"
)
# After "not", each of these must become "any".
_EXISTENTIALS = re.compile(
    r"(?:on|in|during) at least one(?! hundred| thousand| \S+illion)|at some(?= point)"
    r"|(?!by |for )\S+ one or more"
)
# "Not … each" and "not … someone" deny too little, and these do not.
_UNDER_NOT = {"each": "every"} | {f"some{end}": f"any{end}" for end in ("one", "body", "thing")}
_OUTSCOPES_OWN_NEGATIVE = re.compile(r"\b(?:either|nor|yet)\b|^fail .*\b(?:any|each|every)\b")
_NEW_SUBJECT = re.compile(r"(?:(, and)|\band|\bor)(?: NAME)+$")
# "Not in at least 3 states" has two readings, and "in fewer than 3 states" has one. Only places
# and days are counted so: one who does not "win in at least 3 rounds" may not win at all.
_IN_AT_LEAST = re.compile(
    r"(?!.*\b(?:any\w*|each|every|and|or(?! more)|no|not|fail|to)\b)"
    r"((?:\S+ ){1,4}(?:in(?=(?: \S+){3,6} (?:states|provinces|countries|nations|cities|counties"
    r"|districts|regions|areas)\b)|on(?=(?: \S+){3,4} days\b))) (?:at least \w+|\w+ or more) .*"
)
# "Not … for 3 consecutive days" has two readings, and "never" has one.
_STREAK = re.compile(
    r"(?!.*\b(?:any\w*|each|every|and|or|no|not|fail|to|until|that|if)\b)(?!be |have )"
    r"(?:\S+ ){1,6}for (?:at least )?\w+ consecutive (?:\S+ )?\S+s"
    r"(?: (?:before|by|in|during) .*)?"
)
_NEGATIVES = words("no not never neither none nothing nobody")
_LASTING_VERBS = words("remain stay last continue keep maintain serve survive")
_OPPOSITE_PAIRS = {"either": ("or", "neither", "nor"), "neither": ("nor", "either", "or")}
_OPPOSITE_ADVERBS = {"ever": "never", "never": "ever", "still": "no longer"}


def check_reach(predicate: Sequence[Token]) -> None:
    """Refuse a predicate of which a part lies outside even a negative subject."""
    if found := _OUTSCOPES_ANY_NEGATION.search(spell(main_clause(predicate))):
        raise Unsure(f"“{found[0]}” may lie outside the negation")
    if _joins_clauses(main_clause(predicate)) or (
        ", and" in spell(predicate) and _joins_clauses(predicate)
    ):
        raise Unsure("it asks more than one thing")
    if _OFFERS_CHOICE.search(spell(predicate)):
        raise Unsure("it is not a yes-or-no question")


def _check_reach_of_not(predicate: Sequence[Token]) -> None:
    clause = main_clause(predicate)
    # How a thing is done, as in "by staying for 30 days", cannot lie outside its negation.
    spelled = re.sub(r" by [a-z]+ing .*", "", _EXISTENTIALS.sub("", spell(clause)))
    if found := _OUTSCOPES_NOT.search(spelled):
        raise Unsure(f"“{found[0]}” may lie outside the negation")
    if "until" in spelled.split() and not any(each.word in _LASTING_VERBS for each in clause[:2]):
        raise Unsure("“not … until” has two readings")
    if _joins_verbs(predicate[len(clause) :], "and"):
        raise Unsure("“and” may lie outside the negation")


def negate_predicate(predicate: Sequence[Token], verb: int) -> list[Edit]:
    """`predicate` starts with any adverbs, and has its verb at `verb`."""
    if (count := _IN_AT_LEAST.fullmatch(spell(predicate))) and not verb:
        at = len(count[1].split())
        bound = predicate[at : at + 3]
        number = bound[2] if bound[0].word == "at" else bound[0]
        if number.is_number and number.word not in ("one", "1"):
            return [replace(bound, f"fewer than {number.text}")]
    if _STREAK.fullmatch(spell(predicate)) and not verb and predicate[0].word not in _LASTING_VERBS:
        return [insert_before(predicate[0], "never")]
    _check_reach_of_not(predicate)
    both = add_both(main_clause(predicate))
    first = predicate[0]
    is_plain = first.word not in words("not no never ever still either neither fail each")
    widened = [*both, *_widen(main_clause(predicate))]
    if widened and not is_plain:
        raise Unsure("part of its predicate may lie outside the negation")
    if any(token.word in words("not never each either neither") for token in predicate[1:verb]):
        raise Unsure("an adverb may lie outside the negation")
    if first.word in _OPPOSITE_PAIRS:
        return _swap_pair(predicate)
    if first.word in ("still", "no") and _may_join_verbs(predicate):
        raise Unsure("an adverb may lie outside the negation")
    if first.word == "no":
        return [replace(predicate[:2], "still")]
    if first.word in _OPPOSITE_ADVERBS:
        return [replace([first], _OPPOSITE_ADVERBS[first.word])]
    if negative := re.match(r"(?:not|fail to) ", spell(predicate)):
        if _may_join_verbs(predicate) or _OUTSCOPES_OWN_NEGATIVE.search(spell(predicate)):
            raise Unsure("the reach of its own negative is unclear")
        return [remove_up_to(first, predicate[len(negative[0].split())])]
    if first.word in ("each", "not"):
        raise Unsure("an adverb may lie outside the negation")
    following = predicate[verb + 1 : verb + 3]
    if any(token.word in _NEGATIVES for token in following[:1]) and spell(following) != "not to":
        if widened or re.search(r"\bor (?:an?|the)\b", spell(predicate)):
            raise Unsure("it is already negative")
        return _drop_negative_object(following)
    word = "Not" if first.text.istitle() and first.word else "not"
    return [insert_before(first, word), *widened]


def widen_time(predicate: Sequence[Token]) -> list[Edit]:
    """After a negative subject too, "at some point" must become "at any point"."""
    clause = main_clause(predicate)
    places = (at for at in range(len(clause)) if spell(clause[at : at + 3]) == "at some point")
    return [replace([clause[at + 1]], "any") for at in places]


def main_clause(predicate: Sequence[Token]) -> Sequence[Token]:
    ends = (at for at, token in enumerate(predicate) if token.word in _OPENS_CLAUSE)
    return predicate[: next(ends, len(predicate))]


def _widen(clause: Sequence[Token]) -> list[Edit]:
    found = ((at, _EXISTENTIALS.match(spell(clause[at : at + 5]))) for at in range(len(clause)))
    edits = [replace(clause[at + 1 : at + len(m[0].split())], "any") for at, m in found if m]
    return edits + [
        replace([token], "every one" if words_at == "each of" else _UNDER_NOT[token.word])
        for at, token in enumerate(clause)
        if token.word in _UNDER_NOT and (words_at := spell(clause[at : at + 2])) != "each other"
    ]


def _joins_verbs(tokens: Sequence[Token], conjunction: str) -> bool:
    return any(
        token.word == conjunction and opens_with_verb(tokens[at + 1 :])
        for at, token in enumerate(tokens)
    )


def _may_join_verbs(tokens: Sequence[Token]) -> bool:
    pairs = pairwise(tokens)
    return any(one.word == "or" and other.entry.verb_odds is not None for one, other in pairs)


def _joins_clauses(tokens: Sequence[Token]) -> bool:
    """As in "…, and Vance veto it", or "… or Vance resign"."""
    return any(
        (found := _NEW_SUBJECT.search(spell(tokens[:at])))
        and token.entry.verb_odds is not None
        and (found[1] or token.entry.verb_odds > 1)
        for at, token in enumerate(tokens)
    )


def _swap_pair(predicate: Sequence[Token]) -> list[Edit]:
    joint, new_opening, new_joint = _OPPOSITE_PAIRS[predicate[0].word]
    joints = [token for token in predicate if token.word == joint]
    if len(joints) > 1 and opens_with_verb(predicate[1:]):
        joints = [
            each for each in joints if opens_with_verb(predicate[predicate.index(each) + 1 :])
        ]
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
