"""Import 10,000 synthetic questions of 500 crowd points each into an empty store.

The time is all of `import_questions`: reading, storing the raw bytes, parsing, merging, negating
and writing every table. There is no peer. It is run once for each of the two bulky formats.
"""

import json
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from autocast.common.schemas import CROWD
from autocast.common.store import Store
from autocast.common.work import raise_failures
from autocast.questions.imports import import_questions
from benchmarks.targets import Target

QUESTIONS, POINTS = 10_000, 500

_PAGE_POSTS = 100
_OPENED, _CLOSED = datetime(2020, 1, 1, tzinfo=UTC), datetime(2021, 1, 1, tzinfo=UTC)
_BACKGROUND = "The harbour board of a fictional town has put off its vote again. " * 20


def run(data: Path) -> list[Target]:
    return [
        Target(f"CPU-seconds, {name}", _cpu_seconds(write), at_most=30)
        for name, write in (("Autocast release", _write_release), ("Metaculus pages", _write_pages))
    ]


def _cpu_seconds(write: Callable[[Path], None]) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        folder, store = Path(scratch, "files"), Store(Path(scratch, "store"))
        folder.mkdir()
        write(folder)
        size = sum(file.stat().st_size for file in folder.iterdir())
        print(
            f"Importing {size / 1e6:,.0f} MB of JSON, all true/false, so that twins double the rows"
        )
        started = time.process_time()
        raise_failures(import_questions(store, [folder]))
        seconds = time.process_time() - started
        assert pq.read_metadata(store.locate(CROWD.path)).num_rows == 2 * QUESTIONS * POINTS
    return seconds


def _title(number: int) -> str:
    return f"Will the Port Ellery board approve berth {number} before 1 January 2021?"


def _series(number: int) -> list[tuple[float, float]]:
    random = np.random.default_rng(number)
    seconds = (
        np.sort(random.choice(365 * 86_400, POINTS, replace=False)) + random.random(POINTS) / 2
    )
    times = (_OPENED.timestamp() + seconds).round(6)
    return list(zip(times.tolist(), random.random(POINTS).round(3).tolist(), strict=True))


def _write_release(folder: Path) -> None:
    epoch = datetime.fromtimestamp(0, UTC)
    with (folder / "autocast_questions.json").open("w") as file:
        for number in range(QUESTIONS):
            record = {
                "id": f"G{number}",
                "question": _title(number),
                "background": _BACKGROUND,
                "qtype": "t/f",
                "choices": ["yes", "no"],
                "status": "Resolved",
                "answer": "yes",
                "publish_time": str(_OPENED),
                "close_time": str(_CLOSED),
                "tags": ["Business"],
                "crowd": [
                    {"timestamp": str(epoch + timedelta(seconds=moment)), "forecast": share}
                    for moment, share in _series(number)
                ],
            }
            file.write(("," if number else "[") + json.dumps(record))
        file.write("]")


def _write_pages(folder: Path) -> None:
    for first in range(0, QUESTIONS, _PAGE_POSTS):
        posts = [_post(number) for number in range(first, first + _PAGE_POSTS)]
        (folder / f"{first}.json").write_text(json.dumps({"results": posts}))


def _post(number: int) -> dict[str, object]:
    history = [
        {
            "start_time": moment,
            "end_time": moment + 1,
            "forecaster_count": count,
            "interval_lower_bounds": [share / 2],
            "centers": [share],
            "interval_upper_bounds": [(1 + share) / 2],
        }
        for count, (moment, share) in enumerate(_series(number), 1)
    ]
    question = {
        "id": number,
        "type": "binary",
        "description": _BACKGROUND,
        "status": "resolved",
        "resolution": "yes",
        "open_time": _OPENED.isoformat(),
        "actual_close_time": _CLOSED.isoformat(),
        "aggregations": {"recency_weighted": {"history": history}},
    }
    return {"id": number, "title": _title(number), "author_username": "anon", "question": question}
