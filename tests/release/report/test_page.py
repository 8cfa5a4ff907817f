import json
from datetime import timedelta
from pathlib import Path

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from autocast.common.errors import AutocastError
from autocast.common.manifests import Manifest, Recipe, write_manifest
from autocast.common.releases import Release, key_folder
from autocast.common.schemas import ARTICLES, CROWD, RETRIEVED
from autocast.corpus.pending import set_pending_days
from autocast.corpus.takedown import take_down
from autocast.models import runs
from autocast.models.cases import distinct_cases, load_cases, outcome
from autocast.release.create import seal_release
from autocast.release.report import coverage, curves, news, page, plots
from autocast.release.report.questions import read_questions
from autocast.release.report.reading import Reader, spaced_days
from autocast.release.rules import Rules
from tests.release.report.world import CUTOFF, MARKUP, Page, fill
from tests.support import snapshot
from tests.synthetic import at, on, put_questions, question


@pytest.fixture(scope="module")
def plain(world, tmp_path_factory):
    return Page(world, tmp_path_factory.mktemp("plain"))


@pytest.fixture
def no_plots(monkeypatch):
    """They take most of a small report's time."""
    monkeypatch.setattr(plots, "embed_figure", lambda draw, data: "")


def test_the_calendar_shows_gaps_and_only_the_days_that_have_claimed_dates(plain):
    assert plain.days(".claimed") == ["2020-01-05: 2 articles, 1 by claimed date"]
    assert [label[:10] for label in plain.days(".gap")] == [
        "2020-01-04",
        "2020-01-06",
        "2020-01-07",
    ]
    assert "Gap (3)" in plain.source


def test_drops_and_hosts_are_exact_on_a_small_store(plain):
    assert plain.rows("#drops") == [["duplicates", "", "1", "16.7%"]]
    assert [row[::2] for row in plain.rows("#hosts")] == [
        ["gazette.example", "4"],
        ["wire.example", "1"],
    ]


def test_curves_and_articles_stop_before_the_day_of_the_close(plain):
    ferry = plain.entries["ferry"]
    assert (ferry["days"], ferry["lines"][0][1]) == ([1, 5], [350, 750])
    assert [(title, day, claimed) for title, _, _, day, claimed in ferry["news"]] == [
        ("Ferry ordered", "2020-01-02", 0),
        (MARKUP, "2020-01-03", 0),
        ("Ferry is said to float", "2020-01-05", 1),
    ]
    assert plain.entries["marked"]["lines"] == [[MARKUP, [600]], ["Kelp Party", [400]]]
    assert (plain.entries["plums"]["answer"], plain.entries["plums"]["position"]) == ("250", 500)


def test_the_crowds_calibration_counts_each_original_once(world):
    questions = read_questions(world)
    found = plots.crowd_calibration(questions, curves.read_curves(Reader(world), questions))
    assert found == {
        "Halfway": [(pytest.approx(0.335), 0.5, 2)],
        "Last day": [(0.32, 0, 1), (0.75, 1, 1)],
    }


def test_tables_and_scores_follow_the_release(filled, tmp_path, no_plots):
    seal_release(filled, "older", Rules(CUTOFF - timedelta(days=300)))
    seal_release(filled, "latest", Rules(CUTOFF))
    before = snapshot(filled)
    shown = Page(filled, tmp_path)
    assert snapshot(filled) == before
    assert shown.rows("#table4") == [
        ["Train", "1 1", "0 0", "1 1"],
        ["Test", "3 4", "0 0", "3 4"],
        ["Auxiliary", "0 0", "1 1", "1 1"],
        ["Total", "4 5", "1 1", "5 6"],
    ]
    assert shown.rows("#table5")[-1] == ["Total", "3", "1", "1"]
    assert ["Social", "20%", "Sports"] in shown.rows("#table6")
    # On their last days the crowd gave 0.75 to the ferry and 0.6 to the right choice.
    assert shown.rows(".scores")[-1][0] == "crowd"
    assert shown.rows(".scores")[-1][6].startswith(f"{(0.25**2 + 0.4**2) / 2:.3f} ")
    assert "Not in the release" in Page(filled, tmp_path, "older").source


def test_what_any_release_holds_back_is_not_on_the_page(filled, tmp_path, no_plots):
    seal_release(filled, "contest", Rules(CUTOFF, hold_back=True))
    seal_release(filled, "other", Rules(on("2021-01-01")))
    shown = Page(filled, tmp_path, "other")
    ferry = shown.entries["ferry"]
    assert ferry["status"] == "held back"
    assert not ferry.keys() & {"answer", "last", "lines", "news", "url"}
    assert shown.entries["regatta"]["answer"] == "no"
    filled.delete_folder(key_folder("contest"))
    keyless = Page(filled, tmp_path, "contest")
    assert "are held back, and not in this store" in keyless.source
    assert not keyless.report.failed


def test_sampling_is_stated(world, tmp_path, monkeypatch, no_plots):
    monkeypatch.setattr(coverage, "MOST_ARTICLES_OPENED", 3)
    monkeypatch.setattr(news, "MOST_ARTICLES_OPENED", 3)
    monkeypatch.setattr(page, "MOST_LISTED", 4)
    shown = Page(world, tmp_path)
    notes = shown.tree.css_first("#notes").text()
    for said in (
        "estimated from 3 articles",
        "Only 2 evenly",
        "latest 4 of 5",
        "1 days are marked",
    ):
        assert said in notes
    assert shown.rows("#hosts")[0][2] == "≈3"
    assert len(shown.entries) == 4
    assert [article[3] for article in shown.entries["ferry"]["news"]] == [
        "2020-01-02",
        "2020-01-05",
    ]


@given(st.integers(1, 400), st.integers(10, 1000))
def test_spaced_days_stay_within_their_budget(count, most):
    days = spaced_days({on("2020-01-01") + timedelta(days=n): 10 for n in range(count)}, most)
    assert 0 < 10 * len(days) <= most + 10
    assert len(days) < 2 or days[0].weekday() != days[1].weekday()


def test_a_long_curve_is_thinned_and_keeps_its_jump_and_its_ends(store):
    put_questions(store, [question("long", closed_at=at("2024-01-01"), resolved_at=None)])
    points = [
        {"question_id": "long", "forecast_at": at("2020-01-01") + timedelta(days=day)}
        | {"forecast": [0.2 if day < 777 else 0.9]}
        for day in range(1400)
    ]
    store.write_table(CROWD.path, pa.Table.from_pylist(points, CROWD.schema), row_group_size=500)
    reader = Reader(store)
    curve = curves.read_curves(reader, read_questions(store))["long"]
    assert len(curve.days) <= 120
    assert (curve.days[0], curve.days[curve.lines[0].index(900)], curve.days[-1]) == (0, 777, 1399)
    assert "thinned" in reader.notes[0]


def test_an_article_that_was_taken_down_is_not_shown(filled, tmp_path, no_plots):
    take_down(filled, ["https://gazette.example/13"])
    assert "Ferry ordered" not in Page(filled, tmp_path).source


def test_unreadable_days_are_named_and_the_rest_is_shown(filled, tmp_path, no_plots):
    filled.write_bytes(ARTICLES.path(on("2020-01-02")), b"not Parquet")
    filled.delete(RETRIEVED.path(on("2020-01-03")))
    set_pending_days(filled, [on("2020-01-09")])
    shown = Page(filled, tmp_path)
    assert shown.report.failed.keys() == {"claimed dates", "hosts", "retrieved", "titles"}
    assert "2020-01-03" in shown.tree.css(".fault")[2].text()
    assert len(shown.entries["ferry"]["news"]) == 1
    assert shown.days(".unfinished") == ["2020-01-09: 0 articles, unfinished"]
    filled.write_bytes(CROWD.path, b"not Parquet")
    with pytest.raises(AutocastError, match="is damaged"):
        Page(filled, tmp_path)


def test_s3_gives_the_same_page(s3_store, plain, tmp_path):
    fill(s3_store, tmp_path)
    assert s3_store.exists("")
    assert Page(s3_store, tmp_path).source == plain.source


def test_a_file_that_cannot_be_written_is_refused_before_the_work(store, tmp_path):
    with pytest.raises(AutocastError, match="folder that exists"):
        Page(store, tmp_path / "absent")


def test_the_command_takes_an_empty_store_but_not_a_mistyped_one(cli, store, tmp_path):
    assert "There is no store" in cli("report", check=False).stderr
    Path(store.root).mkdir()
    assert json.loads(cli("report", "--json").stdout)["built"] == ["autocast-report.html"]
    assert "No articles yet" in (tmp_path / "autocast-report.html").read_text("utf-8")


def test_a_run_is_scored_even_beside_stale_and_unreadable_ones(filled, tmp_path, no_plots):
    seal_release(filled, "r", Rules(CUTOFF))
    release = Release.open(filled, "r")
    sure = [
        {"split": "test", "question_id": case.key[0], "day": case.day}
        | {"forecast": outcome(case.question)}
        for case in distinct_cases(load_cases(release, "test"))
    ]
    predictions = pa.Table.from_pylist(sure, runs.PREDICTION_SCHEMA)
    filled.write_table(f"runs/models/r/oracle/{runs.PREDICTIONS}", predictions)
    write_manifest(filled, runs.Run.STAGE.name, Manifest("r/oracle", Recipe(0)))
    record = {"inputs": {"release": release.digest}, "text_ends": "2021-01-01"}
    record["format"] = 1
    filled.write_bytes("runs/models/r/oracle/run.json", json.dumps(record).encode())
    shown = Page(filled, tmp_path)
    assert shown.rows(".scores")[-1][:3] == ["oracle", "4", "100.0 100.0 to 100.0"]
    assert "oracle may know 4 of 4 outcomes" in shown.source

    for name in ("stale", "torn", "gone"):
        write_manifest(filled, runs.Run.STAGE.name, Manifest(f"r/{name}", Recipe(0)))
    record["inputs"] = {"release": "other"}
    filled.write_bytes("runs/models/r/stale/run.json", json.dumps(record).encode())
    filled.write_bytes("runs/models/r/torn/run.json", b"{")
    partial = Page(filled, tmp_path)
    assert partial.rows(".scores") == shown.rows(".scores")
    assert list(partial.report.failed) == [f"scores of {n}" for n in ("gone", "stale", "torn")]
    assert "Train it again" in partial.tree.css(".fault")[1].text()
    assert filled.root not in partial.source


def test_an_answer_past_the_letter_z_is_shown_as_its_choice(store, tmp_path, no_plots):
    choices = [f"Runner {number}" for number in range(1, 30)]
    put_questions(store, [question("race", qtype="mc", choices=choices, answer="AB")])
    assert Page(store, tmp_path).entries["race"]["answer"] == "Runner 28"
