from pathlib import Path

import pyarrow.parquet as pq
import pytest

from autocast.common.errors import AutocastError
from autocast.corpus import takedown
from autocast.corpus.takedown import take_down
from tests.corpus.crawl import build, publish, response, stored, url_of
from tests.support import snapshot


@pytest.fixture
def source(store, tmp_path):
    source = tmp_path / "source"
    records = [response("secret"), response("plain")]
    records += [response("staged", "2020-03-02", url=url_of("staged", "a.wire.example"))]
    publish(source, "2020-03-01", [*records, response("waiting", "2020-03-02")])
    publish(source, "2020-03-09", [response("secret", "2020-03-09", url=url_of("copy"))])
    publish(source, "2020-05-01", [response("later", "2020-05-01")])
    build(store, source, "2020-03-01")
    build(store, source, "2020-03-05", "2020-05-01")
    return source


def is_anywhere(store, name):
    tables = (pq.ParquetFile(file).read() for file in Path(store.root).rglob("*.parquet"))
    return any(f"known as {name}" in str(table.to_pylist()) for table in tables)


def test_text_leaves_partitions_and_staging_and_stays_out(store, source):
    assert is_anywhere(store, "secret")
    assert is_anywhere(store, "staged")
    targets = [
        "http://WWW.news.example/2020/council-plans-secret/?utm_source=x#top",
        "wire.example",
    ]
    (report,) = take_down(store, targets)
    assert (report.built, report.counts["taken_down"]) == (["2020-03-01"], 1)
    before = snapshot(store)
    assert take_down(store, targets)[0].built == []
    assert snapshot(store) == before

    for _ in range(2):
        assert not is_anywhere(store, "secret")
        assert not is_anywhere(store, "staged")
        build(store, source, "2020-03-01", languages="all")
    reports = build(store, source, "2020-03-01", "2020-05-01", languages="all")
    assert [report.failed for report in reports] == [{}, {}]
    assert [name for _, name in stored(store)] == ["plain", "waiting", "later"]


def test_what_a_killed_writer_left_goes_too(store):
    writer = store.draft("corpus/articles/day=2020-03-01/articles.parquet")
    left = writer.__enter__().file
    left.write_text("secret")
    take_down(store, ["news.example"])
    assert not left.exists()


def test_a_takedown_reruns_only_the_days_that_it_touches(store, source):
    ran = []

    def runner(stage, attempts):
        ran.extend(attempt.job.unit for attempt in attempts)
        return (attempt.run() for attempt in attempts)

    (report,) = take_down(store, [url_of("secret"), "ews.example"], runner)
    assert ran == ["2020-03-01"]
    assert report.notes == ["No partition held ews.example. It stays out of later builds."]


def test_the_next_build_finishes_an_interrupted_takedown(store, source, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(takedown, "remove_taken_down", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            take_down(store, ["wire.example", url_of("secret")])
    build(store, source, "2020-05-01")
    assert not is_anywhere(store, "secret")
    assert not is_anywhere(store, "staged")


@pytest.mark.parametrize("target", ["", "com", "two words.example", "https:///path"])
def test_a_target_that_is_no_address_is_refused(store, target):
    with pytest.raises(AutocastError, match="neither a URL nor a host"):
        take_down(store, ["news.example", target])
    assert not store.exists("corpus/takedowns.json")
