"""Negate one clause, through its subject or else through its predicate."""

import re
from collections.abc import Sequence
from contextlib import suppress

from autocast.questions.negation.amounts import is_bounded
from autocast.questions.negation.predicates import (
    check_reach,
    main_clause,
    negate_predicate,
    widen_time,
)
from autocast.questions.negation.subjects import negate_indefinite, negate_subject
from autocast.questions.negation.tokens import (
    Edit,
    Token,
    Unsure,
    insert_before,
    replace,
    spell,
)

# A count can be over a bound on one occasion and under it on another.
PER_OCCASION = re.compile(
    r"\b(?:any\w*|each|every|single|consecutive|same|simultaneously|once"
    r"|(?:in|on|during|within|at|by|from|for) (?:an?|one|at least))\b"
)
# "No storm in every month" may deny it of one month or of each.
_OUTSCOPES_NO = re.compile(
    r"\b(?:each(?! other)|every)\b"
    r"|\b(?:in|on|during) (?:both\b|(?:the )?(?:NAME |\d{4} )+and (?:the )?(?:NAME|\d{4})\b)"
)
_EXISTS = re.compile(r"(?:be|exist) (?:an?|any|at least (?:one|1)) (?!.*\bor\b)")
_NOT_ONE_BY_ONE = re.compile(
    rf"{PER_OCCASION.pattern}|\b(?:and|or|but|except|other|no|not|fail|least|some\w*|together)\b"
)


def negate_clause(subject: Sequence[Token], predicate: Sequence[Token], verb: int) -> list[Edit]:
    check_reach(predicate)
    outscopes_no = _OUTSCOPES_NO.search(spell(main_clause(predicate)))
    if spell(subject) == "there" and _EXISTS.match(spell(predicate)) and not outscopes_no:
        # "There be no…" reads better than "there not be a…", which serves where it is refused.
        with suppress(Unsure):
            return negate_indefinite(predicate[1:])
    if len(subject) > 1 and subject[0].word == "every":
        return _negate_universal(subject, predicate, verb)
    edits = negate_subject(subject, predicate)
    if not edits:
        return negate_predicate(predicate, verb)
    if any(token.word in ("not", "no", "never", "both", "all") for token in predicate[:verb]):
        raise Unsure("both its subject and its verb are quantified")
    if re.match(r"\S+ , or (?:any|an?) ", spell(predicate)):
        raise Unsure("its subject has several parts")
    if outscopes_no and subject[0].word in ("a", "an"):
        raise Unsure(f"“{outscopes_no[0].split()[0]}” may lie outside the negation")
    return edits if is_bounded(subject) else edits + widen_time(predicate)


def negate_bracketed_alternative(
    question: str, subject: Sequence[Token], predicate: Sequence[Token]
) -> list[Edit]:
    """Turn "Arcadia (or its successor)" into "neither Arcadia (nor its successor)"."""
    gap = question[subject[-1].end : predicate[0].start]
    is_name = re.fullmatch(r"(?:the )?NAME(?: NAME)*", spell(subject))
    is_affirmative = predicate[0].entry.verb_odds is not None and predicate[0].word != "fail"
    if not (is_name and is_affirmative and re.fullmatch(r" \(or [^()]*\) ", gap)):
        raise Unsure("its subject has several parts")
    at = subject[-1].end + len(" (")
    return [insert_before(subject[0], "neither"), Edit(at, at, "n"), *widen_time(predicate)]


def _negate_universal(
    subject: Sequence[Token], predicate: Sequence[Token], verb: int
) -> list[Edit]:
    """Turn "every bank fail" into "at least one bank not fail"."""
    if verb or _NOT_ONE_BY_ONE.search(spell([*subject[1:], *predicate])) or subject[1].is_number:
        raise Unsure("its subject is quantified")
    return [replace(subject[:1], "at least one"), *negate_predicate(predicate, verb)]
