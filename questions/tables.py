"""Write merged questions, with their twins, as the store's tables."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from autocast.common import schemas
from autocast.common.days import forecast_span
from autocast.common.manifests import Built
from autocast.common.store import COMPRESSION, Store
from autocast.questions.crowds import daily_points
from autocast.questions.merge import Merged, Question
from autocast.questions.negation.resolve import negate_texts
from autocast.questions.negation.rules import Negation
from autocast.questions.records import Crowd, SetAside
from autocast.questions.twins import OPPOSITE

# Crowd tables are written this many questions at a time, as one row group.
_GROUP_QUESTIONS = 500


def write_tables(store: Store, merged: Merged) -> Built:
    binary = [each for each in merged.questions if each.row["qtype"] == "t/f"]
    texts = {
        text for each in binary for text in (each.row["text"], *(v.text for v in each.versions))
    }
    negations = negate_texts(store, sorted(texts), merged.negations)
    questions = [*merged.questions, *(_twin(each, negations) for each in binary)]
    questions.sort(key=lambda each: each.row["question_id"])
    distinct = {replace(each, capture_id="") for each in merged.set_aside}
    set_aside = sorted(distinct, key=SetAside.order)
    rows: dict[schemas.Table, list[dict[str, Any]]] = {
        schemas.VERSIONS: [
            {"question_id": each.row["question_id"], **vars(version)}
            for each in questions
            for version in each.versions
        ],
        schemas.FORECASTS: [
            {"question_id": each.row["question_id"], "forecast": list(one.probabilities.values())}
            | vars(one)
            for each in questions
            for one in each.forecasts
        ],
        schemas.SET_ASIDE: [vars(each) for each in set_aside],
        schemas.CONFLICTS: merged.conflicts,
        schemas.QUESTIONS: [each.row for each in questions],
    }
    outputs = {
        table.path: _write_series(store, table, questions)
        for table in (schemas.CROWD, schemas.DAILY_CROWD)
    }
    for table, listed in rows.items():
        outputs[table.path] = store.write_table(
            table.path, pa.Table.from_pylist(listed, table.schema)
        )
    originals = [each.row for each in merged.questions]
    counts = {
        "questions": len(originals),
        "twins": len(binary),
        "resolved": sum(row["answer"] is not None for row in originals),
        "crowd_points": sum(len(each.crowd.times) for each in merged.questions if each.crowd),
        "crowds_withheld_or_empty": sum(row["crowd_status"] == "withheld" for row in originals),
        "set_aside": len(set_aside),
        "conflicts": len({row["question_id"] for row in merged.conflicts}),
        "no_opening_time": sum(row["opened_at"] is None for row in originals),
        "no_closing_time": sum(map(_ended_at_unknown_time, originals)),
    }
    return Built(outputs, counts)


def _ended_at_unknown_time(row: Mapping[str, Any]) -> bool:
    ends = (row["closed_at"], row["scheduled_close_at"], row["resolved_at"])
    return row["status"] == "resolved" and not any(ends)


def _twin(original: Question, negations: Mapping[str, Negation]) -> Question:
    row, negation = original.row, negations[original.row["text"]]
    twin = {
        "question_id": f"{row['question_id']}-not",
        "negation_of": row["question_id"],
        "text": negation.text,
        "answer": OPPOSITE.get(row["answer"]),
        "negation_method": negation.method,
        "negation_needs_review": negation.needs_review,
    }
    # Rounded, so that the twin of 0.85 is 0.15 and not 0.15000000000000002.
    crowd = original.crowd and replace(original.crowd, values=(1 - original.crowd.values).round(15))
    versions = [replace(each, text=negations[each.text].text) for each in original.versions]
    return Question(row | twin, versions, crowd, [])


def _write_series(store: Store, table: schemas.Table, questions: Sequence[Question]) -> str:
    with (
        store.draft(table.path) as draft,
        pq.ParquetWriter(
            draft.file,
            table.schema,
            compression=COMPRESSION,
            use_dictionary=["question_id"],
            column_encoding={"forecast_at": "DELTA_BINARY_PACKED"},
        ) as writer,
    ):
        for start in range(0, len(questions), _GROUP_QUESTIONS):
            group = questions[start : start + _GROUP_QUESTIONS]
            if series := list(_series(group, table is schemas.DAILY_CROWD)):
                writer.write_table(_points(series).select(table.schema.names))
    return draft.digest


def _series(
    questions: Sequence[Question], is_daily: bool
) -> Iterator[tuple[str, NDArray[np.int64], Crowd]]:
    """Each question's id, with the days that its points stand for."""
    for question in questions:
        row, crowd = question.row, question.crowd
        if crowd is None or not len(crowd.times):
            continue
        if not is_daily:
            yield row["question_id"], np.zeros_like(crowd.times), crowd
        elif span := forecast_span(row):
            days, picked = daily_points(crowd, span, row["status"] not in ("upcoming", "open"))
            yield (
                row["question_id"],
                days,
                replace(crowd, times=crowd.times[picked], values=crowd.values[picked]),
            )


def _points(series: Sequence[tuple[str, NDArray[np.int64], Crowd]]) -> pa.Table:
    ids, days, crowds = zip(*series, strict=True)
    lengths = [len(crowd.times) for crowd in crowds]
    widths = np.repeat([crowd.values.shape[1] for crowd in crowds], lengths)
    forecasts = pa.ListArray.from_arrays(
        np.concatenate([[0], widths.cumsum()]).astype(np.int32),
        np.concatenate([crowd.values.ravel() for crowd in crowds]),
    )
    return pa.table(
        {
            "question_id": pa.array(ids).take(np.repeat(np.arange(len(ids)), lengths)),
            "day": pa.array(np.concatenate(days).astype(np.int32), pa.date32()),
            "forecast_at": pa.array(
                np.concatenate([crowd.times for crowd in crowds]), schemas.INSTANT
            ),
            "forecast": forecasts,
        }
    )
