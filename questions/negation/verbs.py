"""Find where the subject ends and the predicate begins."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise

from autocast.questions.negation.tokens import (
    ARTICLES,
    CONJUNCTIONS,
    DETERMINERS,
    FINITE_AUXILIARIES,
    MODALS,
    PREPOSITIONS,
    RELATIVES,
    SUBORDINATORS,
    Token,
    Unparsed,
    Unsure,
    spell,
    words,
)
from autocast.questions.negation.verb_scores import (
    OPENS_OBJECT,
    PRONOUNS,
    ends_noun_phrase,
    is_verbal_adverb,
    verb_score,
)

# Scores are log odds. The best verb needs this much, and this lead over the next best.
_LEAST_SCORE = -3.0
_LEAST_LEAD = 2.0
_OFTEN_A_VERB, _HARDLY_A_NOUN = -2.5, 2.5
_NO_VERB_AFTER = DETERMINERS | PREPOSITIONS | CONJUNCTIONS | MODALS | FINITE_AUXILIARIES
_NEVER_THE_VERB = (
    PREPOSITIONS | MODALS | words("still even further like up down out off well people")
)
_OBJECT_THEN_VERB = words("let help make see have hear watch")
_PLACE_AND_TIME = words("worldwide nationwide overall abroad overseas today tomorrow here there")
_REPORTING = words("say believe think allege claim suspect")
_ALSO_PARTICIPLES = words("set cut hit put run shut spread cast split hurt cost read bet forecast")
# Adjectives that can only be what is asked, when they end the question.
_VERDICT = re.compile(r"the [^,]+ (?:true|false|correct|real|(?:comput|prov|solv|decid)able)")
_PARTICIPLES = ("VVN", "VVD", "VBN", "VDN")


def find_verbs(body: Sequence[Token]) -> list[int]:
    """Each place at which the bare infinitive of "will" or "does" may be, likeliest first."""
    scores = {at: verb_score(body, at) for at in range(1, len(body)) if _could_be_verb(body, at)}
    _check_is_one_clause(body, scores)
    # Once a likely verb has been seen, later ones probably belong to other clauses.
    for at in list(scores):
        earlier = [each for each in scores if each < at and scores[each] > 0]
        if earlier:
            scores[at] = min(scores[at], scores[earlier[0]] - _discount(body, earlier[0], at))
    ranked = sorted(scores, key=scores.__getitem__, reverse=True)
    if not ranked or scores[ranked[0]] < _LEAST_SCORE:
        raise Unparsed("its main verb was not found")
    best, *others = ranked
    _check_subject_is_whole(body[: start_of_adverbs(body, best)])
    verb, *after = body[best : best + 2]
    # As in "Will the man police say stole it be tried?".
    if verb.word in _REPORTING and any(each.entry.is_inflected_verb for each in after):
        raise Unparsed("its subject holds another clause")
    return [
        best,
        *(at for at in others if scores[best] - scores[at] < _lead_needed(body, best, at)),
    ]


def find_complement(body: Sequence[Token]) -> int:
    """The place of what follows the subject after "is" or "has". Only short subjects are tried."""
    if body and body[0].word in PRONOUNS - {"i"} and len(body) > 1:
        return 1
    for at, token in enumerate(body[1:], 1):
        before, after = body[at - 1], body[at + 1 : at + 2]
        if token.word in PREPOSITIONS | SUBORDINATORS | CONJUNCTIONS | {","}:
            break
        if not ends_noun_phrase(before):
            continue
        is_quality = token.entry.tag in ("AJ0", "AJC", *_PARTICIPLES) and (
            not after or after[0].word in PREPOSITIONS | ARTICLES
        )
        if token.word in ARTICLES | {"going", "still", "been", "not", "ever"} or is_quality:
            # In "Is the bill passed in May legal?" the participle belongs to the subject.
            if is_quality and after and body[-1].entry.tag in ("AJ0", *_PARTICIPLES):
                break
            return at
    is_one_clause = not any(token.word in SUBORDINATORS | CONJUNCTIONS for token in body)
    if is_one_clause and _VERDICT.fullmatch(spell(body)) and ends_noun_phrase(body[-2]):
        return len(body) - 1
    raise Unparsed("the end of its subject was not found")


def start_of_adverbs(body: Sequence[Token], verb: int) -> int:
    """The place of the first adverb in "… officially announce", else that of the verb."""
    if verb > 2 and spell(body[verb - 2 : verb]) == "no longer":
        return verb - 2
    at = verb
    while at > 1 and is_verbal_adverb(body[at - 1]):
        if body[at - 1].word in words("all both") and body[at - 2].word in PREPOSITIONS:
            break
        at -= 1
        if at > 2 and body[at - 1].word in CONJUNCTIONS and is_verbal_adverb(body[at - 2]):
            at -= 1
    return at


def _check_is_one_clause(body: Sequence[Token], scores: dict[int, float]) -> None:
    """As in "Will A win or B resign?", where one negation would cover only half."""
    for first, second in pairwise(
        at for at, score in scores.items() if score > 1 and body[at].word not in _ALSO_PARTICIPLES
    ):
        between = {token.word for token in body[first:second]}
        if between & CONJUNCTIONS and not between & (SUBORDINATORS | {"between"}):
            raise Unsure("it asks more than one thing")


def _could_be_verb(body: Sequence[Token], at: int) -> bool:
    if body[at].entry.verb_odds is None or body[at].word in _NEVER_THE_VERB:
        return False
    start = start_of_adverbs(body, at)
    before = body[start - 1]
    if start == 1 and before.word in ("this", "that"):
        return True
    if start == 1 and before.is_name and before.is_possessive:  # "Will McDonald's sell…"
        return (body[at].entry.verb_odds or 0) > 1
    return not (before.word in _NO_VERB_AFTER | RELATIVES or before.is_possessive)


def _lead_needed(body: Sequence[Token], best: int, rival: int) -> float:
    """Less is needed over a word in the object, and more over one that `best` may depend on."""
    if rival > best and (
        body[best + 1].word in DETERMINERS
        or (body[best + 1].is_possessive and (body[best].entry.verb_odds or 0) > 0)
    ):
        return _LEAST_LEAD / 4
    if rival == best + 1 and _may_end_subject(body, best):
        return math.inf
    if rival > best or body[best].word == "be":
        return _LEAST_LEAD
    following = body[rival + 1].word
    if following == "," and rival == best - 2:  # "… censure, expel or fine"
        return math.inf
    if following in ("that", "to") or (body[best].word in _ALSO_PARTICIPLES and rival < best - 1):
        return 3 * _LEAST_LEAD
    return _LEAST_LEAD


def _may_end_subject(body: Sequence[Token], at: int) -> bool:
    """As "probe" does in "the Mars probe land safely", though it is more often a verb."""
    before, word, following = body[at - 1 : at + 2]
    return (
        body[0].word in ARTICLES
        and before.entry.tag != "NN2"
        and word.entry.can_be_noun
        and (word.entry.verb_odds or 0) < _HARDLY_A_NOUN
        and (following.entry.verb_odds or 0) > _OFTEN_A_VERB
    )


def _discount(body: Sequence[Token], first: int, later: int) -> float:
    """How much less likely `later` is than `first`, given that both look like verbs."""
    between = {token.word for token in body[first + 1 : later]}
    if body[later].word == "be":
        is_subjunctive = "that" in between and verb_score(body, first) >= 4
        return _LEAST_LEAD if is_subjunctive else -100.0
    if between & (SUBORDINATORS | words("before after until than as ,")):
        return _LEAST_LEAD if verb_score(body, first) >= 2 else -100.0
    return _LEAST_LEAD if body[first].word in _OBJECT_THEN_VERB else -100.0


def _could_be_new_verb(token: Token) -> bool:
    """A word before "the" that is not known to take it may be a verb that no lexicon has."""
    is_known = (
        token.entry.is_inflected_verb
        or token.is_adverb
        or token.word in _NO_VERB_AFTER | OPENS_OBJECT
    )
    return token.word[:1].isalpha() and not is_known and token.entry.verb_odds is None


def _check_subject_is_whole(subject: Sequence[Token]) -> None:
    """Refuse one that holds part of the predicate, or a clause that would take our verb."""
    last = subject[-1]
    is_adverb = last.is_adverb and last.word not in _PLACE_AND_TIME | {"more", "less"}
    if is_adverb or last.word in ("longer", "least"):
        raise Unsure("an adverb may lie outside the negation")
    # As in "Will the price people pay rise?".
    if re.search(r"\bthe [a-z]+ (?:people|we|they)$", spell(subject)) and ends_noun_phrase(
        subject[-2]
    ):
        raise Unparsed("its subject holds another clause")
    is_waiting = False
    for at, token in enumerate(subject[1:], 1):
        is_auxiliary = token.word in MODALS | FINITE_AUXILIARIES
        before = subject[at - 1]
        if token.word in DETERMINERS - {"whose"} and not is_waiting and _could_be_new_verb(before):
            raise Unparsed("its main verb was not found")
        if token.word in SUBORDINATORS:
            is_waiting = True
        elif is_auxiliary and not is_waiting:
            raise Unparsed("its subject holds another clause")
        elif (
            is_auxiliary
            or token.entry.is_inflected_verb
            or (token.entry.verb_odds is not None and before.word in RELATIVES)
        ):
            is_waiting = False
    if is_waiting:
        raise Unparsed("its subject holds another clause")
