"""Cutting out what is never read, before the parser spends time on it.

Scripts, styles and furniture are most of a news page's bytes. The tags that bound them are found
for the whole page at once, as numbers, which is several times faster than a regex. Only their
usual spelling, in lower case, is cut: anything else is left to the parser.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_RAW_TEXT = (b"script", b"style", b"noscript")
# Only an element of more bytes than this is cut. A short script is quicker to parse than to cut,
# and a short header, aside or footer may be the article's own, with its date.
_SHORTEST_CUT = {
    b"style": 0,
    b"noscript": 0,
    b"script": 300,
    b"nav": 300,
    b"select": 300,
    b"aside": 1500,
    b"footer": 1500,
    b"header": 5000,
}
_OPENING = 200


class _Tag(NamedTuple):
    spellings: tuple[bytes, ...]
    name: bytes
    is_end: bool
    shortest_cut: int


def as_word(text: bytes) -> int:
    return int.from_bytes(text[:4], "little")


def find_tags(markup: bytes) -> tuple[NDArray[np.intp], NDArray[np.uint32]]:
    """The position of each `<`, and its word: the four bytes after it as one number."""
    size = max(len(markup) - 4, 0)
    starts = (np.frombuffer(markup, np.uint8, size) == ord("<")).nonzero()[0]
    words: NDArray[np.uint32] = np.ndarray(size, "<u4", markup, min(size, 1), (1,))
    return starts, words[starts]


_TAGS = {
    as_word(tag[1:]): _Tag(tags, name, is_end, shortest)
    for name, shortest in _SHORTEST_CUT.items()
    for is_end, tags in ((False, (b"<%b>" % name, b"<%b " % name)), (True, (b"</%b>" % name,)))
    for tag in tags
}
_HEADLINE_END = as_word(b"/h1>")
# A hash table of the words that matter. A collision costs only a look at the tag.
_SLOTS = 8191
_MAY_MATTER = np.zeros(_SLOTS, bool)
_MAY_MATTER[[word % _SLOTS for word in (*_TAGS, _HEADLINE_END)]] = True


def trim(markup: bytes) -> bytes:
    """The markup without its longer scripts, styles and furniture. JSON-LD and `h1`s stay."""
    view, kept, position = memoryview(markup), [], 0
    for start, end in _cuts(markup):
        kept.append(view[position:start])
        position = end
    return b"".join([*kept, view[position:]])


def _cuts(markup: bytes) -> list[tuple[int, int]]:
    starts, words = find_tags(markup)
    chosen = _MAY_MATTER.take(words % _SLOTS).nonzero()[0]
    cuts: list[tuple[int, int]] = []
    opened: dict[bytes, int] = {}
    raw_text = None
    for at, word in zip(starts[chosen].tolist(), words[chosen].tolist(), strict=True):
        if word not in _TAGS:
            if word == _HEADLINE_END and not raw_text:
                opened.clear()
            continue
        tags, name, is_end, shortest = _TAGS[word]
        if (raw_text and not (is_end and name is raw_text)) or not markup.startswith(tags, at):
            continue
        if not is_end:
            # Of like elements in each other only the innermost goes: the rest stay balanced.
            opened[name] = at
            raw_text = name if name in _RAW_TEXT else None
            continue
        raw_text, start = None, opened.pop(name, at)
        opening = markup[start : min(at, start + _OPENING)]
        if opening.find(b"ld+json") >= 0:
            opened.clear()
        elif at - start > shortest and not _is_commented_out(opening):
            while cuts and cuts[-1][0] > start:
                cuts.pop()
            if not cuts or cuts[-1][1] <= start:
                cuts.append((start, at + len(tags[0])))
    return cuts


def _is_commented_out(opening: bytes) -> bool:
    """As the start tag is in `<!-- <script src=a> -->`."""
    end = opening.find(b"-->")
    return end >= 0 and opening.find(b"<!--", 0, end + 2) < 0
