"""The command, the review round trip and the endpoint. All questions are synthetic."""

import csv
import json
from http.server import BaseHTTPRequestHandler

import openpyxl
import pytest

from autocast.common.errors import AutocastError
from autocast.common.schemas import QUESTIONS
from autocast.questions.imports import import_questions
from autocast.questions.negation.endpoint import NegatorSettings
from autocast.questions.negation.review import export_review, import_review
from autocast.questions.negation.rules import PLAIN_OPENING
from autocast.questions.negation.update import update_twins
from tests.support import json_lines, snapshot

EASY = "Will the bridge open?"
HARD = "Will Arcadia ban red rice and wheat?"
NOT_BOTH = "Will Arcadia not ban both red rice and wheat?"
FORMULA = "=1+1 growth in Côte d'Azur by 2031?"
KEY = "sk-synthetic-key"


def add_questions(store, path, texts):
    records = ({"question": text, "type": "t/f", "opened_at": "2030-01-01"} for text in texts)
    path.write_text("\n".join(map(json.dumps, records)))
    import_questions(store, [path])


@pytest.fixture(autouse=True)
def questions(store, tmp_path):
    add_questions(store, tmp_path / "questions.jsonl", [EASY, HARD, FORMULA])


def twins(store):
    rows = QUESTIONS.read(store).to_pylist()
    texts = {row["question_id"]: row["text"] for row in rows}
    return {
        texts[row["negation_of"]]: (row["text"], row["negation_method"])
        for row in rows
        if row["negation_of"]
    }


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_negates_a_file_without_touching_the_store(cli, store, tmp_path):
    path = tmp_path / "texts.txt"
    path.write_text(f"{EASY}\r\n\r\n {HARD}", encoding="utf-16")
    before = snapshot(store)
    rows = json_lines(cli("questions", "negate", "--file", path, "--json").stdout)
    assert [(row["original"], row["negated"], row["method"]) for row in rows] == [
        (EASY, "Will the bridge not open?", "rule"),
        (HARD, PLAIN_OPENING + HARD, "plain"),
    ]
    assert cli("questions", "negate", "--file", path).stdout.splitlines()[:2] == [
        "original\tnegated\tmethod",
        f"{EASY}\tWill the bridge not open?\trule",
    ]
    assert snapshot(store) == before


def test_a_review_comes_back_as_overrides_that_survive_a_rebuild(cli, store, tmp_path):
    queue, reviewed = tmp_path / "queue.csv", tmp_path / "reviewed.xlsx"
    assert "Twins to review: 2" in cli("questions", "negate", "--export-review", queue).stdout
    rows = read_csv(queue)
    assert {row["original"] for row in rows} == {HARD, f"'{FORMULA}"}
    assert all(row["reason"] for row in rows)
    workbook = openpyxl.Workbook()
    workbook.active.append(list(rows[0]))
    for row in rows:
        row["negated"] = NOT_BOTH if row["original"] == HARD else "OK"
        workbook.active.append(list(row.values()))
    workbook.save(reviewed)

    assert "Twins to review" not in cli("questions", "negate", "--import-review", reviewed).stdout
    add_questions(store, tmp_path / "more.jsonl", ["Will it snow?"])
    assert twins(store)[HARD] == (NOT_BOTH, "override")
    assert twins(store)[FORMULA] == (PLAIN_OPENING + FORMULA, "override")
    before = snapshot(store)
    import_review(store, reviewed)
    update_twins(store)
    assert snapshot(store) == before

    queue.write_text(f"original;negated\n{HARD};reset\nWill it hail?;Will it not hail?")
    assert "Will it hail?" in import_review(store, queue).notes[0]
    update_twins(store)
    assert twins(store)[HARD][1] == "plain"


def test_an_export_never_replaces_a_file(store, tmp_path):
    path = tmp_path / "queue.csv"
    path.write_text("half a review")
    with pytest.raises(AutocastError, match="exists"):
        export_review(store, path)
    assert path.read_text() == "half a review"


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (f"{EASY},{EASY}", "line 3: its negation equals its original"),
        (f"{EASY},no", "line 3: `negated` must hold"),
        (f"{EASY},ok", "line 3: `negated` must hold"),
        (f"{HARD},Will Arcadia allow red rice or wheat?", "line 3: an earlier row"),
        (",Will it not hail?", "line 3: its original is blank"),
        (f"{EASY},If so, will it not open?", "line 3: it has more cells"),
    ],
)
def test_one_faulty_row_stops_the_whole_review(store, tmp_path, row, message):
    path = tmp_path / "reviewed.csv"
    path.write_text(f"original,negated\n{HARD},{NOT_BOTH}\n{row}\n")
    before = snapshot(store)
    with pytest.raises(AutocastError, match=message):
        import_review(store, path)
    assert snapshot(store) == before


@pytest.fixture
def endpoint(serve):
    """`endpoint(*statuses)` fails with each status in turn, then answers. 200 lets one through."""

    def start(*statuses):
        statuses, requests = list(statuses), []

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                requests.append((self.path, self.headers["Authorization"], body))
                status = statuses.pop(0) if statuses else 200
                answer = NOT_BOTH if body["messages"][-1]["content"] == HARD else f"I see {KEY}"
                reply = {"choices": [{"message": {"role": "assistant", "content": answer}}]}
                error = {"error": {"message": f"Incorrect API key provided: {KEY}"}}
                self.send_response(status)
                self.send_header("Retry-After", "0")
                self.send_header("Location", "/elsewhere")
                self.end_headers()
                self.wfile.write(json.dumps(reply if status == 200 else error).encode())

            def log_message(self, *_):
                pass

        settings = NegatorSettings.load(
            negator_url=f"{serve(Handler)}/v1/", negator_model="small", negator_key=KEY
        )
        return settings, requests

    return start


def test_the_endpoint_is_asked_once_and_only_where_the_rules_are_unsure(store, endpoint):
    settings, requests = endpoint(429)
    assert not any(report.failed for report in update_twins(store, settings))
    assert [body["messages"][-1]["content"] for *_, body in requests] == [FORMULA, FORMULA, HARD]
    assert requests[0][:2] == ("/v1/chat/completions", f"Bearer {KEY}")
    assert requests[0][2]["model"] == "small"
    assert twins(store)[HARD] == (NOT_BOTH, "endpoint")
    assert twins(store)[FORMULA][1] == "plain"
    before = snapshot(store)
    assert not any(KEY.encode() in content for content, _ in before.values())
    update_twins(store, settings)
    assert (len(requests), snapshot(store)) == (3, before)


@pytest.mark.parametrize("status", [307, 400, 401])
def test_a_failure_keeps_earlier_answers_and_the_next_run_asks_for_the_rest(
    store, endpoint, status
):
    settings, requests = endpoint(200, status)
    [failure] = [why for each in update_twins(store, settings) for why in each.failed.values()]
    assert f"HTTP {status}" in failure
    assert KEY not in failure
    update_twins(store, settings)
    assert [body["messages"][-1]["content"] for *_, body in requests] == [FORMULA, HARD, HARD]
    assert twins(store)[HARD] == (NOT_BOTH, "endpoint")


def test_netrc_never_replaces_the_key(store, endpoint, monkeypatch, tmp_path):
    (tmp_path / "netrc").write_text("default login someone password something")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    settings, requests = endpoint()
    update_twins(store, settings)
    assert {authorization for _, authorization, _ in requests} == {f"Bearer {KEY}"}


def test_the_command_fails_when_the_endpoint_refuses(cli, endpoint):
    settings, requests = endpoint(401)
    env = {
        "AUTOCAST_NEGATOR_URL": str(settings.negator_url),
        "AUTOCAST_NEGATOR_MODEL": "small",
        "AUTOCAST_NEGATOR_KEY": KEY,
    }
    done = cli("questions", "negate", env=env, check=False)
    assert (done.returncode, len(requests)) == (1, 1)
    assert "HTTP 401" in done.stderr
    assert KEY not in done.stdout + done.stderr


@pytest.mark.parametrize(
    "given",
    [
        {"negator_url": "http://127.0.0.1/v1"},
        {"negator_url": f"http://me:{KEY}@127.0.0.1/v1", "negator_model": "small"},
        {"negator_key": f"{KEY}\nx"},
    ],
)
def test_a_bad_setting_is_named_without_its_secret(given):
    with pytest.raises(AutocastError, match="NEGATOR") as raised:
        NegatorSettings.load(**given)
    assert KEY not in str(raised.value)
