"""Each reader of users' tables, on what the shared reader leaves to it."""

import pytest

from autocast.common.errors import AutocastError
from autocast.common.schemas import QUESTIONS, SET_ASIDE
from autocast.corpus.settings import CorpusSettings
from autocast.models.intervals.dataset import BuildOptions, build_dataset
from autocast.models.submissions import read_submission
from autocast.questions.imports import import_questions
from autocast.questions.negation.saved import key_of
from tests.models.world import make_world


@pytest.fixture
def save(tmp_path):
    def write(*lines):
        (tmp_path / "table.csv").write_text("\n".join(lines), "utf-8")
        return tmp_path / "table.csv"

    return write


def test_questions_with_semicolons_and_quotes_as_r_saves_them(store, save):
    import_questions(store, [save('"text";"min";"max"', '"How deep?";0,5;4.000')])
    assert QUESTIONS.read(store)["range_max"].to_pylist() == [4000]


@pytest.mark.parametrize(("separator", "expected"), [(",", [4]), (";", []), ("\t", [])])
def test_a_questions_lone_point(store, save, separator, expected):
    rows = ["text", "min", "max"], ["How deep?", "0", "4.000"]
    import_questions(store, [save(*map(separator.join, rows))])
    assert QUESTIONS.read(store)["range_max"].to_pylist() == expected
    assert expected or "thousands or decimals" in str(SET_ASIDE.read(store)["reason"][0])


def test_an_interval_answers_lone_point_and_a_total(store, save):
    path = save("question;answer", "How deep?;4.000", "Total;4.000")
    with pytest.raises(AutocastError, match=r"line 2: the point in '4.000'.*--decimal-mark"):
        build_dataset(store, [path])
    report = build_dataset(store, [path], options=BuildOptions(decimal_mark=","))
    assert report.counts["dropped_no_question"] == 1
    assert build_dataset(store, [save("question,answer", "What is pi?,3.142")]).built


def test_the_case_of_a_predictions_id_does_not_matter(store, save):
    make_world(store, trained=4, tested=1)
    entrant = read_submission(store, "world", save("id,p", "m4,0.9", "M4-NOT,0.2"))
    assert {key[0]: p for key, p in entrant.forecasts.items()} == {"M4": [0.9], "M4-not": [0.2]}


def test_an_override_finds_its_question_however_accents_are_stored():
    assert key_of("Will Cafe\N{COMBINING ACUTE ACCENT} open?") == "Will Café open?"


def test_a_list_setting_may_have_semicolons(monkeypatch):
    monkeypatch.setenv("AUTOCAST_LANGUAGES", "EN; de")
    assert CorpusSettings.load().languages == {"en", "de"}
