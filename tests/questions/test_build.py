import gzip
import json

from autocast.common import schemas
from autocast.common.digests import digest_bytes
from autocast.common.manifests import read_manifests
from autocast.common.store import Store
from autocast.common.work import stale_jobs
from autocast.questions import captures
from autocast.questions.build import build_questions, plan_questions
from autocast.questions.history import fetched_items
from autocast.questions.imports import import_questions
from autocast.questions.parsed import parsed_path
from tests.questions.sources import (
    fetch,
    forecasts,
    history,
    load,
    post,
    questions,
    released,
    rows,
    table_bytes,
    write,
)
from tests.support import json_lines, snapshot


def is_stale(store):
    return bool(stale_jobs(plan_questions(store), read_manifests(store, "questions")))


def night(store, day):
    """A fetch whose history has only its last two points, and whose text changes for a while."""
    shown = [(f"2020-01-{each:02}", [each / 100]) for each in (day - 1, day)]
    text = "Amended." if day in (6, 7) else "As first written."
    fetch(store, f"2020-01-{day:02}T23:00", post(description=text, aggregations=history(*shown)))


def test_running_again_changes_no_byte(store, tmp_path):
    night(store, 2)
    load(store, tmp_path, release=[released()])
    before = snapshot(store)
    reports = import_questions(store, [tmp_path / "release"]) + build_questions(store)
    assert [report.built for report in reports] == [[]] * 5
    assert snapshot(store) == before
    outputs = read_manifests(store, "questions")["all"].built.outputs
    assert outputs[schemas.CROWD.path] == digest_bytes(store.read_bytes(schemas.CROWD.path))


def test_the_plan_sees_a_new_capture(store):
    assert plan_questions(store) == []
    for day in (2, 3):
        night(store, day)
        assert is_stale(store)
        build_questions(store)
        assert not is_stale(store)


def test_nightly_builds_equal_one_build_and_read_no_old_batch(store, tmp_path):
    at_once = Store(tmp_path / "at-once")
    for day in range(2, 14):
        night(store, day)
        night(at_once, day)
        assert len(build_questions(store)[0].built) == 1
        batches = captures.batch_names(store)
        store.delete(parsed_path(batches[-1]))
    build_questions(at_once)
    assert table_bytes(store) == table_bytes(at_once)
    assert forecasts(store, "M1") == [[day / 100] for day in range(1, 14)]
    assert [row["fetched_at"].day for row in rows(store, schemas.VERSIONS, "M1")] == [2, 6, 8]
    assert len(fetched_items(store, batches)) == 6


def test_a_crash_while_packing_doubles_nothing(store, tmp_path):
    undisturbed = Store(tmp_path / "undisturbed")
    for each in (store, undisturbed):
        night(each, 2)
        night(each, 3)
    captures.pack_loose(store)
    night(store, 3)
    build_questions(store)
    build_questions(undisturbed)
    assert table_bytes(store) == table_bytes(undisturbed)


def test_an_unrecognised_file_is_named_and_the_others_import(cli, store, tmp_path):
    folder = tmp_path / "files"
    folder.mkdir()
    write(folder, "release.json.gz", gzip.compress(json.dumps([released()]).encode()))
    write(folder, "notes.txt", "Buy rope.\n")
    write(folder, ".DS_Store", b"\xff\x00")
    done = cli("questions", "import", folder, tmp_path / "absent.csv", "--json", check=False)
    assert done.returncode == 1
    assert sorted(json_lines(done.stdout)[0]["failed"]) == [
        str(tmp_path / "absent.csv"),
        str(folder / "notes.txt"),
    ]
    assert "notes.txt" in done.stderr
    assert list(questions(store)) == ["G1", "G1-not"]


def test_a_store_on_s3(s3_store, store, tmp_path):
    for each in (s3_store, store):
        night(each, 2)
        load(each, tmp_path, release=[released()])
    assert table_bytes(s3_store) == table_bytes(store)
    assert not is_stale(s3_store)
