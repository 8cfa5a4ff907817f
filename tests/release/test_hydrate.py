import gzip
import shutil
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest

from autocast.common.articles import fetch_articles, hydrated_path
from autocast.common.errors import AutocastError
from autocast.common.releases import POINTERS, Release
from autocast.common.schemas import ARTICLES, RETRIEVED
from autocast.common.store import Store
from autocast.corpus.settings import CorpusSettings
from autocast.models.cases import load_cases
from autocast.models.evidence import Evidence
from autocast.models.presets import ModelSettings
from autocast.pipeline.status import status
from autocast.pipeline.takedown import take_down
from autocast.pipeline.verify import verify
from autocast.release.hydrate import hydrate
from tests.corpus.crawl import build, publish, response, rows_of, url_of
from tests.release.world import folder_of, questions, rewrite, seal
from tests.support import snapshot
from tests.synthetic import on, put_day, put_questions

COLUMNS = ARTICLES.schema.names[1:]


@pytest.fixture(scope="module")
def maker(tmp_path_factory):
    """A store built from WARCs, one of which was compressed as a whole. Its source is beside it."""
    store = Store(tmp_path_factory.mktemp("maker") / "store")
    source = Path(store.root).with_name("source")
    publish(source, "2020-01-01", [response(name, "2020-01-01") for name in ("ash", "elm", "fir")])
    whole = b"".join(response(name, "2020-01-02") for name in ("oak", "yew"))
    publish(source, "2020-01-02", gzip.compress(whole))
    build(store, source, "2020-01-01", "2020-01-02")
    put_questions(store, questions())
    for day in ARTICLES.digests(store):
        ids = ARTICLES.read(store, day)["article_id"].to_pylist()
        hit = {"question_id": "M1", "bm25": 1.0, "bm25_share": 0.5}
        hits = [hit | {"rank": rank, "article_id": each} for rank, each in enumerate(ids, 1)]
        put_day(store, RETRIEVED, day, hits)
    seal(store, "r1")
    seal(store, "with-text", include_text=True)
    return store


@pytest.fixture
def source(maker, store, tmp_path):
    """A copy of the source. The `store` fixture gets the releases and nothing else."""
    shutil.copytree(Path(maker.root, "releases"), Path(store.root, "releases"))
    return shutil.copytree(Path(maker.root).with_name("source"), tmp_path / "source")


def recover(store, source, name="r1"):
    return hydrate(store, name, CorpusSettings(source=str(source), retry_pause_seconds=0.001))


def articles(store, maker):
    return fetch_articles(store, [row["article_id"] for row in rows_of(maker)], COLUMNS).to_pylist()


def first_warc(source):
    return min(source.rglob("*.warc.gz"))


def test_training_reads_the_makers_text_in_a_store_that_had_only_the_release(
    maker, store, source, cli
):
    def passages(store):
        release, settings = Release.open(store, "r1"), ModelSettings()
        evidence = Evidence.of_release(release, ["train"], settings)
        cases = load_cases(release, "train")["last"]
        return evidence.passages(evidence.best_so_far(cases, 5), settings)

    with pytest.raises(AutocastError, match="release hydrate"):
        passages(store)
    assert (
        "recovered 5" in cli("release", "hydrate", "r1", "--source", source, "--workers", 1).stdout
    )
    assert articles(store, maker) == articles(maker, maker)
    assert passages(store) == passages(maker)
    before = snapshot(store)
    assert recover(store, source).current == 2
    assert snapshot(store) == before


@pytest.mark.parametrize("obeys_ranges", [True, False])
def test_only_the_records_are_asked_of_a_server_that_throttles(
    maker, store, source, serve, obeys_ranges
):
    asked = []

    class Server(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append((self.path, wanted := self.headers["Range"]))
            data = (source / self.path[1:]).read_bytes()
            status = 403 if len(asked) == 2 else 206 if wanted and obeys_ranges else 200
            if status == 206:
                start, end = map(int, wanted.removeprefix("bytes=").split("-"))
                data = data[start : end + 1]
            self.send_response(status)
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

        def log_message(self, *_):
            pass

    assert not recover(store, serve(Server)).failed
    assert articles(store, maker) == articles(maker, maker)
    assert all(wanted for path, wanted in asked if first_warc(source).name in path)


def test_changed_or_missing_pages_fail_their_day_and_the_rest_is_kept(maker, store, source):
    sound = first_warc(source).read_bytes()
    publish(source, "2020-01-01", [response(name, "2020-01-01") for name in ("ash", "elk")])
    max(source.rglob("*.warc.gz")).rename(source / "aside")
    failed = recover(store, source).failed
    assert "2 of 3 articles" in failed["2020-01-01"]
    assert "does not match its hash" in failed["2020-01-01"]
    assert "does not exist" in failed["2020-01-02"]
    assert [row["url"] for row in articles(store, maker)] == [url_of("ash")]

    first_warc(source).write_bytes(sound)
    assert recover(store, source).counts["recovered"] == 2


def test_text_that_was_deleted_or_altered_is_recovered_again(maker, store, source):
    recover(store, source)
    first, second = sorted(Path(store.root, "corpus/hydrated").rglob("*.parquet"))
    second.unlink()
    rows = store.read_table(path := str(first.relative_to(store.root)))
    store.write_table(path, rows.set_column(4, "text", rows["title"]))
    assert recover(store, source).counts["recovered"] == 5
    assert articles(store, maker) == articles(maker, maker)


def test_a_release_with_text_needs_no_source(maker, store, source):
    assert not recover(store, source / "absent", "with-text").failed
    assert articles(store, maker) == articles(maker, maker)


def test_takedowns_remove_hydrated_text_keep_it_out_and_name_releases_each_time(
    maker, store, source
):
    take_down(store, [url_of("ash")])
    assert recover(store, source).counts["taken_down"] == 1
    for removed in (1, 0):
        *_, hydrated, report = take_down(store, [url_of("oak")])
        assert hydrated.counts == {"removed": removed}
        assert report.notes == [
            f"The release {name} pins 1 of the removed articles." for name in ("r1", "with-text")
        ]
        assert list(report.failed) == ["with-text"]
    assert recover(store, source, "with-text").counts["taken_down"] == 2
    assert {row["url"] for row in articles(store, maker)} == set(map(url_of, ("elm", "fir", "yew")))
    assert take_down(store, ["other.example"])[-1].notes == []


def verified(store, mark=False):
    [report] = [each for each in verify(store, mark) if each.stage == "hydrate"]
    return report.current, list(report.failed)


def test_hydrated_text_is_still_verified_after_a_takedown(store, source):
    recover(store, source)
    take_down(store, [url_of("ash")])
    assert verified(store) == (2, [])
    store.write_bytes(hydrated_path(on("2020-01-01")), b"rotten")
    assert verified(store, mark=True) == (1, ["2020-01-01"])
    assert recover(store, source).counts["recovered"] == 2
    assert verified(store) == (2, [])


def test_a_takedown_neither_spares_nor_vouches_for_damaged_text(store, source):
    recover(store, source)
    altered, unreadable = (hydrated_path(on(day)) for day in ("2020-01-01", "2020-01-02"))
    rows = store.read_table(altered)
    store.write_table(altered, rows.set_column(3, "title", rows["host"]))
    store.write_bytes(unreadable, store.read_bytes(unreadable)[:-9])
    store.write_bytes("corpus/hydrated/.DS_Store", b"")
    take_down(store, [url_of("ash"), url_of("oak")])
    assert (store.exists(altered), store.exists(unreadable)) == (False, False)
    assert verified(store) == (0, ["2020-01-01", "2020-01-02"])


def test_a_failed_day_is_settled_once_it_lacks_nothing(store, source):
    publish(source, "2020-01-01", [response(name, "2020-01-01") for name in ("ash", "elk")])
    assert list(recover(store, source).failed) == ["2020-01-01"]
    take_down(store, [url_of("elm"), url_of("fir")])
    assert not recover(store, source).failed
    assert all(stage.is_complete for stage in status(store))
    assert verified(store) == (2, [])


def test_imported_articles_are_named_as_having_no_pointer(release, tmp_path):
    holder = Store(tmp_path / "holder")
    shutil.copytree(folder_of(release), Path(holder.root, "releases/open"))
    assert "9 articles came from tables" in recover(holder, tmp_path, "open").failed["open"]
    assert not recover(release.store, tmp_path, "open").failed


def test_a_failing_source_and_altered_pointers_are_refused_at_once(store, source, serve):
    class Refusing(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(401)

    with pytest.raises(AutocastError, match="HTTP 401"):
        recover(store, serve(Refusing))
    rewrite(Release.open(store, "r1"), POINTERS, lambda rows: rows[1:])
    with pytest.raises(AutocastError, match="has changed"):
        recover(store, source)
