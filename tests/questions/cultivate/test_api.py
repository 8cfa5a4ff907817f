import json

import pytest

from autocast.common.errors import AutocastError
from autocast.questions.cultivate import api
from tests.questions.cultivate.synthetic import parsed, prediction_set, pseudonym, question, stored


@pytest.fixture
def sample(shared):
    folder = shared / "data/questions/cultivate_doc_samples"
    return lambda name: json.loads((folder / f"{name}.json").read_text())


def test_the_vendors_questions(sample):
    undecided, aside, binary = parsed(api.QUESTIONS, sample("questions"), letter="C")
    assert undecided.choices == ("answer-name-11", "answer-name-12", "answer-name-13")
    assert (undecided.question_id, undecided.answer, undecided.crowd) == ("C5", None, None)
    assert "not to exactly one answer" in aside.reason
    assert (binary.qtype, binary.status, binary.choice_ids) == ("t/f", "upcoming", ("answer 14",))


def test_the_vendors_prediction_sets(sample):
    page = sample("prediction_sets")
    with pytest.raises(AutocastError, match="other questions"):
        parsed(api.PREDICTION_SETS, page, number=2)
    del page["prediction_sets"][0]
    [record] = parsed(api.PREDICTION_SETS, page, number=2, letter="C")
    [forecast] = record.forecasts
    labels = ("answer 4", "answer 5", "answer 6")
    assert forecast.forecaster == pseudonym("foretell", 5)
    assert forecast.probabilities == dict.fromkeys(labels, 0.3333)
    assert (record.crowd.labels, record.crowd.values.tolist()) == (labels, [[0.3333] * 3])


def test_the_vendors_consensus_strategies_stay_apart(sample):
    records = parsed(api.CONSENSUS_HISTORIES, sample("consensus_histories"), number=24)
    assert len({record.crowd.method for record in records}) == 3
    assert [record.crowd.values.tolist() for record in records] == [[[0.1111037]]] * 3


def test_the_vendors_comments_lose_their_authors(sample):
    data = stored(api.COMMENTS, sample("comments"), 563).data
    assert [each["id"] for each in json.loads(data)["comments"]] == [439, 436, 435]
    assert not any(trace in data for trace in (b"anon", b"avatar", b"1207", b"comment 2"))


def test_one_odd_question_does_not_spoil_its_page():
    aside, record = parsed(api.QUESTIONS, {"questions": [question(1, name=None), question(2)]})
    assert (aside.question_id, record.question_id) == ("G1", "G2")


def test_forecasts_made_in_hindsight_are_left_out():
    sets = [
        prediction_set(1, 1, "2024-01-05T10:00:00-05:00", 0.25, 0.5),
        prediction_set(2, 2, "2024-02-11T10:00:00Z", 1.0, 0.9, made_after_correctness_known=True),
    ]
    [record] = parsed(api.PREDICTION_SETS, {"prediction_sets": sets})
    assert [each.forecast_at.hour for each in record.forecasts] == [15]
    assert record.crowd.values.tolist() == [[0.5, 0.5]]


@pytest.mark.parametrize("body", [{"error": "denied"}, {"questions": [{"id": 1, "title": "?"}]}])
def test_another_shape_fails_loudly(body):
    with pytest.raises(AutocastError, match="not laid out as expected"):
        parsed(api.QUESTIONS, body)
