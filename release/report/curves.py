"""Crowd curves, thinned to fit a page. The crowd table is streamed, a question at a time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from autocast.common.schemas import CROWD
from autocast.common.store import Store
from autocast.release.report.questions import Question
from autocast.release.report.reading import Reader

MOST_POINTS = 600_000
_POINTS_A_CURVE = (24, 120)
_MOST_LINES = 5


@dataclass(frozen=True)
class Curve:
    """`days` count from the first forecast day. `lines` are in thousandths, by choice number."""

    days: list[int]
    lines: dict[int, list[int]]
    # The first value of the forecast, halfway through the forecast days and on the last.
    halfway: float | None
    closing: float


def read_curves(reader: Reader, questions: Sequence[Question]) -> dict[str, Curve]:
    """The crowd at the end of each forecast day on which it was recorded."""
    by_id = {question.id: question for question in questions}
    points = int(np.clip(MOST_POINTS // max(len(questions), 1), *_POINTS_A_CURVE))
    curves, thinned = {}, 0
    for question_id, parts in groupby(_runs(reader.store), lambda run: run[0]):
        if (question := by_id.get(question_id)) is None or question.span is None:
            continue
        first, last = question.span
        rows = pa.Table.from_batches([part for _, part in parts])
        days, values = _daily(rows, question, np.datetime64(first), (last - first).days)
        if len(days):
            thinned += len(days) > points
            curves[question_id] = _thin(days, values, points, (last - first).days // 2)
    if thinned:
        reader.notes.append(
            f"{thinned:,} crowd curves are thinned to {points} points or fewer, which lie "
            "closest together where the crowd moved most."
        )
    return curves


def _runs(store: Store) -> Iterator[tuple[str, pa.RecordBatch]]:
    if not store.exists(CROWD.path):
        return
    with store.open(CROWD.path) as file:
        for batch in pq.ParquetFile(file, pre_buffer=False).iter_batches(use_threads=False):
            runs = pc.run_end_encode(batch["question_id"])
            start = 0
            for name, end in zip(runs.values.to_pylist(), runs.run_ends.to_pylist(), strict=True):
                yield name, batch[start:end]
                start = end


def _daily(
    rows: pa.Table, question: Question, first: np.datetime64, last: int
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    width = len(question.row["choices"] or ()) if question.row["qtype"] == "mc" else 1
    forecasts = rows["forecast"].combine_chunks()
    offsets = forecasts.offsets.to_numpy()
    days = (rows["forecast_at"].to_numpy().astype("datetime64[D]") - first).astype(np.int64).clip(0)
    usable = np.flatnonzero((np.diff(offsets) == max(width, 1)) & (days <= last))
    usable = usable[np.diff(days[usable], append=last + 1) > 0]
    values = forecasts.values.to_numpy(False)[offsets[usable, None] + np.arange(max(width, 1))]
    is_finite = np.isfinite(values).all(axis=1)
    return days[usable][is_finite], values[is_finite].clip(0, 1)


def _thin(days: NDArray[np.int64], values: NDArray[np.float64], points: int, half: int) -> Curve:
    """Points go at equal steps of movement plus time, so jumps keep their days."""
    choices = np.sort(np.argsort(-values[-1] - values.max(axis=0), kind="stable")[:_MOST_LINES])
    kept = np.arange(len(days))
    if len(days) > points:
        moved = np.abs(np.diff(values, axis=0, prepend=values[:1])).max(axis=1).cumsum()
        progress = moved / (moved[-1] or 1) + (days - days[0]) / (days[-1] - days[0])
        kept = np.unique(np.searchsorted(progress, np.linspace(0, progress[-1], points)))
    lines = np.rint(values[kept][:, choices].T * 1000).astype(int).tolist()
    by_half = int(np.searchsorted(days, half, "right"))
    return Curve(
        days[kept].tolist(),
        dict(zip(choices.tolist(), lines, strict=True)),
        float(values[by_half - 1, 0]) if by_half else None,
        float(values[-1, 0]),
    )
