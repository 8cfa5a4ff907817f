"""What the training of every model shares: a run's name, its recipe and its files."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import pyarrow as pa

from autocast.common.digests import digest_value
from autocast.common.manifests import FORMAT_VERSION, Built, Recipe
from autocast.common.store import Store
from autocast.models import runs
from autocast.models.presets import LoopSettings


@dataclass(frozen=True)
class Plan:
    """All that a process needs to build a run. Each kind of model adds to it."""

    store: Store
    folder: str
    recipe: Recipe

    @property
    def key(self) -> str:
        """Tells this run's checkpoint and weights from those left by another recipe."""
        return digest_value(asdict(self.recipe))

    def path(self, file: str) -> str:
        return f"{self.folder}/{file}"

    def write_results(
        self, predictions: pa.Table, curve: Sequence[Mapping[str, Any]], record: dict[str, Any]
    ) -> None:
        """All but the weights. The checkpoint goes last, when nothing more can be lost."""
        store, document = self.store, record | {"format": FORMAT_VERSION}
        store.write_table(self.path(runs.PREDICTIONS), predictions)
        store.write_table(self.path(runs.CURVE), pa.Table.from_pylist(curve, runs.CURVE_SCHEMA))
        store.write_bytes(
            self.path(runs.RECORD), json.dumps(document, indent=2, sort_keys=True).encode()
        )
        store.delete(self.path(runs.CHECKPOINT))

    def built(self) -> Built:
        """Read back from the store, because another process may have written it."""
        paths = map(self.path, (runs.WEIGHTS, runs.CURVE, runs.PREDICTIONS, runs.RECORD))
        record = json.loads(self.store.read_bytes(self.path(runs.RECORD)))
        return Built({path: self.store.digest(path) for path in paths}, record["counts"])


def name_run(stem: str, settings: LoopSettings, usual: LoopSettings) -> str:
    """`stem`, then the seed unless it is 0, then a digest of any other changed settings."""
    changed = _differences(settings, usual)
    seed = f"-seed{changed.pop('seed')}" if "seed" in changed else ""
    return stem + seed + (f"-{digest_value(changed)[:6]}" if changed else "")


def training_recipe(version: int, settings: LoopSettings, inputs: dict[str, str]) -> Recipe:
    """Defaults are left out, so that a setting added later does not make finished runs stale."""
    return Recipe(version, _differences(settings, type(settings)()), inputs)


def describe_epoch(curve: Sequence[Mapping[str, Any]]) -> str:
    """Which epoch the training loop ended on."""
    if not (validated := [point for point in curve if point["validation_loss"] is not None]):
        return "The last epoch is kept."
    best = min(validated, key=lambda point: point["validation_loss"])
    return (
        f"Epoch {best['epoch']} of {len(validated)} is kept, "
        f"with a validation loss of {best['validation_loss']:.4f}."
    )


def _differences(settings: LoopSettings, usual: LoopSettings) -> dict[str, Any]:
    return {key: value for key, value in asdict(settings).items() if value != getattr(usual, key)}
