import pickle
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from autocast.common import leases
from autocast.common.errors import AutocastError
from autocast.common.store import Store

HOLD = """
import sys
from autocast.common import leases, store
leases.LEASE_SECONDS = 6
held = store.Store(sys.argv[1])
with held.lock("corpus"), held.draft("x.bin") as draft:
    draft.file.write_bytes(b"half")
    print(draft.file, flush=True)
    input()
"""


def test_of_those_who_race_for_a_lease_one_gets_it(s3_store):
    start = threading.Barrier(4)

    def take(lease):
        seen = lease._read()
        start.wait()
        return lease._write(seen, lease.holder)

    with ThreadPoolExecutor(4) as threads:
        # First it is created, and then it is replaced.
        for _ in range(2):
            rivals = [leases.Lease(s3_store.root, "corpus", f"host-{n}") for n in range(4)]
            assert sum(threads.map(take, rivals)) == 1


def test_writers_take_turns_and_lose_no_update(s3_store, monkeypatch):
    monkeypatch.setattr(leases, "_RENEWALS_PER_LEASE", 200)
    s3_store.write_bytes("count", b"")

    def add(_):
        store = Store(s3_store.root)
        with store.lock("corpus"), Store(store.root).lock("corpus"):
            store.write_bytes("count", store.read_bytes("count") + b"x")

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(add, range(12)))
    assert s3_store.read_bytes("count") == b"x" * 12


def test_a_live_holder_outlasts_its_term_and_a_killed_one_is_cleared(
    s3_store, tmp_path, monkeypatch
):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(leases, "_RENEWALS_PER_LEASE", 200)

    def write():
        with s3_store.lock("corpus"):
            s3_store.write_bytes("y.bin", b"second")

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        ThreadPoolExecutor() as threads,
        subprocess.Popen([sys.executable, "-c", HOLD, s3_store.root], **pipes) as holder,
    ):
        draft = tmp_path / holder.stdout.readline().strip()
        second = threads.submit(write)
        time.sleep(8)
        s3_store.write_bytes("z.bin", b"needs no lock")
        assert (second.done(), draft.read_bytes()) == (False, b"half")
        holder.kill()
        second.result(timeout=50)
    assert s3_store.names("") == ["locks", "y.bin", "z.bin"]
    assert list(tmp_path.iterdir()) == []


def test_a_worker_stops_writing_once_its_run_has_lost_the_lock(s3_store):
    with s3_store.lock("corpus"):
        workers_copy = pickle.loads(pickle.dumps(s3_store))
        workers_copy.write_bytes("x.bin", b"in time")
    with s3_store.lock("corpus"):
        with pytest.raises(AutocastError, match="no longer holds the lock on corpus"):
            workers_copy.write_bytes("x.bin", b"late")
        with pytest.raises(AutocastError, match="no longer holds"):
            workers_copy.delete("x.bin")
    assert s3_store.read_bytes("x.bin") == b"in time"


def test_a_holder_that_cannot_renew_stops_before_another_may_start(s3_store, monkeypatch):
    monkeypatch.setattr(leases, "LEASE_SECONDS", 2)
    monkeypatch.setattr(leases, "_RENEWALS_PER_LEASE", 0.01)
    with s3_store.lock("corpus"):
        time.sleep(2.1)
        with pytest.raises(AutocastError, match="no longer holds"):
            s3_store.write_bytes("x.bin", b"late")


def test_wrong_credentials_are_an_error_and_not_a_wait(s3_store, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    store = Store(f"{s3_store.root}&allow_bucket_creation=false")
    with pytest.raises(OSError, match=r"lock on corpus.*Signature"), store.lock("corpus"):
        pass
