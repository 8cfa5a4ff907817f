import pytest

from autocast.common.errors import AutocastError
from autocast.index.retrieval import retrieve
from autocast.index.shards import build_shards
from autocast.pipeline.refresh import days_to_refresh, record_refresh
from autocast.pipeline.releasing import create_release
from autocast.pipeline.status import status
from tests.support import json_lines, snapshot
from tests.synthetic import on, put_articles


def test_a_finished_store_has_nothing_left_and_is_not_written_to(cli, built):
    before = snapshot(built)
    stages = {row["stage"]: row for row in json_lines(cli("status", "--json").stdout)}
    assert stages["warcs"]["done"] == stages["shards"]["done"] == 20
    assert snapshot(built) == before


def test_a_changed_day_is_stale_downstream_and_blocks_a_release(cli, built, sample):
    put_articles(built, on("2020-03-02"), [{"text": "The airship ferry is late."}])
    stale = {stage.stage: stage.stale for stage in status(built)}
    assert stale["shards"] == stale["retrieval"] == ["2020-03-02"]
    done = cli("status", check=False)
    assert done.returncode == 1
    assert "autocast index build" in done.stderr
    with pytest.raises(AutocastError, match=r"index build.*index retrieve"):
        create_release(built, "r1", sample.cutoff)
    build_shards(built)
    retrieve(built)
    assert create_release(built, "r1", sample.cutoff).built == ["r1"]


def test_a_mistyped_root_is_not_an_empty_store(cli, tmp_path):
    assert "no store in" in cli("--root", tmp_path / "typo", "status", check=False).stderr


def test_a_refresh_covers_two_months_and_every_missed_night(store):
    days = days_to_refresh(store, on("2020-01-10"))
    assert (days[0], days[-1], len(days)) == (on("2019-12-01"), on("2020-01-10"), 41)
    record_refresh(store, on("2020-01-10"))
    assert days_to_refresh(store, on("2020-06-15"))[0] == on("2020-01-09")
