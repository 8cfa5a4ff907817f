"""`python -m benchmarks.convert_questions DATA OUT_FOLDER`: undo third parties' reshaping.

Four files in DATA/questions are no platform's own. This writes each in the format that it came
from, for `autocast questions import OUT_FOLDER`.
"""

import argparse
import ast
import csv
import gzip
import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from autocast.common.cells import parse_instant

Rows = list[dict[str, Any]]


def convert(data: Path, out: Path) -> None:
    questions = data / "questions"
    legacy = questions / "metaculus_legacy"
    out.mkdir(parents=True, exist_ok=True)
    documents: dict[str, Any] = {
        "autocast_questions": _release(questions / "autocast"),
        "metaculus_2022": list(map(_from_series, _lines(legacy / "binary_crowd_series.jsonl.gz"))),
        "metaculus_2023": list(
            map(_from_renamed, _lines(legacy / "resolved_2023_reshaped.jsonl.gz"))
        ),
        **_forecastbench(_lines(questions / "forecastbench/metaculus_and_rfi.jsonl.gz")),
    }
    for name, document in documents.items():
        (out / f"{name}.json").write_text(json.dumps(document))


def _lines(path: Path) -> Rows:
    with gzip.open(path) as file:
        return [json.loads(line) for line in file]


def _release(folder: Path) -> Rows:
    with gzip.open(
        folder / "all_questions_no_crowd.csv.gz", "rt", encoding="utf-8", newline=""
    ) as file:
        rows = list(csv.DictReader(file))
    with gzip.open(folder / "competition_test_set.json.gz") as file:
        opened = {each["id"]: parse_instant(each["publish_time"]) for each in json.load(file)}
    # The file has no status, but nothing in it was published after it was collected.
    collected = max(parse_instant(row["publish_date"]) for row in rows)
    records = []
    for row in rows:
        # Ids were recovered by text, so a question that is asked every year has a later one's.
        published = parse_instant(row["publish_date"])
        is_right = opened.get(row["recovered_id"], published) == published
        is_past = parse_instant(row["close_date"]) <= collected
        records.append(
            {
                "id": row["recovered_id"] if is_right and row["recovered_id"] else None,
                "question": row["q"],
                "qtype": row["qtype"],
                "choices": ast.literal_eval(row["choices"] or "None"),
                "answer": (float(row["a"]) if row["qtype"] == "num" else row["a"])
                if row["a"]
                else None,
                "status": "Resolved" if row["a"] else "Closed" if is_past else "Active",
                "publish_time": row["publish_date"],
                "close_time": row["close_date"],
            }
        )
    return records


def _from_series(row: dict[str, Any]) -> dict[str, Any]:
    return {
        "id": row["id"],
        "title": row["title"],
        "possibilities": {"type": "binary"},
        "publish_time": row["open_time"],
        "close_time": row["close_time"],
        "resolve_time": row["resolve_time"],
        "resolution": None if row["outcome"] == "None" else float(row["outcome"]),
        "prediction_timeseries": [
            {"t": parse_instant(moment).timestamp(), "community_prediction": median}
            for moment, median in row["series"]
        ],
    }


def _from_renamed(row: dict[str, Any]) -> dict[str, Any]:
    """Three times were cut to days. The end of the day never dates an outcome too early."""
    return row | {
        "title": row["question"],
        "question": None,
        "description": row["background"],
        "publish_time": row["date_begin"],
        "close_time": f"{row['date_close']}T23:59:59Z",
        "resolve_time": f"{row['date_resolve_at']}T23:59:59Z",
    }


def _forecastbench(rows: Rows) -> dict[str, Any]:
    """The merged file has one text a question, so only its last freeze is sure to have had it."""
    sets: dict[str, Rows] = defaultdict(list)
    resolutions = []
    for row in rows:
        named = {"id": row["id"], "source": row["source"]}
        whole = {name: value for name, value in row.items() if name not in ("crowd", "resolution")}
        for frozen, value in row["crowd"].items():
            known = whole if frozen == max(row["crowd"]) else named
            sets[frozen[:10]].append(
                known | {"freeze_datetime": frozen, "freeze_datetime_value": value}
            )
        if row["resolution"]:
            resolutions.append(named | row["resolution"] | {"resolved": True})
    # The due dates were lost, and are not read.
    return {
        f"forecastbench_{day}": {"forecast_due_date": None, "questions": entries}
        for day, entries in sets.items()
    } | {"forecastbench_resolutions": {"forecast_due_date": None, "resolutions": resolutions}}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.convert_questions", description=__doc__
    )
    parser.add_argument("data", type=Path, help="the folder that holds questions/")
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    convert(arguments.data, arguments.out)
