# ruff: noqa: E402

import pytest

from tests.support import require_models_extra, snapshot

require_models_extra()

import torch
import transformers

from autocast.common.articles import HYDRATED_FOLDER, hydrated_path
from autocast.common.errors import AutocastError
from autocast.common.manifests import read_manifests
from autocast.common.pooling import best_of_each_day
from autocast.common.releases import Release
from autocast.common.rerank_scores import attach_scores, release_reranking
from autocast.common.schemas import ARTICLES as ARTICLES_TABLE
from autocast.common.schemas import RETRIEVED
from autocast.index import cross_encoder
from autocast.index.rerank import rerank, rerank_release, rerank_rows
from autocast.index.settings import RerankSettings
from tests.index.news import day, found, retrieved, story, update
from tests.synthetic import at, on, put_articles, put_questions, put_release, question

MODEL = "cross-encoder/ms-marco-MiniLM-L6-v2"
SETTINGS = RerankSettings(reranker=MODEL, rerank_tokens=64)

STRIKE = question("M1", text="When will the harbour strike end?", opened_at=at("2020-01-02"))
TWIN = STRIKE | {"question_id": "M1-not", "negation_of": "M1", "text": "Will it not?"}
BOWLING = question("M2", text="Who won at bowling?")
ARTICLES = [
    {"text": "Bowling tips: strike, strike, end. When to end? Harbour Lanes bowling, end to end."},
    {"text": "The strike at the harbour will be over on Friday, the union of port workers said."},
]


@pytest.fixture
def ids(store):
    """BM25 prefers the first article, and the reranker the second."""
    ids = put_articles(store, day(2), ARTICLES)
    put_questions(store, [STRIKE, TWIN])
    update(store)
    assert found(store, "M1") == ids
    return ids


def order_of(store):
    return read_manifests(store, "retrieval")["2020-01-02"].built.details["order"]


def test_rows_are_sorted_by_the_reranker_and_twins_are_scored_once(store, ids):
    assert rerank(store, SETTINGS).counts == {"scored": 2, "cached": 0}
    assert found(store, "M1") == found(store, "M1-not") == ids[::-1]
    assert [row["rank"] for row in retrieved(store, "M1")] == [1, 2]
    assert order_of(store) == "rerank"
    path = RETRIEVED.path(day(2))
    assert RETRIEVED.digests(store)[day(2)] == store.write_bytes("copy", store.read_bytes(path))


def test_neither_stage_makes_the_other_stale(store, ids):
    rerank(store, SETTINGS)
    before = snapshot(store)
    assert update(store).built == rerank(store, SETTINGS).built == []
    assert snapshot(store) == before


def test_retrieval_keeps_the_scores_of_unchanged_cells(store, ids):
    rerank(store, SETTINGS)
    before = retrieved(store, "M1")
    put_questions(store, [STRIKE, TWIN, BOWLING])
    update(store)
    assert (retrieved(store, "M1"), order_of(store)) == (before, "mixed")
    assert rerank(store, SETTINGS).counts == {"scored": 1, "cached": 2}


def test_a_cell_with_a_new_article_falls_back_to_bm25_until_only_that_is_scored(store, ids):
    rerank(store, SETTINGS)
    put_articles(store, day(2), [*ARTICLES, {"text": "A harbour seal."}])
    update(store)
    assert {row["rerank_score"] for row in retrieved(store)} == {None}
    assert rerank(store, SETTINGS).counts == {"scored": 1, "cached": 2}


def test_scores_that_a_repair_lost_come_back_from_the_cache(store, ids):
    rerank(store, SETTINGS)
    store.delete("manifests/retrieval.json")
    update(store)
    assert rerank(store, SETTINGS).counts == {"scored": 0, "cached": 2}
    assert found(store, "M1") == ids[::-1]


def test_a_failure_leaves_retrieval_as_it_was(store, ids):
    put_articles(store, day(2), ARTICLES[:1])
    assert "autocast index retrieve" in rerank(store, SETTINGS).failed["2020-01-02"]
    assert read_manifests(store, "retrieval")["2020-01-02"].error is None


def test_a_model_that_does_not_load_stops_the_run_at_once(store, ids, tmp_path):
    with pytest.raises(AutocastError, match="did not load"):
        rerank(store, RerankSettings(reranker=str(tmp_path)))


def test_the_best_passage_lets_the_reranker_see_past_its_limit(store):
    put_articles(store, day(2), [{"text": f"{story('Prices')}. {ARTICLES[1]['text']}"}])
    put_questions(store, [STRIKE])
    update(store)
    rerank(store, SETTINGS)
    (start,) = retrieved(store)
    rerank(store, SETTINGS.model_copy(update={"rerank_best_passage": True}))
    assert retrieved(store)[0]["rerank_score"] > start["rerank_score"] + 5


def test_a_release_is_scored_into_the_same_cache_and_stays_unchanged(store, ids):
    put_release(store, "first", on("2020-01-15"), on("2020-03-01"))
    release = Release.open(store, "first")
    pinned = release.candidates("test")
    assert attach_scores(release, pinned) == pinned
    assert rerank_release(store, "first", SETTINGS).counts["scored"] == 2
    assert rerank_release(store, "first", SETTINGS).built == []
    assert release_reranking(release).settings["reranker"] == MODEL
    scored = attach_scores(release, pinned)
    assert best_of_each_day(scored)["article_id"].to_pylist() == [ids[1], ids[1]]
    assert release.candidates("test") == pinned
    assert rerank(store, SETTINGS).counts == {"scored": 0, "cached": 2}
    direct = rerank_rows(store, pinned, [STRIKE["text"]], SETTINGS)
    assert direct["rerank_score"].to_pylist() == pytest.approx(scored["rerank_score"].to_pylist())


def test_a_releases_missing_text_is_an_error_unless_it_may_be_skipped(store, ids):
    put_release(store, "first", on("2020-01-15"), on("2020-03-01"))
    release = Release.open(store, "first")
    whole = store.read_bytes(ARTICLES_TABLE.path(day(2)))
    put_articles(store, day(2), ARTICLES[:1])
    assert "release hydrate first" in rerank_release(store, "first", SETTINGS).failed["first"]
    assert release_reranking(release) is None
    assert rerank_release(store, "first", SETTINGS, skip_missing=True).counts["missing"] == 1
    kept = attach_scores(release, release.candidates("test"))
    assert set(kept["article_id"].to_pylist()) == {ids[0]}

    assert rerank_release(store, "first", SETTINGS, skip_missing=True).built == []
    store.write_bytes(hydrated_path(day(2)), whole)
    counts = rerank_release(store, "first", SETTINGS, skip_missing=True).counts
    assert counts == {"scored": 1, "cached": 1, "missing": 0}


def test_an_article_that_has_gone_is_missing_though_its_score_is_cached(store, ids):
    put_release(store, "first", on("2020-01-15"), on("2020-03-01"))
    rerank(store, SETTINGS)
    put_articles(store, day(2), ARTICLES[:1])
    store.write_bytes(f"{HYDRATED_FOLDER}/.DS_Store", b"")
    assert ids[1] in rerank_release(store, "first", SETTINGS).failed.get("first", "")
    counts = rerank_release(store, "first", SETTINGS, skip_missing=True).counts
    assert counts == {"scored": 0, "cached": 1, "missing": 1}


@pytest.mark.parametrize("padded", [False, True])
@pytest.mark.parametrize("kind", ["bert", "electra", "roberta", "xlm-roberta", "distilbert"])
def test_our_forward_pass_gives_the_models_own_logits(tmp_path, monkeypatch, kind, padded):
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
    config = transformers.AutoConfig.for_model(
        kind, **sizes, embedding_size=16, intermediate_size=64, num_labels=1, initializer_range=0.3
    )
    config.vocab_size = 30522
    torch.manual_seed(0)
    model = transformers.AutoModelForSequenceClassification.from_config(config).eval()
    for name, parameter in model.named_parameters():
        if name.endswith("bias"):
            torch.nn.init.normal_(parameter, std=0.3)
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    monkeypatch.setattr(cross_encoder, "_quick_dtype", lambda device: torch.float32)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 1)
    ours = cross_encoder.CrossEncoder(str(tmp_path), 32)
    if padded:
        # As on a GPU, where pairs of different lengths share a batch.
        monkeypatch.setattr(ours, "_batches", lambda lengths: [[2, 0, 1]])
    questions, passages = (
        ["Who?", "When?", "Why not?"],
        ["Nobody.", story("Soon"), "It rained a lot."],
    )
    inputs = tokenizer(
        questions, passages, truncation=True, max_length=32, padding=True, return_tensors="pt"
    )
    expected = model(**inputs).logits[:, 0].tolist()
    assert ours.score(questions, passages).tolist() == pytest.approx(expected, abs=1e-4)
