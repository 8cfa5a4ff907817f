import gzip
import os
import zlib
from contextlib import closing, suppress

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from warcio import ArchiveIterator

from autocast.common.errors import AutocastError
from autocast.corpus import guard, members, records
from autocast.corpus.extract import Tally, extract_warcs, read_articles
from autocast.corpus.records import read_responses
from autocast.corpus.settings import CorpusSettings
from tests.corpus.crawl import pack, page, record, response, story, url_of

NAMES = ["one", "two", "three"]
RECORDS = [response(name) for name in NAMES]
OK = "HTTP/1.1 200 OK\r\nContent-Type: text/html"


def read(data, **settings):
    tally = Tally()
    rows = list(read_articles([data], "a.warc.gz", CorpusSettings.load(**settings), tally))
    return rows, tally


def names(rows):
    return [row["url"].rpartition("-")[2] for row in rows]


def split(data, size=1 << 20):
    damage = []
    chunks = [data[at : at + size] for at in range(0, len(data), size)]
    return list(read_responses(chunks, damage.append)), damage


def chunked(body):
    return b"%x;note\r\n%b\r\n%x\r\n%b\r\n0\r\n\r\n" % (90, body[:90], len(body) - 90, body[90:])


@pytest.mark.parametrize(
    ("head", "encode"),
    [
        (f"{OK}\r\nContent-Encoding: gzip\r\nTransfer-Encoding: chunked", bytes),
        (f"{OK}\r\nContent-Length: 12\r\nContent-Encoding: br", bytes),
        (f"{OK}\r\nX-Crawler-Content-Encoding: gzip", bytes),
        ("HTTP/2 200 \r\ncontent-type: text/html", bytes),
        ("HTTP/1.1 200 \r\ncontent-type: TEXT/HTML; charset=no-such-charset", bytes),
        ("HTTP/1.0 200 OK", bytes),
        ("HTTP/1.1 200 OK\r\nContent-Type: application/octet-stream", bytes),
        (OK, gzip.compress),
        (f"{OK}\r\nTransfer-Encoding: Chunked", chunked),
        (f"{OK}\r\nTransfer-Encoding: chunked", lambda body: chunked(gzip.compress(body))),
        (f"{OK}\r\nContent-Encoding: deflate", zlib.compress),
        (f"{OK}\r\nContent-Encoding: deflate", lambda body: zlib.compress(body, wbits=-15)),
        (f"{OK}\r\nContent-Encoding: br", lambda body: pa.compress(body, "brotli", True)),
        (f"{OK}\r\nContent-Encoding: zstd", lambda body: pa.compress(body, "zstd", True)),
    ],
)
def test_the_bytes_decide_and_not_the_headers(head, encode):
    (row,), _ = read(pack([response("one", head=head, body=encode(page("one")))]))
    assert row["text"] == "\n\n".join(story("one"))


def test_each_bad_record_costs_only_itself_and_is_counted():
    bomb = gzip.compress(bytes(records.MAX_RECORD_BYTES + 1), 1)
    bad = [
        ("http_status", response("x", head="HTTP/1.1 404 Not Found")),
        ("not_html", response("x", head="HTTP/1.1 200 OK\r\nContent-Type: image/png", body=b"P")),
        ("bad_crawl_time", response("x", "2008-10-294T05:21:46-0700")),
        ("bad_crawl_time", response("x", "1970-01-01")),
        ("bad_url", response("x", url="https://[broken/")),
        ("not_http", record(b"", url_of("x"), "2020-03-01T00:00:00Z")),
        ("bad_record", response("x", length=100)),
        ("bad_record", response("x", length=2500)),
        ("bad_record", response("x", length=10**12)),
        ("bad_record", response("x", length="many")),
        ("too_large", response("x", body=bomb)),
        ("too_large", response("x", body=bytes(records.MAX_RECORD_BYTES * 2))),
    ]
    for reason, each in bad:
        rows, tally = read(pack([RECORDS[0], each, *RECORDS[1:]]))
        assert (names(rows), tally.counts) == (NAMES, {"articles": 3, reason: 1})


def test_a_wrong_length_near_the_end_spares_the_last_record():
    rows, _ = read(pack([response("x", length=100_000), RECORDS[0]]))
    assert names(rows) == ["one"]


@given(st.integers(1, 700), st.booleans())
def test_offsets_find_each_record_however_the_bytes_arrive(size, is_packed):
    parts = [record(b"GET /", url_of("x"), "2020-03-01T00:00:00Z", "request"), *RECORDS]
    data = pack(parts) if is_packed else b"".join(parts)
    found, damage = split(data, size)
    alone = [data[each.offset : each.offset + each.length] for each in found]
    assert [gzip.decompress(e) if is_packed else e + b"\r\n\r\n" for e in alone] == RECORDS
    assert not damage


def test_a_member_header_may_straddle_two_reads():
    plain = gzip.compress(RECORDS[0])
    named = plain[:3] + b"\x0c" + plain[4:10] + b"\x04\x00sl\x00\x00name\x00" + plain[10:]
    found, damage = split(named * 200, 3)
    assert (len(found), damage) == (200, [])


@pytest.mark.parametrize("largest_member", [300, 1 << 20])
def test_one_gzip_stream_for_all_records_gives_no_offsets(monkeypatch, largest_member):
    monkeypatch.setattr(members, "MAX_MEMBER_BYTES", largest_member)
    monkeypatch.setattr(members, "_FEED_BYTES", 50)
    rows, _ = read(gzip.compress(b"".join(RECORDS)))
    assert (names(rows), {row["offset"] for row in rows}) == (NAMES, {None})


def test_a_cut_at_any_byte_inside_a_member_is_noticed():
    data = pack(RECORDS[:2])
    boundary = len(pack(RECORDS[:1]))
    for cut in set(range(len(data))) - {boundary}:
        found, damage = split(data[:cut])
        assert damage, cut
        assert len(found) == (cut > boundary)


def test_a_flipped_byte_never_changes_a_record_and_spares_the_others():
    data = pack(RECORDS)
    clean = split(data)[0]
    for at in range(clean[1].offset, clean[2].offset):
        found, damage = split(data[:at] + bytes([data[at] ^ 0x55]) + data[at + 1 :])
        assert found == ([clean[0], clean[2]] if damage else clean), at


@given(st.binary(max_size=40), st.integers(0, 3000), st.booleans())
def test_junk_anywhere_gives_at_most_our_own_error(junk, at, is_packed):
    data = b"".join(RECORDS)
    data = data[:at] + junk + data[at + 20 :]
    with suppress(AutocastError):
        assert len(read(pack([data]) if is_packed else data)[0]) >= 1


def test_damage_is_accepted_only_by_name():
    data = pack(RECORDS)[:-30]
    with pytest.raises(AutocastError, match=r"cut off.*--accept-damaged a\.warc\.gz"):
        read(data, accept_damaged="b.warc.gz")
    rows, tally = read(data, accept_damaged="some/folder/a.warc.gz")
    assert (names(rows), len(tally.damage)) == (["one", "two"], 1)
    with pytest.raises(AutocastError, match="XML"):
        read(b"<?xml version='1.0'?><Error>SlowDown</Error>", accept_damaged="a.warc.gz")


def test_a_bad_file_does_not_keep_the_next_from_being_read(tmp_path):
    (tmp_path / "cut.warc").write_bytes(b"".join(RECORDS)[:-500])
    (tmp_path / "whole.warc").write_bytes(response("four"))
    rows = []
    with pytest.raises(AutocastError, match=r"(?s)cut\.warc.*cut off.*absent\.warc"):
        rows.extend(extract_warcs(tmp_path / f"{n}.warc" for n in ("cut", "absent", "whole")))
    assert names(rows) == ["one", "two", "four"]


def test_host_lists_cover_subdomains(monkeypatch):
    monkeypatch.setenv("AUTOCAST_ALLOW_HOSTS", "News.example, https://www.other.example/")
    hosts = ["news.example", "a.news.example", "ads.news.example", "fakenews.example"]
    hosts += ["other.example", "sport.other.example"]
    data = pack(response("x", url=url_of("x", host)) for host in hosts)
    rows, _ = read(data, deny_hosts=["ads.news.example"])
    assert [row["host"] for row in rows] == ["news.example", "a.news.example", "other.example"]


@pytest.mark.parametrize("setting", [{"languages": "english"}, {"deny_hosts": "a.example/sport"}])
def test_a_setting_that_would_match_nothing_is_refused(setting):
    with pytest.raises(AutocastError, match=f"AUTOCAST_{next(iter(setting)).upper()}"):
        CorpusSettings.load(**setting)


def test_a_parser_error_costs_a_page_but_a_broken_parser_fails_the_file(monkeypatch):
    real = guard.extract_page
    monkeypatch.setattr(
        guard, "extract_page", lambda p, *a: real(p, *a) if p.url[-1] != "x" else [][0]
    )
    rows, tally = read(pack([response("x"), *RECORDS]))
    assert (names(rows), tally.counts["unparsable"]) == (NAMES, 1)
    with pytest.raises(AutocastError, match="check the installation"):
        read(pack([response("x")] * 60))


def test_the_guard_survives_code_that_hangs_in_c_or_crashes():
    child = guard.Guard(cpu_seconds=0.2)
    try:
        assert child.call(sum, range(10**14)) == "too_slow"
        assert child.call(os.system, "kill -KILL $PPID") == "crashed"
        with pytest.raises(ValueError, match="invalid literal"):
            child.call(int, "x")
        os.kill(child.call(os.getpid), 9)
        assert child.call(sum, range(4)) == 6
    finally:
        child.close()


def test_a_page_that_misleads_the_limits_meets_the_deadline_outside_a_build(tmp_path, monkeypatch):
    child = guard.Guard(cpu_seconds=0.2)
    monkeypatch.setattr(guard, "_idle", [child])
    # The end tags are only text, so the parser nests 35,000 deep.
    slow = response("x", body=b"<div><textarea></div></textarea>" * 35_000)
    long = response("long", body=page("long") + b"<br>" * 40_000)
    (tmp_path / "a.warc.gz").write_bytes(pack([slow, long, *RECORDS]))
    tally = Tally()
    with closing(child):
        rows = list(extract_warcs([tmp_path / "a.warc.gz"], tally=tally))
    assert (names(rows), tally.counts["too_slow"]) == (["long", *NAMES], 1)


def test_real_files_give_the_responses_that_warcio_finds(shared):
    unusual = {
        "stormcrawler-2016-clipped.warc.gz": (0, True),
        "warcio-example-bad-non-chunked.warc.gz": (1, False),
        "warcio-example-trunc.warc": (0, False),
        "warcio-example-wrong-chunks.warc.gz": (1, False),
    }
    files = sorted((shared / "data/news/warcs").iterdir())
    assert len(files) > len(unusual)
    for path in files:
        found, damage = split(path.read_bytes(), 1000)
        found = [each for each in found if not isinstance(each, str)]
        if path.name in unusual:
            assert (len(found), bool(damage)) == unusual[path.name], path.name
            continue
        with path.open("rb") as file:
            iterator = ArchiveIterator(file, no_record_parse=True)
            expected = [
                (each.raw_stream.read(), iterator.get_record_offset(), iterator.get_record_length())
                for each in iterator
                if each.rec_type == "response"
            ]
        assert ([each[1:] for each in found], damage) == (expected, []), path.name
