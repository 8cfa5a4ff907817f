"""What an element is for, judged by its tag and by the words in its class, id and role."""

import re
from enum import IntEnum
from functools import lru_cache

from selectolax.lexbor import LexborNode


class Role(IntEnum):
    PLAIN = 0
    BODY = 1
    """Named as an article's text."""
    DOUBTFUL = 2
    """Named like furniture, in words that also describe layouts: `has-sidebar`, `ad-margins`."""
    FURNITURE = 3


NO_TEXT_TAGS = frozenset(
    """-comment audio button canvas embed iframe img input label link math meta noembed
    noframes noscript object picture rp rt script select source style svg template textarea title
    video""".split()
)
INLINE_TAGS = frozenset(
    """a abbr acronym b bdi bdo big cite code data del dfn em font i ins kbd mark nobr q ruby s samp
    small span strike strong sub sup time tt u var wbr""".split()
)
_TAG_ROLES = dict.fromkeys(("aside", "dialog", "figcaption", "footer", "nav"), Role.FURNITURE) | {
    "form": Role.DOUBTFUL,
    "header": Role.DOUBTFUL,
}
_FURNITURE = frozenset(
    """bio breadcrumb breadcrumbs byline caption captions comment commentlist comments complementary
    consent contentinfo cookie cookies copyright credit credits cutline dialog disclaimer disqus
    footer gdpr newsletter newsletters outbrain popular recirc recirculation recommended
    recommendations related relatedposts replies reply respond sharedaddy signup taboola trending
    """.split()
)
_DOUBTFUL = frozenset(
    """ad ads advert advertisement advertising aside attribution author authors banner btn button
    carousel cta date disclosure donate donation dropdown excerpt feedback follow gallery header
    hidden login menu meta metadata modal more nav navbar navigation next overlay pager pagination
    player popup prev previous print promo promotion pullquote rail rating share sharing sidebar
    slider slideshow social sponsor sponsored subscribe subscription tags teaser timestamp toc
    toolbar tools tooltip topics video widget""".split()
)
_BODY = re.compile(
    r"(?:article|story|entry|post|news|blog)[-_]*(?:body|content|text)|(?:body|rich)[-_]*(?:text|copy)"
    r"|content[-_]*body",
    re.IGNORECASE,
)
# Such classes describe the article or its state, not the element: `tag-video`, `has-comments`.
_DESCRIPTIVE = re.compile(
    r"(?<!\S)(?:category|tag|topic|format|has|with|no|is)[-_]\S*|[-_](?:has|with|no)[-_]\S*"
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_UNSEEN_CLASSES = frozenset(("screen-reader-text", "sr-only", "visually-hidden", "visuallyhidden"))
_UNSEEN_STYLE = re.compile(r"display: ?none|visibility: ?hidden")
_LONGEST_NAME = 300


def role_of(node: LexborNode, tag: str) -> Role:
    if tag in _TAG_ROLES:
        return _TAG_ROLES[tag]
    if not (attributes := node.attributes):
        return Role.PLAIN
    get = attributes.get
    if get("itemprop") == "articleBody":
        return Role.BODY
    if "hidden" in attributes or ((style := get("style")) and _UNSEEN_STYLE.search(style)):
        return Role.DOUBTFUL
    names = f"{get('class') or ''} {get('id') or ''} {get('role') or ''} {get('data-testid') or ''} {get('data-component') or ''}"
    return _role_of_names(names[:_LONGEST_NAME])


@lru_cache(maxsize=8192)
def _role_of_names(names: str) -> Role:
    words = " ".join(_WORD.findall(names)).lower().split()
    if not (_FURNITURE.isdisjoint(words) and _DOUBTFUL.isdisjoint(words)):
        words = " ".join(_WORD.findall(_DESCRIPTIVE.sub("", names))).lower().split()
        if not _FURNITURE.isdisjoint(words):
            return Role.FURNITURE
        if not _DOUBTFUL.isdisjoint(words):
            return Role.DOUBTFUL
    if not _UNSEEN_CLASSES.isdisjoint(names.split()):
        return Role.FURNITURE
    return Role.BODY if not _BODY_ENDS.isdisjoint(words) and _BODY.search(names) else Role.PLAIN


_BODY_ENDS = frozenset(
    "body content text copy articlebody articletext storybody storytext bodytext richtext".split()
)
