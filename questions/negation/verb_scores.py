"""How likely a word is to be the main verb, in log odds, from the words beside it."""

from collections.abc import Sequence

from autocast.questions.negation.tokens import (
    DETERMINERS,
    FINITE_AUXILIARIES,
    MODALS,
    PREPOSITIONS,
    Token,
    words,
)

PRONOUNS = words("i we you he she it they there anyone anybody someone somebody anything")
OPENS_OBJECT = DETERMINERS | words("more less fewer it them him itself all both either some")
_OPENS_CHANGE = words("more less at over")
_PARTICLES = words("up down out off above below over under into")
_VERBAL_ADVERBS = words(
    "ever never not still again also either neither both all each first otherwise further "
    "always soon next"
)
_HEDGES = words("only probably possibly likely nearly barely hardly mostly usually")


def verb_score(body: Sequence[Token], at: int) -> float:
    if body[at].word == "be":
        return 12.0
    odds = body[at].entry.verb_odds or 0.0
    # Brackets, which are left out of the body, usually follow the last word of a noun phrase.
    odds += 1.5 * (_follows_bracket(body, at) - _follows_bracket(body, at + 1))
    return odds + _evidence_before(body[at - 1]) + _evidence_after(body[at + 1 : at + 3])


def is_verbal_adverb(token: Token) -> bool:
    if token.word in _VERBAL_ADVERBS:
        return True
    return token.is_adverb and token.word.endswith("ly") and token.word not in _HEDGES


def ends_noun_phrase(token: Token) -> bool:
    return not token.is_possessive and (
        token.is_name or token.is_number or token.entry.tag.startswith(("NN", "NP"))
    )


def _follows_bracket(body: Sequence[Token], at: int) -> bool:
    return at < len(body) and body[at].start - body[at - 1].end > len(" () ")


def _evidence_before(token: Token) -> float:
    if token.word in PRONOUNS or (is_verbal_adverb(token) and token.word not in ("first", "next")):
        return 4.0
    if token.entry.tag == "NN2" or token.word == "people":
        return 2.5
    if token.is_name or token.is_number:
        return 1.0
    return 0.0 if ends_noun_phrase(token) or token.text == "," else -2.5


def _evidence_after(following: Sequence[Token]) -> float:
    if not following:
        return 0.0
    token, last = following[0], following[-1]
    if token.word == "that" and (last.is_name or last.word in OPENS_OBJECT | PRONOUNS):
        return 3.0
    if token.word == "to" and (last.entry.verb_odds or 0) > 0:
        return 1.5
    if token.word in OPENS_OBJECT or (token.word == "by" and last.word in _OPENS_CHANGE):
        return 4.0
    if token.word in ("or", ",") and (last.entry.verb_odds or 0) > 0:
        return 2.5
    if token.word in MODALS | FINITE_AUXILIARIES | {"of", "be", "have"}:
        return -4.0
    if (
        token.is_number
        or token.word in _PARTICLES | {"exactly", "better", "worse"}
        or token.text in "<>≥≤"
    ):
        return 2.5
    if token.is_name or token.word == "that":
        return 1.5
    odds = token.entry.verb_odds
    # In "the challenge score 75%", it is the next word that has an object.
    if odds is not None and (odds > 1 or last.word in DETERMINERS or last.is_number):
        return -2.0
    return 1.0 if token.entry.tag == "AJ0" or token.word in PREPOSITIONS else 0.0
