import random
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

import pyarrow as pa
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from autocast.common.errors import AutocastError
from autocast.common.pooling import are_copies, signature_matrix
from autocast.common.schemas import ARTICLES
from autocast.common.store import Store
from autocast.index import writer
from autocast.index.bags import count_terms
from autocast.index.jvm import java, java_string
from autocast.index.queries import parse_query
from autocast.index.search import search, shards_between
from autocast.index.searcher import open_searcher
from autocast.index.settings import RetrievalSettings
from autocast.index.shards import build_shards, shard_folder
from tests.index.news import day, found, story, update
from tests.support import snapshot
from tests.synthetic import put_articles, put_questions, question

AWKWARD = [
    *" \0\x1f\n\t\r\u00a0\u202f\u2028\u0301\u200d.,'’-_|:\"",
    *[
        "the",
        "Running",
        "U.S.",
        "cat's",
        "3.5",
        "908172",
        "😀",
        "🇬🇧",
        "東京",
        "ไทย",
        "𝐀",
        "İ",
        "x" * 300,
    ],
]
awkward_texts = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=3), max_size=12).map("".join)

TEXTS = pa.schema([("title", pa.string()), ("text", pa.string())])


def pyserini(store, when):
    """The class that Pyserini's `LuceneSearcher` wraps, at its defaults."""
    searcher = java("io.anserini.search.SimpleSearcher")(store.locate(shard_folder(when)))
    return closing(searcher)


def bags_of(titles, texts):
    return list(count_terms([pa.record_batch([titles, texts], TEXTS)]))


@given(st.lists(st.tuples(st.none() | awkward_texts, awkward_texts), min_size=1, max_size=4))
@example([("", "")])
@example([(None, "the"), ("no-deal", "no-deal a-b-c deal")])
def test_bulk_analysis_gives_exactly_the_analysers_terms(articles):
    lines = b"".join(bags.lines for bags in bags_of(*zip(*articles, strict=True))).decode()
    assert lines.count("\n") == len(articles)
    for (title, text), line in zip(articles, lines.split("\n"), strict=False):
        whole = java_string(f"{title or ''} {text}".encode())
        expected = Counter(java("io.anserini.analysis.AnalyzerUtils").analyze(whole).toArray())
        counted = [entry.partition("|") for entry in line.split(" ") if entry]
        assert {term: int(count or 1) for term, _, count in counted} == expected


def test_pyserini_opens_a_shard_and_finds_our_ids_by_title_and_by_body(store):
    articles = [{"title": "Ferry news", "text": "Quiet."}, {"text": "The harbours closed."}]
    ferry, harbour = put_articles(store, day(2), articles)
    build_shards(store)
    with pyserini(store, day(2)) as searcher:
        assert [hit.docid for hit in searcher.search("ferries", 10)] == [ferry]
        assert [hit.docid for hit in searcher.search("harbour", 10)] == [harbour]
        assert searcher.doc(ferry).get("id") == ferry


def test_scores_are_pyserinis_across_segments_batches_and_empty_articles(store, monkeypatch):
    monkeypatch.setattr(writer, "SEGMENT_ARTICLES", 700)
    monkeypatch.setattr("autocast.index.bags._BYTES_HELD", 60_000)
    chance = random.Random(1)

    def words(most):
        return " ".join(f"t{int(chance.paretovariate(0.5))}" for _ in range(chance.randrange(most)))

    urls = (f"https://news.example/{number}" for number in range(1500))
    put_articles(store, day(2), [{"url": url, "text": words(150)} for url in urls])
    build_shards(store)
    texts = [words(9) for _ in range(300)]
    settings = RetrievalSettings(collapse_copies=False)
    with open_searcher(store, shards_between(store, day(2), day(2)), settings) as searcher:
        ours = searcher.find([parse_query(text) for text in texts], 5).to_pylist()
    with pyserini(store, day(2)) as searcher:
        for number, text in enumerate(texts):
            theirs = {hit.docid: hit.score for hit in searcher.search(text, 20)}
            hits = [hit for hit in ours if hit["query"] == number]
            # Pyserini rounds to four places.
            best = pytest.approx(list(theirs.values())[:5], abs=2e-4)
            assert [hit["bm25"] for hit in hits] == best
            assert [theirs[hit["article_id"]] for hit in hits] == best
            assert all(0 < hit["bm25_share"] < 1 for hit in hits)


def test_signatures_match_edited_copies_and_nothing_else():
    original = story("harbour strike", length=400)
    copy = f"PORT AVEN (Wire) — {original.upper()[:-300]} Read more."
    others = [story("harbour strike", seed, 400) for seed in range(1, 40)]
    short = ["ferry sails", "ferry sinks", "comet"]
    texts = [original, copy, *others, *short]
    signatures = signature_matrix(bags_of([""] * len(texts), texts)[0].signatures)
    copies = are_copies(signatures[:, None], signatures[None])
    assert copies[0, 1]
    assert copies.sum() == len(texts) + 2


def test_signatures_keep_their_stored_form():
    (bags,) = bags_of(["Ports"], ["the harbour strike ended 😀 today"])
    assert bags.signatures.to_pylist() == ["lHBHbnfY5pDXrtn4mTeOu03i4JxMYx84"]


def test_only_a_changed_partition_is_indexed_again(store):
    for number in (2, 3):
        put_articles(store, day(number), [{"text": "harbour"}])
    assert build_shards(store).counts == {"articles": 2}
    before = snapshot(store)
    assert build_shards(store).built == []
    assert snapshot(store) == before
    put_articles(store, day(3), [{"text": "ferry"}])
    assert build_shards(store).built == ["2020-01-03"]
    assert [hit.day for hit in search(store, "harbour", day(3))] == [day(2)]


def test_a_partition_that_its_manifest_does_not_vouch_for_is_not_indexed(store):
    put_articles(store, day(2), [{"text": "harbour"}])
    store.write_table(ARTICLES.path(day(2)), ARTICLES.schema.empty_table())
    assert "not the one that the corpus recorded" in build_shards(store).failed["2020-01-02"]


@pytest.mark.parametrize("files_written", [0, 2, 4])
def test_an_interrupted_shard_opens_for_nobody_and_is_built_again(
    store, monkeypatch, files_written
):
    put_articles(store, day(2), [{"text": "harbour"}])
    build_shards(store)
    (ferry,) = put_articles(store, day(2), [{"text": "ferry"}])
    publish, written = Store._publish, []

    def fill_disk(self, file, path):
        if path.startswith("index/shards"):
            if len(written) == files_written:
                raise OSError("No space left on device")
            written.append(path)
        publish(self, file, path)

    with monkeypatch.context() as patch:
        patch.setattr(Store, "_publish", fill_disk)
        assert list(build_shards(store).failed) == ["2020-01-02"]
    assert not any(name.startswith("segments") for name in store.names(shard_folder(day(2))))
    with pytest.raises(AutocastError, match="autocast index build"):
        search(store, "ferry", day(2))
    build_shards(store)
    assert [hit.article_id for hit in search(store, "ferry", day(2))] == [ferry]


def test_a_store_may_lie_in_a_folder_with_any_name():
    with tempfile.TemporaryDirectory(suffix=" données 😀") as folder:
        store = Store(folder)
        ids = put_articles(store, day(2), [{"text": "harbour"}])
        assert build_shards(store).failed == {}
        assert [hit.article_id for hit in search(store, "harbour", day(2))] == ids


def test_an_s3_store_works_through_a_cache_that_keeps_its_bound(s3_store, tmp_path, monkeypatch):
    monkeypatch.setenv("AUTOCAST_CACHE_FOLDER", str(tmp_path / "cache"))
    monkeypatch.setenv("AUTOCAST_SHARD_CACHE_GB", "0.00001")
    ids = [put_articles(s3_store, day(n), [{"text": story("harbour", n)}])[0] for n in range(2, 8)]
    put_questions(s3_store, [question("M1", text="Will the harbour close?")])
    update(s3_store)
    assert found(s3_store, "M1") == ids
    assert sorted(hit.article_id for hit in search(s3_store, "harbour", day(9))) == ids
    files = [file for file in Path(tmp_path, "cache/shards").rglob("*") if file.is_file()]
    assert 0 < sum(file.stat().st_size for file in files) <= 10_000

    (ferry,) = put_articles(s3_store, day(7), [{"text": "ferry"}])
    build_shards(s3_store)
    assert [hit.article_id for hit in search(s3_store, "ferry", day(9))] == [ferry]
