"""Which questions are worded so alike that an answer to one could be memorised for the other.

Two wordings are near-identical if they share four fifths of their words, unless each has a name,
date or number that the other lacks. So "by June 2019" and "by June 2020" ask about two events.
"""

from __future__ import annotations

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

SHARED_WORDS = 0.8

Texts = Iterable[tuple[str, str]]

_TOKEN = re.compile(r"(\d+(?:,\d{3})*(?:\.\d+)?)(?:st|nd|rd|th)?|([^\W\d_]+)")
_ACCENTS = re.compile("[\u0300-\u036f]")
# Denials count as filler, so that a question matches another's negation too.
_FILLER = frozenset(
    re.findall(
        r"\w+",
        "a an and any are as at be been before by did do does for from has have in is it its of on "
        "or s that the there this to was were will not no never t",
    )
)
_MONTH_NAMES = re.findall(
    r"\w+", "january february march april may june july august september october november december"
)
_MONTHS = {"sept": "9"} | {
    spelling: str(number)
    for number, name in enumerate(_MONTH_NAMES, 1)
    for spelling in (name, name[:3])
}


class _Wording(NamedTuple):
    """`marks` are the words that tell events apart: names and `numbers`, which include months."""

    words: frozenset[str]
    marks: frozenset[str]
    numbers: frozenset[str]


def near_identical(ones: Texts, others: Texts) -> dict[str, str]:
    """For each of `ones` that has any, its first match among `others`. Both are ids with texts."""
    left, right = _by_wording(ones), _by_wording(others)
    firsts = {wording: min(ids) for wording, ids in right.items()}
    matches: dict[str, str] = {}
    for one, other in chain(_covered(left, right), ((b, a) for a, b in _covered(right, left))):
        for question_id in left[one]:
            matches[question_id] = min(firsts[other], matches.get(question_id, firsts[other]))
    return matches


def in_a_series_with(ones: Texts, others: Texts) -> set[str]:
    """The ids among `ones` that ask what one of `others` asks, but for dates and numbers."""
    templates = {each.words - each.numbers for each in _by_wording(others)}
    return {
        question_id
        for each, ids in _by_wording(ones).items()
        if each.words - each.numbers in templates
        for question_id in ids
    }


def _by_wording(texts: Texts) -> dict[_Wording, list[str]]:
    ids = defaultdict(list)
    for question_id, text in texts:
        ids[_parse(text or "")].append(question_id)
    return ids


def _covered(
    ones: Iterable[_Wording], others: Iterable[_Wording]
) -> Iterator[tuple[_Wording, _Wording]]:
    """Similar pairs in which the second has every mark of the first."""
    having = defaultdict(set)
    for other in others:
        for word in other.words:
            having[word].add(other)

    def rarest_first(words: frozenset[str]) -> list[set[_Wording]]:
        return sorted(map(having.__getitem__, words), key=len)

    for one in ones:
        marked = rarest_first(one.marks)
        # A match lacks at most a fifth of these words, so it has one of any larger selection.
        enough = math.ceil(len(one.words) * (1 - SHARED_WORDS)) + 1
        for suspects in rarest_first(one.words)[:enough]:
            for other in suspects.intersection(*marked):
                if len(one.words & other.words) >= SHARED_WORDS * len(one.words | other.words):
                    yield one, other


# Splitting and auditing each read a text several times, and a smaller cache would never be hit.
@lru_cache(1 << 17)
def _parse(text: str) -> _Wording:
    words, names, numbers = set(), set(), Counter[str]()
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
    for place, (digits, letters) in enumerate(_TOKEN.findall(plain)):
        word = letters.casefold()
        if digits or word in _MONTHS:
            numbers[_MONTHS.get(word) or digits.replace(",", "").lstrip("0")] += 1
        elif word not in _FILLER:
            words.add(stem := word.removesuffix("s") if len(word) > 3 else word)
            if place and letters[0].isupper():
                names.add(stem)
    # Repeats are kept apart, or 3 March would have no number that 1 March lacks.
    counted = frozenset(f"{number}#{n}" for number, count in numbers.items() for n in range(count))
    return _Wording(counted | words or frozenset({text}), counted | names, counted)
