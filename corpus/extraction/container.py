"""Choosing the part of the page that is the article.

The core is the element with the best claim: much prose close inside it, near the headline, and
not in furniture. Templates often split an article around adverts, so the core is joined by its
kin, the elements built like it, and then by large neighbours.
"""

from dataclasses import dataclass

from selectolax.lexbor import LexborNode

from autocast.corpus.extraction.outline import Box, Outline
from autocast.corpus.extraction.roles import BODY, DOUBTFUL, FURNITURE, PLAIN

_TRUST = {PLAIN: 1.0, BODY: 1.0, DOUBTFUL: 0.5, FURNITURE: 0.2}
_NAMED_BODY = 1.5
_FROM_CHILDREN = 0.6
"""The share of its children's claim that an element inherits."""
_PER_STEP_FROM_HEADLINE = 0.65
_OTHER_ARTICLE = 0.3
_SOME_PROSE = 300
_WEAK_CLAIM = 400
_LARGE_NEIGHBOUR = 0.4
"""As a share of what has been chosen so far."""
_KIN_REACH = 5
"""Levels above the core."""


@dataclass(frozen=True)
class Container:
    box: Box
    parts: list[Box]
    """The core and its kin, which are read whatever their ancestors are called."""
    outline: Outline
    in_furniture: bool


def find_container(body: LexborNode, headline: LexborNode | None) -> Container:
    outline = Outline(body)
    titled = set(outline.box(headline).lineage()) if headline else set()
    core, claim = _find_core(outline, titled)
    if claim < _WEAK_CLAIM:
        outline.add_loose_text()
        core, claim = _find_core(outline, titled)
    box, parts = _join_kin(outline, core, titled)
    in_furniture = any(b.role == FURNITURE and b not in titled for b in core.lineage())
    return Container(_join_neighbours(box, titled), parts, outline, in_furniture)


def _find_core(outline: Outline, titled: set[Box]) -> tuple[Box, float]:
    trusts = _trusts(outline, titled)
    claims: dict[Box, float] = {}
    best, best_claim = outline.root, 0.0
    for box in reversed(outline.boxes.values()):
        inherited = articles = 0.0
        for child in outline.children.get(box, ()):
            if child.tag == "article":
                # Articles side by side are rivals, not parts of one.
                articles = max(articles, claims[child])
            elif child.role < DOUBTFUL:
                inherited += claims[child]
        claims[box] = box.own * trusts[box] + _FROM_CHILDREN * (inherited + articles)
        claim = claims[box] * (_NAMED_BODY if box.in_body else 1)
        if claim and claim >= best_claim:
            best, best_claim = box, claim
    return best, best_claim


def _trusts(outline: Outline, titled: set[Box]) -> dict[Box, float]:
    """How much prose counts in each element. The headline's ancestors are never suspect."""
    story = [box for box in titled if box.prose > _SOME_PROSE]
    own_articles = {box for box in story if box.tag == "article"}
    trusts: dict[Box, float] = {}
    for box in outline.boxes.values():
        trust = 1.0
        if box.parent and box not in titled:
            trust = trusts[box.parent] * _TRUST[box.role]
            if box.parent in titled:
                steps = sum(other.depth > box.parent.depth for other in story)
                trust *= _PER_STEP_FROM_HEADLINE ** min(steps, 2)
            if box.tag == "article" and own_articles and own_articles.isdisjoint(box.lineage()):
                trust *= _OTHER_ARTICLE
        trusts[box] = trust
    return trusts


def _join_kin(outline: Outline, core: Box, titled: set[Box]) -> tuple[Box, list[Box]]:
    """The core with its kin, and the nearest element that holds them all."""
    chosen, parts = core, [core]
    path: list[tuple[str, str]] = []
    for box in core.lineage():
        if box.parent is None or len(path) == _KIN_REACH:
            break
        if box.tag == "article" and (box in titled or box.node.css_first("h1")):
            break
        path.append((box.tag, box.classes))
        if box.parent.prose == box.prose:
            continue
        cousins = [
            other
            for other in outline.children[box.parent]
            if other is not box and (other.role < DOUBTFUL or other.role == box.role)
        ]
        found = [kin for other in cousins for kin in _built_like(outline, other, path)]
        if found:
            chosen = box.parent
            parts += found
    return chosen, parts


def _built_like(outline: Outline, box: Box, path: list[tuple[str, str]]) -> list[Box]:
    """The elements below `box` that are reached as the core is, and share its nearest class."""
    named = next((level for level, (_, classes) in enumerate(path) if classes), None)
    if named is None:
        if len(path) > 1:
            return []
        named = 0
    boxes = [box]
    for level in reversed(range(len(path))):
        tag, classes = path[level]
        boxes = [
            b
            for b in boxes
            if b.tag == tag and (level > named or b.classes.split()[:1] == classes.split()[:1])
        ]
        if level:
            boxes = [c for b in boxes for c in outline.children[b] if c.role != FURNITURE]
    return [b for b in boxes if b.clean and b.role != FURNITURE]


def _join_neighbours(chosen: Box, titled: set[Box]) -> Box:
    for box in chosen.lineage():
        parent = box.parent
        if parent is None or box in titled or (box.tag == "article" and not parent.own):
            break
        gain = parent.clean - (box.clean if box.role < DOUBTFUL else 0)
        leaves_body = box.in_body and not parent.in_body
        share = _LARGE_NEIGHBOUR * (2 if leaves_body else 1)
        continues = parent.own and box is chosen and not leaves_body
        if continues or gain > share * chosen.prose:
            chosen = parent
    return chosen
