"""The headline: the heading that agrees with the titles in the page's metadata."""

import html
import re
from dataclasses import dataclass

from selectolax.lexbor import LexborHTMLParser, LexborNode

from autocast.corpus.extraction.metadata import Metadata
from autocast.corpus.extraction.spacing import single_spaced

_LONGEST_TITLE = 500
_MOST_HEADINGS = 40
_WORD = re.compile(r"\w+")
_SEPARATOR = re.compile(r" (?:[|–—·•»-]|::) |[|｜]")


@dataclass(frozen=True)
class Headline:
    text: str
    node: LexborNode | None
    """Where it stands on the page, if it does."""


def find_headline(tree: LexborHTMLParser, metadata: Metadata) -> Headline:
    first = tree.css_first("h1")
    if first and (text := _tidy(first.text())) and text == metadata.tags.get("og:title"):
        return Headline(text, first)
    window = tree.css_first("title")
    stated = [
        _without_site_name(_tidy(html.unescape(title[:_LONGEST_TITLE])))
        for title in (
            metadata.tags.get("og:title"),
            metadata.linked("headline"),
            metadata.tags.get("twitter:title"),
            window.text() if window else None,
        )
        if title
    ]
    vocabularies = [words for title in stated if (words := _words(title))]
    # Some templates give `h1` to the site's name. A lesser heading must then agree closely.
    for selector, needed in (("h1", 0.25), ("h2, h3", 0.75)):
        best = None
        for node in tree.css(selector)[:_MOST_HEADINGS]:
            text = _tidy(node.text())
            words = _words(text)
            agreement = max((len(words & v) / len(words | v) for v in vocabularies), default=1)
            if words and agreement > needed:
                best, needed = Headline(text, node), agreement
                if agreement == 1:
                    break
        if best:
            return best
    return Headline(next(filter(None, stated), ""), None)


def _tidy(text: str) -> str:
    return single_spaced(text)[:_LONGEST_TITLE]


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))


def _without_site_name(title: str) -> str:
    """Cut short parts off both ends of `Section | The headline - Site`."""
    longest = max(_SEPARATOR.split(title), key=len)
    start = title.index(longest)
    before, after = title[:start], title[start + len(longest) :]
    is_label = "|" in before
    is_name = "|" in after or len(after.split()) <= 5
    return (("" if is_label else before) + longest + ("" if is_name else after)).strip()
