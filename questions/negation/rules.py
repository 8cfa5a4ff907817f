"""Negate a question by rule: in place where that is certain, and else in a plain wording."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from autocast.questions.negation.amounts import is_bounded
from autocast.questions.negation.clauses import (
    PER_OCCASION,
    negate_bracketed_alternative,
    negate_clause,
)
from autocast.questions.negation.conjunctions import opens_with_verb
from autocast.questions.negation.frames import TAKES_INFINITIVE, Frame, find_frame
from autocast.questions.negation.predicates import (
    check_reach,
    main_clause,
    negate_predicate,
)
from autocast.questions.negation.subjects import negate_indefinite
from autocast.questions.negation.tokens import (
    FINITE_AUXILIARIES,
    MODALS,
    SUBORDINATORS,
    Edit,
    Token,
    Unparsed,
    Unsure,
    apply_edits,
    spell,
    tokenize,
    words,
)
from autocast.questions.negation.verbs import find_complement, find_verbs, start_of_adverbs

# Raise it with any change that gives some question another negation.
RULES_VERSION = 4
PLAIN_OPENING = "Is “no” the answer to this question: "
# Parsing takes more than linear time. Real titles have up to about 500 characters.
MAX_PARSED_CHARACTERS = 1_000

_QUANTIFIED_SETTING = re.compile(
    r"\b(?:any\w*|ever|each|every|all|some\w*|either|or(?! before| after)"
    r"|single|consecutive|least|no|not|one"
    r"|twice|times|always|throughout|^through|until|entire|whole|for \S+ (?:day|week|month|year)s"
    r"|(?:in|on|for|during|at) an?|both|(?:two|three|four|five|\d) (?:day|quarter|occasion)s"
    r"|^(?:in|on|for) (?:NAME|\d{4}) and (?:NAME|\d{4})(?= ,))\b"
)
_STRETCH_OF_TIME = re.compile(r"\b(?:before|between|prior|within|during|ever)\b")
_BRACKETED_SUBJECT = re.compile(r"[(\[](?:or|and)\b")
_STATES = words("be have own hold live support remain")


@dataclass(frozen=True)
class Negation:
    """`method` is `override`, `imported`, `endpoint`, `rule` or `plain`."""

    text: str
    method: str
    needs_review: bool
    # Why it needs review.
    reason: str = ""
    is_scope_unclear: bool = False


@lru_cache(maxsize=16)  # The checks ask about one question several times.
def negate(question: str) -> Negation:
    """The exact complement of a true/false question, with no store and no network."""
    question = question.strip()
    if question.startswith(PLAIN_OPENING):
        return Negation(question.removeprefix(PLAIN_OPENING), "rule", False)
    try:
        if not 0 < len(question) <= MAX_PARSED_CHARACTERS:
            raise Unsure("it is too long to parse, or empty")
        edits = _negate_frame(question, find_frame(tokenize(question)))
    except Unsure as doubt:
        is_scope_unclear = not isinstance(doubt, Unparsed)
        return Negation(PLAIN_OPENING + question, "plain", True, str(doubt), is_scope_unclear)
    return Negation(apply_edits(question, edits), "rule", False)


def _negate_frame(question: str, frame: Frame) -> list[Edit]:
    if frame.auxiliary is None:
        return _negate_statement(frame)
    if frame.auxiliary.word in TAKES_INFINITIVE:
        splits = [(start_of_adverbs(frame.body, verb), verb) for verb in find_verbs(frame.body)]
    else:
        splits = [(find_complement(frame.body),) * 2]
    # Where the subject takes the negation, it does not matter which word is the verb.
    edits, *others = (_negate_at(question, frame, start, verb) for start, verb in splits)
    if any(other != edits for other in others):
        raise Unparsed("two words could be its main verb")
    if _QUANTIFIED_SETTING.search(frame.setting):
        edits += _move_setting_to_end(question, frame, frame.auxiliary, splits[0][0])
    return edits


def _negate_at(question: str, frame: Frame, start: int, verb: int) -> list[Edit]:
    """The predicate starts at `start` in the frame's body, and has its verb at `verb`."""
    subject, predicate = frame.body[:start], frame.body[start:]
    edits = negate_clause(subject, predicate, verb - start)
    is_quantified = edits[0].start < predicate[0].start
    if is_quantified and frame.has_member_label:
        raise Unsure("its label may say which one is meant")
    if not is_quantified and _BRACKETED_SUBJECT.search(
        question, subject[0].end, predicate[0].start
    ):
        return negate_bracketed_alternative(question, subject, predicate)
    if re.search(r"\bwill \((?:at least|any|an?|one|all)\b", question, re.IGNORECASE):
        raise Unsure("its subject is quantified")
    if not is_quantified and re.search(r"\(and\b", question[predicate[0].start :]):
        raise Unsure("“and” may lie outside the negation")
    may_change = _may_change(frame, predicate[verb - start :])
    is_counted = subject[0].word == "every" or edits[0].text.startswith("fewer than")
    if may_change and (is_counted or predicate[0].word in ("not", "never", "still", "no")):
        raise Unsure("it may hold at one time and not at another")
    if is_bounded(subject) and (may_change or PER_OCCASION.search(spell(main_clause(predicate)))):
        raise Unsure("its bound may hold for one occasion or for all")
    return edits


def _may_change(frame: Frame, predicate: Sequence[Token]) -> bool:
    """Whether it asks about a state over a stretch of time, in part of which it may not hold."""
    is_state = predicate[0].word in _STATES and not any(
        token.entry.tag in ("VVN", "VVD", "VBN") or token.word.endswith("ed")
        for token in predicate[1:3]
    )
    return is_state and bool(_STRETCH_OF_TIME.search(spell([*frame.lead, *frame.body])))


def _move_setting_to_end(question: str, frame: Frame, auxiliary: Token, start: int) -> list[Edit]:
    """In "At any time in May, will…" the "any" must come after the negation to fall under it."""
    setting = frame.setting
    is_movable = (
        re.fullmatch(r"(?:(?:at|in|on|for|during|within) any [^:]*|in \d{4} or \d{4}) ,", setting)
        and not re.search(r"\b(?:each|every|all|no|not)\b", setting)
        and not is_bounded(frame.body)
        and frame.body[0].word != "every"
        and not any(token.word in SUBORDINATORS for token in frame.body[start:])
    )
    if not is_movable:
        raise Unsure("its opening phrase would lie outside the negation")
    first, end = frame.lead[0], frame.body[-1].end
    end += len(question[end:].partition("?")[0].rstrip(" ."))
    phrase = first.word + question[first.end : frame.lead[-1].start]
    opening = auxiliary.word.capitalize() if first.text.istitle() else auxiliary.word
    return [Edit(first.start, auxiliary.end, opening), Edit(end, end, f" {phrase}")]


def _negate_statement(frame: Frame) -> list[Edit]:
    """Titles that are not inverted: "X will win", "Who will win? (X)" and "A ban by 2030?"."""
    body = frame.body
    wills = [at for at, token in enumerate(body) if token.word in MODALS]
    if not wills:
        return _negate_headline(body)
    subject, predicate = body[: wills[0]], body[wills[0] + 1 :]
    if body[wills[0]].word != "will" or len(wills) > 1 or not subject or not predicate:
        raise Unsure("it is not a yes-or-no question")
    verb = 1 if predicate[0].word in ("not", "never") and len(predicate) > 1 else 0
    if predicate[verb].entry.verb_odds is None or any(
        (token.entry.is_inflected_verb and token.entry.tag != "NN2")
        or (token.entry.verb_odds or 0) > 0
        or token.word in SUBORDINATORS | words(", is are")
        for token in subject[1:]
    ):
        raise Unsure("it is not a yes-or-no question")
    if subject[0].word in ("who", "which") and frame.has_member_label:
        check_reach(predicate)
        return negate_predicate(predicate, verb)
    if subject[0].word in SUBORDINATORS | {"why"} or is_bounded(subject):
        raise Unsure("it is not a yes-or-no question")
    return negate_clause(subject, predicate, verb)


def _negate_headline(body: Sequence[Token]) -> list[Edit]:
    if re.match(r"\S+ (?:NAME )*to ", spell(body)) and body[0].text[0].isupper():
        to = [token.word for token in body].index("to")
        if opens_with_verb(body[to + 1 :]):  # "Reyes to resign?"
            return negate_clause(body[:to], body[to:], 1)
    if len(body) < 2 or body[0].word not in ("a", "an", "any", "no") or "," in spell(body):
        raise Unsure("it is not a sentence")
    if any(token.word in FINITE_AUXILIARIES or token.entry.tag in ("VVZ", "VVD") for token in body):
        raise Unsure("it is not a yes-or-no question")
    check_reach(body)
    return negate_indefinite(body)
