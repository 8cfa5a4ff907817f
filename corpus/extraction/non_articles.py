"""Telling section fronts, error pages, consent walls and paywall stubs from articles.

Dropping a real article loses it for good, so no phrase alone drops a page: an article may well
be about cookies or a 404. The page must also lack an article's length or markup.
"""

import re
from dataclasses import dataclass

from selectolax.lexbor import LexborHTMLParser

from autocast.corpus.extraction.blocks import Block
from autocast.corpus.extraction.container import Container
from autocast.corpus.extraction.metadata import Metadata

_SHORTEST_TEXT = 80
_STUB = 700
"""Characters, about two paragraphs."""
_LONGEST_WALL = 6000
_TEASER = 450
_SHORTEST_HEADLINE = 20
_SEVERAL = 4
_LONGEST_SEARCH = 100_000

_ERROR = (
    r"(?:page|file|article|content|story|url) (?:was |is )?(?:not found|not available|unavailable)"
    r"|not found|nothing (?:was )?found|access denied|forbidden|bad gateway|gateway time-?out"
    r"|(?:internal )?server error|service (?:temporarily )?unavailable|too many requests"
    r"|just a moment|attention required|are you a (?:robot|human)|pardon our interruption"
    r"|something went wrong|(?:site )?(?:under|down for) maintenance|seite nicht gefunden"
    r"|página no encontrada|página não encontrada|page (?:introuvable|non trouvée)"
    r"|pagina (?:non trovata|niet gevonden)|страница не найдена"
)
_ERROR_TITLE = re.compile(
    rf"(?:\W*(?:{_ERROR}|error|oops|sorry|http|40[0134]|410|429|451|50[0234])\b){{1,4}}"
    r"\W*?(?:$|[|–—·-] )"
)
_ERROR_TEXT = re.compile(
    r"(?:page|article|story|content|url) (?:that )?you(?:.re| are| were| have)? "
    r"(?:looking for|requested|tr\w+ to)|requested (?:url|page|resource|article) "
    r"|(?:can.t|cannot|couldn.t|could not) (?:seem to )?find (?:that|the|this) page"
    r"|(?:this|that) (?:page|article|story|content) (?:doesn.t exist|does not exist|has expired"
    r"|is no longer available|has been removed|is not available|(?:can.t|could not) be found)"
    r"|you don.t have permission to access|checking your browser"
    r"|verify (?:that )?you are (?:a )?human"
    r"|(?:enable|turn on) javascript"
    r"|(?:un|not )available in (?:your|most european) (?:countr|region)"
)
_CONSENT = re.compile(
    r"(?:we|partners|site) (?:also |may )?uses? (?:\w+ ){0,2}cookies"
    r"|we and our (?:\w+ ){0,2}partners"
    r"|your (?:consent|privacy|personal data|cookie)|(?:accept|reject|allow) (?:all|cookies)"
    r"|(?:cookie|privacy|consent) (?:policy|settings|preferences|choices)|use of cookies"
    r"|(?:these|necessary|essential) cookies|information on a device|legitimate interest"
    r"|(?:verwende[nt]|nutz(?:en|t)) (?:wir )?cookies|ihre (?:zustimmung|einwilligung)"
    r"|utili[sz]\w+ (?:des |i )?cookie|(?:usamos|gebruiken) cookies|wir und unsere partner"
)
_PAYWALL = re.compile(
    r"(?:subscribe|subscription|sign in|log ?in|register|sign up|member)[^.!?]{0,40} to "
    r"(?:continue|keep reading|unlock|(?:read|view|access) (?:the (?:full|rest)|this|on\b|more\b))"
    r"|to (?:continue reading|keep reading|read the (?:full|rest))[^.!?]{0,60}"
    r"(?:subscri|sign in|log ?in|register)"
    r"|(?:article|story|content|post) is (?:\w+ ){0,3}(?:for|to) "
    r"(?:\w+ ){0,2}(?:subscribers|members)"
    r"|(?:reached|used|read) (?:\w+ ){1,4}"
    r"(?:free (?:articles|stories)|(?:article|monthly) limit|limit of)"
    r"|réservée? aux abonnés|exclusivo para (?:suscriptores|assinantes)|riservato agli abbonati"
    r"|nur für abonnenten|weiterlesen mit"
)
# Mastheads say these too, so they count only inside the article.
_PAYWALL_HINT = re.compile(
    r"already (?:a |an )?(?:subscriber|member)|subscribers?[ -]only|unlimited (?:digital )?access"
)
_HEADLINE_LINKS = "h2 a, h3 a, h4 a, a h2, a h3, a h4"
_HOME = re.compile(r"https?://[^/?#]+/?")


@dataclass(frozen=True)
class Reading:
    """What was found on one page."""

    url: str
    tree: LexborHTMLParser
    metadata: Metadata
    title: str
    container: Container
    blocks: list[Block]
    paragraphs: list[str]


def drop_reason(page: Reading) -> str | None:
    size = sum(map(len, page.paragraphs))
    claims_article = page.metadata.claims_article
    if _is_error_page(page, size, claims_article):
        return "error_page"
    if size < (_STUB if claims_article else _LONGEST_WALL) and _is_consent_wall(page):
        return "consent_wall"
    if size < 2 * _STUB and _is_paywall_stub(page):
        return "paywall"
    # Blog software often marks the home page as an article.
    is_home = _HOME.fullmatch(page.url)
    if (is_home and size < _STUB) or ((is_home or not claims_article) and _is_front(page, size)):
        return "section_front"
    if size < _SHORTEST_TEXT:
        return "no_text"
    return None


def _is_error_page(page: Reading, size: int, claims_article: bool) -> bool:
    if claims_article and size >= _STUB:
        return False
    window = page.tree.css_first("title")
    heading = page.tree.css_first("h1")
    titles = (page.title, *(node.text()[:200] for node in (window, heading) if node))
    if any(_ERROR_TITLE.match(title.strip().lower()) for title in titles):
        return True
    return size < _STUB and _is_mostly(_ERROR_TEXT, page.paragraphs, share=0.3)


def _is_consent_wall(page: Reading) -> bool:
    # A wall is often all furniture, and then no paragraph is kept.
    return _is_mostly(_CONSENT, page.paragraphs or [block.text for block in page.blocks])


def _is_mostly(phrases: re.Pattern[str], paragraphs: list[str], share: float = 0.6) -> bool:
    allowed = (1 - share) * sum(map(len, paragraphs))
    for paragraph in paragraphs:
        if not phrases.search(paragraph[:_TEASER].lower()):
            allowed -= len(paragraph)
            if allowed < 0:
                return False
    return bool(paragraphs)


def _is_paywall_stub(page: Reading) -> bool:
    def is_prompt(text: str) -> bool:
        return bool(_PAYWALL.search(text := text.lower()) or _PAYWALL_HINT.search(text))

    own_words = sum(len(text) for text in page.paragraphs if not is_prompt(text))
    if own_words >= _STUB:
        return False
    if any(is_prompt(block.text) for block in page.blocks):
        return True
    # Metered sites mark whole articles as paid, so the text must also break off.
    breaks_off = not page.paragraphs or page.paragraphs[-1].endswith(("...", "…", "…]"))
    is_paid = any(
        str(t.get("isAccessibleForFree")).lower() == "false" for t in page.metadata.things
    )
    if is_paid and (not page.blocks or page.container.in_furniture or breaks_off):
        return True
    # The prompt itself is usually furniture, so look again without leaving any out.
    around = list(page.container.box.lineage())[:3]
    scope = next((box for box in around if box.tag == "article"), around[-1])
    text = " ".join(scope.node.text(separator=" ")[:_LONGEST_SEARCH].lower().split())
    return is_prompt(text) if scope.tag == "article" else bool(_PAYWALL.search(text))


def _is_front(page: Reading, size: int) -> bool:
    if any(thing.get("@type") == "CollectionPage" for thing in page.metadata.things):
        return True
    headlines = run = longest_run = 0
    for block in page.blocks:
        if block.is_link and len(block.text) >= _SHORTEST_HEADLINE:
            headlines, run = headlines + 1, 0
        else:
            run += len(block.text)
            longest_run = max(longest_run, run)
    if headlines >= _SEVERAL and longest_run < min(_TEASER, max(size / 2, _SHORTEST_TEXT)):
        return True
    parts = page.container.parts
    if len(parts) >= _SEVERAL and all(part.prose < _TEASER for part in parts):
        # Each teaser's headline may be in a header of its own, which is not read.
        return len(page.container.box.node.css(_HEADLINE_LINKS)) >= len(parts)
    if size >= _TEASER or len(page.tree.css(_HEADLINE_LINKS)) < _SEVERAL:
        return False
    # The best text is a single teaser: it stands under a linked headline, not the page's own.
    for box in list(page.container.box.lineage())[:3]:
        if box.node.css_first("h1") and size >= _SHORTEST_TEXT:
            return False
        if box.node.css_first(_HEADLINE_LINKS):
            return True
    return False
