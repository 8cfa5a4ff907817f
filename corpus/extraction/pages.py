"""From a crawled page to an article, or to the reason why it is none."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal

from selectolax.lexbor import LexborHTMLParser

EXTRACTOR_VERSION = 1


@dataclass(frozen=True)
class Page:
    url: str
    body: bytes
    content_type: str | None
    crawled_at: datetime


@dataclass(frozen=True)
class Extracted:
    title: str
    text: str
    language: str
    published_at: datetime | None
    modified_at: datetime | None
    claimed_day: date | None


def extract_page(
    page: Page,
    languages: frozenset[str] | None,
    extractor: Literal["autocast", "newspaper"] = "autocast",
) -> Extracted | str:
    """The page's article, or the reason for dropping the page. `languages=None` keeps all."""
    tree = LexborHTMLParser(page.body.decode(errors="replace"))
    root, title = tree.css_first("html"), tree.css_first("title")
    language = ((root and root.attributes.get("lang")) or "en")[:2].lower()
    if languages is not None and language not in languages:
        return "language"
    text = "\n\n".join(" ".join(node.text().split()) for node in tree.css("p"))
    if not text.strip():
        return "no_text"
    return Extracted(title.text().strip() if title else "", text, language, None, None, None)
