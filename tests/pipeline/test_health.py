import shutil
from datetime import UTC, datetime, timedelta

from autocast.common.days import days_between
from autocast.common.manifests import Built, Manifest, Recipe, write_manifest
from autocast.corpus.asked import record_asked
from autocast.corpus.build import build_corpus
from autocast.corpus.pending import set_pending_days
from autocast.corpus.settings import CorpusSettings
from autocast.pipeline.health import health
from autocast.pipeline.refresh import record_refresh
from tests.support import json_lines
from tests.synthetic import on

TODAY = on("2020-03-31")


def record(store, day, articles=1000, dropped=1000, duplicates=0):
    counts = {"articles": articles + duplicates, "language": dropped}
    warc = Manifest(f"CC-NEWS-{day:%Y%m%d}010000-00000.warc.gz", Recipe(1), Built(counts=counts))
    write_manifest(store, "warcs", warc)
    built = Built(counts={"articles": articles, "duplicates": duplicates})
    write_manifest(store, "partitions", Manifest(str(day), Recipe(1), built))


def record_march(store, but=()):
    for day in days_between(on("2020-03-01"), TODAY):
        if day.day not in but:
            size = 450 if day.weekday() >= 5 else 1000
            record(store, day, size, size)
    record_asked(store, days_between(on("2020-03-01"), TODAY))
    record_refresh(store, TODAY)


def found(store):
    return [(each.kind, each.first.day, each.last.day) for each in health(store, TODAY).oddities]


def test_quiet_weekends_and_an_unfinished_last_day_are_not_odd(store):
    record_march(store)
    record(store, TODAY, 60, 60)
    assert (found(store), health(store, TODAY).alerts) == ([], [])


def test_gaps_and_breaks_in_volume_and_drop_rate_are_listed_but_old_ones_raise_no_alert(store):
    record_march(store, but=(5, 6))
    record(store, on("2020-03-10"), 100, 100)
    record(store, on("2020-03-12"), 5000, 5000)
    record(store, on("2020-03-17"), 500, 1500)
    record(store, on("2020-03-19"), 500, 1000, duplicates=500)
    expected = [("gap", 5, 6), ("volume", 10, 10), ("volume", 12, 12)]
    assert found(store) == [*expected, ("drop_rate", 17, 17), ("drop_rate", 19, 19)]
    assert health(store, TODAY).alerts == []
    assert health(store, TODAY, max_age_days=12).alerts == [
        "2020-03-19: 75% of pages dropped, where the days around it drop 50%"
    ]


def test_a_gap_raises_an_alert_for_three_days(store):
    record_march(store, but=(28,))
    assert "2020-03-28: no articles" in health(store, TODAY).alerts[0]
    assert health(store, TODAY + timedelta(1)).alerts == []


def test_a_gap_in_the_crawl_is_told_from_days_not_asked_for_or_pending(store, sample, tmp_path):
    source = shutil.copytree(sample.source, tmp_path / "source")
    for file in (*source.rglob("CC-NEWS-2020030[23]*"), *source.rglob("warc.paths.gz")):
        file.unlink()
    for first, last in (("2020-03-01", "2020-03-03"), ("2020-03-08", "2020-03-08")):
        build_corpus(store, on(first), on(last), CorpusSettings(source=str(source)))
    assert found(store) == [("gap", 2, 3), ("not_asked", 4, 7)]
    set_pending_days(store, [on("2020-03-03")])
    assert found(store) == [("gap", 2, 2), ("not_asked", 4, 7)]


def test_status_exits_3_only_once_a_refreshed_store_is_overdue(cli, built):
    today = datetime.now(UTC).date()
    fetched = Built(details={"fetched_at": "2020-03-05T23:30:00-02:00"})
    write_manifest(built, "fetch", Manifest("metaculus", Recipe(1), fetched))
    rows = json_lines(cli("status", "--json").stdout)
    latest = {row["source"]: row["latest"] for row in rows if row["kind"] == "source"}
    assert latest == {"cc-news": "2020-03-20", "metaculus": "2020-03-06"}

    record_refresh(built, today - timedelta(4))
    done = cli("status", check=False)
    assert done.returncode == 3
    assert f"refresh: nothing since {today - timedelta(4)}" in done.stderr
    assert "cc-news: nothing since 2020-03-20" in done.stderr
    assert "metaculus" in cli("status", "--max-age", 99999).stdout
