"""Settings come from arguments first, then from `AUTOCAST_*` environment variables."""

import os
import re
from typing import Any, Literal, Self, get_origin

from pydantic import Field, PositiveInt, SecretStr, ValidationError, ValidationInfo, field_validator
from pydantic_core import PydanticUseDefault
from pydantic_settings import BaseSettings, SettingsConfigDict

from autocast.common.cells import parse_number
from autocast.common.errors import AutocastError
from autocast.common.manifests import check_store
from autocast.common.store import Store


class Settings(BaseSettings):
    """The base of every stage's settings."""

    model_config = SettingsConfigDict(env_prefix="AUTOCAST_", env_ignore_empty=True, frozen=True)

    @classmethod
    def load(cls, **given: Any) -> Self:
        """Read the environment; a given value wins unless it is None."""
        try:
            return cls(**{name: value for name, value in given.items() if value is not None})
        except ValidationError as error:
            # The value is left out of the message, because it may be a secret.
            faults = [f"{cls._variable(fault['loc'])}{fault['msg']}" for fault in error.errors()]
            raise AutocastError(f"Bad setting. {'; '.join(faults)}") from None

    @field_validator("*", mode="before")
    @classmethod
    def _read_as_written(cls, value: object, info: ValidationInfo) -> object:
        kind = cls.model_fields[str(info.field_name)].annotation
        if not isinstance(value, str) or not value or kind is SecretStr:
            return value
        # Docker's --env-file and Windows' `set` keep quotes, and a shell keeps a CRLF file's CR.
        if not (text := re.sub(r"""^(["'])(.*)\1$""", r"\2", value.strip())):
            raise PydanticUseDefault
        if kind in (int, float):
            return parse_number(text, is_localised=kind is int)
        return text.lower() if get_origin(kind) is Literal else text

    @classmethod
    def _variable(cls, location: tuple[int | str, ...]) -> str:
        return f"{cls.model_config['env_prefix']}{location[0]}: ".upper() if location else ""


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class RunSettings(Settings):
    root: str = "autocast-data"
    workers: PositiveInt = Field(default_factory=_usable_cores)


def open_store(root: str | None = None) -> Store:
    """The store at `root`, else at `AUTOCAST_ROOT`, else in `./autocast-data`."""
    store = Store(RunSettings.load(root=root).root)
    check_store(store)
    return store


def open_existing_store(root: str | None = None) -> Store:
    """For commands that only read: a mistyped root must not pass for an empty store."""
    store = open_store(root)
    if not store.exists("manifests"):
        raise AutocastError(
            f"There is no store in {store.root}. Name one with --root or AUTOCAST_ROOT."
        )
    return store
