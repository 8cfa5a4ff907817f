"""Text and links out of the HTML that a Cultivate site's editors and forecasters write."""

from collections.abc import Iterable

from selectolax.lexbor import LexborHTMLParser, LexborNode

from autocast.questions.fields import PROFILE_LINK

_BLOCKS = "p, div, br, li, tr, h1, h2, h3, h4, h5, h6, blockquote, pre"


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


def links_of(anchors: Iterable[LexborNode]) -> tuple[str, ...]:
    targets = ((anchor.attributes.get("href") or "").strip() for anchor in anchors)
    links = (each for each in targets if each.startswith(("http://", "https://")))
    return tuple(link for link in dict.fromkeys(links) if not PROFILE_LINK.search(link))
