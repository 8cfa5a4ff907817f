import pytest

from autocast.common import schemas
from autocast.questions.imports import import_questions
from tests.questions.sources import (
    FERRY,
    NO_FERRY,
    forecasts,
    held_out,
    legacy,
    load,
    points,
    reasons,
    released,
    rows,
    write,
)
from tests.synthetic import at

RANGE = {"min": 10, "max": 1000, "deriv_ratio": 100}
KEEPS = "Will the Port Ellery ferry lie idle until 1 March 2020?"


def test_a_true_false_question_gets_a_twin(store, tmp_path):
    crowd = points(("2020-01-02 09:00:00", 0.85))
    found = load(store, tmp_path, release=[released(crowd=crowd)])
    twin = found["G1-not"]
    assert (twin["answer"], twin["negation_of"], twin["group_id"]) == ("no", "G1", "G1")
    assert twin["text"] == rows(store, schemas.VERSIONS, "G1-not")[0]["text"] != FERRY
    assert (forecasts(store, "G1"), forecasts(store, "G1-not")) == ([[0.85]], [[0.15]])


def test_an_actual_close_is_not_passed_off_as_the_schedule(store, tmp_path):
    found = load(
        store, tmp_path, release=[released(), released("G2", status="Active", answer=None)]
    )
    times = ("scheduled_close_at", "closed_at", "resolved_at")
    assert [found["G1"][name] for name in times] == [None, at("2020-02-10T08:00"), None]
    assert [found["G2"][name] for name in times] == [at("2020-02-10T08:00"), None, None]
    assert {row["fetched_at"] for row in rows(store, schemas.VERSIONS)} == {None}


def test_the_defects_of_the_release_are_corrected(store, tmp_path):
    background = "Gas is dear. The question will be resolved using the Ellery gas price. Thanks."
    month = {"qtype": "mc", "choices": ["Low", "High"], "answer": "B", "background": background}
    found = load(
        store,
        tmp_path,
        release=[
            released("M1", qtype="num", choices=RANGE, answer=2.0),
            released("M2", qtype="num", choices=RANGE, answer=0.5),
            released("M3", qtype="num", choices=RANGE | {"deriv_ratio": 1}, answer=0.5),
            released("M4", qtype="num", choices=None, answer=None, status="Active"),
            released("G1", close_time="2020-02-10 00:00:00"),
            released("G1", close_time="2020-02-10 00:00:00"),
            released("G2", close_time="9999-12-31 05:00:00+00:00", answer=None, status="Active"),
            released("C1", question="Apr 2022", **month),
            released("C2", question="44682", **month),
        ],
        dump=legacy(4, possibilities={"type": "continuous", "scale": RANGE}, resolution=None),
    )
    below = found["M1"]
    assert (below["answer"], below["answer_value"], below["answer_outside"]) == (
        "0.0",
        None,
        "below",
    )
    assert (found["M2"]["answer"], found["M2"]["answer_value"]) == ("0.5", pytest.approx(100))
    assert found["M3"]["answer_value"] == 505
    assert found["M4"]["range_max"] == 1000
    assert found["G1"]["closed_at"] == at("2020-02-10")
    assert len(rows(store, schemas.VERSIONS, "G1")) == 1
    assert found["G2"]["scheduled_close_at"] is None
    assert (
        found["C2"]["text"] == "May 2022: The question will be resolved using the Ellery gas price."
    )
    assert found["C1"]["group_id"] == found["C2"]["group_id"]


@pytest.mark.parametrize("step", [1, -1])
def test_twins_are_told_apart_by_their_wording(store, tmp_path, step):
    pair = [held_out(question=NO_FERRY, answer="no"), held_out()]
    found = load(store, tmp_path, test=pair[::step])
    assert [(row["text"], row["answer"]) for row in found.values()] == [
        (FERRY, "yes"),
        (NO_FERRY, "no"),
    ]
    assert rows(store, schemas.CONFLICTS) == []


def test_a_pair_that_wording_cannot_tell_apart_waits_for_the_negation_file(store, tmp_path):
    assert (
        load(store, tmp_path, "test", test=[held_out(question=KEEPS, answer="no"), held_out()])
        == {}
    )
    assert len(reasons(store)) == 2
    found = load(store, tmp_path, negations=[{"id": "G1", "original": FERRY, "negated": KEEPS}])
    assert (found["G1"]["text"], found["G1"]["answer"]) == (FERRY, "yes")
    assert (found["G1-not"]["text"], found["G1-not"]["negation_method"]) == (KEEPS, "imported")
    assert reasons(store) == []


def test_a_file_that_always_lists_twins_first_decides_the_unclear_pair(store, tmp_path):
    twins = [NO_FERRY] * 25 + [KEEPS]
    listed = [
        row
        for number, twin in enumerate(twins)
        for row in (held_out(f"G{number}", question=twin, answer="no"), held_out(f"G{number}"))
    ]
    assert load(store, tmp_path, test=listed)["G25"]["text"] == FERRY


def test_a_lone_twin_never_becomes_the_original(store, tmp_path):
    crowd = points(("2020-01-02 09:00:00", 0.25))
    assert (
        load(store, tmp_path, "test", test=[held_out(question=NO_FERRY, answer="no", crowd=crowd)])
        == {}
    )
    found = load(store, tmp_path, dump=[released(answer=None, status="Active")])
    assert (found["G1"]["text"], found["G1"]["answer"]) == (FERRY, "yes")
    assert forecasts(store, "G1") == [[0.75]]


def test_the_negation_file_exposes_a_twin_in_a_full_record(store, tmp_path):
    negations = [{"id": "G1", "original": FERRY, "negated": KEEPS}]
    found = load(
        store, tmp_path, release=[released(question=KEEPS, answer="no")], negations=negations
    )
    assert (found["G1"]["text"], found["G1"]["answer"]) == (FERRY, "yes")


def test_lone_rows_of_a_test_file_are_never_guessed_to_be_originals(store, tmp_path):
    listed = [held_out("G1", question=KEEPS, answer="no"), held_out("G2"), held_out("G3")]
    path = write(tmp_path, "test", listed)
    failure = import_questions(store, [path])[0].failed[str(path)]
    assert "record 1, record 2, record 3: it may be the negated twin" in failure
    assert rows(store, schemas.QUESTIONS) == []
    stated = [row | {"status": "Resolved"} for row in listed[1:]]
    assert list(load(store, tmp_path, test=stated)) == ["G2", "G2-not", "G3", "G3-not"]


def test_a_negation_that_equals_its_original_is_not_used(store, tmp_path):
    negations = [{"id": "G1", "original": FERRY, "negated": FERRY}]
    found = load(store, tmp_path, release=[released()], negations=negations)
    assert found["G1-not"]["text"] != FERRY
    assert reasons(store) == ["its negation equals its original"]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"answer": "maybe"}, "neither yes nor no"),
        ({"qtype": "essay"}, "'essay'"),
        ({"publish_time": "soon"}, "'soon' is not a date"),
        ({"qtype": "mc", "choices": ["a", "b"], "answer": "C"}, "not one of its 2 choices"),
        ({"qtype": "mc", "choices": ["a", "", "b"], "answer": "B"}, "blank"),
        ({"qtype": "num", "choices": RANGE | {"max": 1}, "answer": 0.5}, "not below its maximum"),
        ({"crowd": [{"forecast": 0.5}]}, "no 'timestamp'"),
        ({"question": ["a list"]}, "not text"),
    ],
)
def test_a_bad_record_is_set_aside_with_its_place(store, tmp_path, fault, cause):
    found = load(store, tmp_path, "release", release=[released(), released("G2") | fault])
    (row,) = rows(store, schemas.SET_ASIDE)
    assert (list(found), row["origin"], row["place"]) == (["G1", "G1-not"], "release", "record 2")
    assert cause in row["reason"]


def test_a_file_that_is_cut_short_fails(store, tmp_path):
    whole = write(tmp_path, "whole.json", [released(f"G{number}") for number in range(9)])
    cut = write(tmp_path, "cut.json", whole.read_text()[:-40])
    assert "damaged JSON" in import_questions(store, [cut])[0].failed[str(cut)]
    assert rows(store, schemas.QUESTIONS) == []


def test_a_twin_in_a_full_record_is_known_by_another_source(store, tmp_path):
    twin = released("M1", question=NO_FERRY, answer="no", crowd=points(("2020-01-02 09:00", 0.25)))
    found = load(store, tmp_path, release=[twin], dump=legacy(1))
    assert (found["M1"]["text"], found["M1"]["answer"]) == (FERRY, "yes")
    assert (forecasts(store, "M1"), rows(store, schemas.CONFLICTS)) == ([[0.75]], [])


@pytest.mark.parametrize("row", [released, held_out])
def test_an_opposite_of_the_platforms_question_lends_it_no_crowd(store, tmp_path, row):
    idle = "Will the Port Ellery ferry lie idle until 1 March 2020?"
    twin = row("M1", question=idle, answer="no", crowd=points(("2020-01-02 09:00", 0.25)))
    load(store, tmp_path, "copy", copy=[twin], dump=legacy(1))
    assert forecasts(store, "M1") == []
    assert ["negated twin" in reason for reason in reasons(store)] == [True]


def test_clear_wording_outranks_a_files_order(store, tmp_path):
    pairs = [
        [held_out(f"G{number}", question=NO_FERRY, answer="no"), held_out(f"G{number}")]
        for number in range(25)
    ]
    pairs[0].reverse()
    found = load(store, tmp_path, test=[row for pair in pairs for row in pair])
    assert (found["G0"]["text"], found["G0"]["answer"]) == (FERRY, "yes")


def test_a_file_that_lists_twins_last_decides_no_unclear_pair(store, tmp_path):
    pairs = [(FERRY, NO_FERRY)] * 25 + [(KEEPS, FERRY)]
    listed = [
        held_out(f"G{number}", question=text) for number, pair in enumerate(pairs) for text in pair
    ]
    assert "G25" not in load(store, tmp_path, "test", test=listed)


def test_full_records_worded_as_twins_wait_for_the_negation_file(store, tmp_path):
    twins = [released(f"G{number}", question=NO_FERRY, answer="no") for number in range(10)]
    assert load(store, tmp_path, "release", release=twins) == {}
    found = load(store, tmp_path, negations=[{"id": "G1", "original": FERRY, "negated": NO_FERRY}])
    assert (found["G1"]["text"], found["G1"]["answer"]) == (FERRY, "yes")
