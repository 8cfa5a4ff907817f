"""What users stored with a release of Autocast opens, whole, in every later one.

If a test here fails, mend the code. `freeze.py` made the archives, and they never change.
"""

import json
import shutil
import tarfile
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from autocast.common.articles import fetch_articles
from autocast.common.manifests import read_manifests, stage_names
from autocast.common.releases import POINTERS, Release
from autocast.common.store import Store
from autocast.corpus.settings import CorpusSettings
from autocast.pipeline.sql import connect
from autocast.pipeline.status import status
from autocast.pipeline.verify import verify
from autocast.release.audit import audit_release
from autocast.release.hydrate import hydrate
from tests.pipeline.freeze import ARCHIVES, RELEASES, baseline_scores, build, hits
from tests.support import snapshot

# The stages that each stage reads.
UPSTREAM = {
    "partitions": {"warcs", "imports"},
    "questions": {"question_records"},
    "shards": {"warcs", "imports", "partitions"},
    "retrieval": {"warcs", "imports", "partitions", "shards", "question_records", "questions"},
}


@pytest.fixture(params=sorted(ARCHIVES.glob("*.tar.xz")), ids=lambda path: path.name)
def frozen(request, tmp_path):
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path, filter="data")
    return Store(tmp_path / "store")


def stored_tables(store):
    """Every table as Arrow alone reads it, by name."""
    root = Path(store.root)
    tables = {file.stem: pq.read_table(file) for file in root.glob("questions/*.parquet")}
    for folder in ("corpus/articles", "index/retrieved"):
        tables[Path(folder).name] = pq.read_table(root / folder, partitioning=None)
    return tables


def assert_sql_gives(store, tables):
    """Columns may have been added since."""
    with connect(store) as connection:
        for name, table in tables.items():
            rows = connection.table(name).to_arrow_table().select(table.column_names)
            assert sorted(rows.to_pylist(), key=str) == sorted(table.to_pylist(), key=str), name


def versions(store):
    return {
        stage: max((m.recipe.version for m in manifests if m.recipe), default=0)
        for stage in stage_names(store)
        for manifests in [read_manifests(store, stage).values()]
    }


def test_a_frozen_store_and_its_releases_are_read_whole_and_left_as_they_are(frozen, tmp_path):
    before, results = snapshot(frozen), json.loads((tmp_path / "results.json").read_text())
    stages = {each.stage: each for each in status(frozen)}
    assert not any(each.failed for each in stages.values())
    for stage in ("warcs", "partitions", "shards"):
        assert stages[stage].done + len(stages[stage].stale) == 20
    assert stages["releases"].done == len(RELEASES)

    reports = {report.stage: report for report in verify(frozen)}
    assert not any(report.failed for report in reports.values())
    assert reports.keys() >= UPSTREAM.keys() | UPSTREAM["retrieval"]
    for name in RELEASES:
        files = [path for path in before if path.startswith((f"releases/{name}", f"keys/{name}"))]
        # SHA256SUMS vouches for all the others.
        assert reports[f"release {name}"].current == len(files) - 1
        assert not [each for each in audit_release(frozen, name) if each.is_leak]

    assert_sql_gives(frozen, stored_tables(frozen))
    scores = baseline_scores(frozen)
    assert {name: scores[name] for name in results["scores"]} == pytest.approx(results["scores"])
    if stages["shards"].is_complete:
        assert hits(frozen) == pytest.approx(results["hits"])
    assert snapshot(frozen) == before


def test_only_a_raised_version_makes_work_and_it_ends_in_the_same_rows(frozen, tmp_path):
    tables, old = stored_tables(frozen), versions(frozen)
    stale = {each.stage for each in status(frozen) if not each.is_complete}
    stale |= {report.stage for report in build(frozen, tmp_path / "inputs") if report.built}
    raised = {stage for stage, version in versions(frozen).items() if version > old.get(stage, 0)}
    assert not {each for each in stale if raised.isdisjoint({each, *UPSTREAM.get(each, ())})}

    assert all(each.is_complete for each in status(frozen))
    assert_sql_gives(frozen, tables)
    assert hits(frozen) == pytest.approx(
        json.loads((tmp_path / "results.json").read_text())["hits"]
    )


@pytest.mark.parametrize("name", RELEASES)
def test_a_frozen_release_gets_its_text_back_in_an_empty_store(frozen, tmp_path, name):
    holder = Store(tmp_path / "holder")
    shutil.copytree(frozen.locate(f"releases/{name}"), holder.locate(f"releases/{name}"))
    assert not hydrate(holder, name, CorpusSettings(source=str(tmp_path / "inputs"))).failed
    ids = Release.open(holder, name).read(POINTERS)["article_id"].to_pylist()
    recovered, stored = (fetch_articles(each, ids, ["title", "text"]) for each in (holder, frozen))
    assert recovered.to_pylist() == stored.to_pylist()
    assert len(recovered) == len(ids) > 0
