"""The dates that a reader sees around the headline."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from selectolax.lexbor import LexborNode

from autocast.corpus.extraction.date_text import Claim, find_date, read_timestamp

_LINES_BELOW, _LINES_ABOVE = 60, 6
_LONGEST_LINE = 120
_PROSE_BELOW = 1200
"""Characters of prose after which the byline is surely past."""
_MOST_MARKED = 12
_HAS_YEAR = re.compile(r"(?:19|20)\d\d|\d[./]\d\d?[./]\d\d")
_UPDATE = re.compile(
    r"updat|modifi|edited|revis|review|aktualis|geändert|actualiz|atualiz|à jour", re.I
)
_PUBLISH = re.compile(r"publi|posted|released|veröffentlicht", re.I)
_NOT_A_DATELINE = re.compile(
    r"photo|\bfile\b|getty|expir|until|deadline|\bsince\b|\bborn\b|joined", re.I
)
_MARKED = "time, [class*=date i], [class*=publish i], [class*=posted i], [id*=date i]"
_APART = "\x1f"


@dataclass(frozen=True)
class Dateline:
    claim: Claim
    is_update: bool


def datelines_beside(anchor: LexborNode, day_first: bool) -> list[Dateline]:
    """Dates in short lines from the anchor down to the prose, then in those just above it."""
    below, prose = [], 0
    for line in islice(_lines(anchor, forwards=True), _LINES_BELOW):
        below.append(line)
        prose += len(line) * (len(line) > _LONGEST_LINE)
        if prose > _PROSE_BELOW:
            break
    above = list(islice(_lines(anchor, forwards=False), _LINES_ABOVE))[::-1]
    near = _LINES_BELOW // 4
    return [
        dateline
        for lines in (below[:near], above, below[near:])
        for dateline in _read_lines(lines, day_first)
    ]


def marked_datelines(anchor: LexborNode, day_first: bool) -> list[Dateline]:
    """Dates in elements marked as dates, from the nearest part of the page that has any."""
    scope: LexborNode | None = anchor
    for _ in range(5):
        if scope is None or not scope.is_element_node:
            break
        found = []
        for node in scope.css(_MARKED)[:_MOST_MARKED]:
            text = " ".join(node.text(separator=" ").split())
            if len(text) > _LONGEST_LINE:
                continue
            stamp = node.attributes.get("datetime") or ""
            if claim := read_timestamp(stamp, day_first) or find_date(text, day_first):
                found.append(
                    Dateline(claim, _says_update(f"{node.attributes.get('class')} {text}"))
                )
        if found:
            return found
        scope = scope.parent
    return []


def _read_lines(lines: list[str], day_first: bool) -> Iterator[Dateline]:
    for previous, line in zip(["", *lines], lines, strict=False):
        if len(line) > _LONGEST_LINE or not (year := _HAS_YEAR.search(line)):
            continue
        if not _NOT_A_DATELINE.search(line) and (claim := find_date(line, day_first)):
            label = previous if len(previous) < 25 else ""
            yield Dateline(claim, _says_update(f"{label} {line[: year.start()]}"))


def _says_update(label: str) -> bool:
    return bool(_UPDATE.search(label)) and not _PUBLISH.search(label)


def _lines(anchor: LexborNode, forwards: bool) -> Iterator[str]:
    """The texts after or before the anchor, nearest first."""
    node: LexborNode | None = anchor
    while node is not None and node.tag != "body":
        if (sibling := node.next if forwards else node.prev) is None:
            node = node.parent
            continue
        node = sibling
        pieces = node.text(separator=_APART, strip=True).split(_APART)
        yield from filter(None, pieces if forwards else reversed(pieces))
