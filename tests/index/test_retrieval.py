import subprocess
import sys
import tempfile

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autocast.common.manifests import read_manifests
from autocast.common.pooling import best_of_each_day, best_up_to
from autocast.common.schemas import RETRIEVED
from autocast.common.store import Store
from autocast.index.retrieval import retrieve
from autocast.index.search import search
from autocast.index.shards import build_shards
from tests.index.news import day, found, retrieved, story, texts, update
from tests.support import snapshot
from tests.synthetic import at, put_articles, put_questions, question

STRIKE = question("M1", text="Will the harbour strike end?")
FERRY = question("M2", text="Will the ferry sail?")


@pytest.fixture
def world(store):
    for number in (2, 3, 4):
        articles = [story("harbour strike", number), story("harbour ferry", number + 10)]
        put_articles(store, day(number), [{"text": text} for text in articles])
    put_questions(store, [STRIKE])
    update(store)
    return store


def test_an_article_crawled_after_the_close_is_never_retrieved_whatever_date_it_claims(store):
    honest = put_articles(store, day(9), [{"text": "Talks on the harbour strike go on."}])
    giveaway = {"text": "The harbour strike did end.", "published_at": at("2020-01-05")}
    for number in (10, 11):
        put_articles(store, day(number), [giveaway])
    put_questions(store, [STRIKE | {"closed_at": at("2020-01-10T12:00")}])
    update(store)
    assert found(store, "M1") == honest
    assert [hit.article_id for hit in search(store, STRIKE["text"], day(9))] == honest


def test_a_day_keeps_its_best_ten_in_bm25_order_and_says_so(store):
    articles = [{"text": story("strike " * times, times, 30 - times)} for times in range(12, 0, -1)]
    ids = put_articles(store, day(2), articles)
    put_questions(store, [STRIKE])
    update(store)
    rows = retrieved(store)
    assert [(row["rank"], row["article_id"]) for row in rows] == list(enumerate(ids[:10], 1))
    assert {row["rerank_score"] for row in rows} == {None}
    assert read_manifests(store, "retrieval")["2020-01-02"].built.details["order"] == "bm25"
    assert store.read_table(RETRIEVED.path(day(2))).schema == RETRIEVED.schema


def test_running_again_changes_no_byte(world):
    before = snapshot(world)
    report = update(world)
    assert (report.built, report.current) == ([], 3)
    assert snapshot(world) == before


def test_a_new_question_or_day_computes_only_its_own_cells(world):
    put_questions(world, [STRIKE, FERRY | {"opened_at": at("2020-01-04T23:00")}])
    report = update(world)
    assert (report.built, report.counts["searched"]) == (["2020-01-04"], 1)
    put_articles(world, day(5), [{"text": "ferry strike"}])
    report = update(world)
    assert (report.built, report.counts["searched"]) == (["2020-01-05"], 2)


def test_a_twin_has_its_originals_articles_without_a_search(world):
    twin = question("M1-not", negation_of="M1", text="Will the ferry not sail?")
    put_questions(world, [STRIKE, twin])
    assert update(world).counts["searched"] == 0
    assert [row | {"question_id": "M1"} for row in retrieved(world, "M1-not")] == retrieved(
        world, "M1"
    )


def test_a_question_whose_close_moves_earlier_loses_its_later_rows(world):
    put_questions(world, [STRIKE | {"resolved_at": at("2020-01-03T08:00")}])
    update(world)
    assert {row["day"] for row in retrieved(world)} == {day(2)}


def test_each_day_searches_for_the_wording_known_by_then(store):
    articles = [{"text": "strike"}, {"text": "ferry"}]
    ids = [put_articles(store, day(number), articles) for number in (2, 3, 4)]
    versions = [
        {"question_id": "M1", "fetched_at": at("2020-01-03"), "text": "A strike?"},
        {"question_id": "M1", "fetched_at": at("2020-01-04T23:59"), "text": "A ferry?"},
    ]
    put_questions(store, [STRIKE], versions=versions)
    update(store)
    assert found(store, "M1") == [ids[0][0], ids[1][0], ids[2][1]]


def test_a_stale_shard_is_never_searched(world):
    kept = put_articles(world, day(3), [{"text": "harbour"}])
    assert "autocast index build" in retrieve(world).failed["2020-01-03"]
    update(world)
    assert [row["article_id"] for row in retrieved(world) if row["day"] == day(3)] == kept


@pytest.mark.parametrize("articles", [[], [{"text": "the of"}], [{"text": "comet"}]])
def test_a_day_with_nothing_to_find_is_done_and_empty(world, articles):
    put_articles(world, day(3), articles)
    update(world)
    assert {row["day"] for row in retrieved(world)} == {day(2), day(4)}
    assert update(world).built == []


def test_a_damaged_or_lost_file_is_not_reused(world):
    before = found(world, "M1")
    world.write_bytes(RETRIEVED.path(day(2)), b"damaged")
    world.delete(RETRIEVED.path(day(3)))
    put_questions(world, [STRIKE, FERRY])
    update(world)
    assert found(world, "M1") == before


def test_a_changed_setting_searches_again(world, monkeypatch):
    monkeypatch.setenv("AUTOCAST_HITS_PER_DAY", "1")
    update(world)
    assert [row["rank"] for row in retrieved(world)] == [1, 1, 1]


def test_questions_that_change_after_planning_fail_the_day(world):
    put_questions(world, [STRIKE, FERRY])

    def change_then_run(stage, attempts):
        put_questions(world, [FERRY])
        return (attempt.run() for attempt in attempts)

    assert len(retrieve(world, change_then_run).failed) == 3
    update(world)
    assert {row["question_id"] for row in retrieved(world)} == {"M2"}


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ('NOT "comet AND (title:* -comet^2~', 0),
        ("😀?", 1),
        ("東京?", 2),
        ("Забастовка?", 3),
        ("comet " + " ".join(f"x{number}" for number in range(3000)), 0),
    ],
    ids=["syntax", "emoji", "han", "cyrillic", "long"],
)
def test_question_text_is_only_ever_text(store, text, wanted):
    bodies = ["a comet", "a smile 😀", "東京で", "забастовка идёт", "\uf600 other"]
    ids = put_articles(store, day(2), [{"text": body} for body in bodies])
    put_questions(store, [question("M1", text=text), question("M2", text="?")])
    update(store)
    assert [row["article_id"] for row in retrieved(store)] == [ids[wanted]]


def test_a_flood_of_copies_takes_one_place_which_goes_to_the_earliest(store):
    wire = story("harbour strike harbour strike")
    copies = [
        {"text": f"{wire} {'strike ' * (n % 3)} site{n}", "crawled_at": at(f"2020-01-02T12:{n:02}")}
        for n in range(45)
    ]
    others = [{"text": story("harbour", seed)} for seed in range(1, 10)]
    ids = put_articles(store, day(2), [*copies, *others])
    put_questions(store, [STRIKE])
    update(store)
    assert found(store, "M1")[0] == ids[0]
    assert set(found(store, "M1")[1:]) == set(ids[45:])


def test_planning_starts_no_jvm(world):
    script = (
        "import sys; from autocast.common.store import Store;"
        "from autocast.index import rerank, retrieval, shards; store = Store(sys.argv[1]);"
        "shards.plan_shards(store), retrieval.plan_retrieval(store), rerank.plan_rerank(store);"
        "assert not {'jnius', 'torch'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script, world.root]).returncode == 0


def days_of_news(first, last):
    return st.dictionaries(st.integers(first, last), st.lists(texts, max_size=4), max_size=3)


def put_news(store, news):
    for number, bodies in news.items():
        put_articles(store, day(number), [{"text": body} for body in set(bodies)])


def results_as_of(store, text, when):
    rows = pa.Table.from_pylist(
        retrieved(store), RETRIEVED.schema.insert(0, pa.field("day", pa.date32()))
    )
    return (
        [row for row in rows.to_pylist() if row["day"] <= when],
        [row for row in best_of_each_day(rows).to_pylist() if row["day"] <= when],
        best_up_to(rows, when, 3).to_pylist(),
        best_up_to(rows, when, 3, half_life_days=2).to_pylist(),
        search(store, text, when),
    )


@settings(max_examples=12)
@given(texts, days_of_news(1, 3), days_of_news(4, 6), days_of_news(4, 6))
def test_adding_changing_or_removing_later_articles_changes_no_result(text, past, later, rewritten):
    with tempfile.TemporaryDirectory() as plain, tempfile.TemporaryDirectory() as changing:
        plain, changing = Store(plain), Store(changing)
        for store in (plain, changing):
            put_questions(store, [question("M1", text=text)])
            put_news(store, {3: [text]} | past)
        update(plain)
        expected = results_as_of(plain, text, day(3))
        for future in (later, dict.fromkeys(later, ()) | rewritten):
            put_news(changing, future)
            update(changing)
            assert results_as_of(changing, text, day(3)) == expected


@settings(max_examples=6)
@given(st.lists(st.tuples(days_of_news(1, 3), st.lists(texts, max_size=3)), min_size=2, max_size=3))
def test_any_history_of_updates_ends_in_the_rows_of_one_rebuild(history):
    with tempfile.TemporaryDirectory() as refreshed, tempfile.TemporaryDirectory() as rebuilt:
        refreshed, rebuilt = Store(refreshed), Store(rebuilt)
        for news, wordings in history:
            for store in (refreshed, rebuilt):
                put_news(store, news)
                put_questions(store, [question(f"M{n}", text=t) for n, t in enumerate(wordings)])
            update(refreshed)
        build_shards(rebuilt)
        retrieve(rebuilt)
        assert retrieved(refreshed) == retrieved(rebuilt)
