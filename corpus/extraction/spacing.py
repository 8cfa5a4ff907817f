"""White space as a browser shows it."""


def single_spaced(text: str) -> str:
    return " ".join(text.split()) if _needs_it(text := text.strip()) else text


def _needs_it(text: str) -> bool:
    """Most paragraphs do not, and checking is quicker than splitting."""
    return "  " in text or not text.isprintable()
