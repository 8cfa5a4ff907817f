"""What a release holds and where: the contract between its writer and the models."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from datetime import date
from typing import Any

import pyarrow as pa

from autocast.common.errors import AutocastError
from autocast.common.manifests import check_format
from autocast.common.schemas import QUESTIONS, RETRIEVED
from autocast.common.store import Store

SPLITS = ("train", "validation", "test", "auxiliary")

# `text` and `background` are as of `last_day`; `background` is null if first seen later.
SPLIT_SCHEMA = pa.schema(
    [
        *QUESTIONS.schema,
        # The days on which the question is forecast in this release.
        ("first_day", pa.date32()),
        ("last_day", pa.date32()),
        ("text_seen_later", pa.bool_()),
        ("resolve_time_assumed", pa.bool_()),
    ]
)

# In day order. Twins have rows of their own.
CANDIDATE_SCHEMA = pa.schema(
    [
        ("day", pa.date32()),
        *RETRIEVED.schema,
        ("text_hash", pa.string()),
        ("date_is_claimed", pa.bool_()),
    ]
)


def check_name(name: str) -> str:
    """Names become folders, so they must not be able to leave their parent."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}", name):
        raise AutocastError(
            f"{name!r} cannot be a name. Use up to 100 letters, digits, dots, dashes and "
            "underscores, starting with a letter or digit."
        )
    return name


def description_path(name: str) -> str:
    """Written last: a folder without it is not a release."""
    return f"releases/{check_name(name)}/release.json"


def table_path(name: str, table: str, split: str) -> str:
    """`table` is `data` (the questions), `versions`, `crowd` or `candidates`."""
    return f"releases/{check_name(name)}/{table}/{split}.parquet"


def release_names(store: Store) -> list[str]:
    return [n for n in store.names("releases") if store.exists(f"releases/{n}/release.json")]


@dataclass(frozen=True)
class Release:
    store: Store
    name: str
    description: dict[str, Any]

    @classmethod
    def open(cls, store: Store, name: str) -> Release:
        try:
            description = json.loads(store.read_bytes(description_path(name)))
        except FileNotFoundError:
            known = ", ".join(release_names(store)) or "none"
            raise AutocastError(
                f"There is no release {name} in {store.root} (it has: {known}). "
                f"Make it with `autocast release create {name} --cutoff DAY`."
            ) from None
        check_format(description["format"], f"The release {name}")
        return cls(store, name, description)

    @property
    def cutoff(self) -> date:
        return date.fromisoformat(self.description["cutoff"])

    @property
    def digest(self) -> str:
        """Changes with any row of the release."""
        return str(self.description["digest"])

    def questions(self, split: str) -> pa.Table:
        return self.store.read_table(table_path(self.name, "data", split))

    def versions(self, split: str) -> pa.Table:
        """The texts that `version_as_of` can choose on any day up to a question's `last_day`."""
        return self.store.read_table(table_path(self.name, "versions", split))

    def crowd(self, split: str) -> pa.Table:
        """Crowd points up to the end of each question's `last_day`."""
        return self.store.read_table(table_path(self.name, "crowd", split))

    def candidates(self, split: str, columns: list[str] | None = None) -> pa.Table:
        """Each question's retrieved articles, from its opening to its `last_day`."""
        return self.store.read_table(table_path(self.name, "candidates", split), columns)
