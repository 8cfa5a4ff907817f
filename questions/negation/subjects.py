"""Negate a quantified subject. After one, "not" would deny too little: "Will any state not…"."""

import re
from collections.abc import Sequence
from itertools import pairwise

from autocast.questions.negation.amounts import (
    AMOUNTS,
    FRACTIONS,
    KINDS,
    QUANTIFIERS,
    find_opening,
    is_quantity,
    negate_bound,
)
from autocast.questions.negation.conjunctions import joining_ands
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
_OF_SOME_ONE = re.compile(
    r"(?:the )?(?:\S+ )?(?:leader|head|president|chief|NAME|chair|chairman|owner|founder|governor"
    r"|mayor|members|shares) of (an?|any) (?!.* (?:and|any) )"
)
# What follows these is part of the noun phrase that they are in.
_NESTED_OR = re.compile(
    r"\bsuch as [^,]*|\b(?:in|on|of|from|by) (?:(?:the )?(?:NAME )+(?:, )?)+or the(?: NAME)+$"
)
_NAME = r"(?:the )?NAME(?: NAME){0,2}"
# "The Arts and Local Sports Council" is one name.
_LIST_OF_NAMES = re.compile(rf"(?!the [^,]*and NAME NAME)(?:{_NAME} , )*{_NAME} (?:, )?and {_NAME}")
# What A and B may reach only when they are added up.
_SUM = re.compile(r"[%$€£]|\b(?:than|least|combined|total|majority|half|\S+illion)\b")
# Not "Reyes and the Secret of the Lake", which is a title.
_DEFINITE_PAIR = re.compile(r"the .* and the |.* and (?:its|his|her|their) ")
# "Experts from A or B", of which "no experts from A or B" is the complement.
_BARE_PLURAL = re.compile(
    r"(?!the |either |its )(?:[a-z]+ |NAME )?(?:members|experts|officials|troops|inspectors) "
    r"(?:from|of) (?!.*\b(?:and|an?|any)\b).*"
)
_SECOND_SUBJECT = re.compile(
    r"\b(?:or|and) (?:an?|the|any|another|one|no|at least)\b|[a-z] or(?: NAME)+$"
)
_PARTICULAR = re.compile(r"an? (?:recent|certain|particular|specific|upcoming) ")
# What A and B can only do together.
_JOINT_ACT = re.compile(
    r"both |all |(?:\w+ly )?(?:meet|agree|merge|marry|divorce|exchange \S+)"
    r"(?: (?:to|on|in|at|before|by|between|for|during)\b|$)"
    r"|\S+ (?:(?!the |with )\S+ ){0,5}(?:agreement|deal|ceasefire|treaty|talks|negotiations"
    r"|relations|ties|meeting|summit|merger|debate|war|clash|confrontation"
    r"|exchange|hands|married)\b(?!.* with )"
    r"|.*\b(?:each other|together|jointly|reunify|reunite)\b"
)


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
    if edits := negate_bound(subject) or negate_indefinite(subject):
        return edits
    if re.match(r"(?:(?:new|federal|NAME) )*legislation\b", spell(subject)):
        return [insert_before(subject[0], "no")]
    nors = [token for token in subject if token.word == "nor"]
    if subject[0].word == "neither" and len(nors) == 1:
        return [replace(subject[:1], "either"), replace(nors, "or")]
    if re.match(r"(?:both|all) (?!.*\b(?:or|any\w*|but|except)\b)", spell(subject)):
        return _float_quantifier(subject, predicate)
    head = _up_to(subject, RELATIVES)
    if re.fullmatch(
        r"(?:the )?(?:NAME )+(?:, )?at any (?:point|time)(?:(?! or| and).)*", spell(head)
    ):
        return [replace([next(token for token in head if token.word == "any")], "no")]
    if re.search(r"\b(?:and|or) the .*\b(?:that|which|who)\b", spell(subject[len(head) :])):
        raise Unsure("its subject has several parts")
    phrase = _RANGE.sub("", spell(head))
    if subject[0].word == "either" and "or" not in spell(subject).split():
        return [replace(subject[:1], "neither")]
    if subject[0].word == "either" or " or " in phrase:
        return _negate_alternatives(subject)
    if not is_quantity(subject) and (some := _OF_SOME_ONE.match(phrase)):
        if some[1] != "any":
            raise Unsure("its subject is quantified")
        return [replace([next(token for token in head if token.word == "any")], "no")]
    if is_quantity(subject) or _INNER_QUANTIFIER.search(phrase):
        raise Unsure("its subject is quantified")
    if joining_ands(head) and _is_several(head) and not _JOINT_ACT.match(spell(predicate)):
        return _deny_of_all(subject, predicate)
    return []


def negate_indefinite(phrase: Sequence[Token]) -> list[Edit]:
    """Turn "a", "any" or "at least one" into "no", and back."""
    opening = find_opening(phrase, _OPPOSITES)
    if opening is None:
        return []
    length = len(opening.split())
    rest = phrase[length:]
    noun = _up_to(rest, PREPOSITIONS | RELATIVES)
    if not opening.endswith(" of") and (
        (rest and is_quantity(rest) and not (opening in ARTICLES and rest[0].text[0].isdigit()))
        or (noun and noun[-1].word in FRACTIONS | AMOUNTS)
        or any(token.word in KINDS for token in noun)
        or (any(token.word in AMOUNTS for token in noun) and noun[-1].entry.tag != "NN1")
    ):
        raise Unsure("its subject is an amount")
    spelled = _NESTED_OR.sub("", _RANGE.sub("", spell(_up_to(rest, RELATIVES))))
    if _SECOND_SUBJECT.search(spelled):
        if opening in ("a", "an") and " and " not in spelled:
            return _negate_alternatives(phrase)
        raise Unsure("its subject has several parts")
    if any(token.word == "and" for token in noun) and not opening.endswith(" of"):
        raise Unsure("its subject has several parts")
    return [replace(phrase[:length], _OPPOSITES[opening])]


def _deny_of_all(subject: Sequence[Token], predicate: Sequence[Token]) -> list[Edit]:
    texts = {token.text for token in subject}
    first = _up_to(subject, words("and"))
    is_pair = (
        "," not in texts
        and len(joining_ands(subject)) == 1
        # Not "arts and crafts sales".
        and not any(one.entry.tag == other.entry.tag == "NN2" for one, other in pairwise(subject))
        and not any(token.word in PREPOSITIONS for token in first)
        and (first[-1].entry.tag == "NN2" or _DEFINITE_PAIR.match(spell(subject)))
    )
    is_list = (is_pair or _LIST_OF_NAMES.fullmatch(spell(subject))) and "&" not in texts
    has_scope = predicate[0].word in words("each either neither ever never not no still")
    if not is_list or has_scope or _SUM.search(spell(predicate)):
        raise Unsure("“not” after “A and B” would deny it of each")
    return [insert_before(predicate[0], "not all" if "," in texts else "not both")]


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
    if is_quantity(last) and last[0].word != "any":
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
    if len(noun) == len(first):
        return True
    return noun[-1].entry.tag == "NN2" and first[len(noun)].word not in ("on", "over", "about")


def _up_to(tokens: Sequence[Token], stops: frozenset[str]) -> Sequence[Token]:
    end = next((at for at, token in enumerate(tokens) if at and token.word in stops), len(tokens))
    return tokens[:end]
