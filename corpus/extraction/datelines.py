"""The dates that a reader sees around the headline."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from selectolax.lexbor import LexborNode

from autocast.corpus.extraction.date_text import Claim, find_date, read_timestamp

_LINES_BELOW, _LINES_ABOVE = 60, 6
_LONGEST_LINE = 120
_LONGEST_LABEL = 25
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


def datelines_beside(anchor: LexborNode, day_first: bool) -> Iterator[Dateline]:
    """Dates in short lines just below the anchor, then just above it, then down to the prose."""
    below = _until_prose(islice(_lines(anchor, forwards=True), _LINES_BELOW))
    yield from _read_lines(islice(below, _LINES_BELOW // 4), day_first)
    above = list(islice(_lines(anchor, forwards=False), _LINES_ABOVE))
    yield from _read_lines(reversed(above), day_first)
    yield from _read_lines(below, day_first)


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


def _until_prose(lines: Iterable[str]) -> Iterator[str]:
    prose = 0
    for line in lines:
        if len(line) > _LONGEST_LINE and (prose := prose + len(line)) > _PROSE_BELOW:
            return
        yield line


def _read_lines(lines: Iterable[str], day_first: bool) -> Iterator[Dateline]:
    label = ""
    for line in lines:
        year = len(line) <= _LONGEST_LINE and _HAS_YEAR.search(line)
        if year and not _NOT_A_DATELINE.search(line) and (claim := find_date(line, day_first)):
            yield Dateline(claim, _says_update(f"{label} {line[: year.start()]}"))
        label = line if len(line) <= _LONGEST_LABEL else ""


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
        if forwards:
            # Lazily, because the next sibling may be the rest of the page.
            nodes = (
                node.traverse(include_text=True, skip_empty=True) if node.first_child else [node]
            )
            yield from (line for each in nodes if (line := (each.text_content or "").strip()))
        else:
            yield from filter(None, node.text(separator=_APART, strip=True).split(_APART)[::-1])
