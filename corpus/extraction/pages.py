"""From a crawled page to an article, or to the reason why it is none."""

from codecs import BOM_UTF8
from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser
from w3lib.encoding import html_to_unicode

from autocast.common.days import as_utc
from autocast.corpus.extraction.blocks import read_blocks
from autocast.corpus.extraction.container import Container, find_container
from autocast.corpus.extraction.date_text import writes_day_first
from autocast.corpus.extraction.dates import Dates, DateSearch, settle
from autocast.corpus.extraction.languages import language_of, primary_language, surely_unwanted
from autocast.corpus.extraction.limits import MAX_BYTES, TooDeep, refusal
from autocast.corpus.extraction.metadata import Metadata, read_metadata
from autocast.corpus.extraction.non_articles import Reading, drop_reason
from autocast.corpus.extraction.paragraphs import article_paragraphs, stated_paragraphs
from autocast.corpus.extraction.titles import find_headline
from autocast.corpus.extraction.trimming import trim

EXTRACTOR_VERSION = 1
"""Raise it whenever a page's result may change: that makes every staged WARC stale."""

_LITTLE_SHOWN = 1000

# Freeing one large block teaches glibc to keep freed memory. Otherwise it hands each page's
# buffers back to the kernel, and faulting them in again takes about 7% of the time.
bytes(2 * MAX_BYTES)


@dataclass(frozen=True)
class Page:
    url: str
    body: bytes
    """Already de-chunked and decompressed."""
    content_type: str | None
    crawled_at: datetime


@dataclass(frozen=True)
class Extracted:
    title: str
    text: str
    """Paragraphs, with a blank line between them."""
    language: str
    published_at: datetime | None
    modified_at: datetime | None
    claimed_day: date | None
    """The day by which the page dates itself, which is the publisher's local day."""


def extract_page(
    page: Page,
    languages: frozenset[str] | None,
    extractor: Literal["autocast", "newspaper"] = "autocast",
    has_deadline: bool = True,
) -> Extracted | str:
    """The page's article, or the reason for dropping the page. `languages=None` keeps all.

    A caller that cannot stop the parser says so, and gets `NEEDS_DEADLINE` if it might be slow.
    """
    if len(page.body) > MAX_BYTES:
        return "too_large"
    # newspaper3k gets the whole page, as it would anywhere else.
    body = page.body if extractor == "newspaper" else trim(page.body)
    body = _as_utf8(body, page.content_type, page.url)
    if reason := refusal(body, has_deadline):
        return reason
    tree = LexborHTMLParser(body, options=LexborDocumentOptions.WO_EVENTS, scripting=True)
    locale = (tree.root.attributes.get("lang") if tree.root else None) or ""
    declared = primary_language(locale)
    if languages is not None and surely_unwanted(tree, declared, languages):
        return "language"
    markup = tree.html if extractor == "newspaper" else None

    metadata = read_metadata(tree)
    tree.strip_tags(["script"])
    if tree.body is None:
        return "no_text"
    headline = find_headline(tree, metadata)
    try:
        container = find_container(tree.body, headline.node)
    except TooDeep:
        return "too_deep"
    blocks = read_blocks(container)
    paragraphs = _fullest(article_paragraphs(blocks, headline.text), container, metadata)
    reading = Reading(page.url, tree, metadata, headline.text, container, blocks, paragraphs)
    if reason := drop_reason(reading):
        return reason
    text = "\n\n".join(paragraphs)
    language = language_of(text, declared)
    if languages is not None and language not in languages:
        return "language"

    crawled_at = as_utc(page.crawled_at)
    if markup is not None:
        # newspaper3k is slow to import, and most runs never need it.
        from autocast.corpus.extraction.newspaper_backend import read_with_newspaper

        title, text, published = read_with_newspaper(page.url, markup, language)
        return _article(title, text, language, settle(published, None, crawled_at))
    day_first = writes_day_first(language, locale, page.url)
    search = DateSearch(
        page.url,
        page.body,
        crawled_at,
        tree,
        metadata,
        headline.node,
        container.box.node,
        day_first,
    )
    return _article(headline.text, text, language, search.dates())


def _as_utf8(body: bytes, content_type: str | None, url: str) -> bytes:
    """The parser reads UTF-8 itself. Decoding such a page first would add 4% to extraction."""
    if content_type and content_type.lower().endswith("utf-8"):
        return body.removeprefix(BOM_UTF8)
    return html_to_unicode(content_type, body, url=url)[1].encode(errors="replace")


def _fullest(shown: list[str], container: Container, metadata: Metadata) -> list[str]:
    """A page that is drawn by scripts may hold its text, or its opening, only in metadata."""
    size = sum(map(len, shown))
    if size > _LITTLE_SHOWN:
        return shown
    stated = metadata.linked("articleBody")
    if len(stated) > 2 * size:
        return stated_paragraphs(stated)
    if shown and not container.in_furniture:
        return shown
    summary = metadata.tags.get("og:description") or metadata.tags.get("description", "")
    return stated_paragraphs(summary) if metadata.claims_article else []


def _article(title: str, text: str, language: str, dates: Dates) -> Extracted | str:
    if not text:
        return "no_text"
    return Extracted(
        title, text, language, dates.published_at, dates.modified_at, dates.claimed_day
    )
