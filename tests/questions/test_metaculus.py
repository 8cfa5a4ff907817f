import json

import pytest

from autocast.common import schemas
from autocast.common.errors import AutocastError
from autocast.questions.build import build_questions
from autocast.questions.captures import list_captures
from autocast.questions.formats import Capture
from autocast.questions.readers import parse_capture
from tests.questions.sources import (
    FERRY,
    export,
    fetch,
    forecasts,
    history,
    legacy,
    load,
    post,
    post_question,
    questions,
    reasons,
    released,
    rows,
)
from tests.synthetic import at

LOG = {"range_min": 1, "range_max": 100, "zero_point": 0}
COLOURS = ["Red", "Blue", "Other"]
EXPORTED = "Question ID,Post ID,Question Title,Question Type,Open Time,Scheduled Close Time"
FORECAST = "Question ID,Forecaster ID,Forecaster Username,Start Time"
YEAR = {"range_min": at("2021-01-01").timestamp(), "range_max": at("2021-01-11").timestamp()}


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"resolution": "no"}, ("resolved", "no", None, None)),
        ({"resolution": "annulled"}, ("annulled", None, None, None)),
        ({"resolution": "ambiguous"}, ("ambiguous", None, None, None)),
        # An account that may not see the outcome.
        ({"resolution": None}, ("closed", None, None, None)),
        ({"type": "numeric", "scaling": LOG, "resolution": "10"}, ("resolved", "0.5", 10, None)),
        (
            {"type": "numeric", "scaling": LOG, "resolution": "500"},
            ("resolved", "1.0", 500, "above"),
        ),
        ({"type": "numeric", "scaling": LOG, "resolution": "-3"}, ("resolved", "0.0", -3, "below")),
        (
            {"type": "discrete", "scaling": LOG, "resolution": "above_upper_bound"},
            ("resolved", "1.0", None, "above"),
        ),
        (
            {"type": "date", "scaling": YEAR, "resolution": "2021-01-06T00:00:00Z"},
            ("resolved", "0.5", at("2021-01-06").timestamp(), None),
        ),
        (
            {"type": "multiple_choice", "options": ["Red", "Blue"], "resolution": "Blue"},
            ("resolved", "B", None, None),
        ),
    ],
)
def test_outcomes(store, tmp_path, fields, expected):
    row = load(store, tmp_path, post=post(status="resolved", **fields))["M1"]
    assert (row["status"], row["answer"], row["answer_value"], row["answer_outside"]) == expected


def test_an_open_question_has_not_closed(store, tmp_path):
    row = load(store, tmp_path, post=post())["M1"]
    assert (row["closed_at"], row["scheduled_close_at"]) == (None, at("2020-03-01"))
    assert row["crowd_status"] == "withheld"


def test_members_of_posts_never_take_another_posts_id(store, tmp_path):
    members = [post_question(id=9, label="North"), post_question(id=30001, label="South")]
    branches = {"question_yes": post_question(id=30002), "question_no": post_question(id=30003)}
    page = {
        "results": [
            post(30001, id=29000),
            {"id": 7, "title": FERRY, "group_of_questions": {"questions": members}},
            {"id": 31000, "title": FERRY, "conditional": branches | {"condition": post_question()}},
            {"id": 8, "title": "An essay", "notebook": {"markdown": "Words."}},
        ]
    }
    found = load(store, tmp_path, page=page)
    assert {name: row["group_id"] for name, row in found.items() if not row["negation_of"]} == {
        "M30001": "M30001",
        "M9": "M7",
        "M7-30001": "M7",
        "M31000-30002": "M31000",
        "M31000-30003": "M31000",
    }
    assert found["M9"]["text"] == f"{FERRY} (North)"
    assert "article" in reasons(store)[0]


def test_crowd_vectors_follow_choices_that_changed(store, tmp_path):
    early = post(
        type="multiple_choice",
        options=["Red", "Other"],
        aggregations=history(("2020-01-02", [0.6, 0.4])),
    )
    late = post(
        type="multiple_choice",
        options=["Blue", "Other"],
        all_options_ever=["Red", "Blue", "Other"],
        options_history=[["0001-01-01T00:00:00", ["Red", "Other"]], ["2020-01-04T00:00:00Z", []]],
        aggregations=history(("2020-01-05", [None, 0.7, 0.3])),
    )
    row = load(store, tmp_path, early=early, late=late)["M1"]
    assert (row["choices"], row["choices_changed_at"]) == (
        ["Red", "Blue", "Other"],
        at("2020-01-04"),
    )
    assert forecasts(store, "M1") == [[0.6, 0, 0.4], [0, 0.7, 0.3]]


def test_the_default_aggregation_is_used(store, tmp_path):
    both = history(("2020-01-02", [0.1])) | {
        "unweighted": {"latest": {"start_time": 1.6e9, "centers": [0.2]}}
    }
    found = load(
        store, tmp_path, post=post(aggregations=both, default_aggregation_method="unweighted")
    )
    assert (found["M1"]["crowd_status"], forecasts(store, "M1")) == ("snapshot", [[0.2]])


def test_legacy_codes_and_times(store, tmp_path):
    numeric = {
        "type": "continuous",
        "scale": {"min": 0, "max": 10, "deriv_ratio": 1},
        "high": "tail",
    }
    lines = [
        legacy(1, description_html='<p>See <a href="https://news.example/a">this</a>.</p>'),
        legacy(2, resolution=-2.0),
        legacy(3, resolution=None),
        legacy(4, possibilities=numeric, resolution=3.0),
    ]
    found = load(store, tmp_path, dump="\n".join(map(json.dumps, lines)))
    assert found["M1"]["closed_at"] == found["M1"]["resolved_at"] == at("2020-02-10T08:00")
    assert found["M1"]["scheduled_close_at"] == at("2020-03-01")
    assert found["M1"]["source_links"] == ["https://news.example/a"]
    assert found["M2"]["status"] == "annulled"
    assert (found["M3"]["status"], found["M3"]["resolved_at"]) == ("open", None)
    assert (found["M4"]["answer_outside"], found["M4"]["open_upper_bound"]) == ("above", True)


def test_no_name_reaches_the_store(store, tmp_path):
    profile = "By [Quillon](https://www.metaculus.com/accounts/profile/5/)."
    named = post(description=profile, my_forecasts={"by": "Quillon"})
    named |= {"author_username": "Quillon", "coauthors": [{"username": "Quillon"}]}
    lines = [
        json.dumps(named),
        '{"id": 2, "author_name": "Quillon", "title": ',
        json.dumps(legacy(3, author_name="Quillon")),
    ]
    archive = export(
        question_data=f"{EXPORTED}\n30001,1,{FERRY},binary,2020-01-01,2020-03-01\n",
        forecast_data="Question ID,Forecaster ID,Forecaster Username,Start Time,Probability Yes\n"
        "30001,5,Quillon,2020-01-02,0.3\n30001,5,Quillon,2020-01-03,0.4\n"
        "30001,,recency_weighted,2020-01-03,0.5\n",
        comment_data="Post ID,Author Username,Comment Text\n1,Quillon,@Quillon https://news.example/b\n",
        score_data="Question ID,User Username\n30001,Quillon\n",
    )
    table = f"question,forecaster\n{FERRY},Quillon\n"
    found = load(store, tmp_path, "dump", dump="\n".join(lines), archive=archive, table=table)
    assert not any(b"Quillon" in capture.data for capture in list_captures(store))
    first, second = rows(store, schemas.FORECASTS)
    assert first["forecaster"] == second["forecaster"]
    assert (second["forecast"], forecasts(store, "M1")) == ([0.4], [[0.5]])
    assert found["M1"]["source_links"] == ["https://news.example/b"]
    assert [row["place"] for row in rows(store, schemas.SET_ASIDE)] == ["line 2"]


def test_an_export_shows_its_logarithmic_scale(store, tmp_path):
    archive = export(
        question_data=f"{EXPORTED},"
        "Lower Bound,Upper Bound,Open Lower Bound,Open Upper Bound,Continuous Range,Resolution\n"
        '5,1,How many?,numeric,2020-01-01,2020-03-01,1,100,False,True,"[1, 10, 100]",10\n',
        forecast_data="Question ID,Forecaster ID,Forecaster Username,Start Time,Continuous CDF\n"
        '5,,recency_weighted,2020-01-03,"[0, 0.25, 0.75]"\n',
    )
    row = load(store, tmp_path, archive=archive)["M1"]
    assert (row["deriv_ratio"], row["answer"], forecasts(store, "M1")) == (100, "0.5", [[0.75]])


@pytest.mark.parametrize("body", [b"<html>Sign in</html>", b'{"detail": "Invalid token."}', b""])
def test_a_response_that_holds_no_post_fails(body):
    with pytest.raises(AutocastError, match=r"forecasts\.example"):
        parse_capture(Capture("metaculus_posts", "https://forecasts.example/", body))


def test_a_documentation_sample_overrules_no_real_answer(store, tmp_path):
    sample = post(resolution="no", resolution_criteria="Resolution Criteria Copy")
    row = load(store, tmp_path, sample=sample, release=[released("M1")])["M1"]
    assert (row["answer"], row["background"]) == ("yes", "The quay is being mended.")


def test_a_conditional_takes_its_childs_criteria_and_group(store, tmp_path):
    conditional = {
        "condition_child": post_question(post_id=5, resolution_criteria="By the harbour log."),
        "question_yes": post_question(id=30002, resolution="annulled"),
        "question_no": post_question(id=30003, resolution="yes"),
    }
    found = load(store, tmp_path, post={"id": 9, "open_time": None, "conditional": conditional})
    untaken, taken = found["M9-30002"], found["M9-30003"]
    assert (untaken["status"], taken["answer"], taken["group_id"]) == ("annulled", "yes", "M5")
    assert taken["background"].endswith("By the harbour log.")


def test_a_choice_added_between_fetches_is_dated(store):
    for day, options in [(2, ["Red", "Other"]), (5, COLOURS), (9, COLOURS)]:
        fetch(store, f"2020-01-0{day}", post(type="multiple_choice", options=options))
    build_questions(store)
    assert questions(store)["M1"]["choices_changed_at"] == at("2020-01-05")


def test_a_legacy_group(store, tmp_path):
    series = {"history": [{"t": at("2020-01-03").timestamp(), "x1": {"q2": 0.3}}]}
    members = [
        legacy(11, title=None, sub_question_label="North", community_prediction=series),
        legacy(12, title=None, sub_question_label="South", resolution=0.0),
    ]
    group = legacy(10, possibilities={}, description="Two piers.", sub_questions=members)
    found = load(store, tmp_path, group=group)
    columns = ("text", "answer", "group_id", "background")
    assert {name: [found[name][each] for each in columns] for name in found if "-" not in name} == {
        "M11": [f"{FERRY} (North)", "yes", "M10", "Two piers."],
        "M12": [f"{FERRY} (South)", "no", "M10", "Two piers."],
    }
    assert (forecasts(store, "M11"), forecasts(store, "M12")) == ([[0.3]], [])


def test_an_export_with_choices_that_changed(store, tmp_path):
    changes = [["0001-01-01T00:00:00", ["Red", "Other"]], ["2020-01-04T00:00:00+00:00", COLOURS]]
    archive = export(
        question_data=f"{EXPORTED},MC Options (All),MC Options History,Resolution\n"
        f'5,1,Which flag?,multiple_choice,2020-01-01,2020-03-01,"{COLOURS}","{changes}",Blue\n',
        forecast_data=f"{FORECAST},Probability Yes Per Category\n"
        '5,,recency_weighted,2020-01-03,"[0.6, None, 0.4]"\n'
        '5,,recency_weighted,2020-01-05,"[0.2, 0.7, 0.1]"\n',
    )
    row = load(store, tmp_path, archive=archive)["M1"]
    assert (row["choices"], row["answer"]) == (COLOURS, "B")
    assert row["choices_changed_at"] == at("2020-01-04")
    assert forecasts(store, "M1") == [[0.6, 0, 0.4], [0.2, 0.7, 0.1]]


def test_an_export_with_dates(store, tmp_path):
    days = ["2021-01-01", "2021-01-06", "2021-01-11"]
    archive = export(
        question_data=f"{EXPORTED},Lower Bound,Upper Bound,Open Lower Bound,Open Upper Bound,"
        "Continuous Range,Resolution\n"
        f'5,1,When?,date,2020-01-01,2020-03-01,{days[0]},{days[2]},False,True,"{days}",'
        "2021-01-03 00:00:00+00:00\n",
        forecast_data=f'{FORECAST},Continuous CDF\n5,,recency_weighted,2020-01-03,"[0, 0.5, 1]"\n',
    )
    row = load(store, tmp_path, archive=archive)["M1"]
    assert (row["is_date"], row["deriv_ratio"], row["answer"]) == (True, 1, "0.2")
    assert (row["answer_value"], forecasts(store, "M1")) == (at("2021-01-03").timestamp(), [[0.5]])


def test_a_range_widened_between_fetches_is_dated(store):
    for day, top in [(2, 10), (5, 50), (9, 50)]:
        scaling = {"range_min": 0, "range_max": top}
        fetch(store, f"2020-01-0{day}", post(type="numeric", scaling=scaling))
    build_questions(store)
    assert questions(store)["M1"]["choices_changed_at"] == at("2020-01-05")


def test_a_choice_renamed_after_the_stated_change_is_dated(store):
    changes = [["0001-01-01T00:00:00", ["Red"]], ["2020-01-02T00:00:00Z", COLOURS]]
    for day, options in [(3, COLOURS), (7, ["Red", "Blue, who leads", "Other"])]:
        asked = post(type="multiple_choice", options=options, options_history=changes)
        fetch(store, f"2020-01-0{day}", asked)
    build_questions(store)
    assert questions(store)["M1"]["choices_changed_at"] == at("2020-01-07")
