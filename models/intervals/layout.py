"""What IntervalQA and its runs leave in the store, and reading it back without torch."""

from __future__ import annotations

import pyarrow as pa
import pyarrow.compute as pc

from autocast.common.errors import AutocastError
from autocast.common.manifests import read_manifests
from autocast.common.releases import check_name
from autocast.common.store import Store
from autocast.common.work import Stage
from autocast.models.intervals.presets import DEFAULT_DATASET, IntervalSettings
from autocast.models.runs import FinishedRun

DATASETS = Stage("intervalqa")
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


class IntervalRun(FinishedRun):
    STAGE = Stage("interval-runs")
    FOLDER = "runs/intervals"
    COMMAND = "autocast intervals train --dataset"

    @property
    def settings(self) -> IntervalSettings:
        return IntervalSettings(**self.record["settings"])

    @property
    def is_current(self) -> bool:
        """Whether its set is still the one that it was trained on."""
        return bool(self.record["dataset_digest"] == dataset_digest(self.store, self.parent))


def open_runs(store: Store, dataset: str = DEFAULT_DATASET) -> list[IntervalRun]:
    if not (names := IntervalRun.names(store, dataset)):
        raise AutocastError(
            f"{store.root} has no interval model for {dataset}. Run `autocast intervals train`."
        )
    return [IntervalRun.open(store, dataset, name) for name in names]
