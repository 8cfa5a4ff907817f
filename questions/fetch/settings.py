"""Which platforms the user has an account on, and how gently to ask them."""

import os
from typing import Annotated, ClassVar, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr

from autocast.common.settings import Settings

_LOOPBACK = ("127.0.0.1", "::1", "localhost")


def _check_address(address: str) -> str:
    parts = urlsplit(address.strip())
    if "@" in address or parts.query or parts.fragment or parts.path.strip("/"):
        raise ValueError("give only the scheme and host, as in https://forecasts.example")
    if not parts.hostname or parts.scheme not in ("http", "https"):
        raise ValueError("it must start with https://")
    if parts.scheme == "http" and parts.hostname not in _LOOPBACK:
        raise ValueError("plain http:// would expose your credentials; use https://")
    # A redirect names the same site without its default port.
    return f"{parts.scheme}://{parts.netloc.lower()}".removesuffix(":443")


def _check_token(token: SecretStr) -> SecretStr:
    # requests would quote a malformed header, token and all, in its own error.
    text = token.get_secret_value().strip()
    if not (text and text.isascii() and text.isprintable()) or " " in text:
        raise ValueError("give the token alone, with no spaces or line breaks in it")
    return SecretStr(text)


Address = Annotated[str, AfterValidator(_check_address)]
Token = Annotated[SecretStr, AfterValidator(_check_token)]


class FetchSettings(Settings):
    """What platforms share. Each has a subclass, so that one's bad setting stops no other."""

    credentials: ClassVar[tuple[str, ...]] = ()

    # Metaculus publishes no limit. The more careful of its clients make 8 requests in 30 seconds.
    fetch_requests_per_minute: float = Field(16, gt=0)
    fetch_timeout_seconds: float = Field(60, gt=0, le=3600)

    @classmethod
    def is_given(cls) -> bool:
        """Whether any credential is in the environment, right or wrong."""
        return any(value and name.upper() in cls.credentials for name, value in os.environ.items())


class MetaculusSettings(FetchSettings):
    credentials = ("AUTOCAST_METACULUS_TOKEN",)

    metaculus_url: Address = "https://www.metaculus.com"
    metaculus_token: Token
    metaculus_comments: bool = True


class GjopenSettings(FetchSettings):
    credentials = ("AUTOCAST_GJOPEN_EMAIL", "AUTOCAST_GJOPEN_PASSWORD")

    gjopen_url: Address = "https://www.gjopen.com"
    gjopen_email: SecretStr
    gjopen_password: SecretStr


class CsetSettings(FetchSettings):
    credentials = ("AUTOCAST_CSET_EMAIL", "AUTOCAST_CSET_PASSWORD")

    # No default: Foretell has closed, and a lapsed domain must never be sent a password.
    cset_url: Address
    cset_email: SecretStr
    cset_password: SecretStr
    cset_source: Literal["api", "pages"] = "api"
