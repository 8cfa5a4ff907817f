"""Write the questions of each split, with their wordings and their crowd."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from autocast.common.days import forecast_span
from autocast.common.releases import LEFT_OUT, SPLIT_SCHEMA, table_file
from autocast.common.schemas import CROWD, VERSIONS
from autocast.common.store import Store
from autocast.release.splits import Question, Splits, without_outcome

_LEFT_OUT_SCHEMA = pa.schema([("question_id", pa.string()), ("reason", pa.string())])


@dataclass(frozen=True)
class Folder:
    """A folder being written, and the digests of its files."""

    store: Store
    path: str
    digests: dict[str, str] = field(default_factory=dict)

    def write_table(self, file: str, table: pa.Table) -> None:
        self.digests[file] = self.store.write_table(f"{self.path}/{file}", table)

    @contextmanager
    def draft(self, file: str) -> Iterator[Path]:
        with self.store.draft(f"{self.path}/{file}") as draft:
            yield draft.file
        self.digests[file] = draft.digest


def write_tables(public: Folder, key: Folder | None, splits: Splits) -> None:
    """With a key, all that tells how or when a test question ended goes there."""
    crowd = CROWD.read(public.store)
    for split, rows in splits.questions.items():
        versions = [version for row in rows for version in row["versions"]]
        public.write_table(
            table_file("versions", split), pa.Table.from_pylist(versions, VERSIONS.schema)
        )
        last_days = {row["question_id"]: row["last_day"] for row in rows}
        if key and split == "test":
            closing = {row["question_id"]: span[1] for row in rows if (span := forecast_span(row))}
            _write_split(key, split, rows, _up_to(crowd, closing))
            # Platforms move the planned close when a question ends early.
            rows = [without_outcome(row) | {"scheduled_close_at": None} for row in rows]
            last_days = {}
        _write_split(public, split, rows, _up_to(crowd, last_days))
    reasons = [{"question_id": i, "reason": why} for i, why in sorted(splits.left_out.items())]
    # That one member of a group was annulled, or resolved early, is a hint about the others.
    (key or public).write_table(LEFT_OUT, pa.Table.from_pylist(reasons, _LEFT_OUT_SCHEMA))


def _write_split(folder: Folder, split: str, rows: list[Question], crowd: pa.Table) -> None:
    folder.write_table(table_file("data", split), pa.Table.from_pylist(rows, SPLIT_SCHEMA))
    folder.write_table(table_file("crowd", split), crowd)


def _up_to(crowd: pa.Table, last_days: dict[str, date]) -> pa.Table:
    places = pc.index_in(crowd["question_id"], pa.array(list(last_days), pa.string()))
    last_day = pa.array(list(last_days.values()), pa.date32()).take(places)
    return crowd.filter(pc.less_equal(crowd["forecast_at"].cast(pa.date32()), last_day))
