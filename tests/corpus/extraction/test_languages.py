"""Decoding, language identification and the newspaper3k extractor."""

import socket

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.synthetic import on

TEXTS = {
    "de": "Der Hafenrat hat am Montag beschlossen, die nördliche Mauer neu zu bauen. Die Arbeiten "
    "sollen nach der Saison beginnen und ungefähr zwei Jahre dauern, sagte die Vorsitzende.",
    "ru": "Совет порта в понедельник решил заново построить северную стену. Работы начнутся после "
    "окончания сезона и продлятся около двух лет, сообщила председатель совета.",
    "ja": "港の評議会は月曜日、北側の防波堤を建て直すことを決めた。"
    "工事は漁の季節が終わってから始まり、"
    "およそ二年かかる見通しだと議長は述べた。費用の大部分は借り入れでまかなわれる予定である。",
}
ENGLISH = frozenset({"en"})


@pytest.mark.parametrize("language", TEXTS)
@pytest.mark.parametrize("declares_it", [True, False])
def test_the_text_decides_the_language(site, language, declares_it):
    texts = [f"{TEXTS[language]} {number}." for number in range(5)]
    html = site.html(site.paragraphs(texts), lang=language if declares_it else "en")
    found = site.extract(html, languages=frozenset({language}))
    assert (found.language, found.text) == (language, "\n\n".join(texts))
    assert site.extract(html, languages=ENGLISH) == "language"


def test_english_on_a_site_that_declares_german_is_kept(site):
    assert site.extract(site.html(lang="de-DE"), languages=ENGLISH).language == "en"


@pytest.mark.parametrize(
    ("language", "codec", "header", "declared"),
    [
        ("de", "cp1252", "ISO-8859-1", None),
        ("de", "cp1252", None, "windows-1252"),
        ("de", "utf-8", None, None),
        ("de", "utf-8-sig", "utf-8", None),
        ("ru", "cp1251", None, None),
        ("de", "utf-8", "no-such-charset", None),
        ("de", "utf-8", "utf-8", "iso-8859-1"),
        ("de", "utf-8-sig", "iso-8859-1", None),
        ("ru", "cp1251", '"windows-1251"', "utf-8"),
        ("ru", "cp1251", "none", "windows-1251"),
        ("ru", "utf-16", None, None),
        ("ja", "shift_jis", None, "Shift_JIS"),
    ],
)
def test_encodings(site, language, codec, header, declared):
    head = f'<meta charset="{declared}">' if declared else ""
    html = site.html(site.paragraphs([TEXTS[language]]), head).encode(codec)
    content_type = f"text/html; charset={header}" if header else None
    assert site.extract(html, content_type=content_type).text == TEXTS[language]


def test_latin_1_means_windows_1252_as_in_browsers(site):
    text = f"“Yes” – {site.story[0]}"
    html = site.html(site.paragraphs([text])).encode("cp1252")
    assert site.extract(html, content_type="text/html; charset=iso-8859-1").text == text


def test_a_bad_byte_costs_one_character(site):
    html = site.html().encode().replace(b"herring", b"h\xffrring")
    found = site.extract(html, content_type="text/html; charset=UTF-8")
    assert found.text == site.text.replace("herring", "h\ufffdrring")


BAD_UTF8 = [b"\xff", b"\xc3", b"\xe2\x80", b"\xf0\x9f\x98", b"\xed\xa0\x80", b"\xc0\xbc", b"\x80"]


@settings(max_examples=150)
@given(st.lists(st.tuples(st.integers(0), st.sampled_from(BAD_UTF8)), min_size=1, max_size=20))
def test_bad_utf_8_reads_the_same_whether_or_not_it_is_decoded_first(site, insertions):
    head = '<meta property="article:published_time" content="2020-03-16T10:00:00Z">'
    html = site.html(head=head).encode()
    for position, bad in insertions:
        html = html[: position % len(html)] + bad + html[position % len(html) :]
    undecoded = site.extract(html, content_type="text/html; charset=utf-8")
    assert undecoded == site.extract(html, content_type='text/html; charset="utf-8"')


def test_newspaper_reads_the_same_page_without_the_network(site, monkeypatch):
    attempts = []
    monkeypatch.setattr(socket, "getaddrinfo", lambda *address, **_: attempts.append(address) or [])
    head = (
        '<meta property="article:published_time" content="2020-03-16T10:00:00Z">'
        '<meta property="og:image" content="http://127.0.0.1:9/wall.jpg">'
    )
    found = site.extract(site.html(head=head), languages=ENGLISH, extractor="newspaper")
    assert (found.title, found.text, found.claimed_day) == (site.title, site.text, on("2020-03-16"))
    assert attempts == []


@pytest.mark.parametrize("language", TEXTS)
def test_newspaper_reads_other_languages(site, language):
    html = site.html(site.paragraphs([TEXTS[language]] * 3), lang=language)
    assert TEXTS[language] in site.extract(html, extractor="newspaper").text
