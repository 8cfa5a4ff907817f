import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autocast.corpus.extraction.date_text import date_in_url, find_date, read_timestamp
from tests.synthetic import at, on


def linked(**fields):
    thing = json.dumps({"@type": "NewsArticle"} | fields)
    return f'<script type="application/ld+json">{thing}</script>'


def meta(name, content):
    return f'<meta property="{name}" content="{content}">'


@pytest.mark.parametrize(
    "text",
    [
        "Posted March 4th, 2020 by Ada",
        "Wed, 04 Mar 2020",
        "Mar. 4, 2020",
        "4. März 2020",
        "4 de marzo de 2020",
        "4 марта 2020",
        "2020年3月4日",
        "2020. 03. 04",
        "04.03.2020",
        "04/03/20",
    ],
)
def test_ways_to_write_a_day(text):
    assert find_date(text, day_first=True).day == on("2020-03-04")


@pytest.mark.parametrize(
    "text",
    ["doi:10.1101/2020.03.04.976167", "March 2020", "31.02.2020", "10.1.12.20", "Gate 4 2020"],
)
def test_what_is_no_day(text):
    assert find_date(text, day_first=True) is None


@pytest.mark.parametrize(
    "value",
    [
        "2020-03-04T15:30:00Z",
        "2020-03-04T10:30:00-0500",
        "Wed, 04 Mar 2020 15:30:00 GMT",
        "March 4, 2020 at 10:30 a.m. EST",
        "4 March 2020 9:00 PM GMT+05:30",
        "1583335800000",
    ],
)
def test_ways_to_write_an_instant(value):
    assert read_timestamp(value, day_first=False).moment == at("2020-03-04T15:30")


@pytest.mark.parametrize(
    ("path", "day"),
    [
        ("/2020/03/04/sea-wall", "2020-03-04"),
        ("/news/2020/mar/04/sea-wall", "2020-03-04"),
        ("/2020/03/17-ways-to-build-a-wall", None),
        ("/2020/03/1745/sea-wall", None),
        ("/news/2020/03/12", None),
        ("/story/20200304", None),
        ("/doi/10.1000/2020/03/04/full", None),
    ],
)
def test_article_numbers_and_dois_in_urls_are_not_dates(path, day):
    claim = date_in_url(f"https://post.example{path}")
    assert (claim and claim.day) == (day and on(day))


@pytest.mark.parametrize(
    ("head", "byline"),
    [
        (linked(datePublished="2020-03-16"), ""),
        (linked(datePublished="0001-01-01T00:00:00+01:00"), "<p>16 March 2020</p>"),
        (linked(datePublished="2020-03-16", comment={"datePublished": "2020-03-19"}), ""),
        ('<script type="application/ld+json">{"datePublished": "2020-03-16",}</script>', ""),
        (meta("article:published_time", "2020-03-16"), ""),
        (meta("article:expiration_time", "2020-03-01") + meta("pubdate", "20200316"), ""),
        ("", '<time itemprop="datePublished" datetime="2020-03-16">Monday</time>'),
        ("", "<b>Updated</b> <i>March 18, 2020</i> <b>Published</b> <i>March 16, 2020</i>"),
        ("", "<p>File photo, 2 May 2011</p><p>By Ada Quill | 16 March 2020</p>"),
        ("", '<script>expires = "2020-03-01"</script><time datetime="2020-03-16">Monday</time>'),
    ],
)
def test_where_a_page_states_its_day(site, head, byline):
    found = site.read(head=head, byline=byline)
    assert (found.claimed_day, found.published_at) == (on("2020-03-16"), at("2020-03-16"))


def test_a_page_with_no_date_gets_none_from_its_text_or_its_crawl(site):
    found = site.read(site.paragraphs([f"On 2 May 2011 it rained. {site.story[0]}", *site.story]))
    assert (found.claimed_day, found.published_at, found.modified_at) == (None, None, None)


@pytest.mark.parametrize(
    ("stamp", "byline", "day"),
    [
        ("2020-03-16T21:00:00-05:00", "", "2020-03-16"),
        ("2020-03-17T02:00:00Z", "<p>March 16, 2020</p>", "2020-03-16"),
        ("2020-03-17T02:00:00Z", "<p>March 2, 2020</p>", "2020-03-17"),
    ],
)
def test_the_day_is_the_publishers_and_the_time_is_utc(site, stamp, byline, day):
    found = site.read(head=linked(datePublished=stamp), byline=byline)
    assert (found.claimed_day, found.published_at) == (on(day), at("2020-03-17T02:00"))
    assert found.published_at.tzinfo is UTC


@pytest.mark.parametrize(
    ("byline", "day"),
    [
        ("<p>Updated 16 March 2020</p>", "2020-03-16"),
        ("<p>2 May 2016</p><p>Updated 16 March 2020</p>", "2016-05-02"),
        ("", "2016-05-02"),
    ],
)
def test_a_reissued_article_claims_the_day_that_it_shows(site, byline, day):
    head = linked(datePublished="2016-05-02", dateModified="2020-03-16")
    found = site.read(head=head, byline=byline)
    assert found.claimed_day == on(day)
    assert (found.published_at, found.modified_at) == (at("2016-05-02"), at("2020-03-16"))


@pytest.mark.parametrize(
    ("host", "lang", "day"),
    [("a.example", "en-US", "2020-02-03"), ("a.example", "en-GB", "2020-03-02")],
)
def test_slashes_follow_the_locale(site, host, lang, day):
    html = site.html(byline="<p>02/03/2020</p>", lang=lang)
    assert site.extract(html, f"https://{host}/wall").claimed_day == on(day)


def test_a_future_claim_gives_way_to_a_possible_one(site):
    head = linked(datePublished="2021-01-01", dateModified="2021-01-01")
    found = site.read(head=head + meta("article:published_time", "2020-03-16"))
    assert (found.published_at, found.modified_at) == (at("2020-03-16"), None)


@given(
    st.datetimes(datetime(2020, 3, 19), datetime(2020, 3, 23)),  # noqa: DTZ001
    st.sampled_from(["", "Z", "+14:00", "-11:00"]),
    st.sampled_from(["autocast", "newspaper"]),
)
def test_nothing_later_than_the_crawl_is_kept(site, moment, zone, extractor):
    stamp = moment.isoformat() + zone
    head = meta("article:published_time", stamp) + meta("article:modified_time", stamp)
    html = site.html(head=head, byline=f"<p>{moment:%d %B %Y}</p>")
    found = site.extract(html, crawled_at="2020-03-20T12:00", extractor=extractor)
    assert all(t <= at("2020-03-20T12:00") for t in (found.published_at, found.modified_at) if t)
    assert found.claimed_day is None or found.claimed_day <= on("2020-03-20")
