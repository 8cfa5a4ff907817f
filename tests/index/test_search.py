import pytest

from autocast.common.errors import AutocastError
from autocast.index import searcher
from autocast.index.search import search
from autocast.index.shards import build_shards, shard_folder
from tests.index.news import day, story
from tests.support import json_lines
from tests.synthetic import on, put_articles, put_questions, question


def test_the_span_is_inclusive_and_reaches_back_thirty_days_by_default(store):
    days = [on("2019-12-31"), on("2020-01-01"), on("2020-01-31"), on("2020-02-01")]
    for seed, when in enumerate(days):
        put_articles(store, when, [{"text": story("harbour", seed)}])
    build_shards(store)
    assert [hit.day for hit in search(store, "harbour", days[2])] == days[1:3]
    assert [hit.day for hit in search(store, "harbour", days[1], since=days[0])] == days[:2]
    assert search(store, "harbour", on("0001-01-02")) == []


@pytest.mark.parametrize("kept_open", [0, 1000])
def test_days_of_any_size_score_as_one_collection(store, monkeypatch, kept_open):
    monkeypatch.setattr(searcher, "_ARTICLES_KEPT_OPEN", kept_open)
    articles = [{"text": story("harbour " + "strike " * (n % 4), n, 20 + n)} for n in range(30)]
    put_articles(store, day(1), articles)
    for number, part in ((2, articles[:1]), (3, []), (4, articles[1:4]), (5, articles[4:])):
        put_articles(store, day(number), part)
    build_shards(store)
    together = search(store, "harbour strike", day(1))
    apart = search(store, "harbour strike", day(5), since=day(2))
    assert [(hit.url, hit.score) for hit in apart] == [(hit.url, hit.score) for hit in together]
    assert len(apart) == 10


def test_a_story_shows_once_under_the_day_that_it_first_appeared(store):
    first = put_articles(store, day(2), [{"text": story("harbour")}])
    put_articles(store, day(3), [{"text": story("harbour") + " harbour update"}])
    build_shards(store)
    assert [hit.article_id for hit in search(store, "harbour", day(3))] == first


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("harbour", day(2), day(3)), "is after"),
        ((" ", day(2)), "characters of text"),
        (("x" * 10_001, day(2)), "characters of text"),
        (("harbour", day(2), None, 0), "limit"),
        (("harbour", day(3)), "stale for 2020-01-03"),
    ],
)
def test_a_search_that_cannot_be_right_says_why(store, arguments, message):
    put_articles(store, day(2), [{"text": "harbour"}])
    build_shards(store)
    put_articles(store, day(3), [{"text": "harbour"}])
    with pytest.raises(AutocastError, match=message):
        search(store, *arguments)


def test_a_damaged_shard_is_named(store):
    put_articles(store, day(2), [{"text": "harbour"}])
    build_shards(store)
    store.write_bytes(f"{shard_folder(day(2))}/segments_1", b"damaged")
    with pytest.raises(AutocastError, match="shard of 2020-01-02 does not open"):
        search(store, "harbour", day(2))


def test_a_shard_rebuilt_during_a_search_gives_no_wrong_articles(store, monkeypatch):
    put_articles(store, day(2), [{"text": "harbour"}])
    build_shards(store)

    def rebuild_then_parse(text):
        put_articles(store, day(2), [{"text": "harbour seal"}])
        build_shards(store)
        return [text]

    monkeypatch.setattr("autocast.index.search.parse_query", rebuild_then_parse)
    with pytest.raises(AutocastError, match="changed during the search"):
        search(store, "harbour", day(2))


def test_a_store_without_articles_is_an_error_and_not_an_empty_result(store):
    with pytest.raises(AutocastError, match="has no articles"):
        search(store, "harbour", day(2))


def test_the_commands_build_retrieve_and_show_dated_snippets(store, cli):
    text = f"{story('Weather')}. The harbour strike ended.\nCrews are back. {story('Sport', 1)}"
    article = {"title": "Port\x1b[2J\nnews", "text": text, "crawled_at": None}
    put_articles(store, day(2), [article])
    put_questions(store, [question("M1", text="A strike?")])
    assert json_lines(cli("index", "build", "--json").stdout)[0]["built"] == ["2020-01-02"]
    assert "retrieval: 1 built" in cli("index", "retrieve").stdout
    shown = cli("index", "search", "strikes", "--as-of", "2020-01-09")
    heading, url, snippet = shown.stdout.strip().split("\n")
    assert heading == "1. 2020-01-02 (claimed)  Port [2J news"
    assert url.strip().startswith("https://news.example/")
    assert snippet.strip().startswith("The harbour strike ended. Crews are back.")
    assert shown.stderr == ""


@pytest.mark.parametrize("command", ["build", "coverage"])
def test_a_mistyped_root_does_not_pass_for_an_empty_store(cli, command):
    assert "There is no store" in cli("index", command, check=False).stderr
