"""What a run leaves in the store, and reading it back without torch."""

from __future__ import annotations

import json
from dataclasses import dataclass
from datetime import date
from typing import Any

import pyarrow as pa

from autocast.common.errors import AutocastError
from autocast.common.manifests import FORMAT_VERSION, check_format, read_manifests
from autocast.common.releases import check_name, release_names
from autocast.common.store import Store
from autocast.common.work import Stage
from autocast.models.presets import ModelSettings

STAGE = Stage("runs")
QUANTILE_LEVELS = (0.025, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.975)

RECORD = "run.json"
WEIGHTS = "model.safetensors"
CHECKPOINT = "checkpoint.safetensors"
PREDICTIONS = "predictions.parquet"
CURVE = "curve.parquet"

_NUMBERS = pa.list_(pa.float64())
# `raw_forecast` is the model's own, before temperature scaling and making twins sum to one.
PREDICTION_SCHEMA = pa.schema(
    [
        ("split", pa.string()),
        ("question_id", pa.string()),
        ("day", pa.date32()),
        ("forecast", _NUMBERS),
        ("raw_forecast", _NUMBERS),
        ("quantiles", _NUMBERS),
    ]
)
# A row a step. `validation_loss` is set on the last step of each epoch.
CURVE_SCHEMA = pa.schema(
    [
        ("step", pa.int64()),
        ("epoch", pa.int64()),
        ("train_loss", pa.float64()),
        ("validation_loss", pa.float64()),
    ]
)


def run_unit(release: str, name: str) -> str:
    return f"{check_name(release)}/{check_name(name)}"


def run_path(release: str, name: str, file: str) -> str:
    return f"runs/models/{run_unit(release, name)}/{file}"


def finished_runs(store: Store, stage: Stage, parent: str) -> list[str]:
    """The names of a stage's finished units `PARENT/NAME`."""
    return sorted(
        unit.removeprefix(f"{parent}/")
        for unit, manifest in read_manifests(store, stage.name).items()
        if unit.startswith(f"{parent}/") and manifest.error is None
    )


def run_names(store: Store, release: str) -> list[str]:
    """The finished runs on a release."""
    return finished_runs(store, STAGE, release)


def only_release(store: Store) -> str:
    names = release_names(store)
    if not names:
        raise AutocastError(f"{store.root} has no release. Run `autocast release create`.")
    if len(names) > 1:
        raise AutocastError(f"Name one of the releases with --release: {', '.join(names)}.")
    return names[0]


def write_record(store: Store, release: str, name: str, record: dict[str, Any]) -> str:
    document = json.dumps(record | {"format": FORMAT_VERSION}, indent=2, sort_keys=True)
    return store.write_bytes(run_path(release, name, RECORD), document.encode())


def loss_curve(store: Store, unit: str) -> list[dict[str, Any]]:
    """The rows of `CURVE_SCHEMA` for a unit named in a training report: `RELEASE/RUN`."""
    release, _, name = unit.partition("/")
    return list(Run.open(store, release, name).table(CURVE).to_pylist())


@dataclass(frozen=True)
class Run:
    """A finished run."""

    store: Store
    release: str
    name: str
    record: dict[str, Any]

    @classmethod
    def open(cls, store: Store, release: str, name: str) -> Run:
        if name not in (names := run_names(store, release)):
            raise AutocastError(
                f"The release {release} has no finished run {name} (it has: "
                f"{', '.join(names) or 'none'}). Run `autocast train MODEL --release {release}`."
            )
        record = json.loads(store.read_bytes(run_path(release, name, RECORD)))
        check_format(record["format"], f"The run {name}")
        return cls(store, release, name, record)

    @property
    def model(self) -> str:
        return str(self.record["model"])

    @property
    def settings(self) -> ModelSettings:
        return ModelSettings(**self.record["settings"])

    @property
    def text_ends(self) -> date | None:
        """When the training text of its backbones ends, if that is known."""
        return date.fromisoformat(self.record["text_ends"]) if self.record["text_ends"] else None

    def weights_digest(self) -> str:
        manifest = read_manifests(self.store, STAGE.name)[run_unit(self.release, self.name)]
        return manifest.built.outputs[self.path(WEIGHTS)]

    def open_reader(self) -> Run:
        """The FiD Static run that a FiD Temporal run reads with."""
        reader = Run.open(self.store, self.release, self.record["reader"])
        if reader.weights_digest() != self.record["inputs"]["reader"]:
            raise AutocastError(
                f"{reader.name} has changed since {self.name} was trained on it. "
                f"Train {self.name} again."
            )
        return reader

    def path(self, file: str) -> str:
        return run_path(self.release, self.name, file)

    def table(self, file: str) -> pa.Table:
        return self.store.read_table(self.path(file))
