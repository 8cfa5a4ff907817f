"""The third of the sites that the extractor is never tuned on."""

import hashlib
from urllib.parse import urlsplit

_SECOND_LEVELS = {"ac", "co", "com", "gov", "net", "org"}


def site_of(url: str) -> str:
    """`news.example.co.uk` and `www.example.co.uk` share templates, so they are one site."""
    labels = (urlsplit(url).hostname or "").split(".")
    return ".".join(labels[-3:] if labels[-2] in _SECOND_LEVELS else labels[-2:])


def is_held_aside(url: str) -> bool:
    return hashlib.sha256(f"held aside {site_of(url)}".encode()).digest()[0] % 3 == 0
