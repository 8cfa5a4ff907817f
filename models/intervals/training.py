"""Train an interval model on IntervalQA. Planning needs no torch."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

from autocast.common.digests import digest_value
from autocast.common.extras import require_extra
from autocast.common.manifests import Built, Recipe
from autocast.common.store import Store
from autocast.common.work import Job, Report, Runner, run_here, run_stage
from autocast.models.intervals.layout import RUNS, IntervalRun, dataset_digest, run_path
from autocast.models.intervals.presets import DEFAULT_DATASET, IntervalSettings, resolve_settings
from autocast.models.presets import DEFAULT_PRESET
from autocast.models.runs import CURVE

VERSION = 1


@dataclass(frozen=True)
class IntervalPlan:
    """All that a process needs to build a run."""

    store: Store
    dataset: str
    name: str
    settings: IntervalSettings
    recipe: Recipe

    def path(self, file: str) -> str:
        return run_path(self.dataset, self.name, file)


def train_intervals(
    store: Store,
    preset: str = DEFAULT_PRESET,
    loss: str = "quantile",
    settings: Mapping[str, Any] | None = None,
    dataset: str = DEFAULT_DATASET,
    processes: int | None = None,
    runner: Runner = run_here,
) -> Report:
    """Train, calibrate, and predict validation and test. The report's unit is `DATASET/RUN`.

    A finished run is skipped, and a killed one resumes. `settings` change the preset's.
    """
    require_extra("models")
    # The set's lock, so that it is not built again under the run.
    with store.lock("intervals"):
        [job] = plan_intervals(store, preset, loss, settings, dataset, processes)
        report = run_stage(store, RUNS, [job], runner)
    if not report.failed:
        run = _open(store, job.unit)
        report.notes.append(f"{run.name}: {run.record['note']}")
    return report


def plan_intervals(
    store: Store,
    preset: str = DEFAULT_PRESET,
    loss: str = "quantile",
    settings: Mapping[str, Any] | None = None,
    dataset: str = DEFAULT_DATASET,
    processes: int | None = None,
) -> list[Job]:
    """A run is named LOSS-PRESET, and then a digest of any changed settings."""
    chosen = resolve_settings(loss, preset, settings or {})
    changed = _differences(chosen, resolve_settings(loss, preset, {}))
    name = f"{loss}-{preset}" + (f"-{digest_value(changed)[:6]}" if changed else "")
    # Defaults are left out, so that a setting added later does not make finished runs stale.
    inputs = {"dataset": dataset_digest(store, dataset)}
    recipe = Recipe(VERSION, _differences(chosen, IntervalSettings()), inputs)
    plan = IntervalPlan(store, dataset, name, chosen, recipe)
    return [Job(f"{dataset}/{name}", recipe, partial(_build, plan, processes))]


def interval_loss_curve(store: Store, unit: str) -> list[dict[str, Any]]:
    """A row for each step of a unit named in a training report."""
    return list(_open(store, unit).table(CURVE).to_pylist())


def _open(store: Store, unit: str) -> IntervalRun:
    dataset, _, name = unit.partition("/")
    return IntervalRun.open(store, name, dataset)


def _differences(settings: IntervalSettings, usual: IntervalSettings) -> dict[str, Any]:
    return {key: value for key, value in asdict(settings).items() if value != getattr(usual, key)}


def _build(plan: IntervalPlan, processes: int | None) -> Built:
    from autocast.models.intervals.building import build_run

    return build_run(plan, processes)
