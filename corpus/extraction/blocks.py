"""Reading the container as a flat list of blocks of text, without the furniture inside it."""

from dataclasses import dataclass

from selectolax.lexbor import LexborNode

from autocast.corpus.extraction.container import Container
from autocast.corpus.extraction.roles import DOUBTFUL, FURNITURE, INLINE_TAGS, NO_TEXT_TAGS, role_of
from autocast.corpus.extraction.spacing import single_spaced

_TOO_BIG_TO_DOUBT = 0.15
"""A doubtful element with this share of the container's prose is read after all."""
_MOSTLY = 0.8
_QUOTE, _TWEET = "blockquote, table", "blockquote.twitter-tweet"
_CELLS = ("td", "th")
_DEEPEST_CALL = 200
"""Text nested deeper is read as one block, to stay within Python's recursion limit."""
_STICKY_TAGS = ("blockquote", "li")


@dataclass(slots=True)
class Block:
    text: str
    tag: str
    """That of the nearest block element, or `li` or `blockquote` for a paragraph inside one."""
    linked: int
    """Characters inside links."""
    emphasised: int

    @property
    def is_link(self) -> bool:
        return self.linked > _MOSTLY * len(self.text)

    @property
    def is_italic(self) -> bool:
        return self.emphasised > _MOSTLY * len(self.text)


def read_blocks(container: Container) -> list[Block]:
    reader = _Reader(container)
    reader.read(container.box.node, container.box.tag, 0)
    reader.end_block(container.box.tag)
    return reader.blocks


class _Reader:
    def __init__(self, container: Container) -> None:
        self.blocks: list[Block] = []
        self._boxes = container.outline.boxes
        self._spared = {box.node.mem_id for part in container.parts for box in part.lineage()}
        self._big = _TOO_BIG_TO_DOUBT * container.box.prose
        self._has_quotes = container.box.node.css_first(_QUOTE) is not None
        self._pieces: list[str] = []
        self._linked = self._emphasised = self._open_links = self._open_italics = 0

    def read(self, parent: LexborNode, block: str, depth: int) -> None:
        pieces = self._pieces
        if depth > _DEEPEST_CALL:
            if flattened := parent.text(separator=" ").strip():
                pieces.append(flattened)
            return
        for node in parent.iter(include_text=True):
            if (text := node.text_content) is not None:
                if pieces or text.strip():
                    pieces.append(text)
                    if self._open_links:
                        self._linked += len(text.strip())
                    if self._open_italics:
                        self._emphasised += len(text)
            elif (tag := node.tag or "") in INLINE_TAGS:
                self._read_inline(node, tag, block, depth + 1)
            elif tag in _CELLS:
                if pieces:
                    pieces.append(" ")
                self.read(node, block, depth + 1)
            elif tag not in NO_TEXT_TAGS:
                if pieces:
                    self.end_block(block)
                if node.first_child is None:
                    continue
                if not self._is_furniture(node, tag):
                    inner = block if block in _STICKY_TAGS and tag in ("p", "div") else tag
                    self.read(node, inner, depth + 1)
                    self.end_block(inner)

    def end_block(self, tag: str) -> None:
        if pieces := self._pieces:
            text = single_spaced("".join(pieces))
            self.blocks.append(Block(text, tag, self._linked, self._emphasised))
            pieces.clear()
            self._linked = self._emphasised = 0

    def _read_inline(self, node: LexborNode, tag: str, block: str, depth: int) -> None:
        if tag == "a":
            self._open_links += 1
            self.read(node, block, depth)
            self._open_links -= 1
        elif tag in ("em", "i"):
            self._open_italics += 1
            self.read(node, block, depth)
            self._open_italics -= 1
        elif tag != "span" or not self._is_furniture(node, tag):
            self.read(node, block, depth)

    def _is_furniture(self, node: LexborNode, tag: str) -> bool:
        role = role_of(node, tag)
        if (role < DOUBTFUL and tag != "figure") or node.mem_id in self._spared:
            return False
        if role == FURNITURE:
            return True
        if tag == "span" and self._pieces:
            # Inside a sentence, a doubtful name marks a word: a date, an author, a video.
            return False
        box = self._boxes.get(node.mem_id)
        if box and box.prose > self._big:
            return False
        # Quoted posts sit in wrappers named after social media and video, and tables in figures.
        return not self._has_quotes or not node.css_first(_TWEET if role >= DOUBTFUL else _QUOTE)
