"""Keeping the blocks that are the article's own words."""

import html
import re

from autocast.corpus.extraction.blocks import Block

_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_LISTED = ("li", "tr", "blockquote")
_LONG_LINE = 130
_LONGEST_PROMPT = 250
_LONGEST_SIGN_OFF = 400
_LITTLE_SHOWN = 1000
_LEAST_LEFT = 0.6
"""Trimming that leaves less than this share has met a list or a poem, and is undone."""

_BREAK = re.compile(r"<(?:br|/p|/h\d|/li|/div)\b[^<>]*>")
_TAG = re.compile(r"</?[a-z][^<>]*>")
_SENTENCE_END = re.compile(r"[.!?…:。！？।؟][\"'”’»)\]]*$")
_PROMPT = re.compile(
    r"\W*(?:(?:read|see|watch|also|related|more|recommended|don.t miss|must read|trending)(?: \w+){0,2} ?[:|>»]|advertisement|(?:story|article) continues|continue reading|click here|sign up|subscribe|follow (?:us|@)|share (?:this|on)|(?:photo|image|source|credit|tags?|topics)s?(?: \w+)?:|copyright|©)",
    re.I,
)
_SIGN_OFF = re.compile(
    r"all rights reserved|follow .{0,50}(?:twitter|facebook|instagram|@)|newsletter|subscribe\b|sign up|\w@\w+\.\w|contributed to this|click here|can be reached|download .{0,30}app|originally (?:appeared|published)|©|in the comments"
)


def article_paragraphs(blocks: list[Block], title: str) -> list[str]:
    kept = [block for block in blocks if block.text != title and not _is_aside(block)]
    start, end = 0, len(kept)
    while start < end and not _is_prose(kept[start]):
        start += 1
    while start < end and _is_trailer(kept[end - 1]):
        end -= 1
    texts = [block.text for block in kept]
    trimmed = texts[start:end]
    return trimmed if sum(map(len, trimmed)) >= _LEAST_LEFT * sum(map(len, texts)) else texts


def fuller_paragraphs(paragraphs: list[str], linked_body: str) -> list[str]:
    """A page that is drawn by scripts may hold its text only in JSON-LD."""
    shown = sum(map(len, paragraphs))
    if shown > _LITTLE_SHOWN or len(linked_body) < 2 * shown:
        return paragraphs
    text = _TAG.sub("", _BREAK.sub("\n", html.unescape(linked_body)))
    # JSON can spell lone surrogates, which no UTF-8 file can hold.
    lines = text.encode(errors="ignore").decode().splitlines()
    return [" ".join(words) for line in lines if (words := line.split())] or paragraphs


def _is_aside(block: Block) -> bool:
    size = len(block.text)
    if block.is_link and block.tag != "blockquote":
        return True
    return size < _LONGEST_PROMPT and bool(_PROMPT.match(block.text))


def _is_prose(block: Block) -> bool:
    size = len(block.text)
    return block.tag not in _HEADINGS and (
        size > _LONG_LINE or (size > 20 and bool(_SENTENCE_END.search(block.text[-5:])))
    )


def _is_trailer(block: Block) -> bool:
    if not _is_prose(block) and block.tag not in _LISTED:
        return True
    if len(block.text) > _LONGEST_SIGN_OFF:
        return False
    return (block.is_italic and block.linked > 0) or bool(_SIGN_OFF.search(block.text.lower()))
