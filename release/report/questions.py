"""The store's questions as the page may show them."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date
from typing import Any

from autocast.common.days import forecast_span
from autocast.common.releases import SPLITS, Release, release_names, table_file
from autocast.common.schemas import QUESTIONS
from autocast.common.store import Store

Row = dict[str, Any]

HELD_BACK = "held back"
_UNUSED = ("background", "tags", "source_links")
_TELLS_THE_ENDING = ["answer", "answer_value", "answer_outside", "url"]
_TELLS_THE_ENDING += ["scheduled_close_at", "closed_at", "resolved_at"]


@dataclass(frozen=True)
class Question:
    """An original. `span` has its first and last forecast days, if it has any to show."""

    row: Row
    twin: str | None
    span: tuple[date, date] | None

    @property
    def id(self) -> str:
        return str(self.row["question_id"])

    @property
    def has_ended(self) -> bool:
        return self.row["status"] not in ("upcoming", "open", HELD_BACK)


def read_questions(store: Store) -> list[Question]:
    """The originals, latest first. What any release holds back is taken out of them here."""
    columns = [name for name in QUESTIONS.schema.names if name not in _UNUSED]
    rows = _without_held_back(store, QUESTIONS.read(store, columns).to_pylist())
    twins = {row["negation_of"]: row["text"] for row in rows}
    originals = [row for row in rows if row["negation_of"] is None]
    originals.sort(key=lambda row: (row["opened_at"] is not None, row["opened_at"]), reverse=True)
    return [Question(row, twins.get(row["question_id"]), forecast_span(row)) for row in originals]


def read_splits(release: Release) -> dict[str, list[Row]]:
    """The public rows of each split, as they were sealed."""
    columns = ["question_id", "negation_of", "qtype"]
    return {split: _public(release, split, columns) for split in SPLITS}


def _public(release: Release, split: str, columns: list[str]) -> list[Row]:
    path = release.path(table_file("data", split))
    return list(release.store.read_table(path, columns).to_pylist())


def _without_held_back(store: Store, rows: list[Row]) -> list[Row]:
    """A group goes whole, because one member's outcome is a hint about the others."""
    releases = (Release.open(store, name) for name in release_names(store))
    columns = ["question_id", "group_id", "text"]
    held = [row for each in releases if each.key_files for row in _public(each, "test", columns)]
    wordings = {row["question_id"]: row["text"] for row in held}
    groups = {row["group_id"] for row in held}
    groups |= {row["group_id"] for row in rows if row["question_id"] in wordings}
    for row in rows:
        if row["group_id"] in groups:
            # With no end, `forecast_span` gives no day, and so there is no curve and no article.
            row |= dict.fromkeys(_TELLS_THE_ENDING) | {"status": HELD_BACK}
            row["text"] = wordings.get(row["question_id"], row["text"])
    return rows
