"""What an import reports, and what it leaves in the store when a file is bad."""

import json

from autocast.common import schemas
from autocast.questions.imports import import_questions
from tests.questions.sources import FERRY, legacy, load, questions, released, rows, write


def test_bad_rows_fail_the_command_by_name_and_the_others_import(cli, store, tmp_path):
    table = f"question,answer\n{FERRY},yes\nWill it snow?,maybe\nWho wins?,\nWill it hail?,maybe\n"
    path = write(tmp_path, "ours.csv", table)
    for _ in range(2):
        done = cli("questions", "import", path, check=False)
        assert done.returncode == 1
        assert "line 3, line 5: the answer 'maybe' is neither yes nor no" in done.stderr
        assert "line 4: it is not a yes/no question" in done.stderr
    assert len(questions(store)) == 2
    assert [row["is_fault"] for row in rows(store, schemas.SET_ASIDE)] == [True] * 3


def test_a_file_fails_only_for_its_own_rows(store, tmp_path):
    path = write(tmp_path, "ours.csv", f"question,answer\n{FERRY},yes\nWill it snow?,maybe\n")
    assert import_questions(store, [path])[0].failed
    path.write_text(path.read_text().replace("maybe", "no"))
    assert import_questions(store, [path])[0].built == [str(path)]


def test_what_is_no_question_or_waits_for_its_question_is_no_failure(store, tmp_path):
    paths = [
        write(tmp_path, "dump", [legacy(1), legacy(2, possibilities={"type": "discussion"})]),
        write(tmp_path, "twins", [{"original": "Will it snow?", "negated": "Will it not snow?"}]),
    ]
    assert import_questions(store, paths)[0].failed == {}
    assert [row["is_fault"] for row in rows(store, schemas.SET_ASIDE)] == [False] * 2


def test_a_damaged_file_never_replaces_a_sound_one(store, tmp_path):
    release = [released(f"G{number}") for number in range(9)]
    before = load(store, tmp_path, release=release)
    cut = write(tmp_path, "release", json.dumps(release)[:-40])
    assert import_questions(store, [cut], replace_earlier=True)[0].failed
    assert questions(store) == before
