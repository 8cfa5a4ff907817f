import json
import logging
import shutil
import subprocess
from pathlib import Path

import pytest

from autocast.common.errors import AutocastError
from autocast.common.releases import PAPER_NEGATIONS, PAPER_QUESTIONS, SPLITS
from autocast.common.schemas import CROWD, QUESTIONS
from autocast.common.store import Store
from autocast.questions.imports import import_questions
from autocast.release.audit import audit_release
from autocast.release.checksums import verify_release
from tests.release.world import fill, folder_of, rewrite, seal
from tests.support import require_module


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_hugging_face_datasets_opens_every_table_offline(release, held, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    datasets = require_module("datasets")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)

    def load(release, *table):
        cache = str(tmp_path / "cache")
        return datasets.load_dataset(str(folder_of(release)), *table, cache_dir=cache)

    questions = load(release)
    assert {s: questions[s].to_list() for s in SPLITS} == {
        s: release.questions(s).to_pylist() for s in SPLITS
    }
    assert load(release, "candidates")["test"].num_rows == release.candidates("test").num_rows
    assert load(release, "pointers")["articles"].num_rows == 9
    # Its test crowd is empty, and one empty split would make the whole table fail.
    assert list(load(held, "crowd")) == ["train", "validation"]


def test_mlcroissant_validates_the_metadata_and_reads_rows_through_it(release, caplog):
    mlcroissant = require_module("mlcroissant")
    with caplog.at_level(logging.WARNING):
        dataset = mlcroissant.Dataset(folder_of(release) / "croissant.json")
    assert not dataset.metadata.issues.errors
    assert "not standard" not in caplog.text
    for record_set in dataset.metadata.record_sets:
        assert list(dataset.records(record_set.id))
    fields = dataset.metadata.record_sets[0].fields
    assert [field.name for field in fields if field.repeated] == ["choices"]
    rows = list(dataset.records("questions_train"))
    assert [row["questions_train/answer"] for row in rows] == [b"yes", b"no", b"C"]
    assert rows[2]["questions_train/choices"] == [b"Ada", b"Bo", b"Cy"]


def test_sha256sum_accepts_the_checksums_and_they_cover_every_file(release):
    folder = folder_of(release)
    output = subprocess.check_output(["sha256sum", "-c", "--strict", "SHA256SUMS"], cwd=folder)
    checked = {line.removesuffix(": OK") for line in output.decode().splitlines()}
    assert checked == contents(folder).keys() - {"SHA256SUMS"}


def test_the_papers_files_are_read_back_as_the_same_questions(release, tmp_path):
    other = Store(tmp_path / "other")
    import_questions(other, [folder_of(release) / f for f in (PAPER_QUESTIONS, PAPER_NEGATIONS)])
    columns = ["question_id", "qtype", "text", "background", "choices", "status", "answer"]
    columns += ["range_min", "range_max", "is_date", "opened_at", "closed_at", "negation_of"]
    released = [row for s in SPLITS for row in release.questions(s).select(columns).to_pylist()]
    assert QUESTIONS.read(other, columns).to_pylist() == released
    points = [row for split in SPLITS for row in release.crowd(split).to_pylist()]
    assert [row for row in CROWD.read(other).to_pylist() if "-" not in row["question_id"]] == [
        row for row in points if "-" not in row["question_id"]
    ]
    records = {row["id"]: row for row in json.loads(contents(folder_of(release))[PAPER_QUESTIONS])}
    assert records["M6"]["choices"] == {"max": "2021-01-01", "min": "2020-01-01", "deriv_ratio": 1}
    assert records["M1"]["crowd"][0] == {"timestamp": "2020-01-01 23:59:59+00:00", "forecast": 0.01}


def test_no_publishers_text_and_nothing_undated_is_released_by_default(release):
    tables = [release.read(f) for f in release.description["files"] if f.endswith(".parquet")]
    shown = str([table.to_pylist() for table in tables]) + str(contents(folder_of(release)))
    for secret in ("News of", "Headline", "verdict", "As of 2020-01-20", release.store.root):
        assert secret not in shown
    card = (folder_of(release) / "README.md").read_text()
    assert "Metaculus's written permission" in card
    assert "Common Crawl's terms" in card


def test_the_same_tables_give_the_same_bytes_on_disk_and_on_s3(held, s3_store):
    remote = seal(fill(s3_store), "held", hold_back=True)
    local = contents(folder_of(held))
    assert {file: s3_store.read_bytes(remote.path(file)) for file in local} == local
    assert remote.questions("test") == held.questions("test")
    assert not verify_release(s3_store, "held").failed
    assert audit_release(s3_store, "held") == audit_release(held.store, "held")


@pytest.mark.parametrize(
    ("path", "damage", "fault"),
    [
        ("releases/held/crowd/train.parquet", lambda p: p.write_bytes(b"x"), "has changed"),
        ("releases/held/README.md", Path.unlink, "is missing"),
        ("releases/held/SHA256SUMS", Path.unlink, "is missing"),
        ("releases/held/release.json", lambda p: p.write_text(f"{p.read_text()} "), "has changed"),
        ("releases/held/data/more.parquet", Path.touch, "no part of"),
        ("keys/held/data/test.parquet", lambda p: p.write_bytes(b"x"), "has changed"),
    ],
)
def test_verify_names_the_damaged_file(held, path, damage, fault):
    assert not verify_release(held.store, "held").failed
    damage(Path(held.store.root, path))
    [(found, message)] = verify_release(held.store, "held").failed.items()
    assert found == path
    assert fault in message


def test_a_description_that_lacks_a_part_is_damaged(release):
    rewrite(release, "release.json", lambda it: {k: v for k, v in it.items() if k != "files"})
    with pytest.raises(AutocastError, match=r"release\.json is damaged.*files"):
        verify_release(release.store, release.name)


def test_a_bare_copy_verifies_and_a_damaged_one_exits_non_zero(held, cli, tmp_path):
    copy = shutil.copytree(folder_of(held), tmp_path / "copy/releases/held")
    (copy / ".gitattributes").touch()
    assert "as they were sealed" in cli("release", "verify", "held", "--root", "copy").stdout
    (copy / PAPER_QUESTIONS).write_text("[]")
    done = cli("release", "verify", "held", "--root", "copy", check=False)
    assert done.returncode == 1
    assert PAPER_QUESTIONS in done.stderr
