"""Build one run: train, choose on validation, forecast, and write it all down."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

import pyarrow as pa

from autocast.common.errors import AutocastError
from autocast.common.manifests import Built
from autocast.common.rerank_scores import release_reranking
from autocast.models import runs
from autocast.models.adjustments import Adjustments, choose_adjustments
from autocast.models.cases import Case, Crowd, distinct_cases, load_cases
from autocast.models.devices import device, is_main_process, run_on_processes, wait_for_others
from autocast.models.embeddings import Embedder
from autocast.models.evidence import Evidence
from autocast.models.forecasters import (
    Forecaster,
    load_forecaster,
    new_forecaster,
    open_embedder,
    save_forecaster,
)
from autocast.models.loop import Checkpoint, CurvePoint, fit
from autocast.models.metrics import Scores
from autocast.models.plans import describe_epoch
from autocast.models.temporal import FidTemporal
from autocast.models.training import RunPlan
from autocast.models.weights import load_tensors
from autocast.models.zero_shot import ZeroShot


def build_run(plan: RunPlan, processes: int | None) -> Built:
    run_on_processes(partial(_work, plan), processes)
    return plan.built()


def _work(plan: RunPlan) -> None:
    _Builder(plan).build()


class _Builder:
    """Every process does all of this, and the main one writes."""

    def __init__(self, plan: RunPlan) -> None:
        self.plan, self.settings = plan, plan.settings
        self.release, self.store = plan.release, plan.store
        self.views = {split: load_cases(self.release, split) for split in ("validation", "test")}
        # With no scheduled day to choose on, nothing is chosen: last days reward the wrong things.
        self.validation = self.views["validation"]["scheduled"]
        self.evidence = {
            split: Evidence.of_release(self.release, splits, self.settings)
            for split, splits in (
                ("train", self._training_splits()),
                ("validation", ["validation"]),
                ("test", ["test"]),
            )
        }
        self.reader = plan.reader and runs.Run.open(self.store, self.release.name, plan.reader)

    def build(self) -> None:
        forecaster, record = self._trained(self._embedder())
        rows, adjustments = self._forecast(forecaster)
        if not is_main_process():
            return
        curve = record.pop("curve")
        missing = {*record["missing_articles"]}.union(*(e.missing for e in self.evidence.values()))
        record |= {
            "adjustments": asdict(adjustments),
            "validation_loss": self._validation_loss(rows),
            "missing_articles": sorted(missing),
            "counts": record["counts"] | {"forecasts": len(rows), "missing_articles": len(missing)},
            "notes": [*self._describe_choice(curve), adjustments.describe()],
        }
        self.plan.write_results(pa.Table.from_pylist(rows, runs.PREDICTION_SCHEMA), curve, record)

    def _describe_choice(self, curve: list[CurvePoint]) -> list[str]:
        reason = [] if self.validation else ["Validation has no scheduled day."]
        return [*reason, describe_epoch(curve)] if curve else []

    def _validation_loss(self, rows: list[dict[str, Any]]) -> float | None:
        forecasts = {(row["question_id"], row["day"]): row["forecast"] for row in rows}
        scores = Scores.of(self.validation, [forecasts[case.key] for case in self.validation])
        return float(scores.losses.mean()) if self.validation else None

    def _training_splits(self) -> list[str]:
        return ["train", "auxiliary"] if self.settings.auxiliary_crowds else ["train"]

    def _embedder(self) -> Embedder | None:
        if not self.reader:
            return None
        folder = f"runs/embeddings/{self.plan.recipe.inputs['reader']}"
        return open_embedder(self.reader, folder, self.settings.skip_missing_articles)

    def _trained(self, embedder: Embedder | None) -> tuple[Forecaster, dict[str, Any]]:
        """A run that was killed while forecasting finds its weights, and does not train again."""
        path = self.plan.path(runs.WEIGHTS)
        if self.store.exists(path) and load_tensors(self.store, path)[1]["key"] == self.plan.key:
            forecaster, record = load_forecaster(self.store, path, embedder)
            return forecaster.to(device()), record
        cases, crowd = self._training_cases()
        text = self._training_text(cases)
        forecaster = new_forecaster(self.plan.model, self.settings, embedder, text)
        curve = self._train(forecaster, cases, crowd)
        record = self._record() | {
            "curve": curve,
            "missing_articles": sorted(self.evidence["train"].missing),
            "counts": {"examples": len(cases) if curve else 0, "steps": len(curve)},
        }
        wait_for_others()
        if is_main_process():
            save_forecaster(self.store, path, forecaster, record)
        return forecaster, record

    def _record(self) -> dict[str, Any]:
        reranking = "reranking" in self.plan.recipe.inputs and release_reranking(self.release)
        text_ends = [self.settings.backbone_text_ends]
        if self.reader:
            text_ends.append(self.reader.record["text_ends"])
        return {
            "key": self.plan.key,
            "model": self.plan.model,
            "preset": self.plan.preset,
            "release": self.release.name,
            "cutoff": str(self.release.cutoff),
            "inputs": self.plan.recipe.inputs,
            "settings": asdict(self.settings),
            "reader": self.plan.reader,
            "reranker": reranking.settings if reranking else None,
            "text_ends": max(text_ends) if all(text_ends) else "",
        }

    def _training_cases(self) -> tuple[list[Case], Crowd]:
        crowd = Crowd(pa.concat_tables(map(self.release.crowd, self._training_splits())))
        cases = load_cases(self.release, "train")["last"]
        if self.settings.auxiliary_crowds:
            held_out = {c.question["group_id"] for v in self.views.values() for c in v["last"]}
            cases += [
                case
                for case in load_cases(self.release, "auxiliary")["last"]
                if case.question["group_id"] not in held_out
                and crowd.daily_mean(case.question, case.day)
            ]
        return cases, crowd

    def _training_text(self, cases: Sequence[Case]) -> Iterator[str]:
        evidence = self.evidence["train"]
        readings = evidence.best_so_far(cases, self.settings.passages)
        for texts in evidence.passages(readings, self.settings):
            yield from texts

    def _train(self, forecaster: Forecaster, cases: list[Case], crowd: Crowd) -> list[CurvePoint]:
        if isinstance(forecaster, ZeroShot):
            return []
        if not cases:
            raise AutocastError(
                f"The release {self.release.name} has nothing to train on. Take a later cut-off."
            )
        examples: Sequence[Any] = forecaster.examples(cases, crowd, self.evidence["train"])
        if isinstance(forecaster, FidTemporal):
            forecaster.standardise_by(examples)

        def validate() -> float:
            predictions = forecaster.predict(self.validation, self.evidence["validation"])
            forecasts = [each.forecast for each in predictions]
            return float(Scores.of(self.validation, forecasts).losses.mean())

        return fit(
            forecaster,
            examples,
            [example.length for example in examples],
            self.settings,
            validate if self.validation else None,
            Checkpoint(self.store, self.plan.path(runs.CHECKPOINT), self.plan.key),
        )

    def _forecast(self, forecaster: Forecaster) -> tuple[list[dict[str, Any]], Adjustments]:
        rows, adjustments = [], Adjustments()
        for split, views in self.views.items():
            if not (cases := distinct_cases(views)):
                continue
            predictions = forecaster.predict(cases, self.evidence[split])
            raw = {case.key: each.forecast for case, each in zip(cases, predictions, strict=True)}
            if split == "validation":
                adjustments = choose_adjustments(self.validation, raw, self.settings)
            adjusted = adjustments.apply(cases, raw)
            rows += [
                {
                    "split": split,
                    "question_id": case.question["question_id"],
                    "day": case.day,
                    "forecast": adjusted[case.key],
                    "raw_forecast": prediction.forecast,
                    "quantiles": prediction.quantiles,
                }
                for case, prediction in zip(cases, predictions, strict=True)
            ]
        return rows, adjustments
