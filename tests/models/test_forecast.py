"""Forecasts from a trained model and the real index."""

import pytest

from autocast.cli.curves import draw_curves
from autocast.common.errors import AutocastError
from autocast.common.store import Store
from autocast.index.rerank import rerank_release
from autocast.index.settings import RerankSettings
from autocast.index.shards import build_shards
from autocast.models.runs import PREDICTIONS, Run
from autocast.models.training import run_name, train_model
from autocast.pipeline.forecast import forecast
from tests.models.world import make_world
from tests.support import require_models_extra, snapshot
from tests.synthetic import on, put_articles

require_models_extra()

DAY = on("2020-02-04")
BINS = {"number_bins": 10}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    store = make_world(Store(tmp_path_factory.mktemp("world") / "store")).store
    for model, settings in (("t5", {}), ("fid-temporal", BINS)):
        assert not train_model(store, model, "world", "tiny", settings=settings).failed
    assert not build_shards(store).failed
    return store


def stored_forecast(store, run, question_id, day):
    rows = Run.open(store, "world", run).table(PREDICTIONS).to_pylist()
    return next(r["forecast"] for r in rows if (r["question_id"], r["day"]) == (question_id, day))


@pytest.mark.parametrize("run", ["fid-static-tiny", run_name("fid-temporal", "tiny", 0, BINS)])
def test_a_stored_question_gets_the_forecast_that_was_scored_and_its_curves(store, run):
    before = snapshot(store)
    answer = forecast(store, "M24-not", on("2020-03-01"), run=run)
    assert answer.day == on("2020-02-06")
    assert answer.forecast == pytest.approx(
        stored_forecast(store, run, "M24-not", answer.day), abs=1e-3
    )
    assert [point["day"].day for point in answer.curve] == [1, 2, 3, 4, 5, 6]
    earlier = stored_forecast(store, run, "M24-not", on("2020-02-03"))
    assert answer.curve[2]["model"] == pytest.approx(earlier, abs=1e-3)
    assert round(answer.curve[0]["crowd"][0], 2) in (0.2, 0.8)
    assert snapshot(store) == before


def test_ones_own_question_reads_only_the_news_up_to_its_day(store):
    answer = forecast(store, "Will the council approve a bridge?", DAY, since=on("2020-02-02"))
    assert answer.run.startswith("fid")
    assert sum(answer.probabilities.values()) == pytest.approx(1)
    assert answer.articles
    assert all(on("2020-02-02") <= article["day"] <= DAY for article in answer.articles)


def test_choices_numbers_and_days_are_answered_in_their_own_terms(store):
    run = run_name("fid-temporal", "tiny", 0, BINS)
    assert list(forecast(store, "Which party?", DAY, choices=["Tin", "Zinc"]).probabilities) == [
        "Tin",
        "Zinc",
    ]
    number = forecast(store, "How deep is the lake?", DAY, run=run, bounds=("100", "300"))
    assert number.value == number.quantiles[0.5] == pytest.approx(100 + 200 * number.forecast[0])
    day = forecast(store, "When will the lake flood?", DAY, bounds=("2021-01-01", "2021-12-31"))
    assert on(day.value).year == 2021


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("Will it?", {"as_of": on("2020-01-31")}, "would see the future"),
        ("M1", {}, "would see the future"),
        ("M24", {"as_of": on("2020-01-31")}, "no forecast day"),
        (" ", {}, "from 1 to"),
        ("Which?", {"choices": ["a"]}, "two or more"),
        ("How many?", {"bounds": ("9", "1")}, "start below"),
        ("Will it?", {"run": "absent"}, "no finished run absent"),
    ],
)
def test_what_cannot_be_answered_honestly_is_refused(store, text, options, message):
    with pytest.raises(AutocastError, match=message):
        forecast(store, text, **{"as_of": DAY} | options)


def test_the_command_draws_both_curves_and_lists_the_articles(store, cli):
    printed = cli("forecast", "M24", "--as-of", DAY).stdout
    assert "(m model, c crowd" in printed
    assert "https://news.example/M24" in printed


def test_curves_are_drawn_at_their_height():
    drawn = draw_curves([DAY, DAY], {"m": [1.0, 0.5], "c": [None, 0.52]}).splitlines()
    assert drawn[0] == "100% |" + "m" * 30
    assert drawn[5] == " 50% |" + " " * 30 + "#" * 30


def test_a_run_in_the_rerankers_order_forecasts_with_its_own_reranker(tmp_path):
    store = make_world(Store(tmp_path), trained=4, tested=1).store
    day, texts = on("2020-02-20"), ["Bridge, bridge, bridge.", "The council will build a bridge."]
    ids = put_articles(
        store, day, [{"text": f"{texts[0]} Build? Council? Will?"}, {"text": texts[1]}]
    )
    build_shards(store)
    reranker = RerankSettings(reranker="cross-encoder/ms-marco-MiniLM-L6-v2", rerank_tokens=64)
    assert not rerank_release(store, "world", reranker).failed
    first = {}
    for ranking in ("bm25", "rerank"):
        (unit,) = train_model(store, "fid-static", "world", "tiny", 0, {"ranking": ranking}).built
        run = unit.removeprefix("world/")
        answer = forecast(store, "Will the council build a bridge?", day, run=run, since=day)
        first[ranking] = answer.articles[0]["article_id"]
    assert first == {"bm25": ids[0], "rerank": ids[1]}
    stored = forecast(store, "M4", day, run=run)
    assert stored.forecast == pytest.approx(stored_forecast(store, run, "M4", stored.day), abs=1e-3)
