import gzip
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler

import pytest

from autocast.common.http import USER_AGENT
from autocast.questions.fetch import client as client_module
from autocast.questions.fetch.client import (
    BadResponseError,
    Client,
    ComeBackLaterError,
    RefusedError,
)
from autocast.questions.fetch.paging import MAX_PAGES, Page, walk
from autocast.questions.fetch.settings import FetchSettings
from tests.questions.fetch.sites import Site, reply


@pytest.fixture
def site(serve):
    return Site(serve)


@pytest.fixture
def waits():
    return []


@pytest.fixture
def get(site, waits):
    client = Client(site.url, FetchSettings(fetch_requests_per_minute=6), waits.append)
    client.authorization = "Token synthetic"
    return lambda path="/a", **query: client.get(path, query, accept="text/html")


def about(*seconds):
    return pytest.approx(list(seconds), abs=2)


def test_it_names_itself_and_keeps_its_pace(site, get, waits):
    get()
    get()
    robots, first, _ = site.requests
    assert first.headers["User-Agent"] == robots.headers["User-Agent"] == USER_AGENT
    assert "Accept-Language" not in first.headers
    assert "Authorization" not in robots.headers
    assert waits == about(0, 10, 10)


@pytest.mark.parametrize(
    ("rules", "is_allowed"),
    [
        ("User-agent: *\nDisallow: /a", False),
        ("\ufeffUser-agent: *\nDisallow: /*?page=", False),
        ("User-agent: *\nDisallow: /\nAllow: /a", True),
        ("User-agent: *\nDisallow: /a$", True),
        ("User-agent: autocast\nDisallow: /\n\nUser-agent: *\nAllow: /", False),
        ("User-agent: OtherBot\nDisallow: /", True),
    ],
)
def test_robots_rules(site, get, rules, is_allowed):
    site.robots = reply(rules)
    if is_allowed:
        get(page=2)
    else:
        with pytest.raises(RefusedError, match=r"robots\.txt forbids"):
            get(page=2)
    assert site.asked("/a") == ["/a"] * is_allowed


def test_an_unreachable_robots_file_forbids_everything(site, get):
    site.robots = reply(status=503)
    with pytest.raises(RefusedError, match="until it can be read"):
        get()
    assert set(site.asked()) == {"/robots.txt"}


def test_crawl_delay_slows_it_from_the_first_request(site, get, waits):
    site.robots = reply("User-agent: *\nCrawl-delay: 45")
    get()
    assert waits == about(0, 45)


def test_a_redirect_is_held_to_robots_rules(site, get):
    site.robots = reply("User-agent: *\nDisallow: /private")
    site.faults["/a"] = [reply(status=302, Location="/private")]
    with pytest.raises(RefusedError, match="forbids"):
        get()
    assert site.asked("/private") == []


def test_nothing_follows_a_redirect_to_another_site(site, get, serve):
    other = Site(serve)
    site.faults["/a"] = [reply(status=307, Location=f"{other.url}/b?secret=1")]
    with pytest.raises(RefusedError, match="another site") as raised:
        get()
    assert other.requests == []
    assert "secret" not in str(raised.value)


def test_neither_netrc_nor_a_proxy_sees_or_changes_the_token(site, serve, monkeypatch, tmp_path):
    proxy = Site(serve)
    (tmp_path / "netrc").write_text("default login someone password something")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setenv("http_proxy", proxy.url)
    monkeypatch.setenv("no_proxy", "")
    client = Client(site.url, FetchSettings())
    client.authorization = "Token synthetic"
    client.get("/a", accept="text/html")
    assert [each.headers.get("Authorization") for each in site.requests] == [
        None,
        "Token synthetic",
    ]
    assert proxy.requests == []


def test_retry_after_is_obeyed_as_seconds_and_as_a_date(site, get, waits):
    later = formatdate(time.time() + 300, usegmt=True)
    site.faults["/a"] = [reply(status=429, Retry_After=90), reply(status=503, Retry_After=later)]
    assert get().body == b"fine"
    assert waits[2:] == pytest.approx([90, 300], abs=6)


def test_a_long_retry_after_stops_it_rather_than_being_cut_short(site, get):
    site.faults["/a"] = [reply(status=429, Retry_After=3600)]
    with pytest.raises(ComeBackLaterError, match="1:00:00"):
        get()
    assert site.asked("/a") == ["/a"]


@pytest.mark.parametrize(("status", "error"), [(429, RefusedError), (500, BadResponseError)])
def test_it_backs_off_and_gives_up(site, get, waits, status, error):
    site.faults["/a"] = [reply(status=status, Retry_After="soon")] * 9
    with pytest.raises(error, match=f"HTTP {status}, 5 times"):
        get()
    assert waits[2:] == about(10, 20, 40, 80)


@pytest.mark.parametrize("status", [401, 403, 406, 451])
def test_a_refusal_is_not_retried(site, get, status):
    site.faults["/a"] = [reply(status=status)]
    with pytest.raises(RefusedError, match=f"HTTP {status}"):
        get()
    assert site.asked("/a") == ["/a"]


def test_a_cut_response_is_asked_for_again(site, get):
    site.faults["/a"] = [reply("fi", Content_Length=4)]
    assert get().body == b"fine"


@pytest.mark.parametrize("status", [200, 302])
def test_size_is_bounded_after_decompression(site, get, monkeypatch, status):
    monkeypatch.setattr(client_module, "MAX_RESPONSE_BYTES", 1 << 20)
    bomb = gzip.compress(bytes(2 << 20))
    site.faults["/a"] = [reply(bomb, status, Content_Encoding="gzip", Location="/b")]
    with pytest.raises(BadResponseError, match="more than 1 MiB"):
        get()


def test_a_response_that_never_ends_times_out(serve):
    class Drip(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response_only(200)
            self.end_headers()
            with pytest.raises(ConnectionError):  # noqa: PT012
                while True:
                    self.wfile.write(b"#")
                    time.sleep(0.005)

    client = Client(serve(Drip), FetchSettings(fetch_timeout_seconds=0.05), lambda _: None)
    with pytest.raises(RefusedError, match=r"Timeout"):
        client.get("/a", accept="text/html")


def test_redirect_loops_end(site, get):
    site.faults["/a"] = [reply(status=302, Location="/a")] * 20
    with pytest.raises(BadResponseError, match="redirects more than"):
        get()


def test_paging_loops_end():
    with pytest.raises(BadResponseError, match="repeat themselves"):
        list(walk("the list", lambda n: Page([1, 2], None, n + 1), 0))
    with pytest.raises(BadResponseError, match=f"more than {MAX_PAGES:,} pages"):
        list(walk("the list", lambda n: Page([n], None, n + 1), 0))
