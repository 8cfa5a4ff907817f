import pytest

from autocast.common.errors import AutocastError
from autocast.common.manifests import read_manifests
from autocast.common.schemas import QUESTIONS
from autocast.questions.fetch.platforms import fetch_questions
from autocast.questions.fetch.settings import MetaculusSettings
from tests.questions.cultivate.synthetic import NOW, question
from tests.questions.fetch.sites import TOKEN, post, reply
from tests.questions.fetch.support import fetch, leaks, tables
from tests.support import json_lines, snapshot


def test_nothing_runs_without_credentials(store):
    assert fetch_questions(store) == []
    assert "AUTOCAST_GJOPEN_EMAIL" in fetch(store, "gjopen").failed["gjopen"]
    assert snapshot(store) == {}
    with pytest.raises(AutocastError, match="metaculus, gjopen, cset"):
        fetch_questions(store, ["manifold"])


def test_half_given_credentials_are_an_error_that_stops_no_other(
    store, metaculus, gjopen, monkeypatch
):
    monkeypatch.setenv("AUTOCAST_GJOPEN_PASSWORD", "")
    worked, failed = fetch_questions(store)
    assert (worked.built, list(failed.failed), gjopen.requests) == (["metaculus"], ["gjopen"], [])
    assert "AUTOCAST_GJOPEN_PASSWORD" in failed.failed["gjopen"]
    assert leaks(store, failed) == []


@pytest.mark.parametrize(
    "given",
    [
        {"metaculus_token": f"{TOKEN}\nsecond line"},
        {"metaculus_token": f"Token {TOKEN}"},
        {"metaculus_url": "http://forecasts.example"},
        {"metaculus_url": f"https://me:{TOKEN}@forecasts.example"},
        {"metaculus_url": "forecasts.example"},
    ],
)
def test_settings_that_could_expose_a_secret_are_refused_unquoted(given):
    with pytest.raises(AutocastError, match=f"AUTOCAST_{next(iter(given)).upper()}") as raised:
        MetaculusSettings.load(**{"metaculus_token": TOKEN} | given)
    assert TOKEN not in str(raised.value)


def test_a_failure_is_recorded_beside_the_last_complete_fetch(store, metaculus, gjopen):
    fetch(store, "metaculus")
    metaculus.robots = reply("User-agent: *\nDisallow: /api/")
    gjopen.put(question(1))
    reports = fetch_questions(store)
    manifests = read_manifests(store, "fetch")
    assert [report.built for report in reports] == [[], ["gjopen"]]
    assert "robots.txt forbids" in manifests["metaculus"].error
    assert manifests["metaculus"].built.details == {"fetched_at": NOW.isoformat()}
    assert manifests["gjopen"].error is None


def test_a_damaged_ledger_names_its_remedy(store, metaculus):
    store.write_bytes("questions/fetch/metaculus.json", b'{"entries": [')
    assert "delete it" in fetch(store, "metaculus").failed["metaculus"]


def test_on_s3(s3_store, metaculus):
    metaculus.put(post(1, "resolved", "yes"))
    assert [fetch(s3_store, "metaculus", day).counts.get("questions") for day in (0, 1)] == [
        1,
        None,
    ]
    assert tables(s3_store)[0]["M1"]["answer"] == "yes"


def test_the_command_builds_what_it_got_and_fails_for_the_rest(cli, store, metaculus, gjopen):
    metaculus.put(post(1))
    gjopen.faults["/users/sign_in"] = [reply(status=406)]
    done = cli("questions", "fetch", "--json", check=False)
    assert [row["built"] for row in json_lines(done.stdout)][:2] == [["metaculus"], []]
    assert done.returncode == 1
    assert "fetch gjopen" in done.stderr
    assert "M1" in QUESTIONS.read(store)["question_id"].to_pylist()
    assert leaks(store, done) == []
