import json
import os
import time
from functools import partial
from pathlib import Path

import pytest

from autocast.common.errors import AutocastError
from autocast.common.manifests import Built, Recipe, read_manifests
from autocast.common.work import Job, Stage, raise_failures, run_stage
from autocast.common.workers import WorkerPool
from tests.support import snapshot, wait_until

STAGE = Stage("copy")


def copy(store, unit, content):
    if content == "bad":
        raise AutocastError("the source is bad")
    if content == "crash":
        os._exit(9)
    digest = store.write_bytes(unit, content.encode())
    if content == "interrupt":
        raise KeyboardInterrupt
    return Built({unit: digest}, {"bytes": len(content)}, {"pid": os.getpid()})


def jobs(store, version=1, **contents):
    return [
        Job(unit, Recipe(version, inputs={"content": content}), partial(copy, store, unit, content))
        for unit, content in contents.items()
    ]


def test_only_stale_units_are_built(store):
    assert run_stage(store, STAGE, jobs(store, a="x", b="yy")).counts == {"bytes": 3}
    before = snapshot(store)
    assert run_stage(store, STAGE, jobs(store, a="x", b="yy")).current == 2
    assert snapshot(store) == before
    assert run_stage(store, STAGE, jobs(store, a="x", b="z")).built == ["b"]
    assert run_stage(store, STAGE, jobs(store, 2, a="x", b="z")).built == ["a", "b"]
    assert store.names("manifests/copy") == []


def test_a_failure_is_named_stays_pending_and_keeps_the_last_build(store):
    run_stage(store, STAGE, jobs(store, a="x"))
    report = run_stage(store, STAGE, jobs(store, a="bad", b="y"))
    assert report.built == ["b"]
    with pytest.raises(AutocastError, match="copy a: the source is bad"):
        raise_failures([report])
    assert "a" in read_manifests(store, "copy")["a"].built.outputs
    assert run_stage(store, STAGE, jobs(store, a="bad", b="y")).failed.keys() == {"a"}


def test_an_old_manifest_does_not_vouch_for_half_replaced_data(store):
    run_stage(store, STAGE, jobs(store, a="x"))
    with pytest.raises(KeyboardInterrupt):
        run_stage(store, STAGE, jobs(store, a="interrupt"))
    run_stage(store, STAGE, jobs(store, a="x"))
    assert store.read_bytes("a") == b"x"


def test_workers_live_across_stages_and_a_death_costs_one_unit(store):
    with WorkerPool(1) as pool:
        run_stage(store, STAGE, jobs(store, a="x"), pool)
        report = run_stage(store, STAGE, jobs(store, b="y", c="crash", d="z"), pool)
    assert report.built == ["b", "d"]
    assert "died" in report.failed["c"]
    pid = {unit: m.built.details.get("pid") for unit, m in read_manifests(store, "copy").items()}
    assert pid["a"] == pid["b"] != os.getpid()


@pytest.mark.parametrize(
    ("content", "message"), [("{", "damaged"), (json.dumps({"format": 99}), "Upgrade Autocast")]
)
def test_an_unreadable_manifest_is_named(store, content, message):
    store.write_bytes("manifests/copy.json", content.encode())
    with pytest.raises(AutocastError, match=message):
        read_manifests(store, "copy")


def linger(store):
    store.write_bytes("started", b"")
    time.sleep(1)
    return Built({"late": store.write_bytes("late", b"")})


def break_the_store(store):
    wait_until(lambda: store.exists("started"), "the other unit")
    Path(store.locate("manifests/copy/b.json")).mkdir(parents=True)
    return Built()


def test_no_worker_is_still_writing_when_a_stage_breaks(store):
    work = [
        Job(unit, Recipe(1), partial(f, store))
        for unit, f in (("a", linger), ("b", break_the_store))
    ]
    with WorkerPool(2) as pool:
        with pytest.raises(IsADirectoryError):
            run_stage(store, STAGE, work, pool)
        assert store.exists("manifests/copy/a.json")
