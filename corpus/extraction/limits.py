"""Refusing, before it is parsed, markup on which the HTML algorithm takes quadratic time.

The parser searches its open elements at each tag, compares each attribute of an element with
the others, and copies every unclosed formatting element into each later paragraph.
"""

import re
from collections import Counter

import numpy as np

from autocast.corpus.extraction.trimming import as_number, find_tags

MAX_BYTES = 8 * 2**20
MAX_TAGS = 200_000
MAX_DEPTH = 2_000
MAX_ATTRIBUTES = 2_000
MAX_COPIES = 500_000
"""Of unclosed formatting elements, over the whole page."""

# Under these counts even the worst markup parses in a fraction of a second.
_FEW_TAGS = 15_000
_SHORT_STRETCH = 20_000

_FORMATTING = frozenset(b"b big code em font i nobr s small strike strong tt u".split())
# These have no content, or end when the next one starts.
_UNNESTED = frozenset(
    b"""a area base br col dd dt embed hr img input li link meta option p param source td th tr
    track wbr""".split()
)
_TAG = re.compile(rb"<(!--|/?[a-z][^\s/<>]*+)([^<>]*+)")
_RAW_TEXT_ENDS = {b"!--": b"-->", b"script": b"</script", b"style": b"</style"}
_ATTRIBUTE = rb"""[\s/]*+[^\s/>][^\s/>=]*+(?:\s*+=\s*+(?:"[^"]*+"|'[^']*+'|[^\s>]*+))?+"""
_CROWDED_TAG = re.compile(rb"<[a-zA-Z][^\s/>]*+(?:%b){%d}" % (_ATTRIBUTE, MAX_ATTRIBUTES + 1))

# By the first two bytes of what may be a formatting tag, the first three of its end tag.
_ANY_CASE = np.uint32(0x20202020)
_END_TAGS = np.zeros(2**16, np.uint32)
for _name in _FORMATTING:
    _END_TAGS[[as_number((_name + bytes([gap]))[:2]) | 0x2020 for gap in b" \t\n\r\f/"]] = (
        as_number((b"/" + _name + b">")[:3])
    )


class TooDeep(Exception):
    """A page that was cheap to parse turned out to nest past the limit."""


def refusal(markup: bytes) -> str | None:
    """`too_large`, `too_deep`, or None for markup that is safe to parse."""
    if markup.startswith((b"\xff\xfe", b"\xfe\xff")):
        # In UTF-16 each character of markup is its ASCII byte beside a zero.
        markup = markup.replace(b"\0", b"")
    starts, words = find_tags(markup)
    if len(starts) > MAX_TAGS:
        return "too_large"
    long_stretches = starts[:-1][starts[1:] - starts[:-1] > _SHORT_STRETCH].tolist()
    if any(_CROWDED_TAG.match(markup, start) for start in long_stretches + starts[-1:].tolist()):
        return "too_large"
    words |= _ANY_CASE
    ends = _END_TAGS.take(words[:-1] & 0xFFFF)
    # Nearly every formatting element is closed by the very next tag.
    formatting = np.count_nonzero(ends[ends != words[1:] & 0xFFFFFF])
    if len(starts) <= _FEW_TAGS and formatting * len(starts) <= MAX_COPIES:
        return None
    return "too_deep" if _nests_too_deeply(markup.lower()) else None


def _nests_too_deeply(markup: bytes) -> bool:
    """Follow the tags one by one, which costs several times as much as parsing them."""
    unclosed: Counter[bytes] = Counter()
    depth = formatting = copies = position = 0
    while tag := _TAG.search(markup, position):
        name, position = tag[1], tag.end()
        if name in _RAW_TEXT_ENDS:
            position = markup.find(_RAW_TEXT_ENDS[name], tag.end(1))
            if position < 0:
                break
            continue
        step = 1
        if name.startswith(b"/"):
            name = name[1:]
            step = -1 if unclosed[name] else 0
        if name not in _UNNESTED:
            unclosed[name] += step
            depth += step
            formatting += step * (name in _FORMATTING)
        copies += formatting
        if depth > MAX_DEPTH or copies > MAX_COPIES:
            return True
    return False
