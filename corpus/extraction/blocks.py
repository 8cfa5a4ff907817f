"""Reading the container as a flat list of blocks of text, without the furniture inside it."""

from dataclasses import dataclass

from selectolax.lexbor import LexborNode

from autocast.corpus.extraction.container import Container
from autocast.corpus.extraction.roles import INLINE_TAGS, NO_TEXT_TAGS, Role, role_of

_TOO_BIG_TO_DOUBT = 0.25
"""A doubtful element with this share of the container's prose is read after all."""
_MOSTLY = 0.8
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
    spared = {box.node.mem_id for part in container.parts for box in part.lineage()}
    boxes, big = container.outline.boxes, _TOO_BIG_TO_DOUBT * container.box.prose

    def is_furniture(node: LexborNode, tag: str) -> bool:
        role = role_of(node, tag)
        if role < Role.DOUBTFUL or node.mem_id in spared:
            return False
        box = boxes.get(node.mem_id)
        if box and role is Role.DOUBTFUL and box.prose > big:
            return False
        # Quoted posts sit in wrappers named after social media and video.
        return role is Role.FURNITURE or not node.css_first("blockquote.twitter-tweet")

    blocks: list[Block] = []
    pieces: list[str] = []
    linked = emphasised = 0

    def end_block(tag: str) -> None:
        nonlocal linked, emphasised
        blocks.append(Block(" ".join("".join(pieces).split()), tag, linked, emphasised))
        pieces.clear()
        linked = emphasised = 0

    # A stack instead of recursion, because pages nest deeper than Python's calls may.
    stack = [(container.box.node.iter(include_text=True), container.box.tag, True, False, False)]
    while stack:
        children, block, ends_block, in_link, in_emphasis = stack[-1]
        for node in children:
            if (text := node.text_content) is not None:
                if pieces or text.strip():
                    pieces.append(text)
                    if in_link:
                        linked += len(text.strip())
                    if in_emphasis:
                        emphasised += len(text)
                continue
            tag = node.tag or ""
            if tag in NO_TEXT_TAGS:
                continue
            if tag in INLINE_TAGS:
                if tag == "span" and (not pieces or role_of(node, tag) is Role.FURNITURE):
                    if is_furniture(node, tag):
                        continue
                state = (block, False, in_link or tag == "a", in_emphasis or tag in ("em", "i"))
            elif tag in ("td", "th"):
                if pieces:
                    pieces.append(" ")
                state = (block, False, in_link, in_emphasis)
            else:
                if pieces:
                    end_block(block)
                if node.first_child is None or is_furniture(node, tag):
                    continue
                if tag == "figure" and node.mem_id not in spared:
                    if not node.css_first("table, blockquote"):
                        continue
                state = (
                    block if block in _STICKY_TAGS and tag in ("p", "div") else tag,
                    True,
                    in_link,
                    in_emphasis,
                )
            stack.append((node.iter(include_text=True), *state))
            break
        else:
            stack.pop()
            if ends_block and pieces:
                end_block(block)
    return blocks
