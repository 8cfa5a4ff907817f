from datetime import date, timedelta

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from autocast.common.days import start_of
from autocast.common.errors import AutocastError
from autocast.common.releases import Release
from autocast.common.schemas import CROWD
from autocast.models.adjustments import choose_adjustments
from autocast.models.cases import Case, Crowd, answer_index, load_cases, scheduled_days
from autocast.models.presets import ModelSettings, resolve_settings
from autocast.models.prompts import question_prompt, value_at
from autocast.models.training import run_name
from tests.synthetic import at, on, put_questions, put_release, question

FIRST = on("2020-01-01")


@given(st.none() | st.integers(1, 400), st.integers(0, 400))
def test_ending_early_removes_scheduled_days_and_moves_none(planned, lasted):
    close = planned and start_of(FIRST + timedelta(planned))
    full = question("M1", first_day=FIRST, last_day=date.max, scheduled_close_at=close)
    early = full | {"last_day": FIRST + timedelta(lasted), "answer": "no", "closed_at": None}
    days = scheduled_days(full, date.max)
    assert days
    assert scheduled_days(early, date.max) == [day for day in days if day <= early["last_day"]]


def test_a_question_that_is_tested_only_because_it_ended_early_has_no_scheduled_day(store):
    late = question("M1", scheduled_close_at=at("2021-01-01"))
    put_questions(store, [late, question("M2", scheduled_close_at=at("2020-01-31"))])
    put_release(store, "r", FIRST, until=on("2020-06-01"))
    views = load_cases(Release.open(store, "r"), "test")
    assert len(views["last"]) == 2
    assert [c.key for c in views["scheduled"]] == [
        ("M2", on("2020-01-11")),
        ("M2", on("2020-01-21")),
    ]


def test_a_case_has_the_wording_of_its_own_day(store):
    versions = [
        {"question_id": "M1", "fetched_at": at(day), "text": text}
        for day, text in (("2020-01-01", "Will it?"), ("2020-01-20", "Will it? (It did.)"))
    ]
    put_questions(store, [question("M1")], versions=versions)
    put_release(store, "r", FIRST)
    assert [c.text for c in load_cases(Release.open(store, "r"), "test")["scheduled"]] == [
        "Will it?"
    ]


def test_the_crowd_is_seen_only_up_to_the_day():
    points = {"2020-01-02T01:00": 0.2, "2020-01-02T23:59": 0.4, "2020-01-04T00:00": 0.9}
    rows = [{"question_id": "M1", "forecast_at": at(t), "forecast": [p]} for t, p in points.items()]
    rows.append({"question_id": "M0", "forecast_at": at("2019-01-01"), "forecast": [1.0]})
    crowd, asked = Crowd(pa.Table.from_pylist(rows, CROWD.schema)), question("M1")
    assert crowd.latest(asked, FIRST) is None
    assert crowd.latest(asked, on("2020-01-03")) == [0.4]
    assert crowd.daily_mean(asked, on("2020-01-03")) == pytest.approx([0.3])
    assert crowd.daily_mean(asked, on("2020-01-04")) == [0.9]


def test_answers_are_lettered_past_z():
    letters = ("A", "Z", "AA", "AL")
    assert [answer_index({"qtype": "mc", "answer": each}) for each in letters] == [0, 25, 26, 37]


def test_prompts_follow_the_papers_template():
    choice = question("M1", qtype="mc", choices=["x", "y"])
    assert question_prompt(Case(choice, FIRST, "Q?")) == "question: Q? choices: A: x | B: y."
    number = question("M2", qtype="num", range_min=1.0, range_max=100.0, deriv_ratio=100.0)
    expected = "question: Q? bounds: min: 1 | max: 100 | deriv: 100."
    assert question_prompt(Case(number, FIRST, "Q?")) == expected
    assert value_at(number, 0.5) == pytest.approx(10)
    assert value_at(number | {"deriv_ratio": 1.0}, 0.5) == 50.5


def adjust(said, share_right, twin_said=None, **settings):
    cases, forecasts = [], {}
    for number in range(200):
        is_yes = number % 200 < 200 * share_right
        rows = [(question(f"M{number}", answer="yes" if is_yes else "no"), said)]
        if twin_said is not None:
            twin = question(f"M{number}-not", answer="no" if is_yes else "yes")
            rows.append((twin | {"negation_of": f"M{number}"}, twin_said))
        for row, probability in rows:
            cases.append(Case(row, FIRST, ""))
            forecasts[cases[-1].key] = [probability]
    chosen = choose_adjustments(cases, forecasts, ModelSettings(**settings))
    return [forecast[0] for forecast in chosen.apply(cases, forecasts).values()][:2]


@pytest.mark.parametrize(("said", "share_right"), [(0.99, 0.7), (0.7, 0.95), (0.7, 0.7)])
def test_temperature_brings_confidence_to_accuracy(said, share_right):
    assert adjust(said, share_right)[0] == pytest.approx(share_right, abs=0.015)
    assert adjust(said, share_right, temperature_scaling=False)[0] == said


def test_a_slight_lead_on_validation_does_not_make_forecasts_surer():
    assert adjust(0.55, 0.59)[0] == 0.55


def test_twins_are_made_to_sum_to_one():
    assert adjust(0.9, 0.7, 0.5, temperature_scaling=False) == pytest.approx([0.7, 0.3])
    assert adjust(0.9, 0.7, 0.5, temperature_scaling=False, twins_sum_to_one=False) == [0.9, 0.5]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"epoch": "3"}, "no setting epoch"),
        ({"epochs": "2.5"}, "whole number"),
        ({"epochs": "0"}, "1 or more"),
        ({"learning_rate": "nan"}, "0 or more"),
        ({"bf16": "maybe"}, "true or false"),
        ({"ranking": "best"}, "rerank or bm25"),
        ({"backbone_text_ends": "May"}, "YYYY-MM-DD"),
    ],
)
def test_a_bad_setting_is_named(change, message):
    with pytest.raises(AutocastError, match=message):
        resolve_settings("t5", "cpu", change)


def test_runs_with_other_settings_have_other_names():
    assert run_name("t5", "cpu", settings={"bf16": "true"}) == "t5-cpu"
    assert run_name("t5", "cpu", 3) == "t5-cpu-seed3"
    assert len({run_name("t5", "cpu", 0, {"epochs": n}) for n in (7, "7", 8)}) == 2
