import base64
import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from typer.testing import CliRunner

from autocast.cli.proficiency import app
from autocast.common.errors import AutocastError
from benchmarks.proficiency_figures import reproduction_targets
from tests.models.proficiency.simulation import read_csv, simulate, write_study
from tests.support import json_lines

ODD_NAME = "=<script>$\\frac{$ 預\x01"


def run(*arguments):
    done = CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    study = simulate(people=40, items=9, waves=3).study
    people = [f"{ODD_NAME}{name}" for name in study.forecasts.forecasters]
    items = {f"{ODD_NAME}{name}": item for name, item in study.items.items()}
    renamed = replace(study.forecasts, forecasters=people, items=[*items])
    forecasts, items = write_study(replace(study, forecasts=renamed, items=items), folder)
    run("fit", forecasts, "--items", items, "--out", folder / "fit")
    return folder


def test_names_stay_text_in_the_tables_and_the_report(folder):
    people = read_csv(folder / "fit/theta.csv")
    assert [*people[0]][:3] == ["forecaster", "theta", "se"]
    assert people[0]["forecaster"] == f"'{ODD_NAME}p0"
    assert read_csv(folder / "fit/items.csv")[0]["item"] == f"'{ODD_NAME}i0"
    page = (folder / "fit/report.html").read_text("utf-8")
    assert "&lt;script&gt;" in page
    assert "<script" not in page
    sources = re.findall(r'(?:src|href)="([^"]*)"', page)
    pictures = [base64.b64decode(s.removeprefix("data:image/svg+xml;base64,")) for s in sources]
    assert len(pictures) == 5
    assert "=<script>$" in "".join(ElementTree.fromstring(pictures[1]).itertext())


def test_the_crowds_file_can_be_scored_as_two_more_forecasters(folder):
    fit, crowd = folder / "fit", folder / "crowd.csv"
    run("crowd", folder / "forecasts.csv", "--fit", fit, "--out", crowd)
    rows = json_lines(run("score", crowd, "--fit", fit, "--out", folder / "scored", "--json"))
    assert [row["forecaster"] for row in rows] == ["median", "weighted"]
    assert all(row["theta"] > 0.5 and row["answers"] == 9 for row in rows)
    assert len(read_csv(folder / "scored/scored_answers.csv")) == 18


def test_a_short_form(folder):
    assert (
        len(json_lines(run("information", "--fit", folder / "fit", "--short-form", 3, "--json")))
        == 3
    )


def test_validation_writes_a_table_and_a_report(folder):
    files = folder / "forecasts.csv", "--items", folder / "items.csv"
    assert "predicts wave 2" in run("validate", *files, "--outcome-waves", 2, "--out", folder)
    assert "retest" in {row["check"] for row in read_csv(folder / "validation.csv")}
    assert "<h2>Predicts wave 2</h2>" in (folder / "validation.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("items", "out", "message"),
    [("fit/items.csv", "fit", "is an input"), ("fit/items.csv", ".", "is not from a fit")],
)
def test_a_users_table_is_never_replaced(folder, items, out, message):
    before = (folder / out / "items.csv").read_bytes()
    with pytest.raises(AutocastError, match=message):
        run("fit", folder / "forecasts.csv", "--items", folder / items, "--out", folder / out)
    assert (folder / out / "items.csv").read_bytes() == before


def test_a_table_of_forecasters_is_not_silently_unused(folder):
    forecasts = folder / "forecasts.csv"
    with pytest.raises(AssertionError, match="Name its column"):
        run("score", forecasts, "--fit", folder / "fit", "--forecasters", forecasts)


def test_the_command_fails_with_a_message(cli, tmp_path):
    done = cli("proficiency", "information", "--fit", tmp_path, check=False)
    assert (done.returncode, "has no scale.json" in done.stderr) == (1, True)


def test_the_published_study_is_reproduced(shared):
    targets = reproduction_targets(shared / "data" / "proficiency")
    assert len(targets) > 15
    assert [target for target in targets if not target.is_met] == []
