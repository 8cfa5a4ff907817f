"""Cutting out what is never read, before the parser spends time on it.

Scripts, styles and menus are most of a news page's bytes. The tags that bound them are found for
the whole page at once, as integers, which is several times faster than a regex. Only their usual
spelling, in lower case, is cut: anything else is left to the parser.
"""

import numpy as np
from numpy.typing import NDArray

_NAMES = (b"script", b"style", b"noscript", b"nav")
_NAME_ENDS = (b">", b" ")


def as_number(text: bytes) -> int:
    return int.from_bytes(text, "little")


def find_tags(markup: bytes) -> tuple[NDArray[np.intp], NDArray[np.uint32]]:
    """The position of each `<`, and the four bytes after it as one number."""
    size = max(len(markup) - 4, 0)
    starts = (np.frombuffer(markup, np.uint8, size) == ord("<")).nonzero()[0]
    words: NDArray[np.uint32] = np.ndarray(size, "<u4", markup, min(size, 1), (1,))
    return starts, words[starts]


# By the first four bytes of a start tag: its spellings, and the first four of its end tag.
_ELEMENTS = {
    as_number((name + end)[:4]): (
        tuple(b"<" + name + each for each in _NAME_ENDS),
        as_number(b"/" + name[:3]),
        b"</" + name + b">",
    )
    for name in _NAMES
    for end in _NAME_ENDS
}
_NAV_END, _SCRIPT_END = as_number(b"/nav"), as_number(b"/scr")
_SHORT_SCRIPT = 300
"""Bytes. Parsing a shorter script is quicker than cutting it."""
_HASH_SIZE = np.uint32(65521)
_MAY_MATTER = np.zeros(_HASH_SIZE, bool)
_MAY_MATTER[[word % 65521 for key, (_, end, _) in _ELEMENTS.items() for word in (key, end)]] = True


def trim(markup: bytes) -> bytes:
    """The markup without its styles, menus, `noscript`s and scripts other than JSON-LD."""
    starts, words = find_tags(markup)
    chosen = _MAY_MATTER.take(words % _HASH_SIZE).nonzero()[0]
    view, kept = memoryview(markup), []
    kept_to = cut_from = awaited = 0
    end_tag = b""
    for start, word in zip(starts[chosen].tolist(), words[chosen].tolist(), strict=True):
        if word == awaited:
            if markup.startswith(end_tag, start):
                awaited = 0
                if (start - cut_from > _SHORT_SCRIPT or word != _SCRIPT_END) and _can_go(
                    markup[cut_from : cut_from + _SHORT_SCRIPT]
                ):
                    kept.append(view[kept_to:cut_from])
                    kept_to = start + len(end_tag)
        elif (element := _ELEMENTS.get(word)) and markup.startswith(element[0], start):
            # Of nested menus only the innermost go, so that the other tags stay balanced.
            if not awaited or (awaited == element[1] == _NAV_END):
                cut_from, (_, awaited, end_tag) = start, element
    return b"".join([*kept, view[kept_to:]])


def _can_go(opening: bytes) -> bool:
    tag, _, content = opening.partition(b">")
    # A comment that ends just after the start tag had disabled it: `<!-- <script src=a> -->`.
    return b"ld+json" not in tag and (b"-->" not in content or b"<!--" in content)
