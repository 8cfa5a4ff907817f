"""Rerank scores for pairs of query and article, cached by model, day, query and article."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from datetime import date
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from autocast.common.articles import fetch_articles
from autocast.common.extras import require_extra
from autocast.common.passages import best_passage
from autocast.common.rerank_scores import SCORES, with_scores
from autocast.common.store import Store
from autocast.index.settings import RerankSettings

if TYPE_CHECKING:
    from autocast.index.cross_encoder import CrossEncoder

PAIR = ["query_hash", "article_id"]

# Roughly, for English news.
_WORDS_PER_TOKEN = 0.72


def load_reranker(settings: RerankSettings) -> CrossEncoder:
    require_extra("models")
    from autocast.index.cross_encoder import load_cross_encoder

    return load_cross_encoder(settings.reranker, settings.rerank_tokens)


def cached_scores(
    store: Store, day: date, rows: pa.Table, queries: Mapping[str, str], settings: RerankSettings
) -> tuple[pa.Table, int]:
    """Scores for the pairs in one day's rows, and how many of them had to be computed.

    `queries` are texts by hash. A pair whose article is not in the store has a null score, even if
    one is cached.
    """
    path = f"runs/rerank/scores/{settings.name}/day={day}/scores.parquet"
    known = SCORES.empty_table()
    with suppress(FileNotFoundError):
        known = store.read_table(path)
    pairs = rows.group_by(PAIR, use_threads=False).aggregate([])
    pairs = pairs.sort_by([(name, "ascending") for name in PAIR])
    stored = fetch_articles(store, pairs["article_id"].to_pylist(), [])["article_id"]
    readable = with_scores(pairs.filter(pc.is_in(pairs["article_id"], stored)), known)
    new = readable.filter(readable["rerank_score"].is_null())
    scored = score_pairs(store, new, queries, settings)
    if len(scored):
        store.write_table(path, pa.concat_tables([known, scored]))
    return with_scores(pairs, pa.concat_tables([scored, readable.drop_null()])), len(scored)


def score_pairs(
    store: Store, pairs: pa.Table, queries: Mapping[str, str], settings: RerankSettings
) -> pa.Table:
    """Run the model on those pairs whose articles are in the store. Nothing is written."""
    found = fetch_articles(store, pairs["article_id"].to_pylist(), ["title", "text"])
    pairs = pairs.select(PAIR).filter(pc.is_in(pairs["article_id"], found["article_id"]))
    if not len(pairs):
        return SCORES.empty_table()
    articles = {row["article_id"]: row for row in found.to_pylist()}
    questions = [queries[query_hash] for query_hash in pairs["query_hash"].to_pylist()]
    passages = [
        _passage(question, articles[article_id], settings)
        for question, article_id in zip(questions, pairs["article_id"].to_pylist(), strict=True)
    ]
    scores = load_reranker(settings).score(questions, passages)
    return pairs.append_column("rerank_score", pa.array(scores))


def _passage(question: str, article: Mapping[str, str | None], settings: RerankSettings) -> str:
    title, text = article["title"] or "", article["text"] or ""
    if settings.rerank_best_passage:
        room = settings.rerank_tokens * _WORDS_PER_TOKEN - len(f"{question} {title}".split())
        text = best_passage(question, text, max(int(room), 10))
    # Tokenising a whole article only to cut it is slow, and every word is at least one token.
    words = text.split(maxsplit=settings.rerank_tokens)
    if len(words) > settings.rerank_tokens:
        text = text[: -len(words[-1])]
    return f"{title} {text}"
