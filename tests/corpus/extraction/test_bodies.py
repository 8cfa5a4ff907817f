import json

import pytest

OTHER = (
    "Readers have written in about a great many other matters this week, among them the price of "
    "coal, the state of the library roof and the colour of the new buses. "
)


def test_an_article_keeps_its_title_and_paragraph_breaks(site):
    found = site.read()
    assert (found.title, found.text, found.language) == (site.title, site.text, "en")


@pytest.mark.parametrize(
    "furniture",
    [
        f'<div class="related-stories"><p>{OTHER}</p></div>',
        f'<div class="NewsletterBox"><p>{OTHER}</p></div>',
        f'<div class="ad-slot"><p>{OTHER[:70]}</p></div>',
        f"<aside><p>{OTHER}</p></aside>",
        f'<figure><img src="a.jpg"><figcaption>{OTHER}</figcaption></figure>',
        f'<div style="display: none">{OTHER}</div>',
        f'<script>var text = "<p>{OTHER * 3}</p>";</script>',
        f"<SCRIPT>// {OTHER}</SCRIPT><STYLE>/* {OTHER} */</STYLE>",
        '<p><a href="/coal">The price of coal has risen again, and here is why</a></p>',
        "<p>READ MORE: The price of coal has risen again.</p>",
        "<p>Advertisement</p>",
    ],
)
def test_furniture_inside_the_article_is_left_out(site, furniture):
    inner = site.paragraphs(site.story[:2]) + furniture + site.paragraphs(site.story[2:])
    assert site.read(f"<article><h1>{site.title}</h1>{inner}</article>").text == site.text


@pytest.mark.parametrize(
    "rival",
    [
        '<section id="comments">' + f"<p>{OTHER}</p>" * 12 + "</section>",
        "<article><h1>Coal</h1>" + f"<p>{OTHER}</p>" * 9 + "</article>",
        "<div>" + f"<article><p>{OTHER}</p></article>" * 30 + "</div>",
    ],
    ids=["comments", "next article", "teasers"],
)
def test_longer_text_elsewhere_does_not_win(site, rival):
    article = f"<article><h1>{site.title}</h1>{site.paragraphs()}</article>"
    assert site.read(article + rival).text == site.text


@pytest.mark.parametrize(
    "layout",
    [
        lambda story: "<div>" + "<br><br>".join(story) + "</div>",
        lambda story: "<div>" + "".join(f"<div>{text}</div>" for text in story) + "</div>",
        lambda story: "<table><tr><td><font>" + "<br>".join(story) + "</font></td></tr></table>",
        lambda story: "".join(
            f'<div class="row"><div class="text"><p>{text}</p></div></div><div class="ad">Buy</div>'
            for text in story
        ),
        lambda story: '<form class="with-sidebar share"><p>' + "<p>".join(story) + "</form>",
        lambda story: "<div>" * 600 + "<p>" + "<p>".join(story),
        lambda story: ("<div><p>" + "<p>".join(story) + "</div>") * 2,
    ],
    ids=["breaks", "divs", "table", "split", "misnamed", "deep", "twice"],
)
def test_layouts(site, layout):
    assert site.read(f"<h1>{site.title}</h1>{layout(site.story)}").text == site.text


def test_a_short_part_after_an_advert_is_joined(site):
    parts = [site.paragraphs(site.story[:4]), site.paragraphs(site.story[4:])]
    inner = '<div class="ad"></div>'.join(f'<div class="part">{part}</div>' for part in parts)
    assert site.read(f"<article><h1>{site.title}</h1>{inner}</article>").text == site.text


def test_headings_lists_tables_and_quoted_posts_stay(site):
    middle = (
        "<h2>The <em>cost</em></h2><ul><li>Stone</li><li>Labour</li></ul>"
        "<figure><table><tr><td>Wall</td><td>12</td></tr></table></figure>"
        '<div class="social"><blockquote class="twitter-tweet"><p>At last!</p></blockquote></div>'
        "<p>A sea&shy;wall,\n  <a href='/x'>built</a>&nbsp;to last.</p>"
    )
    found = site.read(site.paragraphs(site.story[:2]) + middle + site.paragraphs(site.story[2:]))
    assert found.text.split("\n\n")[2:-3] == [
        "The cost",
        "Stone",
        "Labour",
        "Wall 12",
        "At last!",
        "A seawall, built to last.",
    ]


def test_bylines_and_sign_offs_are_trimmed(site):
    texts = ["By Ada Quill", *site.story, "Write to Ada Quill at ada@post.example.", "More news"]
    assert site.read(site.paragraphs(texts)).text == site.text


def test_text_that_only_json_ld_holds(site):
    body = site.paragraphs() + "\ud83d"
    linked = json.dumps({"@graph": [{"@type": "NewsArticle", "articleBody": body}]})
    head = f'<script type="application/ld+json">{linked}</script>'
    assert site.read('<div id="app"></div>', head).text == site.text


def test_only_a_declared_article_falls_back_on_its_summary(site):
    summary = f'<meta property="og:description" content="{site.story[0]}">'
    declared = '<meta property="article:published_time" content="2020-03-16">'
    assert site.read("", summary + declared).text == site.story[0]
    assert site.read("", summary) == "no_text"


@pytest.mark.parametrize(
    "top", ["<h1>Ellery Post</h1><h2>{}</h2>", "<h1>Ellery Post</h1><h1>{}</h1>", ""]
)
def test_the_title_is_not_the_name_of_the_site(site, top):
    assert site.read(top.format(site.title) + site.paragraphs()).title == site.title


def test_the_heading_on_the_page_wins_over_a_title_for_search_engines(site):
    heading = "Council agrees at last to rebuild the sea wall"
    assert site.read(f"<h1>{heading}</h1>{site.paragraphs()}").title == heading
