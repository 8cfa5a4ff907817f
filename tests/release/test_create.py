import pytest

from autocast.common.days import days_between
from autocast.common.digests import digest_text
from autocast.common.errors import AutocastError
from autocast.common.releases import Release
from autocast.common.schemas import ARTICLES, RETRIEVED
from tests.support import snapshot
from tests.synthetic import at, on, put_articles, put_day, put_questions, put_release, question

CUTOFF = on("2020-01-05")
QUESTIONS = [
    question("M1", closed_at=at("2020-01-03T12:00"), resolved_at=at("2020-01-04")),
    question("M2", closed_at=at("2020-01-07T12:00"), resolved_at=at("2020-01-08")),
    question("M3", status="open", answer=None, closed_at=None, resolved_at=None),
]


@pytest.fixture
def world(store):
    """Every question has a crowd value and a result on every day, far past its close."""
    days = days_between(on("2020-01-01"), on("2020-01-09"))
    ids = [row["question_id"] for row in QUESTIONS]
    crowd = [
        {"question_id": each, "forecast_at": at(f"{day}T23:59:59"), "forecast": [0.5]}
        for each in ids
        for day in days
    ]
    versions = [
        {"question_id": each, "fetched_at": at(day), "text": text, "background": text}
        for each, day, text in [
            ("M1", "2020-01-20", "late"),
            ("M2", "2020-01-02", "early"),
            ("M2", "2020-01-07", "edited at the close"),
        ]
    ]
    put_questions(store, QUESTIONS, crowd, versions)
    for day in days:
        claimed = {"crawled_at": None} if day.day == 6 else {}
        [article_id] = put_articles(store, day, [{"text": f"News of {day}"} | claimed])
        hits = [{"question_id": each, "rank": 1, "article_id": article_id} for each in ids]
        put_day(store, RETRIEVED, day, hits)
    return store


@pytest.mark.parametrize(("split", "last_day"), [("train", 2), ("test", 6), ("auxiliary", 4)])
def test_crowd_and_articles_stop_at_the_last_day(world, split, last_day):
    put_release(world, "r1", CUTOFF)
    release = Release.open(world, "r1")
    days = list(range(1, last_day + 1))
    assert [moment.day for moment in release.crowd(split)["forecast_at"].to_pylist()] == days
    candidates = release.candidates(split).to_pylist()
    assert [row["day"].day for row in candidates] == days
    assert all(row["text_hash"] == digest_text(f"News of {row['day']}") for row in candidates)
    assert all(row["date_is_claimed"] == (row["day"].day == 6) for row in candidates)


def test_text_first_seen_later_is_marked_and_loses_its_background(world):
    put_release(world, "r1", CUTOFF)
    release = Release.open(world, "r1")
    columns = ["text", "background", "text_seen_later"]
    [train], [test] = (release.questions(s).select(columns).to_pylist() for s in ("train", "test"))
    assert list(train.values()) == ["late", None, True]
    assert list(test.values()) == ["early", "early", False]
    assert release.versions("train")["background"].to_pylist() == [None]
    assert release.versions("test")["text"].to_pylist() == ["early"]


def test_a_release_is_reproducible_and_never_changes(world):
    put_release(world, "r1", CUTOFF)
    put_release(world, "r2", CUTOFF)
    assert Release.open(world, "r1").description == Release.open(world, "r2").description
    before = snapshot(world)
    assert put_release(world, "r1", CUTOFF).current == 1
    with pytest.raises(AutocastError, match="never changes"):
        put_release(world, "r1", on("2020-01-06"))
    assert snapshot(world) == before


def test_results_that_outlived_their_articles_block_the_release(world):
    put_articles(world, on("2020-01-02"), [{"text": "Other news"}])
    with pytest.raises(AutocastError, match="2020-01-02"):
        put_release(world, "r1", CUTOFF)
    with pytest.raises(AutocastError, match="no release r1"):
        Release.open(world, "r1")


@pytest.mark.parametrize("table", [ARTICLES, RETRIEVED])
def test_a_damaged_day_is_named_and_never_sealed(world, table):
    path = table.path(on("2020-01-02"))
    world.write_bytes(path, world.read_bytes(path)[:-9])
    with pytest.raises(AutocastError, match=r"2020-01-02.*autocast verify"):
        put_release(world, "r1", CUTOFF)


def test_questions_with_no_resolve_time_train_only_under_a_marked_assumption(store):
    put_questions(store, [question("G1", resolved_at=None)])
    with pytest.raises(AutocastError, match="--assume-resolved-after"):
        put_release(store, "r1", on("2020-06-01"))
    report = put_release(store, "r1", on("2020-06-01"), assume_resolved_after=7)
    [row] = Release.open(store, "r1").questions("train").to_pylist()
    assert (row["resolved_at"], row["resolve_time_assumed"]) == (at("2020-02-08"), True)
    assert any("assumed" in note for note in report.notes)


def test_a_name_cannot_leave_the_releases_folder(world):
    with pytest.raises(AutocastError, match="cannot be a name"):
        put_release(world, "../corpus", CUTOFF)


def test_a_release_is_the_same_with_and_without_reranking(world):
    day = on("2020-01-02")
    ids = put_articles(world, day, [{"text": "One"}, {"text": "Two"}])
    hits = [{"question_id": "M1", "article_id": ids[n], "bm25": 9.0 - n} for n in (0, 1)]
    put_day(world, RETRIEVED, day, [hits[0] | {"rank": 1}, hits[1] | {"rank": 2}])
    put_release(world, "plain", CUTOFF)
    reranked = [hits[1] | {"rank": 1, "rerank_score": 3}, hits[0] | {"rank": 2, "rerank_score": 1}]
    put_day(world, RETRIEVED, day, reranked)
    put_release(world, "reranked", CUTOFF)
    assert Release.open(world, "plain").digest == Release.open(world, "reranked").digest
