"""What a page says about itself in `<meta>` tags and JSON-LD."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from selectolax.lexbor import LexborHTMLParser

_ARTICLE_TYPES = ("Article", "Posting", "Report", "Review", "Recipe")
_LONGEST_VALUE = 1000


@dataclass(frozen=True)
class Metadata:
    tags: dict[str, str]
    """The first content of each `<meta>`, by its lower-case name."""
    things: list[dict[str, Any]]
    """The JSON-LD objects that describe the page itself, articles first."""

    def linked(self, key: str) -> str:
        """The first text that JSON-LD gives for a key."""
        values = (thing.get(key) for thing in self.things)
        return next((value for value in values if value and isinstance(value, str)), "")

    @property
    def claims_article(self) -> bool:
        """`og:type` does not count, because templates set it on every page."""
        return "article:published_time" in self.tags or any(map(_is_article, self.things[:1]))


def read_metadata(tree: LexborHTMLParser) -> Metadata:
    tags: dict[str, str] = {}
    for node in tree.tags("meta"):
        get = node.attributes.get
        if (name := get("property") or get("name") or get("itemprop")) and (
            content := get("content")
        ):
            tags.setdefault(name.lower(), content[:_LONGEST_VALUE])
    things = [
        thing
        for script in tree.tags("script")
        if "ld+json" in (script.attributes.get("type") or "")
        for thing in _things_in(script.text())
    ]
    return Metadata(tags, sorted(things, key=_is_article, reverse=True))


def _things_in(script: str) -> Iterator[dict[str, Any]]:
    """Top-level objects only: those nested deeper are comments, videos and other articles."""
    try:
        # Publishers leave raw line breaks inside strings.
        document = json.loads(script, strict=False)
    except (ValueError, RecursionError):
        return
    for outer in _objects(document):
        yield outer
        yield from _objects(outer.get("@graph"))
        yield from _objects(outer.get("mainEntity"))


def _objects(value: object) -> list[dict[str, Any]]:
    values = value if isinstance(value, list) else [value]
    return [each for each in values if isinstance(each, dict)]


def _is_article(thing: dict[str, Any]) -> bool:
    kind = str(thing.get("@type"))
    return any(name in kind for name in _ARTICLE_TYPES)
