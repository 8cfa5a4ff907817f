from autocast.common import schemas
from tests.questions.sources import FERRY, forecasts, load, reasons, rows
from tests.synthetic import at


def entry(source, number):
    return {
        "id": number,
        "source": source,
        "question": FERRY,
        "background": "N/A",
        "market_info_open_datetime": "2020-01-01T00:00:00+00:00",
        "market_info_close_datetime": "N/A",
        "freeze_datetime": "2020-01-12T00:00:00+00:00",
        "freeze_datetime_value": "0.21",
    }


def test_question_sets_join_their_resolution_sets(store, tmp_path):
    asked = [
        ("metaculus", "1"),
        ("infer", "2"),
        ("manifold", "aB"),
        ("fred", "X"),
        ("infer", ["2", "3"]),
    ]
    resolutions = [
        {"source": source, "id": number, "resolved": source != "infer", "resolved_to": 1.0}
        | {"resolution_date": "2020-02-01"}
        for source, number in asked[:3]
    ]
    due = {"forecast_due_date": "2020-01-21"}
    found = load(
        store,
        tmp_path,
        questions=due | {"questions": [entry(*each) for each in asked]},
        resolutions=due | {"resolutions": resolutions},
    )
    answers = {row["platform"]: row["answer"] for row in found.values() if not row["negation_of"]}
    assert answers == {"metaculus": "yes", "foretell": None, "manifold": "yes"}
    assert (found["M1"]["resolved_at"], found["M1"]["background"]) == (at("2020-02-01"), None)
    assert forecasts(store, "C2") == [[0.21]]
    assert rows(store, schemas.VERSIONS, "M1")[0]["fetched_at"] == at("2020-01-12")
    assert len(reasons(store)) == 2
