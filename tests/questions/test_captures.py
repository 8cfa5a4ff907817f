"""Raw captures cannot be made again, so damage to them must show."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from autocast.common.errors import AutocastError
from autocast.common.work import raise_failures
from autocast.pipeline.verify import verify
from autocast.questions.build import build_questions
from autocast.questions.imports import import_questions
from tests.questions.sources import fetch, load, post, questions, released, table_bytes, write


def reword(file):
    """Damage that Parquet itself does not notice."""
    table = pq.read_table(file)
    rows = [row | {"data": row["data"].replace(b"quay", b"quiz")} for row in table.to_pylist()]
    pq.write_table(pa.Table.from_pylist(rows, table.schema), file)


def cut(file):
    file.write_bytes(file.read_bytes()[:-20])


def only(store, pattern):
    (file,) = Path(store.root).glob(f"questions/{pattern}")
    return file


def failures(reports):
    return " ".join(why for report in reports for why in report.failed.values())


@pytest.mark.parametrize("harm", [reword, cut, Path.unlink])
def test_a_damaged_batch_is_found_and_costs_no_question_until_it_is_restored(store, tmp_path, harm):
    load(store, tmp_path, release=[released()])
    tables, file = table_bytes(store), only(store, "captures/batches/*")
    sound = file.read_bytes()
    harm(file)
    raise_failures(build_questions(store))
    assert file.name in failures(verify(store, mark=True))
    assert "Restore it" in failures(build_questions(store))
    assert table_bytes(store) == tables
    file.write_bytes(sound)
    assert failures(build_questions(store) + verify(store)) == ""


@pytest.mark.parametrize("harm", [cut, Path.unlink])
def test_a_loss_can_be_accepted(cli, store, tmp_path, harm):
    load(store, tmp_path, release=[released()])
    file = only(store, "captures/batches/*")
    load(store, tmp_path, other=[released("G2")])
    harm(file)
    with pytest.raises(AutocastError, match="--drop-damaged"):
        import_questions(store, [write(tmp_path, "more", [released("G3")])])
    assert file.name in cli("questions", "build", "--drop-damaged").stdout
    assert list(questions(store)) == ["G2", "G2-not"]
    assert store.exists(f"questions/captures/damaged/{file.name}") == (harm is cut)
    assert "G1" in load(store, tmp_path, release=[released()])
    assert failures(verify(store)) == ""


def test_a_response_damaged_before_its_first_build_is_not_packed(store):
    fetch(store, "2020-01-10", post())
    reword(only(store, "captures/loose/*"))
    with pytest.raises(AutocastError, match=r"captures/loose/.* is damaged"):
        build_questions(store)


def test_a_damaged_summary_of_fetches_is_made_again(store):
    fetch(store, "2020-01-10", post(1))
    build_questions(store)
    cut(only(store, "history/*"))
    fetch(store, "2020-01-11", post(2))
    raise_failures(build_questions(store))
    assert list(questions(store)) == ["M1", "M1-not", "M2", "M2-not"]
