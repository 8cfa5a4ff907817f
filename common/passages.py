"""Choose the part of a long article that says most about a question."""

import math
import re
from collections import Counter

import numpy as np

_WORD = re.compile(r"\w+")
_SENTENCE_ENDS = tuple(f"{stop}{quote}" for stop in ".!?" for quote in ("", '"', "”", "’"))
# Words are matched by their first letters, a stemmer that needs no language.
_STEM_LETTERS = 5
_TIE_BREAK = 1e-9
_FILLER = frozenset(
    _WORD.findall(
        "a an and any are as at be been by did do does for from had has have how if in into is it "
        "its many more much no not of on or s than that the their there this to was were what "
        "when which who will with after before between"
    )
)


def best_passage(question: str, text: str, words: int) -> str:
    """The `words` consecutive words that best cover the question's; a shorter text stays whole.

    The passage starts at a sentence where it can, and a tie goes to the earliest. Only the article
    itself is consulted, so no other day's statistics can bear on the choice.
    """
    tokens = text.split()
    if len(tokens) <= words:
        return text
    asked = {word[:_STEM_LETTERS] for word in _words(question) if word not in _FILLER}
    stems = {
        token: asked.intersection(w[:_STEM_LETTERS] for w in _words(token)) for token in set(tokens)
    }
    matches = [(stem, place) for place, token in enumerate(tokens) for stem in stems[token]]
    starts = _starts(tokens, words)
    scores = _TIE_BREAK * np.array(
        [s == 0 or tokens[s - 1].endswith(_SENTENCE_ENDS) for s in starts]
    )
    for stem, total in sorted(Counter(stem for stem, _ in matches).items()):
        places = [place for each, place in matches if each == stem]
        counts = np.searchsorted(places, starts + words) - np.searchsorted(places, starts)
        # As in BM25: repeats add less and less, and a word that is everywhere says little.
        scores += counts / (counts + 0.5) * math.log(1 + len(tokens) / total)
    start = starts[scores.argmax()]
    return " ".join(tokens[start : start + words])


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def _starts(tokens: list[str], words: int) -> np.ndarray:
    """Where sentences start, and enough other places that every word lies in some passage."""
    starts = [0]
    for place, previous in enumerate(tokens[:-1], 1):
        if previous.endswith(_SENTENCE_ENDS) or place - starts[-1] >= words:
            starts.append(place)
    return np.array(starts)
