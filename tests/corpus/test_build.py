import shutil
import tempfile
from dataclasses import replace
from datetime import date, timedelta
from functools import partial
from http.server import SimpleHTTPRequestHandler
from itertools import count
from pathlib import Path

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autocast.common.articles import fetch_articles
from autocast.common.manifests import read_manifests, write_manifest
from autocast.common.schemas import ARTICLES
from autocast.common.store import Store
from autocast.common.work import stale_jobs
from autocast.corpus import build as build_module
from autocast.corpus import compaction, staging
from autocast.corpus.build import build_days
from autocast.corpus.partitions import plan_partitions
from autocast.corpus.pending import pending_days
from autocast.corpus.settings import CorpusSettings
from autocast.corpus.sightings import fingerprint
from tests.corpus.crawl import (
    build,
    pack,
    publish,
    record,
    response,
    rows_of,
    staged_files,
    stored,
    story,
    url_of,
)
from tests.support import json_lines, snapshot


@pytest.fixture
def source(tmp_path):
    return tmp_path / "source"


def test_a_day_includes_the_file_opened_in_the_month_before(store, source):
    late, early = (
        response("late", "2020-02-29T23:59:59Z"),
        response("early", "2020-03-01T00:00:00Z"),
    )
    publish(source, "2020-02-29", [late, early])
    publish(source, "2020-02-28", b"never read")
    publish(source, "2020-03-02", b"never read")
    warcs, _ = build(store, source, "2020-03-01")
    assert (warcs.failed, stored(store)) == ({}, [("2020-03-01", "early")])
    assert "2020-02-29, staged" in warcs.notes[0]

    publish(source, "2020-02-28", [response("first", "2020-02-28")])
    warcs, partitions = build(store, source, "2020-02-29")
    assert (len(warcs.built), partitions.built) == (1, ["2020-02-29"])
    assert [ARTICLES.read(store, date(2020, 2, 29)).num_rows, len(staged_files(store))] == [1, 1]


def test_a_second_run_changes_no_byte_and_text_is_stored_once(store, source):
    publish(source, "2020-03-01", [response("one"), response("two", "2020-03-02")])
    for last in ("2020-03-01", "2020-03-05"):
        build(store, source, "2020-03-01", last)
        before = snapshot(store)
        assert [report.built for report in build(store, source, "2020-03-01", last)] == [[], []]
        assert snapshot(store) == before
    assert staged_files(store) == []
    assert stale_jobs(plan_partitions(store), read_manifests(store, "partitions")) == []


def test_any_number_of_gaps_take_one_line(store, source):
    for day in range(1, 16, 2):
        publish(source, f"2020-03-{day:02}", [record(b"", "", "", kind="warcinfo")])
    assert build(store, source, "2020-03-01", "2020-03-18")[0].notes == [
        "The crawl has no files for 10 of the days: 2020-03-02, 2020-03-04, 2020-03-06, "
        "2020-03-08, 2020-03-10 and 3 more gaps."
    ]


def test_a_text_is_dropped_within_thirty_days_of_any_sighting(store, source):
    days = ["2020-03-01", "2020-03-31", "2020-04-30", "2020-05-31"]
    for day in days:
        publish(source, day, [response("same", day, url=url_of(day[5:7] + day[8:]))])
    build(store, source, days[0], days[-1])
    assert stored(store) == [("2020-03-01", "0301"), ("2020-05-31", "0531")]


def test_a_changed_page_is_a_new_article_on_its_own_day(store, source):
    url = url_of("live")
    publish(source, "2020-03-01", [response("a", url=url), response("b", "2020-03-02", url=url)])
    build(store, source, "2020-03-01", "2020-03-02")
    assert stored(store) == [("2020-03-01", "live"), ("2020-03-02", "live")]


def test_only_style_is_normalised_away():
    assert fingerprint("It’s  “ﬁne” — 1.5\xa0m\n") == fingerprint('IT\'S "fine" - 1.5 m')
    assert fingerprint("It rose 1.5%") != fingerprint("It rose 15%")


def test_a_late_file_changes_exactly_the_affected_days(store, source):
    for day, name in (("2020-03-01", "a"), ("2020-03-05", "b"), ("2020-03-09", "c")):
        publish(source, day, [response(name, day)])
    build(store, source, "2020-03-01", "2020-03-09")
    before = snapshot(store)
    publish(source, "2020-03-03", [response("c", "2020-03-03")])
    _, partitions = build(store, source, "2020-03-03")
    assert (partitions.built, partitions.current) == (["2020-03-03", "2020-03-09"], 2)
    assert stored(store) == [("2020-03-01", "a"), ("2020-03-03", "c"), ("2020-03-05", "b")]
    untouched = ARTICLES.path(date(2020, 3, 5))
    assert snapshot(store)[untouched] == before[untouched]


sighting = st.tuples(st.integers(0, 1), st.integers(0, 1), *[st.sampled_from("abc")] * 2)
warc = st.tuples(st.sampled_from([0, 1, 30, 31]), st.lists(sighting, min_size=1, max_size=4))


@settings(max_examples=15)
@given(st.lists(warc, min_size=2, max_size=4), st.randoms(use_true_random=False))
def test_the_order_of_arrival_does_not_matter(warcs, random):
    start, files, sightings = date(2020, 3, 1), [], []
    for number, (opened, pages) in enumerate(warcs):
        records = []
        for later, hour, name, address in pages:
            day = start + timedelta(opened + later)
            records.append(response(name, f"{day}T0{hour}:00:00Z", url=url_of(address)))
            sightings.append((day, name))
        files.append((str(start + timedelta(opened)), records, number))
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        gradual, at_once = Store(root / "gradual"), Store(root / "at-once")
        for file in random.sample(files, len(files)):
            publish(root / "source", *file)
            build(gradual, root / "source", file[0])
        for each in (gradual, at_once):
            build(each, root / "source", "2020-03-01", "2020-04-03")
        assert ARTICLES.digests(gradual) == ARTICLES.digests(at_once)
        assert sorted((row["day"], row["title"][-1]) for row in rows_of(gradual)) == sorted(
            (day, name)
            for day, name in set(sightings)
            if not any(n == name and 0 < (day - d).days <= 30 for d, n in sightings)
        )


def test_text_dropped_as_a_copy_is_extracted_again_when_it_is_needed(store, source):
    publish(source, "2020-03-01", [response("a", url=url_of("original", "wire.example"))])
    copy = publish(source, "2020-03-09", [response(name, "2020-03-09") for name in "ab"])
    build(store, source, "2020-03-01", "2020-03-09")
    data = copy.read_bytes()
    copy.unlink()
    warcs, partitions = build(store, source, "2020-03-01", deny_hosts="wire.example")
    assert (list(warcs.failed), list(partitions.failed)) == ([copy.name], ["2020-03-09"])
    assert stored(store) == [("2020-03-09", "b")]

    copy.write_bytes(data)
    warcs, partitions = build(store, source, "2020-03-01", deny_hosts="wire.example")
    assert (warcs.failed, partitions.failed, partitions.built) == ({}, {}, ["2020-03-09"])
    assert stored(store) == [("2020-03-09", "a"), ("2020-03-09", "b")]


def test_a_failed_second_extraction_loses_nothing(store, source, monkeypatch):
    monkeypatch.setattr(staging, "_PART_BYTES", 1)
    file = publish(
        source, "2020-03-01", [response("a"), response("b"), response("c", "2020-03-02")]
    )
    build(store, source, "2020-03-01")
    file.write_bytes(file.read_bytes()[:-20])
    publish(source, "2020-03-01", [response("d")], number=1)
    warcs, partitions = build(store, source, "2020-03-01", "2020-03-02", languages="all")
    assert (list(warcs.failed), partitions.failed) == ([file.name], {})
    assert [name for _, name in stored(store)] == ["a", "b", "d", "c"]


def test_accepted_damage_is_noted_and_stays_accepted(store, source):
    file = publish(source, "2020-03-01", pack([response("a"), response("b")])[:-20])
    warcs, _ = build(store, source, "2020-03-01", accept_damaged=file.name)
    assert "cut off" in warcs.notes[0]
    assert not build(store, source, "2020-03-01", languages="all")[0].failed
    assert stored(store) == [("2020-03-01", "a")]


@pytest.mark.parametrize("damage", [Path.unlink, lambda file: file.write_bytes(b"PAR1 noise")])
def test_a_partition_marked_as_damaged_is_made_again(store, source, damage):
    publish(source, "2020-03-01", [response("a")])
    build(store, source, "2020-03-01")
    file = Path(store.locate(ARTICLES.path(date(2020, 3, 1))))
    sound = file.read_bytes()
    damage(file)
    manifest = read_manifests(store, "partitions")["2020-03-01"]
    write_manifest(store, "partitions", replace(manifest, error="damaged"))
    _, partitions = build(store, source, "2020-03-01")
    assert (partitions.built, partitions.current, partitions.failed) == (["2020-03-01"], 0, {})
    assert (partitions.counts["articles"], file.read_bytes()) == (1, sound)


def test_a_failing_read_does_not_pass_for_a_damaged_partition(store, source, monkeypatch):
    publish(source, "2020-03-01", [response("a")])
    build(store, source, "2020-03-01")
    publish(source, "2020-03-01", [response("b")], number=1)
    real = compaction.read_days

    def outage(store, path, *rest):
        if path.startswith(ARTICLES.folder):
            raise OSError("outage")
        return real(store, path, *rest)

    monkeypatch.setattr(compaction, "read_days", outage)
    assert "outage" in build(store, source, "2020-03-01")[1].failed["2020-03-01"]
    assert stored(store) == [("2020-03-01", "a")]


def test_an_interruption_before_any_write_ends_in_the_same_rows(tmp_path, source, monkeypatch):
    publish(source, "2020-03-01", [response("a"), response("b", "2020-03-02")])
    build(Store(tmp_path / "first"), source, "2020-03-01", "2020-03-02")
    publish(source, "2020-03-01", [response("b"), response("c", "2020-03-02")], number=1)
    clean = Store(tmp_path / "clean")
    build(clean, source, "2020-03-01", "2020-03-02")

    class Dying(Store):
        def _publish(self, file, path):
            if next(self.writes) >= last_write:
                raise KeyboardInterrupt
            super()._publish(file, path)

    for last_write in count(1):
        root = shutil.copytree(tmp_path / "first", tmp_path / str(last_write))
        dying, store = Dying(root), Store(root)
        dying.writes = count()
        try:
            build(dying, source, "2020-03-01", "2020-03-02")
            break
        except KeyboardInterrupt:
            build_days(store, pending_days(store), CorpusSettings(source=str(source)))
        assert ARTICLES.digests(store) == ARTICLES.digests(clean), last_write
        assert (pending_days(store), staged_files(store)) == ([], [])
    assert last_write > 10


def test_a_long_build_writes_partitions_as_it_goes(store, source, monkeypatch):
    monkeypatch.setattr(build_module, "WARCS_PER_ROUND", 2)
    monkeypatch.setattr(staging, "_PART_BYTES", 5000)
    monkeypatch.setattr(compaction, "TEXT_GROUP_ROWS", 2)
    for day in range(1, 7):
        records = [response(f"{day}n{n}", f"2020-03-0{day + n % 2}") for n in range(6)]
        publish(source, f"2020-03-0{day}", records)
    staged = []
    real = staging.stage_articles

    def counting(*arguments):
        staged.append(len(store.names("staging/corpus")))
        return real(*arguments)

    monkeypatch.setattr("autocast.corpus.warcs.stage_articles", counting)
    warcs, partitions = build(store, source, "2020-03-01", "2020-03-07")
    assert max(staged) == 2
    assert (len(warcs.built), len(partitions.built), partitions.current) == (6, 7, 0)
    assert partitions.counts["articles"] == 36
    ids = [row["article_id"] for row in rows_of(store)]
    assert ids == sorted(ids) == fetch_articles(store, ids, [])["article_id"].to_pylist()


def test_the_commands_print_rows_and_name_what_is_undone(cli, source):
    file = publish(source, "2020-03-01", [response("a")])
    (row,) = json_lines(cli("corpus", "extract", file, "--language", "all", "--json").stdout)
    assert (row["url"], row["date"], row["text"]) == (url_of("a"), None, "\n\n".join(story("a")))
    cut = publish(source, "2020-03-01", file.read_bytes()[:-9], number=1)
    days = ("--from", "2020-03-01", "--to", "2020-03-01")
    done = cli("corpus", "build", *days, "--source", source, "--workers", 1, check=False)
    assert done.returncode == 1
    assert f"--accept-damaged {cut.name}" in done.stderr
    assert "partitions: 1 built" in done.stdout


def test_real_pages_over_http_give_partitions_that_duckdb_reads(store, serve, shared):
    address = serve(partial(SimpleHTTPRequestHandler, directory=shared / "data/news/pages"))
    warcs, partitions = build(store, address, "2020-01-01", "2020-01-31")
    ((day, articles, ids),) = duckdb.execute(
        "select day, count(*), count(distinct article_id) from read_parquet(?) group by day",
        [store.locate("corpus/articles/*/*.parquet")],
    ).fetchall()
    assert (day, sum(warcs.counts.values())) == (date(2020, 1, 14), 127)
    assert articles == ids == partitions.counts["articles"] > 100
