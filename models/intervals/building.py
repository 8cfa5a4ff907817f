"""Build one run: train, predict, calibrate on validation, and write it all down."""

from __future__ import annotations

from dataclasses import asdict
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from autocast.common.errors import AutocastError
from autocast.common.manifests import Built
from autocast.models.devices import is_main_process, run_on_processes, wait_for_others
from autocast.models.intervals.calibration import FEWEST_ANSWERS, calibrate, calibrated
from autocast.models.intervals.layout import PREDICTION_SCHEMA, SPLITS, read_split
from autocast.models.intervals.metrics import interval_scores
from autocast.models.intervals.network import IntervalNetwork
from autocast.models.intervals.scales import Floats
from autocast.models.intervals.training import IntervalPlan
from autocast.models.loop import Checkpoint, CurvePoint
from autocast.models.plans import describe_epoch
from autocast.models.runs import CHECKPOINT, WEIGHTS


def build_run(plan: IntervalPlan, processes: int | None) -> Built:
    # Checked here too, so that the error is not buried in another process's traceback.
    _splits(plan)
    run_on_processes(partial(_work, plan), processes)
    return plan.built()


def _work(plan: IntervalPlan) -> None:
    """Every process does all of this, and the main one writes."""
    settings, store = plan.settings, plan.store
    train, validation, test = _splits(plan)
    network = IntervalNetwork.untrained(settings, *_columns(train))
    # The paper keeps its last epoch.
    chooses = settings.loss != "paper" and settings.epochs > 1
    curve = network.learn(
        network.examples(*_columns(train)),
        network.examples(*_columns(_learnable(plan, validation))) if chooses else (),
        Checkpoint(store, plan.path(CHECKPOINT), plan.key),
    )
    held_out = pa.concat_tables([validation, test])
    raw = network.predict(held_out["question"].to_pylist())
    wait_for_others()
    if not is_main_process():
        return
    network.save(store, plan.path(WEIGHTS))
    predictions = pa.table([held_out["question_id"], raw.tolist()], schema=PREDICTION_SCHEMA)
    record = _record(plan, curve, raw[: len(validation)], _columns(validation)[1])
    record["counts"] = {"examples": len(train), "steps": len(curve), "predictions": len(raw)}
    plan.write_results(predictions, curve, record)


def _record(
    plan: IntervalPlan, curve: list[CurvePoint], raw: Floats, answers: Floats
) -> dict[str, Any]:
    record: dict[str, Any] = {
        "dataset_digest": plan.recipe.inputs["dataset"],
        "settings": asdict(plan.settings),
        "calibrations": calibrate(raw, answers, plan.settings.signed),
        "calibration": "none" if plan.settings.loss == "paper" else "overall",
    }
    score = float(interval_scores(calibrated(record, raw), answers).mean())
    note = f"{describe_epoch(curve)} Its interval score on validation is {score:.3f}."
    return record | {"validation_score": score, "note": note}


def _splits(plan: IntervalPlan) -> tuple[pa.Table, pa.Table, pa.Table]:
    train, validation, test = (read_split(plan.store, split, plan.dataset) for split in SPLITS)
    train = _learnable(plan, train).slice(0, plan.settings.examples or None)
    usable = len(_learnable(plan, validation))
    if not len(train) or usable < FEWEST_ANSWERS:
        raise AutocastError(
            f"The set {plan.dataset} has {len(train):,} questions to train on and "
            f"{usable:,} for validation, which needs {FEWEST_ANSWERS}. Build it from more."
        )
    return train, validation, test


def _learnable(plan: IntervalPlan, table: pa.Table) -> pa.Table:
    return table if plan.settings.signed else table.filter(pc.field("answer") > 0)


def _columns(table: pa.Table) -> tuple[list[str], Floats]:
    return table["question"].to_pylist(), table["answer"].to_numpy()
