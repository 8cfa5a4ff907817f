"""Whole runs, from a release to its forecasts."""

# ruff: noqa: E402
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pytest

from tests.support import require_models_extra, snapshot

require_models_extra()

from autocast.common import rerank_scores
from autocast.common.errors import AutocastError
from autocast.common.manifests import Built, Manifest, Recipe, write_manifest
from autocast.common.schemas import ARTICLES
from autocast.models import building, runs
from autocast.models.cases import distinct_cases, load_cases
from autocast.models.evaluation import evaluate
from autocast.models.evidence import Evidence
from autocast.models.forecasters import open_forecaster
from autocast.models.presets import MODELS, resolve_settings
from autocast.models.runs import Run
from autocast.models.static import FidStatic
from autocast.models.training import plan_training, train_model
from autocast.models.weights import load_tensors
from tests.models.world import make_world
from tests.synthetic import on, put_day


def train(store, model, processes=None, **settings):
    report = train_model(store, model, "world", "tiny", settings=settings, processes=processes)
    assert not report.failed, report.failed
    return Run.of_unit(store, report.built[-1])


def scores(store, **world):
    make_world(store, trained=240, tested=200, **world)
    train(store, "t5")
    static = train(store, "fid-static", epochs=16)
    train(store, "fid-temporal", reader=static.name)
    return [
        row for row in evaluate(store, "world", against="t5-tiny") if row["model"].startswith("fid")
    ]


def test_models_that_read_beat_t5_where_only_the_news_tells(store):
    rows = scores(store)
    assert len(rows) == 4
    for row in rows:
        assert row["t/f_low"] > 30
        assert row["mc_low"] > 10
        assert row["num_high"] < -10


def test_they_fall_to_chance_when_the_news_comes_after_the_close(store):
    rows = scores(store, late_news=True)
    assert len(rows) == 4
    for row in rows:
        assert max(abs(row["t/f"]), abs(row["mc"])) < 15
        assert row["num"] > -5


@pytest.mark.parametrize("model", MODELS)
def test_a_run_is_done_once_and_its_file_gives_back_its_forecasts(store, model):
    release = make_world(store)
    run = train(store, model)
    before = snapshot(store)
    again = train_model(store, model, "world", "tiny")
    assert (again.built, again.current, snapshot(store)) == ([], 1, before)

    modes = {Path(store.locate(run.path(f))).stat().st_mode for f in (runs.WEIGHTS, runs.RECORD)}
    assert len(modes) == 1
    record = load_tensors(store, run.path(runs.WEIGHTS))[1]
    assert (record["inputs"]["release"], record["settings"]["seed"]) == (release.digest, 0)
    assert len(run.loss_curve()) == run.record["counts"]["steps"]
    cases = distinct_cases(load_cases(release, "test"))
    made = open_forecaster(run).predict(cases, Evidence.of_release(release, ["test"], run.settings))
    stored = [
        r["raw_forecast"] for r in run.table(runs.PREDICTIONS).to_pylist() if r["split"] == "test"
    ]
    assert stored == [pytest.approx(each.forecast, abs=1e-3) for each in made]


def test_the_test_split_bears_on_nothing_that_is_trained_or_chosen(store, tmp_path):
    other = type(store)(tmp_path / "other")
    make_world(store)
    make_world(other, tested=5, late_news=True)
    first, second = (train(each, "fid-temporal") for each in (store, other))
    assert first.table(runs.CURVE) == second.table(runs.CURVE)
    assert first.record["adjustments"] == second.record["adjustments"]


def test_a_case_reads_nothing_from_after_its_own_day(store):
    release = make_world(store)
    cases = distinct_cases(load_cases(release, "test"))
    evidence = Evidence.of_release(release, ["test"], resolve_settings("t5", "tiny", {}))
    for case, best, days in zip(
        cases, evidence.best_so_far(cases, 2), evidence.day_by_day(cases, 2, 1), strict=True
    ):
        assert best.article_ids[0][:10] == str(case.day)
        assert (len(days), max(days)) == (2, case.day)


def test_a_run_killed_while_forecasting_does_not_train_again(store, monkeypatch):
    make_world(store)
    with monkeypatch.context() as patch:
        patch.setattr(building, "choose_adjustments", lambda *_: sys.exit())
        with pytest.raises(SystemExit):
            train(store, "fid-static")
    assert Run.names(store, "world") == []
    monkeypatch.delattr(building, "fit")
    assert train(store, "fid-static").record["counts"]["steps"] == 16


def test_temporal_encodes_each_day_once_for_all_runs(store, monkeypatch):
    make_world(store)
    train(store, "fid-temporal")
    monkeypatch.delattr(FidStatic, "embed")
    assert train(store, "fid-temporal", epochs=1).record["counts"]["steps"] == 4


@pytest.mark.parametrize(
    "damage", [lambda rows: rows[1:], lambda rows: [rows[0] | {"text": "Edited."}, *rows[1:]]]
)
def test_a_lost_or_changed_article_stops_training_unless_it_may_be_skipped(store, damage):
    make_world(store)
    rows = store.read_table(ARTICLES.path(day := on("2020-02-06"))).to_pylist()
    put_day(store, ARTICLES, day, damage(rows))
    failed = train_model(store, "fid-static", "world", "tiny", settings={"passages": 6}).failed
    assert rows[0]["article_id"] in "".join(failed.values())
    skip = {"skip_missing_articles": True}
    for model, more in (("fid-static", {"passages": 6}), ("fid-temporal", {})):
        assert train(store, model, **skip, **more).record["missing_articles"] == [
            rows[0]["article_id"]
        ]


def test_the_settings_beyond_the_paper(store):
    release = make_world(store, unresolved=4)
    plain = train(store, "fid-static")
    for model in ("fid-static", "fid-temporal"):
        run = train(store, model, number_bins=10, auxiliary_crowds=True)
        # Two of the unresolved questions have a crowd, and each has a twin.
        assert run.record["counts"]["examples"] == plain.record["counts"]["examples"] + 4
        numbers = [row for row in run.table(runs.PREDICTIONS).to_pylist() if row["quantiles"]]
        assert {row["question_id"] for row in numbers} >= {"M27", "M31", "M35"}
        assert all(row["quantiles"] == sorted(row["quantiles"]) for row in numbers)
    dated = resolve_settings("fid-static", "tiny", {})
    evidence = Evidence.of_release(release, ["test"], dated)
    readings = evidence.best_so_far(load_cases(release, "test")["last"][:1], 1)
    assert (
        "? date: 2020-02-06 title: News context: The council"
        in evidence.passages(readings, dated)[0][0]
    )


def test_a_preset_in_the_rerankers_order_needs_its_scores(store):
    release = make_world(store)
    with pytest.raises(AutocastError, match="index rerank"):
        plan_training(store, "fid-static", "world", "base")
    pairs = release.candidates("test", ["query_hash", "article_id", "day"]).to_pylist()
    rows = [pair | {"rerank_score": -pair["day"].day} for pair in pairs]
    path = rerank_scores.scores_path("world")
    digest = store.write_table(path, pa.Table.from_pylist(rows, rerank_scores.SCORES))
    recipe = Recipe(0, inputs={"release": release.digest})
    write_manifest(store, rerank_scores.STAGE, Manifest("world", recipe, Built({path: digest})))
    assert (
        plan_training(store, "fid-static", "world", "base")[0].recipe.inputs["reranking"] == digest
    )
    evidence = Evidence.of_release(release, ["test"], resolve_settings("fid-static", "base", {}))
    (reading,) = evidence.best_so_far(load_cases(release, "test")["last"][:1], 1)
    assert reading.article_ids[0].startswith("2020-02-01")


def test_two_processes_train_as_one_does(store, tmp_path):
    other = type(store)(tmp_path / "other")
    results = []
    for each, processes in ((store, 1), (other, 2)):
        make_world(each)
        reader = train(each, "fid-static", epochs=1)
        # 30 examples in batches of 29 leave one process with nothing.
        run = train(
            each,
            "fid-temporal",
            processes,
            reader=reader.name,
            batch_size=29,
            micro_batch_size=4,
            epochs=2,
        )
        losses = run.table(runs.CURVE)["train_loss"].to_pylist()
        results.append(
            losses + [f[0] for f in run.table(runs.PREDICTIONS)["raw_forecast"].to_pylist()]
        )
    assert results[1] == pytest.approx(results[0], abs=2e-3)


def test_training_works_on_s3(s3_store):
    make_world(s3_store, trained=8, tested=4)
    run = train(s3_store, "fid-temporal")
    assert run.name in {row["model"] for row in evaluate(s3_store, "world")}


def test_training_needs_only_what_a_gpu_host_has(store):
    make_world(store)
    absent = [
        "pydantic",
        "pydantic_settings",
        "prefect",
        "jnius",
        "duckdb",
        "requests",
        "dateutil",
        "python_calamine",
        "sklearn",
        "scipy",
    ]
    code = (
        f"import sys; sys.modules.update(dict.fromkeys({absent}))\n"
        "from autocast.common.store import Store\n"
        "from autocast.models.training import train_model\n"
        "print(train_model(Store(sys.argv[1]), 'fid-temporal', 'world', 'tiny'))"
    )
    done = subprocess.run([sys.executable, "-c", code, store.root], capture_output=True, text=True)
    assert done.stdout.startswith("runs: 2 built"), done.stdout + done.stderr
