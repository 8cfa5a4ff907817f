from pathlib import Path

import pytest

from autocast.common.manifests import Built, Recipe
from autocast.common.work import Job, Stage, raise_failures, run_stage
from autocast.corpus.build import build_corpus
from autocast.corpus.settings import CorpusSettings
from autocast.index.retrieval import retrieve
from autocast.index.shards import build_shards
from autocast.pipeline.releasing import create_release
from autocast.pipeline.status import status
from autocast.pipeline.verify import verify
from autocast.questions.build import build_questions
from benchmarks.scale_sample import all_rows
from tests.support import snapshot
from tests.synthetic import on

FILES = {
    "warcs": "corpus/sightings/CC-NEWS-20200302*",
    "partitions": "corpus/articles/day=2020-03-02/*",
    "question_records": "questions/parsed/*",
    "questions": "questions/crowd.parquet",
    "shards": "index/shards/day=2020-03-02/*",
    "retrieval": "index/retrieved/day=2020-03-02/*",
}


def flip(file):
    data = bytearray(file.read_bytes())
    data[len(data) // 3] ^= 0xFF
    file.write_bytes(data)


def cut(file):
    file.write_bytes(file.read_bytes()[:-20])


def damaged(reports):
    return {report.stage for report in reports if report.failed}


@pytest.mark.parametrize("harm", [flip, cut, Path.unlink])
def test_damage_in_every_stage_is_found_marked_and_rebuilt_to_the_same_rows(built, sample, harm):
    expected = all_rows(built)
    assert {report.stage for report in verify(built) if report.current} == FILES.keys()
    for pattern in FILES.values():
        harm(min(Path(built.root).glob(pattern)))

    before = snapshot(built)
    assert damaged(verify(built)) == FILES.keys()
    assert snapshot(built) == before
    assert damaged(verify(built, mark=True)) == damaged(verify(built)) == FILES.keys()
    assert damaged(status(built)) == FILES.keys()

    # The damaged day is not among those asked for.
    day, settings = on("2020-03-15"), CorpusSettings(source=str(sample.source))
    reports = [*build_corpus(built, day, day, settings), *build_questions(built)]
    raise_failures([*reports, build_shards(built), retrieve(built)])
    assert all_rows(built) == expected
    assert not damaged(verify(built))
    assert all(stage.is_complete for stage in status(built))


def test_a_release_and_an_unreadable_manifest_are_named_and_left_alone(cli, built, sample):
    create_release(built, "r1", sample.cutoff)
    assert "release r1" in cli("verify").stdout
    flip(Path(built.locate("releases/r1/data/test.parquet")))
    built.write_bytes("manifests/shards.json", b"{")
    before = snapshot(built)
    done = cli("verify", "--mark", check=False)
    assert (done.returncode, "2 damaged" in done.stderr) == (1, True)
    assert "releases/r1/data/test.parquet: it has changed" in done.stdout
    assert "shards.json is damaged" in done.stdout
    assert snapshot(built) == before


def test_a_release_that_lost_its_description_is_damaged(built, sample):
    create_release(built, "r1", sample.cutoff)
    built.delete("releases/r1/release.json")
    assert damaged(verify(built)) == {"release r1"}


def train(store, content):
    path = "runs/r1/model/weights"
    job = Job("r1", Recipe(len(content)), lambda: Built({path: store.write_bytes(path, content)}))
    run_stage(store, Stage("runs"), [job])
    return path


def test_damaged_weights_are_removed_so_that_training_cannot_resume_from_them(s3_store):
    path = train(s3_store, b"sound")
    s3_store.write_bytes(path, b"rotten")
    assert damaged(verify(s3_store, mark=True)) == {"runs"}
    assert not s3_store.exists(path)


def test_a_file_that_a_run_replaces_meanwhile_is_not_damage(store, monkeypatch):
    path, digest = train(store, b"first"), store.digest

    def replace_then_digest(path):
        train(store, b"the second")
        return digest(path)

    monkeypatch.setattr(store, "digest", replace_then_digest)
    assert not damaged(verify(store, mark=True))
    assert store.read_bytes(path) == b"the second"
