"""What a release holds and where: the contract between its writer and the models."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from datetime import date
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from autocast.common.digests import digest_bytes
from autocast.common.errors import AutocastError
from autocast.common.manifests import check_format
from autocast.common.schemas import ARTICLES, QUESTIONS, RETRIEVED
from autocast.common.store import Store

SPLITS = ("train", "validation", "test", "auxiliary")

# Columns of `questions` are released by name. The others, such as tags, links and counts of
# forecasters, are as last seen, so they can show what came after a forecast day.
_RELEASED = (
    *("question_id", "group_id", "platform", "qtype", "text", "background", "choices", "status"),
    *("answer", "answer_value", "answer_outside"),
    *("range_min", "range_max", "deriv_ratio", "is_date", "open_lower_bound", "open_upper_bound"),
    *("opened_at", "scheduled_close_at", "closed_at", "resolved_at", "choices_changed_at"),
    *("category", "subcategory", "negation_of", "negation_method", "negation_needs_review"),
    "own_id",
)

# `text` and `background` are as of `last_day`; `background` is null if first seen later.
SPLIT_SCHEMA = pa.schema(
    [
        *map(QUESTIONS.schema.field, _RELEASED),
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

# One row for each article among the candidates, in id order, with none of its publisher's text.
POINTER_SCHEMA = pa.schema(
    [
        *(field for field in ARTICLES.schema if field.name not in ("title", "text")),
        ("title_hash", pa.string()),
    ]
)

# Files in a release's folder, beside the tables that are kept by split.
POINTERS = "articles/pointers.parquet"
NEWS_TEXT = "articles/text.parquet"
LEFT_OUT = "left_out.parquet"
PAPER_QUESTIONS = "autocast_questions.json"
PAPER_NEGATIONS = "negated_tf_questions.json"

_DESCRIBED = {"cutoff", "until", "include_text", "inputs", "files", "digest", "counts"}


def check_name(name: str) -> str:
    """Names become folders, so they must not be able to leave their parent."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}", name):
        raise AutocastError(
            f"{name!r} cannot be a name. Use up to 100 letters, digits, dots, dashes and "
            "underscores, starting with a letter or digit."
        )
    return name


def public_folder(name: str) -> str:
    return f"releases/{check_name(name)}"


def key_folder(name: str) -> str:
    """What is held back lies here, so that copying all of `releases` gives none of it away."""
    return f"keys/{check_name(name)}"


def description_path(name: str) -> str:
    """Written last: a folder without it is not a release."""
    return f"{public_folder(name)}/release.json"


def table_file(table: str, split: str) -> str:
    """`table` is `data` (the questions), `versions`, `crowd` or `candidates`."""
    return f"{table}/{split}.parquet"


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
            check_format(description["format"], f"The release {name}")
            if lacking := _DESCRIBED - description.keys():
                raise ValueError(f"it lacks {', '.join(sorted(lacking))}")
        except FileNotFoundError:
            known = ", ".join(release_names(store)) or "none"
            raise AutocastError(
                f"There is no release {name} in {store.root} (it has: {known}). "
                f"Make it with `autocast release create {name} --cutoff DAY`."
            ) from None
        except (ValueError, KeyError, TypeError) as error:
            raise AutocastError(
                f"{store.locate(description_path(name))} is damaged ({error}). Restore it."
            ) from None
        return cls(store, name, description)

    @property
    def cutoff(self) -> date:
        return date.fromisoformat(self.description["cutoff"])

    @property
    def digest(self) -> str:
        """Changes with any row of the release."""
        return str(self.description["digest"])

    @property
    def key_files(self) -> dict[str, str]:
        """The digests of the files that are held back, if any are."""
        return dict(self.description.get("key", {}))

    @property
    def has_key(self) -> bool:
        return bool(self.key_files) and self.store.exists(key_folder(self.name))

    def path(self, file: str) -> str:
        """Where a public file lies in the store."""
        return f"{public_folder(self.name)}/{file}"

    def read(self, file: str) -> pa.Table:
        """A Parquet file: the key's where this store has one, and otherwise the public one."""
        if not (file in self.key_files and self.has_key):
            return self.store.read_table(self.path(file))
        path = f"{key_folder(self.name)}/{file}"
        if digest_bytes(data := self.store.read_bytes(path)) != self.key_files[file]:
            raise AutocastError(
                f"{self.store.locate(path)} is damaged, or is another release's key. Restore it."
            )
        return pq.ParquetFile(pa.BufferReader(data)).read()

    def questions(self, split: str) -> pa.Table:
        """Held-back outcomes are null unless the store has the key."""
        return self.read(table_file("data", split))

    def versions(self, split: str) -> pa.Table:
        """The texts that `version_as_of` can choose on any day up to a question's `last_day`."""
        return self.read(table_file("versions", split))

    def crowd(self, split: str) -> pa.Table:
        """Crowd points up to the end of each question's `last_day`; in a key, up to its close."""
        if (file := table_file("crowd", split)) in self.key_files and not self.has_key:
            raise AutocastError(
                f"The {split} answers and crowd of {self.name} are held back. Only a store with "
                f"{key_folder(self.name)} can score them. Send your forecasts to its maker."
            )
        return self.read(file)

    def candidates(self, split: str, columns: list[str] | None = None) -> pa.Table:
        """Each question's retrieved articles, from its opening to its `last_day`."""
        return self.store.read_table(self.path(table_file("candidates", split)), columns)
