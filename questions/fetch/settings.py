"""Which platforms the user has an account on, and how gently to ask them."""

from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr, model_validator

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
    return f"{parts.scheme}://{parts.netloc.lower()}"


def _check_token(token: SecretStr) -> SecretStr:
    # requests would quote a malformed header, token and all, in its own error.
    text = token.get_secret_value().strip()
    if not (text and text.isascii() and text.isprintable()) or " " in text:
        raise ValueError("give the token alone, with no spaces or line breaks in it")
    return SecretStr(text)


Address = Annotated[str, AfterValidator(_check_address)]
Token = Annotated[SecretStr, AfterValidator(_check_token)]


class FetchSettings(Settings):
    metaculus_url: Address = "https://www.metaculus.com"
    metaculus_token: Token | None = None

    gjopen_url: Address = "https://www.gjopen.com"
    gjopen_email: SecretStr | None = None
    gjopen_password: SecretStr | None = None

    # No default: Foretell has closed, and a lapsed domain must never be sent a password.
    cset_url: Address | None = None
    cset_email: SecretStr | None = None
    cset_password: SecretStr | None = None
    cset_source: Literal["api", "pages"] = "api"

    # Metaculus publishes no limit. The more careful of its clients make 8 requests in 30 seconds.
    fetch_requests_per_minute: float = Field(16, gt=0)
    fetch_timeout_seconds: float = Field(60, gt=0, le=3600)

    @model_validator(mode="after")
    def _credentials_are_whole(self) -> Self:
        for names in (
            ("gjopen_email", "gjopen_password"),
            ("cset_email", "cset_password", "cset_url"),
        ):
            missing = [name for name in names if getattr(self, name) is None]
            if given := [name for name in names[:2] if name not in missing]:
                if missing:
                    raise ValueError(
                        f"{variables(given)} is set without {variables(missing)}. Set all or none."
                    )
        return self


def variables(names: list[str]) -> str:
    return " and ".join(f"AUTOCAST_{name.upper()}" for name in names)
