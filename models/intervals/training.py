"""Train an interval model on IntervalQA. Planning needs no torch."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from autocast.common.extras import require_extra
from autocast.common.manifests import Built
from autocast.common.store import Store
from autocast.common.work import Job, Report, Runner, run_here, run_stage
from autocast.models.intervals.layout import IntervalRun, dataset_digest
from autocast.models.intervals.presets import DEFAULT_DATASET, IntervalSettings, resolve_settings
from autocast.models.plans import Plan, name_run, training_recipe
from autocast.models.presets import DEFAULT_PRESET

VERSION = 1


@dataclass(frozen=True)
class IntervalPlan(Plan):
    dataset: str
    settings: IntervalSettings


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
        report = run_stage(store, IntervalRun.STAGE, [job], runner)
    if not report.failed:
        run = IntervalRun.of_unit(store, job.unit)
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
    chosen = resolve_settings(loss, preset, settings or {})
    name = name_run(f"{loss}-{preset}", chosen, resolve_settings(loss, preset, {}))
    recipe = training_recipe(VERSION, chosen, {"dataset": dataset_digest(store, dataset)})
    plan = IntervalPlan(store, IntervalRun.folder(dataset, name), recipe, dataset, chosen)
    return [Job(f"{dataset}/{name}", recipe, partial(_build, plan, processes))]


def _build(plan: IntervalPlan, processes: int | None) -> Built:
    from autocast.models.intervals.building import build_run

    return build_run(plan, processes)
