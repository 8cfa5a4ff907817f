"""Refusing, before it is parsed, markup on which the HTML algorithm takes quadratic time.

The parser searches its open elements at each tag, compares each attribute of an element with
the others, and copies every unclosed formatting element into each later paragraph.
"""

import re
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from autocast.corpus.extraction.trimming import as_word, find_tags

MAX_BYTES = 8 * 2**20
MAX_TAGS = 200_000
MAX_DEPTH = 2_000
MAX_NAMES = 2_000
"""Attributes on one tag, and kinds of tag on one page."""
MAX_COPIES = 500_000
"""Of unclosed formatting elements, over the whole page."""

# Under these the parser is quick on any nesting, so the tags need not be followed one by one.
_FEW_TAGS = 15_000
_SHORT_TAG = 10_000

# Markup can mislead the count of nesting, but not these totals, which bound the parser's work.
_SAFE_ATTRIBUTES, _SAFE_TAGS, _SAFE_COPIES = 120_000, 30_000, 5_000_000
NEEDS_DEADLINE = "needs_deadline"

_FORMATTING = frozenset(b"b big code em font i nobr s small strike strong tt u".split())
# These have no content, or end when the next one starts.
_UNNESTED = frozenset(
    b"""a area base br circle col dd dt ellipse embed hr img input li line link meta option p param
    path polygon polyline rect source stop td th tr track use wbr""".split()
)
_ATTRIBUTE = rb"""[\s/]*+[^\s/>][^\s/>=]*+(?:\s*+=\s*+(?:"[^"]*+"|'[^']*+'|[^\s>]*+))?+"""
_TAG = re.compile(
    rb"<(?P<name>/?[a-zA-Z][^\s/>]*+)(?:%b){0,%d}+(?P<excess>%b)?|<!--"
    % (_ATTRIBUTE, MAX_NAMES, _ATTRIBUTE)
)
_RAW_TEXT_ENDS = {None: b"-->", b"script": b"</script", b"style": b"</style"}
_ANY_CASE = 0x20202020


class TooDeep(Exception):
    """A page that was cheap to parse turned out to nest past the limit."""


def _formatting_ends() -> NDArray[np.uint32]:
    """By the first two bytes of what may be a formatting tag, the first three of its end tag."""
    table = np.zeros(2**16, np.uint32)
    for name in _FORMATTING:
        for gap in (b" ", b"\t", b"\n", b"\r", b"\f", b"/"):
            table[(as_word(name + gap) | _ANY_CASE) & 0xFFFF] = as_word(b"/%b>" % name) & 0xFFFFFF
    return table


_FORMATTING_ENDS = _formatting_ends()


def refusal(markup: bytes, has_deadline: bool) -> str | None:
    """`too_large`, `too_deep`, `NEEDS_DEADLINE`, or None for markup that may be parsed."""
    starts, words = find_tags(markup)
    if len(starts) > MAX_TAGS:
        return "too_large"
    ends = np.concatenate((starts[1:], [len(markup)]))[: len(starts)]
    for index in (ends - starts > _SHORT_TAG).nonzero()[0].tolist():
        if (tag := _TAG.match(markup, starts[index], ends[index])) and tag["excess"]:
            return "too_large"
    words |= _ANY_CASE
    end_tags = _FORMATTING_ENDS.take(words[:-1] & 0xFFFF)
    if not has_deadline and _might_be_slow(markup, len(starts), int(np.count_nonzero(end_tags))):
        return NEEDS_DEADLINE
    # Nearly every formatting element is closed by the very next tag.
    left_open = np.count_nonzero(end_tags[end_tags != words[1:] & 0xFFFFFF])
    if len(starts) <= _FEW_TAGS and left_open * len(starts) <= MAX_COPIES:
        return None
    return _follow_tags(markup.lower())


def _might_be_slow(markup: bytes, tags: int, formatting_tags: int) -> bool:
    if tags > _SAFE_TAGS or formatting_tags * tags > _SAFE_COPIES:
        return True
    if len(markup) <= 2 * _SAFE_ATTRIBUTES:
        return False
    # An attribute can start only after white space, a quote or a slash.
    codes = np.frombuffer(markup, np.uint8)
    is_gap = (codes <= ord("'")) | (codes == ord("/"))
    return bool(np.count_nonzero(is_gap[:-1] > is_gap[1:]) > _SAFE_ATTRIBUTES)


def _follow_tags(markup: bytes) -> str | None:
    """This costs several times as much as parsing, so it is kept for suspect pages."""
    unclosed: Counter[bytes] = Counter()
    formats: set[bytes] = set()
    depth = formatting = copies = position = 0
    while tag := _TAG.search(markup, position):
        name, position = tag["name"], tag.end()
        if tag["excess"] or len(unclosed) > MAX_NAMES:
            return "too_large"
        if name in _RAW_TEXT_ENDS:
            if (position := markup.find(_RAW_TEXT_ENDS[name], position - 2)) < 0:
                break
            continue
        step = 1
        if name.startswith(b"/"):
            name = name[1:]
            step = -1 if unclosed[name] else 0
        if name not in _UNNESTED:
            unclosed[name] += step
            depth += step
        if name in _FORMATTING:
            formatting += step
            formats.add(tag[0])
        # Of formatting tags that are alike, the parser keeps only three.
        copies += min(formatting, 3 * len(formats))
        if depth > MAX_DEPTH or copies > MAX_COPIES:
            return "too_deep"
    return None
