"""The language of a text, by Compact Language Detector 2."""

import re

import pycld2
from selectolax.lexbor import LexborHTMLParser

UNKNOWN = "und"

_SAMPLE = 750
# A page that declares English and opens with this many "the"s needs no detector.
_OPENING, _ENGLISH_THES = 2000, 8
_MOST_PARAGRAPHS = 100
# CLD2 keeps withdrawn codes.
_ISO_CODES = {"iw": "he", "jw": "jv", "in": "id", "nb": "no", "un": UNKNOWN, "xx": UNKNOWN}
_CODE = re.compile(r"[a-z]{2,3}")
_SUBTAGS = re.compile(r"[-_].*", re.DOTALL)


def primary_language(tag: str) -> str:
    """`en` for `en-GB`, and nothing for what is no language tag."""
    code = _SUBTAGS.sub("", tag.strip().lower())
    return _ISO_CODES.get(code, code) if _CODE.fullmatch(code) else ""


def language_of(text: str, declared: str) -> str:
    """Templates often declare the wrong language, so that counts only where the text says none."""
    if declared == "en" and text.count(" the ", 0, _OPENING) >= _ENGLISH_THES:
        return declared
    return next(iter(_languages_in(text)), declared or UNKNOWN)


def surely_unwanted(tree: LexborHTMLParser, declared: str, wanted: frozenset[str]) -> bool:
    """A quick look before extraction: neither the declaration nor the paragraphs are wanted."""
    if not declared or declared in wanted:
        return False
    texts = (paragraph.text()[:_SAMPLE] for paragraph in tree.tags("p")[:_MOST_PARAGRAPHS])
    longest = sorted(texts, key=len, reverse=True)[:5]
    sample = " ".join(" ".join(text.split())[: _SAMPLE // 5] for text in longest)
    found = _languages_in(sample) if len(sample) > _SAMPLE // 2 else []
    return found[:1] == [declared] and wanted.isdisjoint(found)


def _languages_in(text: str) -> list[str]:
    """Up to three languages, the commonest first."""
    if len(text) > _SAMPLE:
        # An article may open or end with a quotation or a summary in another language.
        step, size = len(text) // 3, _SAMPLE // 3
        text = " ".join(text[start : start + size] for start in (0, step, 2 * step))
    text = text.replace("\n", " ")
    if not text.isprintable():
        # CLD2 refuses control characters and non-characters.
        text = "".join(filter(str.isprintable, " ".join(text.split())))
    _, _, found = pycld2.detect(text, isPlainText=True, bestEffort=True)
    codes = (primary_language(code) for _, code, percent, _ in found if percent)
    return [code for code in codes if code not in ("", UNKNOWN)]
