"""Subjects joined by "and". "A and B not win" denies it of each, where one is enough."""

import re
from collections.abc import Sequence
from itertools import pairwise

from autocast.questions.negation.conjunctions import joining_ands
from autocast.questions.negation.tokens import (
    ARTICLES,
    PREPOSITIONS,
    Edit,
    Token,
    Unsure,
    insert_before,
    spell,
    up_to,
    words,
)

_NAME = r"(?:the )?NAME(?: NAME){0,2}"
# "The Arts and Local Sports Council" is one name.
_LIST_OF_NAMES = re.compile(rf"(?!the [^,]*and NAME NAME)(?:{_NAME} , )*{_NAME} (?:, )?and {_NAME}")
# What A and B may reach only when they are added up.
_SUM = re.compile(r"[%$€£]|\b(?:than|least|combined|total|majority|half|\S+illion)\b")
# Not "Reyes and the Secret of the Lake", which is a title.
_DEFINITE_PAIR = re.compile(r"the .* and the |.* and (?:its|his|her|their) ")
# What A and B can only do together.
_JOINT_ACT = re.compile(
    r"both |all |(?:\w+ly )?(?:meet|agree|clash|merge|marry|divorce|exchange \S+)"
    r"(?: (?:to|on|in|at|before|by|between|for|during)\b|$)"
    r"|\S+ (?:(?!the |with )\S+ ){0,5}(?:agreement|deal|ceasefire|treaty|talks|negotiations"
    r"|relations|ties|meeting|summit|merger|debate|war|clash|confrontation"
    r"|exchange|hands|married)\b(?!.* with )"
    r"|.*\b(?:each other|together|jointly|reunify|reunite)\b"
)


def negate_joint_subject(
    subject: Sequence[Token], head: Sequence[Token], predicate: Sequence[Token]
) -> list[Edit]:
    """No edits if the subject's `head` is one thing, or its parts act as one."""
    if joining_ands(head) and _is_several(head) and not _JOINT_ACT.match(spell(predicate)):
        return _deny_of_all(subject, predicate)
    return []


def _deny_of_all(subject: Sequence[Token], predicate: Sequence[Token]) -> list[Edit]:
    texts = {token.text for token in subject}
    first = up_to(subject, words("and"))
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


def _is_several(subject: Sequence[Token]) -> bool:
    """Whether a subject with "and" in it names several things, of which the verb may hold apart."""
    first = up_to(subject, words("and"))
    last = subject[len(first) + 1 :]
    if not last or last[0].word in ARTICLES:
        return True
    noun = up_to(first, PREPOSITIONS)
    if len(noun) == len(first):
        return True
    return noun[-1].entry.tag == "NN2" and first[len(noun)].word not in ("on", "over", "about")
