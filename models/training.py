"""Train a model on a release. Planning needs no torch."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from autocast.common.errors import AutocastError
from autocast.common.extras import require_extra
from autocast.common.manifests import Built
from autocast.common.releases import Release
from autocast.common.rerank_scores import release_reranking
from autocast.common.store import Store
from autocast.common.work import Job, Report, Runner, run_here, run_stage
from autocast.models.plans import Plan, name_run, training_recipe
from autocast.models.presets import DEFAULT_PRESET, ModelSettings, reader_changes, resolve_settings
from autocast.models.runs import Run

VERSION = 1


@dataclass(frozen=True)
class RunPlan(Plan):
    """`reader` is the FiD Static run under FiD Temporal."""

    release: Release
    model: str
    preset: str
    settings: ModelSettings
    reader: str | None


def run_name(
    model: str,
    preset: str = DEFAULT_PRESET,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
) -> str:
    chosen = resolve_settings(model, preset, {"seed": seed, **(settings or {})})
    return name_run(f"{model}-{preset}", chosen, resolve_settings(model, preset, {}))


def train_model(
    store: Store,
    model: str,
    release: str,
    preset: str = DEFAULT_PRESET,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    processes: int | None = None,
    runner: Runner = run_here,
) -> Report:
    """Train, and forecast the validation and test splits. The report's units are `RELEASE/RUN`.

    A finished run is skipped, and a killed one resumes. `settings` change the preset's.
    FiD Temporal first trains its FiD Static. `processes` defaults to one for each GPU.
    """
    chosen = resolve_settings(model, preset, {"seed": seed, **(settings or {})})
    Release.open(store, release)
    require_extra("models")
    with store.lock("runs"):
        first = Report(Run.STAGE.name)
        if model == "fid-temporal" and not chosen.reader:
            shared = reader_changes(settings or {})
            first = train_model(
                store, "fid-static", release, preset, chosen.seed, shared, processes, runner
            )
            if first.failed:
                return first
        [job] = plan_training(store, model, release, preset, seed, settings, processes)
        report = run_stage(store, Run.STAGE, [job], runner)
    report.built[:0] = first.built
    report.notes = first.notes
    if not report.failed:
        run = Run.of_unit(store, job.unit)
        report.notes.append(f"{run.name}: {' '.join(run.record['notes'])}")
    return report


def plan_training(
    store: Store,
    model: str,
    release: str,
    preset: str = DEFAULT_PRESET,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    processes: int | None = None,
) -> list[Job]:
    chosen = resolve_settings(model, preset, {"seed": seed, **(settings or {})})
    opened = Release.open(store, release)
    inputs, reader = {"release": opened.digest}, None
    if model == "fid-temporal":
        reader = chosen.reader or run_name(
            "fid-static", preset, chosen.seed, reader_changes(settings or {})
        )
        is_due = not chosen.reader and reader not in Run.names(store, release)
        inputs["reader"] = "" if is_due else _digest_of_reader(store, release, reader)
    if chosen.ranking == "rerank" and reads_articles(model, chosen):
        if (reranking := release_reranking(opened)) is None:
            raise AutocastError(
                f"The preset {preset} reads articles in the reranker's order. Run `autocast index "
                f"rerank --release {release}` first, or pass --set ranking=bm25."
            )
        inputs["reranking"] = reranking.digest
    name = run_name(model, preset, seed, settings)
    recipe = training_recipe(VERSION, chosen, inputs)
    plan = RunPlan(store, Run.folder(release, name), recipe, opened, model, preset, chosen, reader)
    return [Job(f"{release}/{name}", recipe, partial(_build, plan, processes))]


def reads_articles(model: str, settings: ModelSettings) -> bool:
    return model == "fid-temporal" or (model == "fid-static" and settings.passages > 0)


def _digest_of_reader(store: Store, release: str, name: str) -> str:
    run = Run.open(store, release, name)
    if run.model != "fid-static":
        raise AutocastError(f"The setting reader names a fid-static run, and {name} is not one.")
    return run.weights_digest()


def _build(plan: RunPlan, processes: int | None) -> Built:
    from autocast.models.building import build_run

    return build_run(plan, processes)
