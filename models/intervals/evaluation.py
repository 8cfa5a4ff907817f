"""Score interval runs beside a baseline that ignores the question. This needs no torch."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from autocast.common.errors import AutocastError
from autocast.common.store import Store
from autocast.models.intervals import metrics
from autocast.models.intervals.calibration import calibrated
from autocast.models.intervals.layout import IntervalRun, dataset_digest, read_split
from autocast.models.intervals.presets import DEFAULT_DATASET
from autocast.models.intervals.scales import LEVELS, QUANTILES, Floats
from autocast.models.runs import PREDICTIONS

BASELINE = "ignores the question"
GROUPINGS = ("source", "magnitude")
_SMALLEST_POWER, _LARGEST_POWER = -2, 7


@dataclass(frozen=True)
class Evaluation:
    """For each model, a row of `QUANTILES` for each row of `questions`."""

    questions: pa.Table
    quantiles: dict[str, Floats]
    notes: list[str]

    @property
    def answers(self) -> Floats:
        return np.asarray(self.questions["answer"].to_numpy())

    def rows(self, by: str | None = None) -> list[dict[str, Any]]:
        """The scores of each model, or of each model in each group."""
        return [
            {"model": model, **({by: group} if by else {})}
            | _scores(quantiles[chosen], self.answers[chosen])
            for model, quantiles in self.quantiles.items()
            for group, chosen in self._groups(by).items()
        ]

    def _groups(self, by: str | None) -> dict[str, Any]:
        if by is None:
            return {"": slice(None)}
        if by == "source":
            sources = np.array(self.questions["source"].to_pylist())
            return {str(name): sources == name for name in np.unique(sources)}
        if by != "magnitude":
            raise AutocastError(f"Scores can be split by {' or '.join(GROUPINGS)}, not by {by}.")
        powers = range(_SMALLEST_POWER + 1, _LARGEST_POWER + 1)
        edges = [0, np.nextafter(0, 1), *(10.0**power for power in powers)]
        names = ["< 0", "0", f"< 1e{powers[0]}", *(f"1e{power}" for power in powers)]
        names[-1] += "+"
        places = np.searchsorted(edges, self.answers, side="right")
        return {names[place]: places == place for place in np.unique(places)}


def evaluate_intervals(
    store: Store,
    runs: Sequence[str] | None = None,
    dataset: str = DEFAULT_DATASET,
    split: str = "test",
    calibrations: Sequence[str] = (),
    positive_only: bool = False,
) -> Evaluation:
    """By default, every run on the set as it now is, each under its own calibration."""
    dataset_digest(store, dataset)
    if split not in ("test", "validation"):
        raise AutocastError(f"The split must be test or validation, not {split}.")
    questions = read_split(store, split, dataset)
    if positive_only:
        questions = questions.filter(pc.field("answer") > 0)
    known = read_split(store, "train", dataset)["answer"].to_numpy()
    if not len(questions) or not len(known):
        raise AutocastError(f"The set {dataset} lacks {split} or train questions. Build it anew.")
    found, notes = {}, []
    for name in runs or IntervalRun.names(store, dataset):
        run = IntervalRun.open(store, dataset, name)
        if not run.is_current:
            # Its training questions may now be in the test split.
            notes.append(f"{name} was trained before {dataset} was last built. Train it again.")
            if runs:
                raise AutocastError(notes[-1])
            continue
        table = run.table(PREDICTIONS)
        table = table.take(pc.index_in(questions["question_id"], table["question_id"]))
        raw = pc.list_flatten(table["raw_quantiles"]).to_numpy().reshape(-1, len(QUANTILES))
        for kind in calibrations or [run.record["calibration"]]:
            label = name if kind == run.record["calibration"] else f"{name} ({kind})"
            found[label] = calibrated(run.record, raw, kind)
        if not run.settings.signed and (lost := int((questions["answer"].to_numpy() <= 0).sum())):
            notes.append(
                f"{name} gives only positive values, and {lost:,} answers are not positive. "
                "--positive-only leaves them out for every model."
            )
    usual = np.quantile(known, QUANTILES, method="inverted_cdf")
    return Evaluation(questions, found | {BASELINE: np.tile(usual, (len(questions), 1))}, notes)


def _scores(quantiles: Floats, answers: Floats) -> dict[str, Any]:
    coverage = 100 * metrics.covered(quantiles, answers).mean(axis=0)
    scores = metrics.interval_scores(quantiles, answers)
    percentages = np.round(100 * LEVELS).astype(int)
    return {
        "questions": len(answers),
        "interval_score": float(scores.mean()),
        "interval_score_se": float(scores.std() / np.sqrt(len(scores))),
        "adaptive_rms": metrics.adaptive_rms(quantiles, answers),
        "point_distance": metrics.point_distance(quantiles, answers),
        "interval_length": metrics.interval_length(quantiles, answers),
        "worst_coverage_gap": float(np.abs(coverage - percentages).max()),
        "coverage": dict(zip(map(str, percentages), coverage.tolist(), strict=True)),
    }


def printable_rows(
    rows: Sequence[dict[str, Any]],
) -> tuple[list[dict[str, str]], list[dict[str, str]]]:
    """Two tables for people: the scores, and the coverage at each level."""
    scores, coverage = [], []
    for row in rows:
        names = {key: row[key] for key in ("model", *GROUPINGS) if key in row}
        ratios = {
            key.replace("_", " "): "" if row[key] is None else f"{row[key]:.4g}"
            for key in ("point_distance", "interval_length")
        }
        figures = {
            "questions": f"{row['questions']:,}",
            "interval score": f"{row['interval_score']:.3f} ± {row['interval_score_se']:.3f}",
            "adaptive RMS": f"{row['adaptive_rms']:.1f}",
        }
        scores.append(names | figures | ratios)
        coverage.append(names | {level: f"{each:.1f}" for level, each in row["coverage"].items()})
    return scores, coverage
