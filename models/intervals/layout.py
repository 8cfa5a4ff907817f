"""What IntervalQA and its runs leave in the store, and reading it back without torch."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from autocast.common.errors import AutocastError
from autocast.common.manifests import check_format, read_manifests
from autocast.common.releases import check_name
from autocast.common.store import Store
from autocast.common.work import Stage
from autocast.models.intervals.presets import DEFAULT_DATASET, IntervalSettings
from autocast.models.runs import RECORD, finished_runs

DATASETS = Stage("intervalqa")
RUNS = Stage("interval-runs")
SPLITS = ("train", "validation", "test")

# Sorted by `question_id`, a hash: any first rows are a random sample.
QUESTION_SCHEMA = pa.schema(
    [
        ("question_id", pa.string()),
        ("split", pa.string()),
        ("question", pa.string()),
        ("answer", pa.float64()),
        ("answer_text", pa.string()),
        ("source", pa.string()),
        ("origin", pa.string()),
    ]
)
# `raw_quantiles` are the network's own, in real units, before any calibration.
PREDICTION_SCHEMA = pa.schema(
    [("question_id", pa.string()), ("raw_quantiles", pa.list_(pa.float64()))]
)


def dataset_path(dataset: str) -> str:
    return f"intervals/{check_name(dataset)}/questions.parquet"


def run_path(dataset: str, name: str, file: str) -> str:
    return f"runs/intervals/{check_name(dataset)}/{check_name(name)}/{file}"


def has_dataset(store: Store, dataset: str = DEFAULT_DATASET) -> bool:
    manifest = read_manifests(store, DATASETS.name).get(dataset)
    return manifest is not None and manifest.error is None


def dataset_digest(store: Store, dataset: str) -> str:
    if not has_dataset(store, dataset):
        raise AutocastError(
            f"{store.root} has no IntervalQA set {dataset}. Run `autocast intervals build`."
        )
    return read_manifests(store, DATASETS.name)[dataset].built.outputs[dataset_path(dataset)]


def read_split(store: Store, split: str, dataset: str = DEFAULT_DATASET) -> pa.Table:
    return store.read_table(dataset_path(dataset)).filter(pc.field("split") == split)


def run_names(store: Store, dataset: str = DEFAULT_DATASET) -> list[str]:
    """The finished runs on a set."""
    return finished_runs(store, RUNS, dataset)


@dataclass(frozen=True)
class IntervalRun:
    """A finished run."""

    store: Store
    dataset: str
    name: str
    record: dict[str, Any]

    @classmethod
    def open(cls, store: Store, name: str, dataset: str = DEFAULT_DATASET) -> IntervalRun:
        if name not in (names := run_names(store, dataset)):
            raise AutocastError(
                f"The set {dataset} has no finished run {name} (it has: "
                f"{', '.join(names) or 'none'}). Run `autocast intervals train`."
            )
        record = json.loads(store.read_bytes(run_path(dataset, name, RECORD)))
        check_format(record["format"], f"The run {name}")
        return cls(store, dataset, name, record)

    @property
    def settings(self) -> IntervalSettings:
        return IntervalSettings(**self.record["settings"])

    @property
    def is_current(self) -> bool:
        """Whether its set is still the one that it was trained on."""
        return bool(self.record["dataset_digest"] == dataset_digest(self.store, self.dataset))

    def path(self, file: str) -> str:
        return run_path(self.dataset, self.name, file)

    def table(self, file: str) -> pa.Table:
        return self.store.read_table(self.path(file))


def open_runs(store: Store, dataset: str = DEFAULT_DATASET) -> list[IntervalRun]:
    if not (names := run_names(store, dataset)):
        raise AutocastError(
            f"{store.root} has no interval model for {dataset}. Run `autocast intervals train`."
        )
    return [IntervalRun.open(store, name, dataset) for name in names]
