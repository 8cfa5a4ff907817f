"""Training, scoring and predicting, on synthetic questions and a tiny random backbone."""

# ruff: noqa: E402

import subprocess
import sys
from functools import partial

import pytest

from tests.support import json_lines, require_models_extra, snapshot

require_models_extra()

from typer.testing import CliRunner

from autocast.cli.main import app
from autocast.common.errors import AutocastError
from autocast.common.store import Store
from autocast.models.intervals import building
from autocast.models.intervals.dataset import BuildOptions, build_dataset
from autocast.models.intervals.evaluation import BASELINE, evaluate_intervals
from autocast.models.intervals.layout import IntervalRun
from autocast.models.intervals.network import IntervalNetwork
from autocast.models.intervals.prediction import IntervalModel
from autocast.models.intervals.sample import write_quantities
from autocast.models.intervals.training import train_intervals
from autocast.models.loop import Checkpoint
from autocast.models.proficiency.reading import read_forecasts

ONE_EPOCH = {"epochs": 1}


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return write_quantities(tmp_path_factory.mktemp("table") / "sample.csv")


@pytest.fixture(scope="module")
def trained(tmp_path_factory, table):
    store = Store(tmp_path_factory.mktemp("trained"))
    build_dataset(store, [table])
    run(store, "train", "--preset", "tiny")
    run(store, "train", "--preset", "tiny", "--loss", "paper")
    return store


def run(store, *arguments):
    """In this process, which has already paid for importing torch."""
    command = ["intervals", *map(str, arguments), "--root", store.root]
    done = CliRunner().invoke(app, command, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done


def test_the_model_beats_ignoring_the_question_and_trains_only_once(trained, tmp_path):
    done = run(trained, "evaluate", "--json", "--plot", tmp_path / "coverage.svg")
    scores = {row["model"]: row for row in json_lines(done.stdout)}
    assert scores["quantile-tiny"]["interval_score"] < 0.4 * scores[BASELINE]["interval_score"]
    assert scores["quantile-tiny"]["worst_coverage_gap"] < 15
    assert "paper-tiny gives only positive values" in done.stderr
    assert "order of magnitude" in (tmp_path / "coverage.svg").read_text()
    assert "1e4" in run(trained, "evaluate", "--by", "magnitude").stdout
    before = snapshot(trained)
    assert train_intervals(trained, "tiny").current == 1
    assert snapshot(trained) == before


def test_the_saved_model_gives_what_was_scored_in_real_units(trained):
    model, scored = IntervalModel(trained), evaluate_intervals(trained)
    estimates = model.predict(scored.questions["question"].to_pylist())
    for estimate, row in zip(estimates, scored.quantiles["quantile-tiny"], strict=True):
        assert [*estimate.quantiles.values()] == pytest.approx(row, rel=1e-3)
        assert estimate.intervals[0.9] == (estimate.quantiles[0.05], estimate.quantiles[0.95])
    cold, long = model.predict(["What is the lowest temperature ever felt in Elm?", "Why? " * 99])
    assert -40 < cold.point < -5
    assert (cold.is_cut, long.is_cut) == (False, True)


def test_the_proficiency_model_reads_the_quantiles(trained, tmp_path):
    (tmp_path / "items.csv").write_text("item,question\n-gulls,How many people live in Elm?\n")
    options = ["--file", tmp_path / "items.csv", "--out", tmp_path / "out.csv"]
    [estimate] = json_lines(run(trained, "predict", *options, "--json").stdout)
    forecasts = read_forecasts(tmp_path / "out.csv")
    assert (forecasts.forecasters, forecasts.items) == (["quantile-tiny"], ["-gulls"])
    assert forecasts.level.tolist() == [0.05, 0.25, 0.5, 0.75, 0.95]
    assert forecasts.value == pytest.approx(
        [estimate["quantiles"][f"{q}"] for q in forecasts.level]
    )
    assert " to " in run(trained, "predict", "How many lighthouses has Elm?").stdout
    with pytest.raises(AutocastError, match="overwrite"):
        run(trained, "predict", *options[:3], tmp_path / "items.csv")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["predict", " "], "Question 1"),
        (["predict", "Q?", "--quantile", "0.99"], "from 0.025 to 0.975"),
        (["evaluate", "other"], "no finished run other"),
        (["evaluate", "--calibration", "best"], "no calibration best"),
        (["train", "--dataset", "other"], "intervals build"),
        (["train", "--set", "batch_size=0"], "1 or more"),
        (["train", "--loss", "huber"], "quantile or paper"),
    ],
)
def test_mistakes_are_named(trained, arguments, message):
    with pytest.raises(AutocastError, match=message):
        run(trained, *arguments)


def test_a_run_is_never_scored_on_a_split_made_after_it(s3_store, table):
    build_dataset(s3_store, [table])
    train_intervals(s3_store, "tiny", settings=ONE_EPOCH)
    assert len(evaluate_intervals(s3_store).quantiles) == 2
    build_dataset(s3_store, [table], options=BuildOptions(held_out=0.05))
    assert list(evaluate_intervals(s3_store).quantiles) == [BASELINE]
    assert IntervalModel(s3_store).predict(["How many?"])
    [error] = train_intervals(s3_store, "tiny", settings=ONE_EPOCH).failed.values()
    assert "needs 39" in error


def test_an_interrupted_run_resumes_to_the_same_weights(trained, store, table, monkeypatch):
    build_dataset(store, [table])
    steps, forward = [], IntervalNetwork.forward

    def interrupted(network, part, batch):
        steps.append(len(steps))
        if len(steps) == 20:
            raise KeyboardInterrupt
        return forward(network, part, batch)

    monkeypatch.setattr(IntervalNetwork, "forward", interrupted)
    monkeypatch.setattr(building, "Checkpoint", partial(Checkpoint, every_seconds=0))
    with pytest.raises(KeyboardInterrupt):
        train_intervals(store, "tiny")
    [unit] = train_intervals(store, "tiny").built
    assert len(steps) == len(IntervalRun.of_unit(store, unit).loss_curve()) + 1
    path = f"runs/intervals/{unit}/model.safetensors"
    assert store.read_bytes(path) == trained.read_bytes(path)


def test_training_needs_none_of_the_readers_or_settings():
    """The GPU host has only torch, transformers, accelerate and pyarrow."""
    absent = ["msgspec", "pydantic_settings", "python_calamine", "matplotlib", "scipy", "duckdb"]
    script = f"import sys; sys.modules.update(dict.fromkeys({absent}))\n"
    script += "from autocast.models.intervals import calibration, training"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
