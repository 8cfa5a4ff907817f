from autocast.common.releases import SPLITS, Release
from autocast.index.search import search
from autocast.pipeline.releasing import create_release
from autocast.pipeline.sql import query


def test_an_outcome_crawled_after_the_close_is_never_retrieved_whatever_date_it_claims(
    built, sample
):
    [question] = query(built, "FROM questions WHERE text LIKE 'Will the Fennow airship ferry car%'")
    [planted] = query(built, "FROM articles WHERE title LIKE 'First passengers ride the Fennow%'")
    assert question["opened_at"] <= planted["published_at"] < question["closed_at"]
    assert planted["crawled_at"] > question["closed_at"]

    def found_as_of(day):
        return {hit.article_id for hit in search(built, question["text"], day, limit=100)}

    # It matches the question well, so only the rules of time keep it out.
    assert planted["article_id"] in found_as_of(planted["day"])
    assert planted["article_id"] not in found_as_of(planted["published_at"].date())

    retrieved = {row["article_id"] for row in query(built, "FROM retrieved")}
    create_release(built, "r1", sample.cutoff)
    release = Release.open(built, "r1")
    pinned = {each for s in SPLITS for each in release.candidates(s)["article_id"].to_pylist()}
    assert pinned == retrieved != set()
    assert planted["article_id"] not in retrieved
