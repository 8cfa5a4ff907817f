"""What an element is for, judged by its tag and by the words in its class, id and role."""

import re
from functools import lru_cache

from selectolax.lexbor import LexborNode

# Plain numbers, because reading an enum's member is slow and this is done for every element.
PLAIN = 0
BODY = 1
"""Named as an article's text."""
DOUBTFUL = 2
"""Named like furniture, in words that also describe layouts: `has-sidebar`, `ad-margins`."""
FURNITURE = 3


def _set_of(words: str) -> frozenset[str]:
    return frozenset(words.split())


NO_TEXT_TAGS = _set_of(
    """-comment audio button canvas embed iframe img input label link math meta noembed
    noframes noscript object picture rp rt script select source style svg template textarea title
    video"""
)
INLINE_TAGS = _set_of(
    """a abbr acronym b bdi bdo big cite code data del dfn em font i ins kbd mark nobr q ruby s samp
    small span strike strong sub sup time tt u var wbr"""
)
_TAG_ROLES = dict.fromkeys(("aside", "dialog", "figcaption", "footer", "nav"), FURNITURE) | {
    "form": DOUBTFUL,
    "header": DOUBTFUL,
}
_FURNITURE = _set_of(
    """bio breadcrumb breadcrumbs byline caption captions comment commentlist comments complementary
    consent contentinfo cookie cookies copyright credit credits cutline dialog disclaimer disqus
    footer gdpr newsletter newsletters outbrain popular recirc recirculation recommended
    recommendations related relatedposts replies reply respond sharedaddy signup taboola trending"""
)
_DOUBTFUL = _set_of(
    """ad ads advert advertisement advertising aside attribution author authors banner btn button
    callout carousel cta date disclosure donate donation dropdown excerpt feedback follow header
    hidden login menu meta metadata modal more nav navbar navigation next overlay pager pagination
    player popup prev previous print promo promotion pullquote rail rating share sharing sidebar
    slider slideshow social sponsor sponsored subscribe subscription tags teaser timestamp toc
    toolbar tools tooltip topics video widget"""
)
_BODY = re.compile(
    r"(?:article|story|entry|post|news|blog)(?:body|content|text)"
    r"|bodytext|bodycopy|richtext|contentbody"
)
_UNSEEN_CLASSES = frozenset(("screen-reader-text", "sr-only", "visuallyhidden"))
_BODY_WORDS = _set_of(
    "articlebody articletext body bodytext content richtext storybody storytext text"
)
_TELLING_WORDS = _FURNITURE | _DOUBTFUL | _BODY_WORDS | {"screen", "sr", "visuallyhidden"}
# Such classes describe the article or its state, not the element: `tag-video`, `has-comments`.
_DESCRIPTIVE_WORDS = frozenset(("category", "format", "has", "is", "no", "tag", "topic", "with"))
_DESCRIPTIVE = re.compile(
    rf"(?<!\S)(?:{'|'.join(sorted(_DESCRIPTIVE_WORDS))})[-_]\S*|[-_](?:has|with|no)[-_]\S*"
)
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_UNSEEN_STYLE = re.compile(r"display: ?none|visibility: ?hidden")
_NAMING_ATTRIBUTES = ("id", "role", "data-testid")
_TELLING_ATTRIBUTES = frozenset((*_NAMING_ATTRIBUTES, "itemprop", "hidden", "style"))
_SEPARATORS = bytes(c if chr(c).isalpha() else 32 for c in range(128)).ljust(256)
_LONGEST_NAME = 300


def role_of(node: LexborNode, tag: str) -> int:
    if tag in _TAG_ROLES:
        return _TAG_ROLES[tag]
    if not (attributes := node.attributes):
        return PLAIN
    names = attributes.get("class") or ""
    if not _TELLING_ATTRIBUTES.isdisjoint(attributes):
        if attributes.get("itemprop") == "articleBody":
            return BODY
        if "hidden" in attributes or _UNSEEN_STYLE.search(attributes.get("style") or ""):
            return DOUBTFUL
        for key in _NAMING_ATTRIBUTES:
            if key in attributes:
                names = f"{attributes[key]} {names}"
    return _role_of_names(names[:_LONGEST_NAME])


@lru_cache(maxsize=8192)
def _role_of_names(names: str) -> int:
    words = _words(names)
    if _TELLING_WORDS.isdisjoint(words):
        return PLAIN
    if not _DESCRIPTIVE_WORDS.isdisjoint(words):
        words = _words(_DESCRIPTIVE.sub("", names))
    if not _FURNITURE.isdisjoint(words) or not _UNSEEN_CLASSES.isdisjoint(names.split()):
        return FURNITURE
    if not _DOUBTFUL.isdisjoint(words):
        return DOUBTFUL
    return BODY if _BODY.search("".join(words)) else PLAIN


def _words(names: str) -> list[str]:
    if not names.islower():
        names = _HUMP.sub(" ", names).lower()
    return names.encode().translate(_SEPARATORS).decode().split()
