"""The real recordings, imported together and checked against the files."""

import csv
import gzip
import io
import json
import random
import zipfile
from collections import defaultdict

import pytest

from autocast.common import schemas
from autocast.common.cells import parse_instant
from autocast.common.store import Store
from autocast.common.work import raise_failures
from autocast.questions.formats import Capture
from autocast.questions.imports import import_questions
from autocast.questions.merge import merge
from autocast.questions.readers import parse_capture
from autocast.questions.records import plain_words
from autocast.questions.scales import Scale
from benchmarks.convert_questions import convert
from tests.questions.sources import questions, rows


def read(path):
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file] if ".jsonl" in path.name else json.load(file)


@pytest.fixture(scope="module")
def data(shared):
    return shared / "data/questions"


@pytest.fixture(scope="module")
def imported(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("recordings")
    convert(data.parent, folder / "converted")
    store = Store(folder / "store")
    native = [
        *data.glob("autocast/[cfnt]*"),
        *data.glob("metaculus_legacy/api2*"),
        data / "metaculus",
    ]
    raise_failures(import_questions(store, [folder / "converted", *native]))
    return store


@pytest.fixture(scope="module")
def stored(imported):
    return questions(imported)


@pytest.fixture(scope="module")
def crowds(imported):
    series = defaultdict(dict)
    for row in rows(imported, schemas.CROWD):
        series[row["question_id"]][row["forecast_at"]] = row["forecast"]
    return series


def test_the_release_and_legacy_metaculus_agree(data, stored, imported):
    with gzip.open(data / "autocast/all_questions_no_crowd.csv.gz", "rt", encoding="utf-8") as file:
        answers = {row["recovered_id"]: row["a"] for row in csv.DictReader(file) if row["a"]}
    series = read(data / "metaculus_legacy/binary_crowd_series.jsonl.gz")
    both = [each for each in series if f"M{each['id']}" in answers]
    assert len(both) > 800
    for each in both:
        row = stored[f"M{each['id']}"]
        assert (
            row["answer"] == answers[row["question_id"]] == {"0": "no", "1": "yes"}[each["outcome"]]
        )
        assert row["resolved_at"] == parse_instant(each["resolve_time"])
    overruled = {row["origin"] for row in rows(imported, schemas.CONFLICTS) if not row["is_used"]}
    assert overruled == {"test_set_w_answers.csv.gz", "openapi_examples.json"}


def test_twins_are_found_without_the_negation_file(data, store):
    import_questions(store, [data / "autocast/test_set_w_answers.csv.gz"])
    pairs = defaultdict(set)
    for each in read(data / "autocast/negated_tf_questions.json.gz"):
        pairs[each["id"]].add(" ".join(each["original"].split()))
    found = questions(store)
    originals = [row for row in found.values() if row["qtype"] == "t/f" and not row["negation_of"]]
    assert (len(originals), len(found)) == (308, 308 * 2 + 356 + 179)
    assert [row["text"] for row in originals if row["text"] not in pairs[row["question_id"]]] == []


def test_no_twin_passes_for_an_original_in_a_few_rows_of_the_test_set(data):
    listed = read(data / "autocast/competition_test_set.json.gz")
    binary = [row for row in listed if row["qtype"] == "t/f"]
    negations = read(data / "autocast/negated_tf_questions.json.gz")
    originals = {(each["id"], plain_words(each["original"])) for each in negations}
    chance, accepted = random.Random(0), set()
    for _ in range(300):
        size, start = chance.randint(3, 8), chance.randrange(len(binary))
        subset = chance.choice([chance.sample(binary, size), binary[start : start + size]])
        capture = Capture("autocast_questions", "subset", json.dumps(subset).encode())
        for each in merge(parse_capture(capture)).questions:
            accepted.add((each.row["question_id"], plain_words(each.row["text"])))
    assert accepted
    assert not {name for name, _ in accepted - originals}


def test_the_full_record(data, stored, crowds):
    record = json.loads((data / "autocast/full_record_G5.json").read_text(encoding="utf-8"))
    assert crowds["G5"] == {
        parse_instant(each["timestamp"]): [each["forecast"]] for each in record["crowd"]
    }
    assert stored["G5"]["source_links"] == sorted(record["source_links"])
    assert (stored["G5"]["forecaster_count"], stored["G5"]["category"]) == (379, "Politics")


def test_current_posts(data, stored, crowds):
    listed = read(data / "metaculus/list_page_2025-09-11.json.gz")["results"]
    assert all(f"M{post['id']}" in stored for post in listed)
    for post in map(read, data.glob("metaculus/posts/*")):
        if question := post.get("question"):
            name = f"M{post['id']}"
            assert stored[name]["range_max"] == question["scaling"]["range_max"]
            for point in question["aggregations"]["recency_weighted"]["history"]:
                assert crowds[name][parse_instant(point["start_time"])] == pytest.approx(
                    point["centers"]
                )
    assert stored["M40379-39932"]["group_id"] == stored["M40379-39933"]["group_id"]


def test_legacy_responses(data, stored, crowds):
    for each in read(data / "metaculus_legacy/api2_2024.jsonl.gz"):
        name = f"M{each['id']}"
        assert stored[name]["answer"] == {0: "no", 1: "yes"}.get(each["resolution"])
        points = (each["community_prediction"] or {}).get("history", [])
        assert {parse_instant(p["t"]): [p["x1"]["q2"]] for p in points}.items() <= crowds[
            name
        ].items()
    assert stored["M7374"]["answer_value"] == pytest.approx(2)
    assert (stored["M2646"]["deriv_ratio"], stored["M6341"]["is_date"]) == (1e14, True)
    assert stored["M3434"]["status"] == "ambiguous"


def test_exports(data, stored, crowds):
    for path in data.glob("metaculus/download_data/*"):
        row = stored[f"M{path.stem}"]
        with zipfile.ZipFile(path) as archive:
            listed = list(csv.DictReader(io.StringIO(archive.read("forecast_data.csv").decode())))
        for each in listed:
            (value,) = crowds[row["question_id"]][parse_instant(each["Start Time"])]
            if row["qtype"] == "num":
                scale = Scale(row["range_min"], row["range_max"], row["deriv_ratio"])
                assert value == pytest.approx(scale.position(float(each["Median"])), abs=1e-6)
            else:
                assert value == float(each["Probability Yes"])


def test_forecastbench(data, stored):
    for each in read(data / "forecastbench/metaculus_and_rfi.jsonl.gz"):
        row = stored[{"metaculus": "M", "infer": "C"}[each["source"]] + each["id"]]
        if each["resolution"]:
            assert row["answer"] == ("yes" if each["resolution"]["resolved_to"] else "no")
