"""Check a negation that was written elsewhere."""

import re
from collections import Counter

from autocast.questions.negation.rules import negate
from autocast.questions.negation.tokens import ARTICLES, FINITE_AUXILIARIES, SUBORDINATORS, words

_WORD = re.compile(r"\d+(?:[.,]\d+)*|\w+|[<>≤≥≠]=?|!=")
_NEGATIVES = words("not no never neither none nothing nobody cannot fail fails false ≠ !=")
_UPWARD = words("more over above higher greater larger exceed >")
_DOWNWARD = words("less fewer under below lower smaller <")
_INCLUDES_THE_BOUND = words("or equal least most ≤ ≥ <= >=")
# Words that a negation may gain or lose.
_LOGICAL = (
    _NEGATIVES | _UPWARD | _DOWNWARD | _INCLUDES_THE_BOUND | ARTICLES
    | words("will there be is it that to of at than and nor either both all any one anyone ever")
    | words("still longer case some someone every each do does which who another other anything")
)  # fmt: skip
_QUANTIFIED_SUBJECT = re.compile(
    r"\bwill (?:any\w*|at least|more than|fewer than|less than|over|all|every|both|either|most"
    r"|one|some\w*)\b.* not\b"
)


def find_fault(original: str, candidate: str) -> str | None:
    """Why `candidate` cannot be the complement of `original`, if that can be shown."""
    before, after = _words(original), _words(candidate)
    if not after or before == after:
        return "it is blank or equals its original"
    if after == _words(negate(original).text):
        return None
    lost, gained = _changes(before, after)
    if _changes_a_figure(lost, gained):
        return "it changes a figure or a date"
    is_mirrored = (lost & _UPWARD and gained & _DOWNWARD) or (lost & _DOWNWARD and gained & _UPWARD)
    covers_tie = (lost | gained) & (_INCLUDES_THE_BOUND | _NEGATIVES)
    if (is_mirrored and not covers_tie) or {"least", "most"} <= lost | gained:
        return "a tie gives it the same answer as its original"
    if _negatives(_condition(before)) != _negatives(_condition(after)):
        return "it negates the condition"
    if _denies_too_little(original, before, after):
        return "its “not” denies only part of the original"
    return None


def find_doubt(original: str, candidate: str) -> str | None:
    """Why a `candidate` without a fault still deserves a reading."""
    before, after = _words(original), _words(candidate)
    if after == _words(negate(original).text):
        return None
    if _is_not_after_indefinite(original, before, after):
        return "“a … not” may be read as “some … not”"
    lost, gained = _changes(before, after)
    if _negatives(before) == _negatives(after) and not (lost | gained) & _INCLUDES_THE_BOUND:
        return "it names an opposite, and there may be a third outcome"
    return None


def find_generated_fault(original: str, candidate: str) -> str | None:
    """The same for a model's answer, which must also say nothing but what the original says."""
    if "\n" in candidate or len(candidate) > 2 * len(original) + 60:
        return "it is not a single question"
    before, after = _words(original), _words(candidate)
    lost, gained = _changes(before, after)
    if (lost | gained) - _LOGICAL:
        return "it adds or drops a word that is no part of a negation"
    flips_bound = bool((lost | gained) & (_UPWARD | _DOWNWARD))
    if abs(_negatives(after) - _negatives(before)) + flips_bound != 1:
        return "it does not negate exactly once"
    # The rules were unsure of just this, and a model that does no more has not settled it.
    if _place_of_added_not(before, after) is not None and negate(original).is_scope_unclear:
        return "its “not” may deny only part of the original"
    return find_fault(original, candidate)


def is_negation_of(candidate: str, original: str) -> bool:
    """Whether `candidate` reads as the twin of `original`, and not the other way round.

    Only a "not" that is added to the main clause shows a direction. Originals too say "no",
    "fail to", "or fewer" and "vow not to", so such a pair is false both ways, as are opposites.
    """
    before, after = _words(original), _words(candidate)
    lost, gained = _changes(before, after)
    if (lost | gained) - _LOGICAL or _negatives(before):
        return False
    return any(
        word == "not" and following != "to" and previous not in FINITE_AUXILIARIES
        for previous, word, following in zip(after, after[1:], after[2:], strict=False)
    )


def _words(text: str) -> list[str]:
    spelled_out = re.sub(r"n['’]t\b", " not", re.sub(r"won['’]t", "will not", text.casefold()))
    return [word.replace(",", "") for word in _WORD.findall(spelled_out)]


def _changes(before: list[str], after: list[str]) -> tuple[set[str], set[str]]:
    old, new = Counter(before), Counter(after)
    return set(old - new), set(new - old)


def _negatives(text: list[str]) -> int:
    return sum(word in _NEGATIVES for word in text)


def _condition(text: list[str]) -> list[str]:
    """The words of a condition that comes before the question."""
    verb = next((at for at, word in enumerate(text) if word in ("will", "would")), 0)
    return text[:verb] if {"if", "given", "assuming", "conditional"} & set(text[:verb]) else []


def _changes_a_figure(lost: set[str], gained: set[str]) -> bool:
    old, new = (
        {word for word in side if word[0].isdigit()} - {"0", "1"} for side in (lost, gained)
    )
    # "At least 3" is rightly denied by "2 or fewer".
    return bool(old or new) and not (len(old) == len(new) == 1 and gained & _DOWNWARD)


def _denies_too_little(original: str, before: list[str], after: list[str]) -> bool:
    theirs = _place_of_added_not(before, after)
    if theirs is None or before[theirs - 1] == "there":
        return False
    by_rule = negate(original)
    if by_rule.needs_review:
        verb = before.index("will") if "will" in before else 0
        return bool(_QUANTIFIED_SUBJECT.match(" ".join(after[verb : theirs + 1])))
    ours = _place_of_added_not(before, _words(by_rule.text))
    if ours is None:
        has_adverb = {"ever", "still", "either"} & set(before[theirs - 1 : theirs + 1])
        return not has_adverb and not _is_not_after_indefinite(original, before, after)
    return bool(set(before[ours + 1 : theirs + 1]) & (SUBORDINATORS | {"to"})) and theirs > ours


def _is_not_after_indefinite(original: str, before: list[str], after: list[str]) -> bool:
    """As in "Will a bill not pass?", which most readers take to mean that none will."""
    lost, gained = _changes(before, _words(negate(original).text))
    is_indefinite = gained == {"no"} and (lost & ARTICLES or (not lost and "legislation" in before))
    at = _place_of_added_not(before, after)
    return bool(is_indefinite) and at is not None and before[at - 1] != "there"


def _place_of_added_not(before: list[str], after: list[str]) -> int | None:
    """Where `after` has one more "not", if that is all in which the two differ."""
    pairs = enumerate(zip(before, after, strict=False))
    at = next((at for at, (old, new) in pairs if old != new), len(before))
    return at if after == [*before[:at], "not", *before[at:]] else None
