"""The two files of the Autocast paper's release, for code that was written against them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, time, timedelta
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from autocast.common.releases import PAPER_NEGATIONS, PAPER_QUESTIONS, SPLITS, table_file
from autocast.release.splits import Question
from autocast.release.tables import Folder

_STATUSES = {"resolved": "Resolved", "closed": "Closed"}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def write_paper_files(folder: Folder) -> None:
    """They are made from the public tables, so they can show nothing that those do not."""
    splits = {split: _read(folder, "data", split).to_pylist() for split in SPLITS}
    records = (
        record
        for split, rows in splits.items()
        for record in _records(split, rows, _read(folder, "crowd", split))
    )
    _write_list(folder, PAPER_QUESTIONS, records)
    rows = [row for listed in splits.values() for row in listed]
    texts = {row["question_id"]: row["text"] for row in rows}
    negations = (
        {"id": row["negation_of"], "original": texts[row["negation_of"]], "negated": row["text"]}
        for row in rows
        if row["negation_of"] in texts
    )
    _write_list(folder, PAPER_NEGATIONS, negations)


def _read(folder: Folder, table: str, split: str) -> pa.Table:
    return folder.store.read_table(f"{folder.path}/{table_file(table, split)}")


def _write_list(folder: Folder, file: str, records: Iterable[dict[str, Any]]) -> None:
    with folder.draft(file) as draft, draft.open("wb") as out:
        out.write(b"[")
        for number, record in enumerate(records):
            out.write((b",\n" if number else b"\n") + msgspec.json.encode(record))
        out.write(b"\n]\n")


def _records(split: str, rows: list[Question], crowd: pa.Table) -> Iterator[dict[str, Any]]:
    points, start = {}, 0
    for run in crowd["question_id"].value_counts().to_pylist():
        points[run["values"]] = crowd.slice(start, run["counts"])
        start += run["counts"]
    for row in rows:
        if row["negation_of"] is not None:
            continue
        # Code for this format reads news up to `close_time`, so it is never past the outcome.
        ends = (row[name] for name in ("closed_at", "scheduled_close_at", "resolved_at"))
        is_number = row["qtype"] == "num"
        own = points.get(row["question_id"])
        yield {
            "id": row["question_id"],
            "question": row["text"],
            "background": row["background"] or "",
            "qtype": row["qtype"],
            "status": _STATUSES.get(row["status"], "Active"),
            "choices": _range(row) if is_number else row["choices"],
            "answer": float(row["answer"]) if is_number and row["answer"] else row["answer"],
            "crowd": [] if own is None else _crowd(own, row["qtype"]),
            "publish_time": _time(row["opened_at"]),
            "close_time": _time(min(filter(None, ends), default=None)),
            "prediction_count": None,
            "forecaster_count": None,
            "tags": [tag for tag in (row["category"], row["subcategory"]) if tag],
            "source_links": [],
            "split": split,
        }


def _crowd(points: pa.Table, qtype: str) -> list[dict[str, Any]]:
    # Arrow writes a time with no zone many times faster than Python does.
    times = points["forecast_at"].cast(pa.timestamp("us")).cast(pa.string()).to_pylist()
    values = points["forecast"] if qtype == "mc" else pc.list_element(points["forecast"], 0)
    return [
        {"timestamp": f"{moment.removesuffix('.000000')}+00:00", "forecast": value}
        for moment, value in zip(times, values.to_pylist(), strict=True)
    ]


def _time(moment: datetime | None) -> str | None:
    return None if moment is None else str(moment)


def _range(row: Question) -> dict[str, Any] | None:
    if row["range_min"] is None:
        return None
    low, high = (_day(row[n]) if row["is_date"] else row[n] for n in ("range_min", "range_max"))
    return {"max": high, "min": low, "deriv_ratio": row["deriv_ratio"]}


def _day(seconds: float) -> str:
    """The format has days. A bound within a day keeps its time, or the answer would move."""
    moment = _EPOCH + timedelta(seconds=seconds)
    return str(moment.date() if moment.time() == time.min else moment)
