import tempfile
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autocast.common import schemas
from autocast.common.days import end_of
from autocast.common.store import Store
from autocast.questions.build import build_questions
from autocast.questions.categories import categorise
from autocast.questions.merge import merge
from autocast.questions.records import Crowd, Forecast, Record
from autocast.questions.scales import Scale
from tests.questions.sources import (
    FERRY,
    NO_FERRY,
    fetch,
    forecasts,
    held_out,
    history,
    legacy,
    load,
    points,
    post,
    questions,
    reasons,
    released,
    rows,
    table_bytes,
)
from tests.synthetic import at, on

COLOURS = {"qtype": "mc", "choices": ["Red", "Blue"]}
FILES = {
    "release": [released("M1", crowd=points(("2020-01-03 10:00:00", 0.4))), released(None)],
    "test": [held_out("M1", question=NO_FERRY, answer="no"), held_out("M1")],
    "post": post(aggregations=history(("2020-01-02", [0.2]), ("2020-01-04", [0.6]))),
    "dump": legacy(title=f"{FERRY} Edited.", resolution=0.0),
    "table": f"question,opened,tags\n{FERRY},2020-01-01,Business\n",
}


@settings(max_examples=6)
@given(st.permutations(list(FILES)))
def test_the_order_of_imports_changes_no_byte(order):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        together, apart = Store(folder / "together"), Store(folder / "apart")
        assert list(load(together, folder, **FILES)) == ["M1", "M1-not"]
        for name in order:
            load(apart, folder, **{name: FILES[name]})
        assert table_bytes(apart) == table_bytes(together)


@pytest.mark.parametrize(
    ("opened", "letters"),
    [
        ("2020-01-01 12:00:01", "GG"),
        ("2020-01-01", "GG"),
        ("2020-01-01 23:00", "GGUU"),
        ("2019-01-01", "GGUU"),
    ],
)
def test_a_question_with_no_id_joins_one_that_opened_with_it(store, tmp_path, opened, letters):
    found = load(store, tmp_path, release=[released(), released(None, publish_time=opened)])
    assert "".join(name[0] for name in found) == letters


def test_a_source_without_the_outcome_does_not_erase_it(store, tmp_path):
    fetch(store, "2020-01-20", post())
    row = load(store, tmp_path, release=[released("M1")])["M1"]
    assert (row["status"], row["answer"]) == ("resolved", "yes")
    assert (row["closed_at"], row["scheduled_close_at"]) == (
        at("2020-02-10T08:00"),
        at("2020-03-01"),
    )


def test_equal_sources_that_disagree_leave_no_answer_until_the_platform_speaks(store, tmp_path):
    found = load(store, tmp_path, one=[released("M1")], other=[released("M1", answer="no")])
    assert [(row["status"], row["answer"]) for row in found.values()] == [("closed", None)] * 2
    assert load(store, tmp_path, dump=legacy())["M1"]["answer"] == "yes"
    used = {row["origin"]: row["is_used"] for row in rows(store, schemas.CONFLICTS)}
    assert used == {"dump": True, "one": True, "other": False}


def test_a_reopened_question_is_open(store):
    fetch(store, "2020-01-10", post(status="closed", actual_close_time="2020-01-09T00:00:00Z"))
    fetch(store, "2020-01-20", post())
    build_questions(store)
    assert (questions(store)["M1"]["status"], questions(store)["M1"]["closed_at"]) == ("open", None)


def test_a_withheld_crowd_keeps_the_series(store):
    fetch(store, "2020-01-10", post(aggregations=history(("2020-01-02", [0.2]))))
    fetch(store, "2020-01-20", post(aggregations=history()))
    build_questions(store)
    assert (questions(store)["M1"]["crowd_status"], forecasts(store, "M1")) == (
        "published",
        [[0.2]],
    )


def test_series_of_different_methods_do_not_interleave(store, tmp_path):
    three = history(("2020-01-02", [0.1]), ("2020-01-04", [0.2]), ("2020-01-06", [0.3]))
    two = points(("2020-01-03 00:00:00", 0.9), ("2020-01-07 00:00:00", 0.8))
    load(store, tmp_path, post=post(aggregations=three), release=[released("M1", crowd=two)])
    assert forecasts(store, "M1") == [[0.1], [0.2], [0.3], [0.8]]


def test_answers_and_crowds_follow_the_stored_choices(store, tmp_path):
    copy = released("M1", **COLOURS, answer="A", crowd=points(("2020-01-03 00:00:00", [0.9, 0.1])))
    found = load(
        store, tmp_path, release=[copy], post=post(type="multiple_choice", options=["Blue", "Red"])
    )
    assert (found["M1"]["answer"], forecasts(store, "M1")) == ("B", [[0.1, 0.9]])


def test_positions_follow_the_stored_range(store, tmp_path):
    crowd = points(("2020-01-03 00:00:00", 1.0))
    copy = released("M1", qtype="num", choices={"min": 0, "max": 10}, answer=0.5, crowd=crowd)
    wider = post(type="numeric", scaling={"range_min": 0, "range_max": 20})
    row = load(store, tmp_path, release=[copy], post=wider)["M1"]
    assert (row["answer"], row["answer_value"], forecasts(store, "M1")) == ("0.25", 5, [[0.5]])


def test_an_impossible_crowd_point_is_set_aside_alone(store, tmp_path):
    crowd = points(("2020-01-03 00:00:00", 65), ("2020-01-04 00:00:00", 0.5))
    load(store, tmp_path, "release", release=[released(crowd=crowd)])
    assert forecasts(store, "G1") == [[0.5]]
    assert reasons(store) == ["1 of its crowd points are not between 0 and 1"]


def test_partial_records_join_their_question():
    asked = Record(
        place="a",
        question_id="G1",
        qtype="mc",
        text="Which?",
        choices=("Red", "Blue"),
        choice_ids=("7", "8"),
    )
    moment = at("2020-01-02")
    halves = [
        Record(
            place=name, question_id="G1", crowd=Crowd.of("published", [(moment, [share])], [name])
        )
        for name, share in (("8", 0.75), ("7", 0.25))
    ]
    person = Record(place="b", question_id="G1", forecasts=(Forecast("f1", moment, {"blue": 1.0}),))
    assert merge([asked, *halves, person]).questions[0].crowd.values.tolist() == [[0.25, 0.75]]
    rebuilt = merge([asked, person]).questions[0].crowd
    assert (rebuilt.status, rebuilt.values.tolist()) == ("rebuilt", [[0, 1]])
    assert [each.place for each in merge([person]).set_aside] == ["b"]


def test_versions_keep_each_change_and_never_borrow_a_later_background(store):
    for day, fields in (
        (2, {"description": None}),
        (3, {"description": "First."}),
        (4, {"description": None}),
        (5, {"description": "Second."}),
        (6, {"description": "First."}),
    ):
        fetch(store, f"2020-01-0{day}", post(**fields))
    build_questions(store)
    for name in ("M1", "M1-not"):
        seen = [
            (row["fetched_at"].day, row["background"])
            for row in rows(store, schemas.VERSIONS, name)
        ]
        assert seen == [(2, None), (3, "First."), (5, "Second."), (6, "First.")]


@settings(max_examples=12)
@given(st.sets(st.integers(-30, 24 * 45), min_size=1, max_size=12))
def test_the_daily_crowd_is_the_last_point_made_by_each_forecast_day(hours):
    made = {at("2020-01-01") + timedelta(hours=hour): (hour + 30) / 2000 for hour in sorted(hours)}
    crowd = [{"timestamp": str(moment), "forecast": share} for moment, share in made.items()]
    with tempfile.TemporaryDirectory() as scratch:
        store = Store(Path(scratch, "store"))
        load(store, Path(scratch), release=[released(crowd=crowd[::-1])])
        daily = {row["day"]: row["forecast"] for row in rows(store, schemas.DAILY_CROWD, "G1")}
    days = [on("2020-01-01") + timedelta(days=offset) for offset in range(40)]
    known = {
        day: [share for moment, share in made.items() if moment <= end_of(day)] for day in days
    }
    assert daily == {day: shares[-1:] for day, shares in known.items() if shares}


@given(st.floats(0, 1), st.sampled_from([1, 1 + 1e-12, 0.01, 7.5, 1e14]))
def test_a_position_survives_the_trip_through_its_value(position, ratio):
    scale = Scale(1, 1e14, ratio)
    assert scale.positions(scale.values(np.array([position]))) == pytest.approx(
        [position], abs=1e-9
    )


@pytest.mark.parametrize(
    ("tags", "text", "expected"),
    [
        (["Industry – Health"], "", ("Economy", "Industry", "tags")),
        (
            ["Novel Coronavirus (Covid-19)", "Health", "Business"],
            "",
            ("Social", "COVID-19", "tags"),
        ),
        (["Open", "Non-US Politics"], "", ("Politics", "Geopolitics", "tags")),
        (["Science & Tech"], "Who wins the election?", ("Science & Tech", "Tech", "tags")),
        (["Short fuse"], "Who wins the election?", ("Politics", "Elections", "text")),
        ([], "Will the ferry open?", ("Other", None, None)),
    ],
)
def test_categories(tags, text, expected):
    assert tuple(categorise(tags, text).values()) == expected


def test_an_outcome_that_the_platform_withdrew_is_dropped(store):
    fetch(store, "2020-01-10", post(status="resolved", resolution="yes"))
    fetch(store, "2020-01-20", post())
    build_questions(store)
    assert (questions(store)["M1"]["status"], questions(store)["M1"]["answer"]) == ("open", None)
    fetch(store, "2020-03-02", post(status="closed"))
    build_questions(store)
    assert (questions(store)["M1"]["status"], questions(store)["M1"]["answer"]) == ("closed", None)
