"""A map of where a page's prose lies: only the elements that hold some, with their amounts."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from selectolax.lexbor import LexborNode

from autocast.corpus.extraction.limits import MAX_BYTES, MAX_DEPTH, TooDeep
from autocast.corpus.extraction.roles import BODY, DOUBTFUL, INLINE_TAGS, PLAIN, role_of

SHORTEST_PROSE = 50
"""Characters outside links. Shorter texts are as often labels as sentences."""
_OVERHEAD = 25
"""Taken off each text, so that one long paragraph outweighs several short ones."""
_LOOSE_HOLDERS = "div, span, li, td, dd, font, section, article, pre, blockquote"


class Box:
    __slots__ = (
        "clean", "depth", "in_body", "node", "own", "parent", "prose", "role",
        "tag",
    )  # fmt: skip

    def __init__(self, node: LexborNode, parent: Box | None) -> None:
        self.node, self.parent = node, parent
        self.tag = node.tag or ""
        self.own = 0
        """Prose in its own paragraphs."""
        self.prose = 0
        """Prose at any depth."""
        self.clean = 0
        """Prose at any depth that is not inside furniture or a doubtful element."""
        self.role: int = role_of(node, self.tag) if parent else PLAIN
        self.depth: int = parent.depth + 1 if parent else 0
        self.in_body: bool = self.role == BODY or (parent is not None and parent.in_body)

    @property
    def classes(self) -> str:
        return self.node.attributes.get("class") or ""

    def lineage(self) -> Iterator[Box]:
        """Itself, then its ancestors."""
        box: Box | None = self
        while box:
            yield box
            box = box.parent


class Outline:
    def __init__(self, body: LexborNode) -> None:
        self.root = Box(body, None)
        self.boxes = {body.mem_id: self.root}
        """By the node's `mem_id`. A parent comes before its children."""
        self.children: defaultdict[Box, list[Box]] = defaultdict(list)
        """Kept apart from the boxes: a reference cycle would keep the whole page in memory."""
        self._count_paragraphs(body.css("p"))
        self._broken = {parent.mem_id: parent for br in body.css("br") if (parent := br.parent)}
        for node, size in _loose_texts(self._broken.values(), SHORTEST_PROSE):
            self.box(node).own += size
        self._total()

    def add_loose_text(self) -> None:
        """Also count text in elements other than paragraphs. This visits the whole page."""
        nodes = (n for n in self.root.node.css(_LOOSE_HOLDERS) if n.mem_id not in self._broken)
        for node, size in _loose_texts(nodes, _OVERHEAD + 5):
            # Such an element stands for one paragraph, so its parent is the holder.
            self.box(node if node.tag == "body" else node.parent or node).own += size
        self._total()

    def box(self, node: LexborNode) -> Box:
        missing = []
        while (box := self.boxes.get(node.mem_id)) is None:
            missing.append(node)
            node = node.parent or self.root.node
        if box.depth + len(missing) > MAX_DEPTH:
            raise TooDeep
        for node in reversed(missing):
            siblings = self.children[box]
            box = self.boxes[node.mem_id] = Box(node, box)
            siblings.append(box)
        return box

    def _count_paragraphs(self, paragraphs: list[LexborNode]) -> None:
        characters = 0
        for paragraph in paragraphs:
            text = paragraph.text()
            characters += len(text)
            if characters > 2 * MAX_BYTES:
                # Only paragraphs nested in each other hold more text than the page.
                raise TooDeep
            if len(text) < SHORTEST_PROSE:
                continue
            size = len(" ".join(text.split())) if text[0].isspace() else len(text)
            for child in paragraph.iter():
                if child.tag == "a":
                    size -= len(child.text())
            if size >= SHORTEST_PROSE and (parent := paragraph.parent) and parent.tag != "a":
                self.box(parent).own += size - _OVERHEAD

    def _total(self) -> None:
        for box in self.boxes.values():
            box.prose = box.clean = box.own
        for box in reversed(self.boxes.values()):
            if parent := box.parent:
                parent.prose += box.prose
                if box.role < DOUBTFUL:
                    parent.clean += box.clean


def _loose_texts(nodes: Iterable[LexborNode], shortest: int) -> Iterator[tuple[LexborNode, int]]:
    """The block around each node that has text of its own, and the weight of that text."""
    for node in nodes:
        if (size := len(node.text(deep=False, strip=True))) < shortest:
            continue
        block = node
        for _ in range(10):
            if block.tag == "a" or block.tag not in INLINE_TAGS:
                break
            block = block.parent or block
        if block.tag not in ("p", "a"):
            yield block, size - _OVERHEAD
