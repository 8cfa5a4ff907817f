"""Keeping the blocks that are the article's own words."""

import html
import re

from autocast.corpus.extraction.blocks import Block
from autocast.corpus.extraction.spacing import single_spaced

_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_LISTED = ("li", "tr", "blockquote")
_SHORTEST_SENTENCE = 20
_LONG_LINE = 130
_LONGEST_PROMPT = 250
_LONGEST_SIGN_OFF = 400
_LEAST_LEFT = 0.7
"""Trimming that leaves less than this share has met a list or a poem, and is undone."""

_BREAK = re.compile(r"<(?:br|/p|/h\d|/li|/div)\b[^<>]*>")
_TAG = re.compile(r"</?[a-z][^<>]*>")
_SENTENCE_END = re.compile(r"[.!?…:。！？।؟][\"'”’»)\]]*$")
# How a line starts when it speaks to the reader about the site, anywhere in the article.
_PROMPT = re.compile(
    r"\W*+(?:(?:read|see|watch|also|related|more|recommended|don.t miss|must read|trending)"
    r"(?: \w+){0,2} ?[:|>»]"
    r"|advertisement\b|(?:story|article) continues|continue reading|scroll (?:down )?to continue"
    r"|click here|sign up\b|subscribe\b|follow (?:us\b|@)|share (?:this|on)\b"
    r"|like this (?:story|article)"
    r"|(?:photo|image|picture|credit|tags?|topics|filed under|published under)s?(?: \w+)?:"
    r"|copyright (?:©|\(c\)|\d{4})|your browser does not support)"
)
# What closing lines say when they are about the author or the publisher.
_SIGN_OFF = re.compile(
    r"all rights reserved|©|follow .{0,50}(?:twitter|facebook|instagram|google news|@)|newsletter"
    r"|subscribe\b|sign up\b|\w@\w+\.\w|contributed to this|click here|can be reached"
    r"|download .{0,30}app\b|originally (?:appeared|published)|in the comments"
)


def article_paragraphs(blocks: list[Block], title: str) -> list[str]:
    kept = []
    seen = {title, ""}
    for block in blocks:
        if block.text not in seen and not _is_aside(block):
            kept.append(block)
            if len(block.text) > _LONG_LINE:
                # Some templates hold the text twice, once for each size of screen.
                seen.add(block.text)
    start, end = 0, len(kept)
    while start < end and not _is_prose(kept[start]):
        start += 1
    while start < end and _is_trailer(kept[end - 1]):
        end -= 1
    texts = [block.text for block in kept]
    trimmed = texts[start:end]
    return trimmed if sum(map(len, trimmed)) >= _LEAST_LEFT * sum(map(len, texts)) else texts


def stated_paragraphs(value: str) -> list[str]:
    """The paragraphs of a text in metadata, which may hold escaped markup."""
    text = _TAG.sub("", _BREAK.sub("\n", html.unescape(value)))
    return list(filter(None, map(single_spaced, text.splitlines())))


def _is_aside(block: Block) -> bool:
    if block.linked and block.is_link and block.tag != "blockquote":
        return True
    return len(block.text) < _LONGEST_PROMPT and bool(_PROMPT.match(block.text[:40].lower()))


def _is_prose(block: Block) -> bool:
    size = len(block.text)
    return block.tag not in _HEADINGS and (
        size > _LONG_LINE
        or (size > _SHORTEST_SENTENCE and bool(_SENTENCE_END.search(block.text[-5:])))
    )


def _is_trailer(block: Block) -> bool:
    if not _is_prose(block) and block.tag not in _LISTED:
        return True
    if len(block.text) > _LONGEST_SIGN_OFF:
        return False
    return (block.is_italic and block.linked > 0) or bool(_SIGN_OFF.search(block.text.lower()))
