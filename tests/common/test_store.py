import threading

import pyarrow as pa
import pytest

from autocast.common.digests import digest_bytes
from autocast.common.errors import AutocastError
from autocast.common.store import Store
from tests.support import wait_until


@pytest.fixture(params=["store", "s3_store"])
def any_store(request):
    return request.getfixturevalue(request.param)


def test_what_is_written_is_listed_read_and_deleted(any_store):
    assert any_store.names("a") == []
    assert any_store.write_bytes("a/day=1/x.bin", b"one") == digest_bytes(b"one")
    assert any_store.names("a") == ["day=1"]
    assert any_store.read_bytes("a/day=1/x.bin") == b"one"
    any_store.delete_folder("a")
    any_store.delete("a/day=1/x.bin")
    assert not any_store.exists("a/day=1/x.bin")
    with pytest.raises(FileNotFoundError):
        any_store.read_bytes("a/day=1/x.bin")


def test_a_failed_write_leaves_the_old_file(any_store):
    def write_half():
        with any_store.draft("x.bin") as draft:
            draft.file.write_bytes(b"ha")
            raise RuntimeError("disk on fire")

    any_store.write_bytes("x.bin", b"old")
    with pytest.raises(RuntimeError):
        write_half()
    assert any_store.read_bytes("x.bin") == b"old"
    assert any_store.names("staging/drafts") == []


def test_equal_rows_have_equal_digests_however_they_are_chunked(store):
    whole = pa.table({"text": [f"{n} " * 200 for n in range(5000)]})
    pieces = pa.concat_tables([whole.slice(0, 777), whole.slice(777)])
    assert store.write_table("a.parquet", whole) == store.write_table("b.parquet", pieces)


@pytest.mark.parametrize(
    ("root", "message"),
    [("ftp://127.0.0.1/store", "folder or an s3"), ("s3://key:secret@bucket", "credentials")],
)
def test_a_bad_root_is_refused(root, message):
    with pytest.raises(AutocastError, match=message):
        Store(root)


def test_a_second_writer_says_that_it_waits_and_goes_after_the_first(store, caplog):
    order = []

    def write_second():
        with Store(store.root).lock("corpus"):
            order.append("second")

    second = threading.Thread(target=write_second)
    with store.lock("corpus"), store.lock("corpus"):
        second.start()
        wait_until(lambda: "Waiting for another run" in caplog.text, "the notice", seconds=30)
        order.append("first")
    second.join()
    assert order == ["first", "second"]


def test_only_the_named_folders_drafts_are_discarded(store):
    with store.draft("index/shards/a") as other, store.draft("corpus/articles/b") as left:
        for draft in (other, left):
            draft.file.write_bytes(b"half")
        store.discard_drafts("corpus/articles")
        assert (other.file.exists(), left.file.exists()) == (True, False)
        left.file.touch()


def test_a_mistyped_option_of_an_s3_root_is_named():
    with pytest.raises(AutocastError, match="endpont"):
        Store("s3://bucket?region=us-east-1&endpont=127.0.0.1").locate("x")
