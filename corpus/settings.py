"""What to download, and which pages to keep."""

import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, NonNegativeInt, PositiveFloat, field_validator
from pydantic_settings import NoDecode

from autocast.common.settings import Settings
from autocast.corpus.addresses import is_under, parse_host

ALL_LANGUAGES = "all"


def _split(value: str | Iterable[str]) -> frozenset[str]:
    joined = value if isinstance(value, str) else ",".join(value)
    return frozenset(re.sub("[,;]", " ", joined).split())


Names = Annotated[frozenset[str], NoDecode, BeforeValidator(_split)]


class CorpusSettings(Settings):
    """A list may be given as one text, with commas between its items."""

    source: str = "https://data.commoncrawl.org"
    languages: Names = frozenset({"en"})
    extractor: Literal["autocast", "newspaper"] = "autocast"
    allow_hosts: Names = frozenset()
    deny_hosts: Names = frozenset()
    accept_damaged: Names = frozenset()
    download_retries: NonNegativeInt = 30
    # Common Crawl asks for many retries, at most one a second.
    retry_pause_seconds: PositiveFloat = 1.0
    stall_seconds: PositiveFloat = 30.0

    @field_validator("languages")
    @classmethod
    def _check_languages(cls, given: frozenset[str]) -> frozenset[str]:
        codes = frozenset(code.lower() for code in given)
        if not codes or not all(re.fullmatch(f"[a-z]{{2}}|{ALL_LANGUAGES}", c) for c in codes):
            raise ValueError(f"give two-letter codes such as en,de, or {ALL_LANGUAGES}")
        return frozenset({ALL_LANGUAGES}) if ALL_LANGUAGES in codes else codes

    @field_validator("allow_hosts", "deny_hosts")
    @classmethod
    def _check_hosts(cls, given: frozenset[str]) -> frozenset[str]:
        return frozenset(map(parse_host, given))

    @property
    def kept_languages(self) -> frozenset[str] | None:
        """None keeps every language."""
        return None if ALL_LANGUAGES in self.languages else self.languages

    def keeps_host(self, host: str) -> bool:
        is_allowed = not self.allow_hosts or is_under(host, self.allow_hosts)
        return is_allowed and not is_under(host, self.deny_hosts)

    def accepts_damage(self, path: str) -> bool:
        return path.rpartition("/")[2] in {name.rpartition("/")[2] for name in self.accept_damaged}

    def filters(self) -> dict[str, Any]:
        """The settings that decide which articles are kept, as a recipe holds them."""
        names = ("languages", "allow_hosts", "deny_hosts")
        return {name: sorted(getattr(self, name)) for name in names}
