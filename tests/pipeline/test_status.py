from dataclasses import replace

import pytest

from autocast.common.errors import AutocastError
from autocast.common.manifests import Manifest, read_manifests, write_manifest
from autocast.common.schemas import CROWD
from autocast.corpus.imports import import_articles
from autocast.corpus.pending import set_pending_days
from autocast.corpus.takedown_list import Takedowns
from autocast.index.retrieval import retrieve
from autocast.index.shards import build_shards
from autocast.pipeline.refresh import days_to_refresh, record_refresh
from autocast.pipeline.releasing import create_release
from autocast.pipeline.status import status
from tests.support import json_lines, snapshot
from tests.synthetic import on


def test_a_finished_store_has_nothing_left_and_is_not_written_to(cli, built):
    before = snapshot(built)
    rows = json_lines(cli("status", "--json").stdout)
    stages = {row["stage"]: row for row in rows if row["kind"] == "stage"}
    assert stages["warcs"]["done"] == stages["shards"]["done"] == 20
    assert snapshot(built) == before


def test_a_changed_day_is_stale_downstream_and_blocks_a_release(cli, built, sample, tmp_path):
    (late := tmp_path / "late.csv").write_text(
        "url,text,crawled_at\nhttps://wire.example/1,The airship ferry is late.,2020-03-02\n"
    )
    import_articles(built, [late])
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


def test_an_interrupted_takedown_or_build_blocks_a_release(built, sample):
    set_pending_days(built, [on("2020-03-21")])
    with pytest.raises(AutocastError, match="corpus build"):
        create_release(built, "r1", sample.cutoff)
    set_pending_days(built, [])
    Takedowns({"gazette.example": None}).write(built)
    with pytest.raises(AutocastError, match="corpus build"):
        create_release(built, "r1", sample.cutoff, include_text=True)


def test_a_pending_day_blocks_only_a_release_that_could_hold_its_news(built, sample):
    set_pending_days(built, [on("2020-03-21")])
    with pytest.raises(AutocastError, match=r"2020-03-21.*corpus/pending\.json"):
        create_release(built, "r1", sample.cutoff, on("2020-03-21"))
    assert create_release(built, "r1", sample.cutoff, on("2020-03-20")).built == ["r1"]
    assert create_release(built, "r2", sample.cutoff, hold_back=True).built == ["r2"]


def test_questions_that_are_not_as_they_were_built_are_never_sealed(built, sample):
    built.write_table(CROWD.path, CROWD.read(built)[2:])
    with pytest.raises(AutocastError, match=r"crowd\.parquet.*autocast verify"):
        create_release(built, "r1", sample.cutoff)


def test_reranking_is_optional_but_its_failures_count(built):
    def rerank():
        return next(stage for stage in status(built) if stage.stage == "rerank")

    first, second, *others = rerank().missing
    for day, order in ((first, "rerank"), (second, "mixed")):
        manifest = read_manifests(built, "retrieval")[day]
        scored = replace(manifest.built, details={"order": order})
        write_manifest(built, "retrieval", replace(manifest, built=scored))
    assert (rerank().done, rerank().stale, rerank().missing) == (1, [second], others)
    assert rerank().is_complete
    write_manifest(built, "rerank", Manifest(second, error="out of memory"))
    assert not rerank().is_complete


def test_a_failure_in_any_stage_is_shown(store):
    store.write_bytes("manifests/.DS_Store", b"")
    write_manifest(store, "fetch", Manifest("metaculus", error="HTTP 403"))
    write_manifest(store, "hydrate", Manifest("2020-01-01", error="no source"))
    behind = {stage.stage: stage.remedy for stage in status(store) if not stage.is_complete}
    assert behind == {
        "fetch": "autocast questions fetch",
        "hydrate": "autocast release hydrate NAME",
    }


def test_a_mistyped_root_is_not_an_empty_store(cli, tmp_path):
    assert "no store in" in cli("--root", tmp_path / "typo", "status", check=False).stderr


def test_a_refresh_covers_two_months_and_every_missed_night(store):
    days = days_to_refresh(store, on("2020-01-10"))
    assert (days[0], days[-1], len(days)) == (on("2019-12-01"), on("2020-01-10"), 41)
    record_refresh(store, on("2020-01-10"))
    # A file of 5 January may have been uploaded on the 12th.
    assert days_to_refresh(store, on("2020-06-15"))[0] == on("2019-12-01")
