"""Hosts and URLs, compared as people mean them."""

import re
from collections.abc import Collection
from contextlib import suppress
from urllib.parse import SplitResult, unquote, urlsplit

_SCHEME = re.compile(r"([a-z][a-z0-9+.-]*:)?//", re.IGNORECASE)
_HOST = re.compile(r"[\w-]+(\.[\w-]+)*")
_TRACKING = re.compile(r"(utm_\w+|fbclid|gclid)=")


def host_of(url: str) -> str:
    """The lower-case ASCII host. A `ValueError` if there is none."""
    host = (_split(url).hostname or "").rstrip(".")
    if not host.isascii():
        with suppress(UnicodeError):
            host = host.encode("idna").decode()
    if not _HOST.fullmatch(host):
        raise ValueError(f"{url[:200]!r} has no host name")
    return host


def names_a_page(address: str) -> bool:
    parts = _split(address)
    return bool(parts.path.strip("/") or parts.query)


def parse_host(address: str) -> str:
    """The host in `news.example`, `*.news.example` or `https://news.example/`."""
    if names_a_page(address):
        raise ValueError(f"{address!r} is a page, not a host such as news.example")
    return host_of(address.removeprefix("*").removeprefix("."))


def is_under(host: str, domains: Collection[str]) -> bool:
    """Whether the host is one of the domains or a subdomain of one.

    `www.news.example` also covers `news.example`, but not `sport.news.example`.
    """
    if f"www.{host}" in domains:
        return True
    while host and host not in domains:
        host = host.partition(".")[2]
    return bool(host)


def page_key(url: str) -> str:
    """The same for all spellings of one page: either scheme, `www.`, tracking, a last slash."""
    parts = _split(url)
    query = sorted(pair for pair in parts.query.split("&") if pair and not _TRACKING.match(pair))
    page = _without_www(host_of(url)) + "/" + unquote(parts.path).strip("/")
    return f"{page}?{unquote('&'.join(query))}" if query else page


def _split(url: str) -> SplitResult:
    return urlsplit(url if _SCHEME.match(url) else f"//{url}")


def _without_www(host: str) -> str:
    return host.removeprefix("www.") if host.count(".") > 1 else host
