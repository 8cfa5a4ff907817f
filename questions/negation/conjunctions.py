"""What "and" joins. "Not A and B" has two readings, and "not both A and B" has one."""

import re
from collections.abc import Sequence

from autocast.questions.negation.tokens import (
    ARTICLES,
    PREPOSITIONS,
    Edit,
    Token,
    Unsure,
    insert_before,
    spell,
    words,
)

_UPWARD = words("greater more higher above over")
_DOWNWARD = words("less fewer lower below under")
# Words that govern two names at once, as "between" does.
_JOINT_NAMES = re.compile(
    r"(?:outside|excluding|(?:merger|(?:re)?unification|coalition|alliance) of)"
    r" (?:NAME |the |of )+and (?:the )?NAME"
)
_OPENS_ONE_THING = ARTICLES | words("its their his her")
# What comes before an "and" that lies within the description of a single object.
_DESCRIBES_OBJECT = re.compile(
    r"(?:\S+ ){1,3}(?:(?:an?|any|its|their|new) (?:\S+ ){1,6}(?:of|with|on|for)(?: \S+){1,6}"
    r"|(?:an?|any|its|their|new) .* (?:involving|regarding|concerning|over|about)(?: \S+){1,8}"
    r"|(?:\S+ ){1,3}(?:plan|proposal|bill|law|agreement|deal|resolution) (?:to|on)(?: \S+){1,6})"
)
_JOINT_SOURCE_OR_SUM = re.compile(
    r"\baccording to (?:the |NAME )+AND(?: the| NAME)+$|\bAND (?:the |NAME )+combined\b"
)


def joining_ands(tokens: Sequence[Token]) -> list[int]:
    """The places of each "and" that joins two claims, and not a range or two words of one name."""
    places = []
    is_in_range = False
    for at, token in enumerate(tokens):
        if token.word in ("between", "both") or _JOINT_NAMES.match(spell(tokens[at : at + 10])):
            is_in_range = True
        elif token.word == "and" and spell(tokens[at + 1 : at + 2]) != "including":
            if not is_in_range and not _is_within_phrase(tokens[:at], tokens[at + 1 :]):
                places.append(at)
            is_in_range = False
    return places


def add_both(clause: Sequence[Token]) -> list[Edit]:
    """The edit that brings both halves of a predicate under its "not", if it needs one."""
    places = joining_ands(clause)
    if not places:
        return []
    before, after = clause[: places[0]], clause[places[0] + 1 :]
    later_verbs = [at for at in places[1:] if opens_with_verb(clause[at + 1 :])]
    if after and not later_verbs and not words(", or") & {token.word for token in before}:
        if len(before) > 3 and before[-2].word == "to" and _are_verbs(before[-1], after[0]):
            return []  # "… pass a bill to repeal and replace it"
        if opens_with_verb(after) or (len(before) == 1 and _are_verbs(before[0], after[0])):
            # In "agree to resign and leave" the second verb is as much agreed to as the first.
            has_infinitive = any(
                token.word == "to" and opens_with_verb(before[at + 1 :])
                for at, token in enumerate(before)
            )
            return [] if has_infinitive else [insert_before(clause[0], "both")]
        if len(places) == 1 and (first := _first_of_pair(before, after)):
            return [insert_before(first, "both")]
    if all(_describes_object(clause[:at], clause[at + 1 :]) for at in places):
        return []
    raise Unsure("“and” may lie outside the negation")


def opens_with_verb(tokens: Sequence[Token]) -> bool:
    first = next((token for token in tokens if not token.is_adverb), None)
    return first is not None and (first.entry.verb_odds or 0) > 0


def _are_verbs(*tokens: Token) -> bool:
    return all(token.entry.verb_odds is not None for token in tokens)


def _describes_object(before: Sequence[Token], after: Sequence[Token]) -> bool:
    if _JOINT_SOURCE_OR_SUM.search(f"{spell(before)} AND {spell(after)}"):
        return True
    return (
        bool(after and _DESCRIBES_OBJECT.fullmatch(spell(before)))
        and after[0].word not in ARTICLES
        and not opens_with_verb(after)
    )


def _first_of_pair(before: Sequence[Token], after: Sequence[Token]) -> Token | None:
    """The start of "above 2 and below 3", "open and safe", "rice and wheat" or "Elm and Oak"."""
    if len(before) == 2 and _is_one_word(before[1:]) and _is_one_word(after):
        return before[1]
    if before[-1].word[:1].isdigit() and len(before) > 2 and before[-2].word in ("in", "for"):
        return before[-1] if after[0].is_number and _is_one_word(after) else None
    if before[-1].word.endswith("ly") and before[-1].is_adverb and after[0].word == "without":
        return before[-1]
    if _are_two_objects(before[1:], after):
        return before[1]
    if after[0].word in _DOWNWARD:
        return next((token for token in reversed(before) if token.word in _UPWARD), None)
    if re.match(r"be \S+ by ", spell(before)) and after[0].entry.tag in ("VVN", "VVD"):
        return before[1]
    start = next((at for at in range(len(before), 0, -1) if not before[at - 1].is_name), 0)
    has_article = after[0].word == "the"
    after = after[has_article:]
    end = next((at for at, token in enumerate(after) if not token.is_name), len(after))
    if not (0 < start < len(before) and end) or any(token.is_possessive for token in after[:end]):
        return None
    # "The US and Canada" are two, and "the Ports and Harbours" may be one.
    if before[start - 1].word == "the" and (has_article or before[-1].text.isupper()):
        start -= 1
    opens = start == 1 or before[start - 1].word in words("in on to against from by")
    closes = end == len(after) or after[end].word in PREPOSITIONS - {"of"}
    return before[start] if opens and closes else None


def _are_two_objects(first: Sequence[Token], rest: Sequence[Token]) -> bool:
    """As in "a strike and a lockout". In "the vote and the bill pass" a clause follows."""
    end = next((at for at, token in enumerate(rest) if token.word in PREPOSITIONS), len(rest))
    return all(
        re.fullmatch(r"(?:an?|the) [a-z]+", spell(each)) and each[1].entry.tag == "NN1"
        for each in (first, rest[:end])
    ) and not any((token.entry.verb_odds or -9) > -2 for token in rest[end + 1 :])


def _is_one_word(tokens: Sequence[Token]) -> bool:
    first, *rest = tokens
    is_whole = not rest or rest[0].word in PREPOSITIONS - {"of"}
    return is_whole and first.word[:1].isalnum() and not first.is_adverb


def _is_within_phrase(before: Sequence[Token], after: Sequence[Token]) -> bool:
    """As in "clearly and publicly", or before a single thing: "the fifth and final volume"."""
    if not before or not after:
        return False
    if (before[-1].word, after[0].word) == ("up", "running"):
        return True
    is_counted = re.search(r"\d(?: or more)? [a-z]+$", spell(before[-4:]))
    if is_counted and before[-1].entry.tag == after[0].entry.tag == "NN2":  # "90 cars and vans"
        return _is_one_word(after)
    if before[-1].word.endswith("ly") and before[-1].is_adverb and after[0].is_adverb:
        return True
    start = next((at for at in range(len(before), 0, -1) if not _is_modifier(before[at - 1])), 0)
    opener = before[start - 1] if start else before[0]
    has_opener = opener.word in _OPENS_ONE_THING or opener.is_possessive
    end = next((at for at, token in enumerate(after) if not _is_modifier(token)), len(after))
    nouns = after[end : end + 1]
    return (
        has_opener
        and start < len(before)
        and end > 0
        and any(noun.entry.tag == "NN1" and noun.word[:1].isalpha() for noun in nouns)
        and not any(token.entry.tag == "NN2" for token in after[end + 1 : end + 2])
    )


def _is_modifier(token: Token) -> bool:
    is_qualifier = token.is_name or token.is_number or token.entry.tag in ("AJ0", "ORD")
    is_qualifier |= "-" in token.word.strip("-")
    return is_qualifier and not token.is_possessive
