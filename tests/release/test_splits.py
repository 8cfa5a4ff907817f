from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autocast.common.days import end_of, start_of
from autocast.common.errors import AutocastError
from autocast.release.rules import Rules
from autocast.release.splits import split_questions
from tests.synthetic import at, on, question

RULES = Rules(on("2020-03-01"), until=on("2020-06-30"))


def split(questions, rules=RULES, tested_before=()):
    versions = [row | {"fetched_at": None} for row in questions]
    return split_questions(questions, versions, rules, tested_before)


def place(rules=RULES, **columns):
    splits = split([question("M1", **columns)], rules)
    return splits.left_out.get("M1") or next(s for s, rows in splits.questions.items() if rows)


def ending(closed, resolved):
    return {"closed_at": at(closed), "resolved_at": resolved and at(resolved)}


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        (ending("2020-02-01", "2020-02-29T23:59"), "train"),
        (ending("2020-02-01", "2020-03-01T00:00"), "closed_before_but_resolved_after_cutoff"),
        (ending("2020-03-01T18:00", "2020-03-05"), "closed_before_but_resolved_after_cutoff"),
        (ending("2020-03-02T00:00", "2020-06-30T23:59"), "test"),
        (ending("2020-04-01", "2020-07-01"), "auxiliary"),
        (ending("2020-12-01", "2020-02-10"), "train"),
        (ending("2020-02-01", None), "no_resolve_time"),
        (ending("2020-04-01", None), "test"),
        ({"answer": None, "status": "closed", "resolved_at": None}, "auxiliary"),
        ({"answer": None}, "answer_unknown"),
        ({"answer": None, "status": "annulled"}, "annulled_or_ambiguous"),
        ({"opened_at": at("2020-07-01")} | ending("2020-08-01", None), "opened_after_until"),
        ({"opened_at": None}, "no_forecast_day"),
        ({"choices_changed_at": at("2020-02-01")}, "choices_changed_after_last_day"),
        (
            {"opened_at": at("2020-03-01")} | ending("2020-08-01", None),
            "unresolved_and_asked_after_cutoff",
        ),
    ],
)
def test_each_rule_of_time(columns, expected):
    assert place(**columns) == expected


@pytest.mark.parametrize(
    ("closed", "days", "expected"),
    [
        ("2020-02-01", 28, "train"),
        ("2020-02-01", 29, "closed_before_but_resolved_after_cutoff"),
        ("9999-12-31", 30, "auxiliary"),
    ],
)
def test_an_assumed_resolve_time_is_held_to_the_same_rules(closed, days, expected):
    assert place(Rules(RULES.cutoff, RULES.until, days), **ending(closed, None)) == expected


def test_validation_is_the_latest_slice_and_keeps_twins_together():
    questions = [
        question(f"M{day}{twin}", resolved_at=at(f"2020-02-{day:02}"))
        for day in range(1, 21)
        for twin in ("", "-not")
    ]
    validation = split(questions).questions["validation"]
    assert [row["group_id"] for row in validation] == ["M18", "M18", "M19", "M19", "M20", "M20"]


def test_a_question_is_forecast_only_once_its_choices_are_final():
    changed = question(
        "M1", choices_changed_at=at("2020-03-20T09:00"), **ending("2020-04-01", None)
    )
    assert split([changed]).questions["test"][0]["first_day"] == on("2020-03-20")


def test_an_auxiliary_question_keeps_no_trace_of_its_outcome():
    outcome = {"answer": "1.0", "answer_value": 9.0, "answer_outside": "above"}
    late = question("M1", qtype="num", **outcome, **ending("2020-08-01", "2020-08-01"))
    [row] = split([late]).questions["auxiliary"]
    assert [row[name] for name in (*outcome, "status")] == [None, None, None, "open"]


def with_twin(question_id, text, **columns):
    twin = {"negation_of": question_id, "text": f"Is this false: {question_id}?"}
    return [
        question(question_id, text=text, **columns),
        question(f"{question_id}-not", **twin, **columns),
    ]


def test_training_gives_way_to_near_identical_questions_but_not_to_a_later_deadline():
    tested = ending("2020-04-01", "2020-04-01")
    questions = [
        *with_twin("M1", "Will Arvale open its dam by June 2019?"),
        *with_twin("M2", "Will Brindle's council pass a budget?"),
        *with_twin("M3", "Will Corwick flood?"),
        *with_twin("M4", "Will Corwick flood ?", resolved_at=at("2020-02-20")),
        *with_twin("M5", "Will Arvale open its dam by June 2020?", **tested),
        *with_twin("M6", "Will the council of Brindle pass its budget?", **tested),
    ]
    assert split(questions).left_out == {
        **dict.fromkeys(("M2", "M2-not"), "near_identical_in_test"),
        **dict.fromkeys(("M3", "M3-not"), "near_identical_in_validation"),
    }
    assert split(questions, Rules(RULES.cutoff, keep_near_identical=True)).left_out == {}


def test_a_question_that_was_tested_before_may_be_trained_on_but_not_tested_again():
    questions = with_twin("M1", "Dam?") + with_twin("M2", "Mill?", **ending("2020-04-01", None))
    left_out = split(questions, tested_before={"M1", "M2"}).left_out
    assert left_out == dict.fromkeys(("M2", "M2-not"), "in_an_earlier_test_split")


def test_days_in_the_wrong_order_are_refused():
    with pytest.raises(AutocastError, match="before --cutoff"):
        Rules(on("2020-03-01"), on("2020-02-01"))


hours = st.integers(0, 24 * 120).map(lambda n: timedelta(hours=n))


@given(st.lists(st.tuples(hours, hours, st.none() | hours, st.integers(0, 9)), max_size=30))
def test_no_split_crosses_the_cutoff_and_no_question_vanishes(timelines):
    questions = [
        question(
            f"M{number}",
            group_id=f"group{group}",
            opened_at=(opened := at("2020-01-01") + opens),
            closed_at=opened + closes,
            resolved_at=None if resolves is None else opened + resolves,
        )
        for number, (opens, closes, resolves, group) in enumerate(timelines)
    ]
    splits = split(questions)
    train, validation, test, auxiliary = splits.questions.values()
    assert len(train + validation + test + auxiliary) + len(splits.left_out) == len(questions)
    assert all(row["resolved_at"] < start_of(RULES.cutoff) for row in train + validation)
    assert all(RULES.cutoff <= row["first_day"] <= row["last_day"] for row in test)
    assert all(end_of(row["last_day"]) < row["closed_at"] for row in train + validation + test)
    for row in auxiliary:
        assert row["answer"] is row["closed_at"] is row["resolved_at"] is None
        assert row["first_day"] <= row["last_day"] < RULES.cutoff
    groups = [{row["group_id"] for row in rows} for rows in (train, validation, test)]
    assert len(set.union(*groups)) == sum(map(len, groups))
