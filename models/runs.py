"""What a run leaves in the store, and reading it back without torch."""

from __future__ import annotations

import json
from dataclasses import dataclass
from datetime import date
from typing import Any, ClassVar, Self

import pyarrow as pa

from autocast.common.errors import AutocastError
from autocast.common.manifests import check_format, read_manifests
from autocast.common.releases import check_name, release_names
from autocast.common.store import Store
from autocast.common.work import Stage
from autocast.models.presets import ModelSettings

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


def only_release(store: Store) -> str:
    names = release_names(store)
    if not names:
        raise AutocastError(f"{store.root} has no release. Run `autocast release create`.")
    if len(names) > 1:
        raise AutocastError(f"Name one of the releases with --release: {', '.join(names)}.")
    return names[0]


@dataclass(frozen=True)
class FinishedRun:
    """A trained model of any kind. `parent` is the release or the set that it was trained on."""

    STAGE: ClassVar[Stage]
    FOLDER: ClassVar[str]
    COMMAND: ClassVar[str]

    store: Store
    parent: str
    name: str
    record: dict[str, Any]

    @classmethod
    def folder(cls, parent: str, name: str) -> str:
        return f"{cls.FOLDER}/{check_name(parent)}/{check_name(name)}"

    @classmethod
    def names(cls, store: Store, parent: str) -> list[str]:
        return sorted(
            unit.removeprefix(f"{parent}/")
            for unit, manifest in read_manifests(store, cls.STAGE.name).items()
            if unit.startswith(f"{parent}/") and manifest.error is None
        )

    @classmethod
    def open(cls, store: Store, parent: str, name: str) -> Self:
        if name not in (names := cls.names(store, parent)):
            raise AutocastError(
                f"{parent} has no finished run {name} (it has: {', '.join(names) or 'none'}). "
                f"Run `{cls.COMMAND} {parent}`."
            )
        record = json.loads(store.read_bytes(f"{cls.folder(parent, name)}/{RECORD}"))
        check_format(record["format"], f"The run {name}")
        return cls(store, parent, name, record)

    @classmethod
    def of_unit(cls, store: Store, unit: str) -> Self:
        """The run that a training report names as `PARENT/NAME`."""
        return cls.open(store, *unit.split("/"))

    def path(self, file: str) -> str:
        return f"{self.folder(self.parent, self.name)}/{file}"

    def table(self, file: str) -> pa.Table:
        return self.store.read_table(self.path(file))

    def loss_curve(self) -> list[dict[str, Any]]:
        return list(self.table(CURVE).to_pylist())


class Run(FinishedRun):
    """A forecasting model."""

    STAGE = Stage("runs")
    FOLDER = "runs/models"
    COMMAND = "autocast train MODEL --release"

    @property
    def release(self) -> str:
        return self.parent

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
        manifest = read_manifests(self.store, self.STAGE.name)[f"{self.release}/{self.name}"]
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
