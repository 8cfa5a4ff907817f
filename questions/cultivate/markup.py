"""Text and links out of the HTML that a Cultivate site's editors and forecasters write."""

import re
from collections.abc import Iterable
from html import unescape

from selectolax.lexbor import LexborHTMLParser, LexborNode

from autocast.questions.fields import links_in

_BLOCKS = "p, div, br, li, tr, h1, h2, h3, h4, h5, h6, blockquote, pre"
_PROFILE = re.compile(r"/(memberships/|accounts/profile/)")


def plain_text(html: str) -> str:
    """One line a paragraph."""
    page = LexborHTMLParser(" ".join(html.split()))
    page.strip_tags(["script", "style", "iframe"], recursive=True)
    for block in page.css(_BLOCKS):
        block.insert_before("\n")
        block.insert_after("\n")
    for cell in page.css("td, th"):
        cell.insert_after(" ")
    return "\n".join(filter(None, map(one_line, page.text().split("\n"))))


def one_line(text: str) -> str:
    return " ".join(text.split())


def text_of(node: LexborNode | None) -> str:
    return one_line(node.text()) if node else ""


def cited_in(text: str) -> list[str]:
    """The addresses in HTML, Markdown or plain text, but for those of people's profiles."""
    # Only whole entities: "?a=1&copy=2" is an address, not a copyright sign.
    plain = re.sub(r"&#?\w+;", lambda entity: unescape(entity[0]), text)
    return [address for address in dict.fromkeys(links_in(plain)) if not _PROFILE.search(address)]


def links_of(anchors: Iterable[LexborNode]) -> tuple[str, ...]:
    targets = ((anchor.attributes.get("href") or "").strip() for anchor in anchors)
    links = (each for each in targets if each.startswith(("http://", "https://")))
    return tuple(link for link in dict.fromkeys(links) if not _PROFILE.search(link))
