import pytest

DECLARED = '<meta property="article:published_time" content="2020-03-16">'
COOKIES = (
    "<p>We and our 214 partners use cookies to store and access information on a device, to "
    "measure adverts and to learn about the audience of this site.</p>"
    "<p>Choose Accept all to agree, or Reject all if you do not. You can withdraw your consent at "
    "any time in the privacy settings.</p><button>Accept all</button>"
)


def teasers(template, count=12):
    return "".join(
        template.format(
            link=f'<a href="/news/{n}">Harbour story number {n} has a headline of its own</a>',
            summary=f"This is the summary of harbour story {n}, which tells the readers of the "
            "front just enough about the matter to make them want the rest of it.",
        )
        for n in range(count)
    )


@pytest.mark.parametrize(
    "template",
    [
        "<article><h2>{link}</h2><p>{summary}</p></article>",
        "<h3>{link}</h3><p>{summary}</p>",
        '<div class="card"><div>{link}</div><div class="text"><p>{summary}</p></div></div>',
        '<div class="teaser"><h2>{link}</h2><p class="excerpt">{summary}</p></div>',
        "<li>{link}<p>{summary}</p><span>2 hours ago</span></li>",
        '<a href="/x"><h3>One more harbour story with a headline</h3><p>{summary}</p></a>',
        '<article><header><h2>{link}</h2></header><div class="entry-content"><p>{summary}</p>'
        "<p>{summary} Again.</p></div></article>",
    ],
)
@pytest.mark.parametrize("heading", ["<h1>Harbour news</h1>", ""])
def test_section_fronts(site, heading, template):
    assert site.read(heading + teasers(template), title="Harbour news") == "section_front"


@pytest.mark.parametrize("main", [teasers("<h3>{link}</h3><p>{summary}</p>"), "<p>Welcome!</p>"])
def test_a_home_page_is_a_front_even_if_marked_as_an_article(site, main):
    assert site.extract(site.html(main, DECLARED), "https://post.example/") == "section_front"


def test_a_declared_list_of_links_with_comments_is_an_article(site):
    found = site.read(teasers("<h3>{link}</h3><p>{summary}</p>"), DECLARED)
    assert found.text.count("This is the summary") == 12


@pytest.mark.parametrize(
    ("title", "main"),
    [
        ("Page not found", "<h1>Oops</h1><p>Try the search box, or go back to the front.</p>"),
        ("404", teasers("<h3>{link}</h3><p>{summary}</p>")),
        ("Error 503 Service Unavailable", ""),
        ("Just a moment...", "<p>Checking your browser before you reach the site.</p>"),
        ("Seite nicht gefunden", "<p>Leider gibt es diese Seite nicht mehr.</p>"),
        (
            "Ellery Post",
            "<p>Sorry, the page you are looking for has been moved or no longer exists. Please "
            "check the address and try again.</p>",
        ),
    ],
)
def test_error_pages(site, title, main):
    assert site.read(main, title=title) == "error_page"


@pytest.mark.parametrize(
    "main",
    [
        f"<h1>Before you continue</h1>{COOKIES}",
        f'<div class="consent-wall" role="dialog">{COOKIES}</div>',
        "<p>Wir und unsere Partner verwenden Cookies, um Inhalte und Werbung anzupassen. Dafür "
        "brauchen wir Ihre Zustimmung.</p>",
    ],
)
def test_consent_walls(site, main):
    assert site.read(main, title="Ellery Post") == "consent_wall"


@pytest.mark.parametrize(
    "prompt",
    [
        "<p>Subscribe now to continue reading.</p>",
        '<div class="subscription-box"><h3>This article is for subscribers only</h3></div>',
        "<aside>You have reached your limit of free articles this month.</aside>",
        "<p>Already a subscriber? <a href='/in'>Log in</a></p>",
        "<p>To read the full story, please sign in or register.</p>",
        '<script type="application/ld+json">{"isAccessibleForFree": false}</script>',
    ],
)
def test_paywall_stubs(site, prompt):
    opening = site.paragraphs([site.story[0], site.story[1][:90] + "…"])
    main = f"<article><h1>{site.title}</h1><div>{opening}</div>{prompt}</article>"
    assert site.read(main, DECLARED) == "paywall"


@pytest.mark.parametrize("html", [b"", b"\x00\xff" * 50, b"<frameset></frameset>", b"<p>Soon.</p>"])
def test_pages_with_no_text(site, html):
    assert site.extract(html) == "no_text"


@pytest.mark.parametrize(
    "extra",
    [
        f'<div class="cookie-notice">{COOKIES}</div>',
        '<script type="application/ld+json">{"isAccessibleForFree": false}</script>',
        "<aside>" + teasers("<h3>{link}</h3><p>{summary}</p>") + "</aside>",
        "<ul>" + teasers("<li>{link}</li>") + "</ul>",
    ],
    ids=["cookie notice", "metered", "teasers", "links"],
)
@pytest.mark.parametrize("length", [1, 5])
def test_real_articles_are_kept_however_short(site, extra, length):
    story = site.story[:length]
    found = site.read(f"<article><h1>{site.title}</h1>{site.paragraphs(story)}{extra}</article>")
    assert found.text == "\n\n".join(story)


@pytest.mark.parametrize(
    "title", ["404 jobs to go at the docks", "Missing sailor not found", "Access denied to quay"]
)
def test_headlines_that_sound_like_errors_are_kept(site, title):
    assert site.read(title=title).title == title


def test_a_whole_article_is_kept_beside_a_prompt_to_subscribe(site):
    assert site.read(site.paragraphs() + "<p>Subscribe to read more.</p>").text == site.text
