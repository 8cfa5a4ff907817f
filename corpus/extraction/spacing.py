"""Text as a browser shows it."""

import re

# Control characters, soft hyphens and zero-width spaces, which would split words for a search
# engine, and lone surrogates, which JSON can spell and no UTF-8 file can hold.
_INVISIBLE = re.compile(r"[\x00-\x08\x0e-\x1b\x7f-\x9f\xad\u200b\u2060\ufeff\ud800-\udfff]")


def single_spaced(text: str) -> str:
    text = text.strip()
    # Most paragraphs need nothing more, and checking is quicker than splitting.
    if "  " not in text and text.isprintable():
        return text
    text = " ".join(text.split())
    return text if text.isprintable() else " ".join(_INVISIBLE.sub("", text).split())
