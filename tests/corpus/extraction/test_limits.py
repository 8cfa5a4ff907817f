"""The limits, the cutting that precedes parsing, and pages that are broken in arbitrary ways."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autocast.corpus.extraction.limits import (
    MAX_BYTES,
    MAX_DEPTH,
    MAX_NAMES,
    MAX_TAGS,
    NEEDS_DEADLINE,
    refusal,
)
from autocast.corpus.extraction.trimming import trim

LONG = "x" * 2000
MANY = 20_000


def numbered(template, count):
    return "".join(template.format(number) for number in range(count))


REFUSED = {
    "bytes": (" " * MAX_BYTES, "too_large"),
    "tags": ("<br>" * MAX_TAGS, "too_large"),
    "attributes": (f"<div {numbered('a{}=1 ', MAX_NAMES + 1)}>", "too_large"),
    "attributes holding <": ("<div " + numbered('a{}="<" ', MANY) + ">", "too_large"),
    "kinds of tag": (numbered("<t{0}></t{0}>", MANY), "too_large"),
    "nesting": ("<DIV>" * MANY + "</DIV>" * MANY, "too_deep"),
    "nesting around prose": ("<div>" * MAX_DEPTH + f"<p>{LONG}</p>", "too_deep"),
    "stray end tags": ("<div></span>" * MANY, "too_deep"),
    "unclosed formatting": ("<p>" + numbered("<b id={}>", 900) + "<p>x" * 900, "too_deep"),
    "nested paragraphs": ("<p><object>" * 500 + LONG * 100, "too_deep"),
}
ACCEPTED = {
    "table": "<table>" + "<tr><td>1<td><b class=a><i>2</i></b>" * 5000 + "</table>",
    "drawing": "<svg>" + '<path d="M0 0"/>' * MANY + "</svg>",
    "script": "<SCRIPT>" + "if (a<b ) c='<div>';" * MANY + "</SCRIPT>",
    "unclosed fonts": "<font size=2><br>" * 1500,
    "inline image": f'<img src="data:,{LONG * 1000}">',
}


@pytest.mark.parametrize("name", REFUSED)
def test_pages_past_a_limit_are_refused(site, name):
    markup, reason = REFUSED[name]
    assert site.read(markup) == reason


@pytest.mark.parametrize(
    ("markup", "may_be_slow"),
    [
        ("<div " + numbered('a{0} b{0} c{0} d{0}="<" ', 25_000) + ">", True),
        (numbered('<b id="{}</b>">', 1000) + "<p>x" * 5000, True),
        (ACCEPTED["inline image"], False),
    ],
    ids=["attributes", "formatting", "inline image"],
)
def test_only_markup_that_might_be_slow_needs_a_deadline(markup, may_be_slow):
    assert refusal(markup.encode(), has_deadline=False) == (NEEDS_DEADLINE if may_be_slow else None)


@pytest.mark.parametrize("name", ACCEPTED)
def test_large_ordinary_pages_are_read(site, name):
    article = f"<article><h1>{site.title}</h1>{site.paragraphs()}</article>"
    assert site.read(article + ACCEPTED[name]).text == site.text


@pytest.mark.parametrize(
    ("markup", "left"),
    [
        (f"a<script async>{LONG}<style></script>b<style>c</style>d", "abd"),
        (f"a<footer><nav>{LONG}</nav><script>{LONG}</script></footer>b", "ab"),
        (f"<nav><div><nav>{LONG}</nav></div></nav>", "<nav><div></div></nav>"),
        (f"<aside><h1>a</h1><nav>{LONG}</nav></aside>", "<aside><h1>a</h1></aside>"),
    ],
    ids=["raw text", "furniture", "nested", "headline"],
)
def test_what_is_cut(markup, left):
    assert trim(f"{markup}<br>end".encode()) == f"{left}<br>end".encode()


@pytest.mark.parametrize(
    "markup",
    [
        f'<footer><script type="application/ld+json">{LONG}</script></footer>',
        f'<footer>{LONG}<script type="application/ld+json">1</script></footer>',
        f"<!-- <script src=a> --><p>{LONG}</p><script></script>",
        f"<nav-bar>{LONG}</nav-bar>",
        f"<aside><p>{LONG}",
    ],
    ids=["JSON-LD", "short JSON-LD", "commented out", "other name", "unclosed"],
)
def test_what_is_not_cut(markup):
    assert trim(f"{markup}<br>end".encode()) == f"{markup}<br>end".encode()


FRAGMENTS = st.sampled_from(
    [
        *(
            f"<{slash}{name}>".encode()
            for name in ("p", "a", "h1", "nav", "script", "table", "svg", "template", "body")
            for slash in ("", "/")
        ),
        b"<!--",
        b"<frameset>",
        b"<div class id hidden style>",
        b"<meta name content><time datetime>",
        b'<meta name="pubdate" content="9999-12-31T23:59:59-23:00">',
        b'<script type="application/ld+json">[1,{"@type":[],"headline":"\\ud800"}]</script>',
    ]
)


@settings(max_examples=300)
@given(st.lists(st.tuples(st.integers(0, 3000), FRAGMENTS | st.binary(max_size=6))), st.integers(0))
def test_a_damaged_page_gives_a_reason_or_storable_text(site, insertions, cut):
    html = site.html(byline="<p>16 March 2020</p>").encode()
    for position, fragment in insertions:
        html = html[:position] + fragment + html[position:]
    found = site.extract(html[: len(html) - cut % 1500])
    if not isinstance(found, str):
        assert all(text and text == text.strip() for text in found.text.split("\n\n"))
        assert b"\0" not in (found.title + found.text).encode()
