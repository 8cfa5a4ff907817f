"""However a store is reached, its rows are those of one undisturbed build."""

import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from autocast.common import leases
from autocast.common.errors import AutocastError
from autocast.common.store import Store
from autocast.common.work import raise_failures
from autocast.pipeline.refresh import days_to_refresh, record_refresh
from autocast.pipeline.status import status
from autocast.pipeline.verify import verify
from benchmarks.scale_faults import Trials, fill_disk, kill
from benchmarks.scale_sample import all_rows, build, write_crawl
from tests.relay import Relay
from tests.synthetic import on


@pytest.fixture(scope="module")
def trials(tmp_path_factory):
    return Trials(tmp_path_factory.mktemp("trials"))


@pytest.mark.parametrize(("fault", "times"), [(kill, 4), (fill_disk, 2)])
def test_struck_builds_recover(trials, fault, times):
    tally = trials.strike(fault, times, seed=0)
    assert tally.struck == tally.recovered == times


def test_a_build_recovers_from_s3_outages(trials, s3_store, s3_server, monkeypatch):
    monkeypatch.setattr(leases, "LEASE_SECONDS", 10)
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    draw = random.Random(0)
    with Relay(s3_server) as relay:
        store = Store(s3_store.root.replace(s3_server, relay.address))
        for _ in range(2):
            relay.pieces_left = draw.randrange(200, 500)
            with pytest.raises((OSError, AutocastError)):
                raise_failures(build(store, trials.crawl))
            assert relay.pieces_left <= 0
        relay.pieces_left = float("inf")
        raise_failures(build(store, trials.crawl))
    assert all_rows(s3_store) == trials.expected
    assert not any(report.failed for report in verify(s3_store))


def test_two_runs_at_once_on_s3_do_each_unit_once(trials, s3_store):
    with ThreadPoolExecutor(2) as threads:
        runs = list(threads.map(lambda _: build(Store(s3_store.root), trials.crawl), range(2)))
    reports = [report for run in runs for report in run]
    raise_failures(reports)
    for stage, units in {"warcs": 6, "partitions": 3, "shards": 3, "retrieval": 3}.items():
        assert sum(len(report.built) for report in reports if report.stage == stage) == units
    assert all_rows(s3_store) == trials.expected


def test_thirty_daily_refreshes_equal_one_rebuild(store, tmp_path):
    crawl, draw = write_crawl(tmp_path, on("2020-02-20"), 30), random.Random(0)
    # Each file is uploaded on its own day or up to four days late, but all by the last day.
    uploads = {
        file: min(number // 2 + draw.choice([0, 0, 1, 4]), 29)
        for number, file in enumerate(crawl.files)
    }
    rewritten = 0
    for night, today in enumerate(crawl.days):
        source = crawl.mirror(tmp_path / "live", [f for f, on in uploads.items() if on <= night])
        (source / "crawl-data/CC-NEWS").mkdir(parents=True, exist_ok=True)
        reports = build(store, replace(crawl, days=days_to_refresh(store, today)), source)
        raise_failures(reports)
        record_refresh(store, today)
        rewritten += sum(day < str(today) for day in reports[1].built)

    rebuilt = Store(tmp_path / "rebuilt")
    raise_failures(build(rebuilt, crawl))
    assert all_rows(store) == all_rows(rebuilt)
    assert all(stage.is_complete for stage in status(store))
    assert (rewritten > 10, len(store.names("corpus/articles"))) == (True, 30)
