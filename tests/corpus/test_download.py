import gzip
import socket
import struct
import threading
import time
from datetime import date
from functools import partial
from http.server import BaseHTTPRequestHandler

import pytest

from autocast.common.errors import AutocastError
from autocast.common.store import Store
from autocast.corpus import download
from autocast.corpus.build import build_days
from autocast.corpus.listing import list_days
from autocast.corpus.pending import pending_days
from autocast.corpus.settings import CorpusSettings
from tests.corpus.crawl import build, pack, publish, response, rows_of, stored
from tests.support import free_port

DAY = "2020-03-02"
RECORDS = [response(name, DAY) for name in ("one", "two", "three", "four")]
ONE_RECORD = len(pack(RECORDS[:1]))
XML = b'<?xml version="1.0"?><Error><Code>SlowDown</Code></Error>'


@pytest.fixture
def source(tmp_path):
    publish(tmp_path / "source", DAY, RECORDS)
    publish(tmp_path / "source", DAY, [response("other", DAY)], number=1)
    return tmp_path / "source"


@pytest.fixture
def clean_rows(source, tmp_path):
    build(Store(tmp_path / "clean"), source, DAY)
    return rows_of(Store(tmp_path / "clean"))


def faulty(source, faults, suffix="00000.warc.gz", starts=None):
    """A handler that serves the folder, with one of `faults` for each request of one file."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            file = source / self.path.lstrip("/")
            fault = faults.pop(0) if faults and file.name.endswith(suffix) else None
            if isinstance(fault, int) or not file.exists():
                return self.reply(fault or 404, XML, {"Content-Length": len(XML)})
            data = file.read_bytes()
            flipped = data[:700] + bytes([data[700] ^ 1]) + data[701:] if fault == "flip" else b""
            data = {"xml": XML, "empty": b"", "short": data[:-9], "flip": flipped}.get(fault, data)
            start = int(self.headers.get("Range", "bytes=0-")[6:-1]) * (fault != "no range")
            if starts is not None and file.name.endswith(suffix):
                starts.append(start)
            if start and start >= len(data):
                return self.reply(416, b"", {})
            headers = {"ETag": '"new"' if fault == "changed" else '"old"'}
            if fault != "no length":
                headers["Content-Length"] = len(data) - start
            if start:
                headers["Content-Range"] = f"bytes {start}-{len(data) - 1}/{len(data)}"
            is_cut = fault in ("cut", "reset", "stall", "no length")
            if fault != "silence":
                end = start + ONE_RECORD if is_cut else None
                self.reply(206 if start else 200, data[start:end], headers)
            if fault in ("stall", "silence"):
                self.rfile.read(1)
            if fault == "reset":
                self.connection.setsockopt(
                    socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0)
                )
                self.connection.close()
            return None

        def reply(self, status, body, headers):
            self.send_response(status)
            for name, value in (headers | ({"Retry-After": 7} if status == 429 else {})).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    return Handler


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(download, "time", type("Clock", (), {"sleep": taken.append}))
    return taken


@pytest.mark.parametrize(
    "faults",
    [
        [503, 429, 403],
        ["cut", 500, "cut", 503, "cut", 503],
        ["reset", "reset"],
        ["stall"],
        ["silence"],
        ["cut", "no range"],
        ["no length"] * 6,
    ],
    ids=str,
)
@pytest.mark.usefixtures("pauses")
def test_a_passing_fault_ends_in_the_rows_of_a_clean_run(store, serve, source, clean_rows, faults):
    stall = 0.5 if {"stall", "silence"} & set(faults) else 30
    warcs, _ = build(store, serve(faulty(source, list(faults))), DAY, stall_seconds=stall)
    assert not warcs.failed
    assert rows_of(store) == clean_rows


def test_a_download_resumes_where_it_stopped_and_backs_off(store, serve, source, pauses):
    starts = []
    address = serve(faulty(source, ["cut", 503, 503, 429], starts=starts))
    build(store, address, DAY, retry_pause_seconds=0.5, download_retries=5)
    assert starts == [0, ONE_RECORD]
    assert pauses == pytest.approx([0.5, 1, 2, 7], rel=0.25)


@pytest.mark.parametrize(
    ("faults", "cause"),
    [
        (["xml"], "XML"),
        (["empty"], "empty"),
        (["short"], "cut off"),
        (["flip"], "gzip member"),
        ([404], "does not exist"),
        ([401], "HTTP 401"),
        ([503] * 4, "HTTP 503"),
        (["cut", "changed"], "changed"),
    ],
    ids=str,
)
def test_a_bad_download_is_named_and_stays_pending(store, serve, source, clean_rows, faults, cause):
    address = serve(faulty(source, list(faults)))
    warcs, _ = build(store, address, DAY)
    ((unit, error),) = warcs.failed.items()
    assert (unit, cause in error) == ("CC-NEWS-20200302010000-00000.warc.gz", True)
    assert stored(store) == [(DAY, "other")]

    warcs, _ = build_days(store, pending_days(store), CorpusSettings(source=address))
    assert (warcs.built, pending_days(store)) == ([unit], [])
    assert rows_of(store) == clean_rows


def test_accepting_damage_does_not_accept_a_broken_connection(store, serve, source):
    address = serve(faulty(source, ["cut", 503, 503, 503]))
    warcs, _ = build(store, address, DAY, accept_damaged="CC-NEWS-20200302010000-00000.warc.gz")
    assert len(warcs.failed) == 1


@pytest.mark.parametrize("faults", [[503] * 4, ["xml"], ["empty"], ["short"]], ids=str)
def test_a_listing_that_cannot_be_had_is_a_failure_and_no_gap(store, serve, source, faults):
    warcs, _ = build(store, serve(faulty(source, list(faults), "warc.paths.gz")), DAY)
    assert (list(warcs.failed), warcs.notes) == (["listing 2020-03"], [])
    assert pending_days(store) == [date(2020, 3, 2)]


def test_a_month_with_no_listing_is_a_gap(store, serve, source):
    warcs, _ = build(store, serve(faulty(source, [])), DAY, "2020-04-10")
    assert warcs.notes == ["The crawl has no files for 39 of the days: 2020-03-03 to 2020-04-10."]
    assert (warcs.failed, pending_days(store)) == ({}, [])


def test_a_dead_source_is_given_up_soon_and_its_password_is_not_shown(store, pauses):
    address = f"http://me:hunter2@127.0.0.1:{free_port()}"
    warcs, _ = build(store, address, "2020-01-02", "2020-12-31", download_retries=30)
    assert (len(warcs.failed), len(pauses)) == (12, 9)
    assert "hunter2" not in str(warcs)


def test_a_listing_may_name_itself_but_nothing_outside_the_source(source):
    listing = source / "crawl-data/CC-NEWS/2020/03/warc.paths.gz"
    read = partial(list_days, CorpusSettings(source=str(source)), [date(2020, 3, 2)])
    lines = gzip.decompress(listing.read_bytes())
    listing.write_bytes(gzip.compress(lines + b"\r\ncrawl-data/CC-NEWS/2020/03/warc.paths.gz\n"))
    assert len(read().paths) == 2
    listing.write_bytes(gzip.compress(b"../" + lines))
    assert "not the path of a CC-NEWS file" in read().failed["2020-03"]
    listing.unlink()
    assert len(read().paths) == 2


def test_a_folder_that_is_no_source_is_an_error(store, tmp_path):
    with pytest.raises(AutocastError, match="has no folder crawl-data/CC-NEWS"):
        build(store, tmp_path / "mistyped", DAY)


def test_reading_ahead_is_bounded_and_stops_with_its_reader(tmp_path, monkeypatch):
    fetched = []
    monkeypatch.setattr(
        download._StoredFile, "read_from", lambda *_: (fetched.append(1) or b"x" for _ in range(99))
    )
    before = set(threading.enumerate())
    chunks = download.download(CorpusSettings(source=str(tmp_path)), "file")
    next(chunks)
    time.sleep(0.05)
    (thread,) = set(threading.enumerate()) - before
    chunks.close()
    thread.join(30)
    assert not thread.is_alive()
    assert len(fetched) < 10


def test_an_s3_source_that_refuses_the_signature_is_an_error(store, s3_store, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    with pytest.raises(AutocastError, match="AWS credentials"):
        build(store, s3_store.root, DAY)


def test_a_signed_s3_source_builds_an_s3_store(s3_store, source, clean_rows):
    for file in source.rglob("*.gz"):
        s3_store.write_bytes(str(file.relative_to(source)), file.read_bytes())
    build(s3_store, s3_store.root, "2020-02-20", DAY)
    assert rows_of(s3_store) == clean_rows
    assert s3_store.names("staging/corpus") == []
    assert [report.built for report in build(s3_store, s3_store.root, DAY)] == [[], []]
