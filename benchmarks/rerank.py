"""Reranked pairs a second beside sentence-transformers, and the quality of both rankings."""

import random
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import mean
from typing import Any

import torch
from sentence_transformers import CrossEncoder

from autocast.common.articles import fetch_articles
from autocast.common.schemas import RETRIEVED
from autocast.common.store import Store
from autocast.common.work import raise_failures
from autocast.index.rerank import rerank
from autocast.index.retrieval import retrieve
from autocast.index.scores import load_reranker
from autocast.index.settings import RerankSettings
from autocast.index.shards import build_shards
from benchmarks.index_data import (
    DAY,
    REAL_DAY,
    ask,
    day_store,
    forget,
    fresh_store,
    put_articles,
    real_articles,
    real_questions,
)
from benchmarks.targets import Target

_SETTINGS = RerankSettings(reranker="cross-encoder/ms-marco-MiniLM-L6-v2")
_ON_GPU = torch.cuda.is_available()
_QUESTIONS, _TITLES = (1000, 2000) if _ON_GPU else (40, 100)
# The peer's default of 32 is slower on a processor.
_PEER_BATCH = 128 if _ON_GPU else 4


def run(data: Path) -> list[Target]:
    torch.set_num_threads(1)
    print(
        f"{_SETTINGS.reranker} at 512 tokens on {'a GPU' if _ON_GPU else 'one processor thread'}, "
        f"both loaded beforehand: the ten BM25 hits of {_QUESTIONS} sampled questions in a day of "
        f"{REAL_DAY:,} real articles. A pair costs the same in a day of any size."
    )
    targets = _speed(data)
    _quality(data)
    return targets


def _speed(data: Path) -> list[Target]:
    store = day_store(data, REAL_DAY)
    texts = random.Random(0).sample(real_questions(data), _QUESTIONS)
    _retrieve(store, texts)
    rows = RETRIEVED.read(store, DAY).to_pylist()
    found = fetch_articles(store, [row["article_id"] for row in rows], ["title", "text"])
    passages = {a["article_id"]: f"{a['title'] or ''} {a['text']}" for a in found.to_pylist()}
    pairs = [(texts[int(row["question_id"])], passages[row["article_id"]]) for row in rows]

    peer = CrossEncoder(_SETTINGS.reranker, max_length=512)
    peer.predict(pairs[:4])
    load_reranker(_SETTINGS).score(*zip(*pairs[:4], strict=True))
    raw = {"batch_size": _PEER_BATCH, "activation_fn": torch.nn.Identity()}
    peer_seconds, scores = _timed(lambda: peer.predict(pairs, **raw))
    our_seconds, report = _timed(lambda: rerank(store, _SETTINGS))
    assert report.counts["scored"] == len(pairs), report
    # Its documented way to be quicker, timed on a quarter of the pairs.
    peer.to(torch.float16 if _ON_GPU else torch.bfloat16).predict(pairs[:4])
    half_seconds = _timed(lambda: peer.predict(pairs[::4], **raw))[0] / len(pairs[::4]) * len(pairs)
    for name, seconds in (
        ("autocast", our_seconds),
        ("sentence-transformers", peer_seconds),
        ("sentence-transformers in 16 bits", half_seconds),
    ):
        print(f"{name}: {len(pairs) / seconds:.1f} pairs a second ({seconds / our_seconds:.2f})")

    best = {}
    for _, row in sorted(zip(scores, rows, strict=True), key=lambda scored: scored[0]):
        best[int(row["question_id"])] = row["article_id"]
    same = mean(ids[0] == best[number] for number, ids in _rankings(store).items())
    return [
        Target("pairs a second over sentence-transformers'", peer_seconds / our_seconds, 2),
        Target("share of questions with the same best hit", same, 0.95),
    ]


def _quality(data: Path) -> None:
    """Each title is a query for its own article, among bodies indexed without their titles."""
    store, articles = fresh_store("bodies"), real_articles(data)[:REAL_DAY]
    ids = put_articles(store, DAY, [article | {"title": ""} for article in articles])
    titles = [article["title"] or "" for article in articles]

    def mrr(count: int) -> float:
        rankings = _rankings(store)
        hits = [(ids[number], rankings[number]) for number in range(count)]
        return mean(1 / (found.index(own) + 1) if own in found else 0 for own, found in hits)

    _retrieve(store, titles)
    print(f"MRR@10 of all {REAL_DAY:,} titles: BM25 {mrr(REAL_DAY):.3f}")
    _retrieve(store, titles[:_TITLES])
    before = mrr(_TITLES)
    raise_failures([rerank(store, _SETTINGS)])
    print(f"MRR@10 of {_TITLES} of them: BM25 {before:.3f}, reranked {mrr(_TITLES):.3f}")


def _retrieve(store: Store, texts: list[str]) -> None:
    ask(store, texts)
    forget(store, "rerank")
    store.delete_folder("runs")
    raise_failures([build_shards(store), retrieve(store)])


def _rankings(store: Store) -> dict[int, list[str]]:
    rankings = defaultdict(list)
    for row in RETRIEVED.read(store, DAY, ["question_id", "article_id"]).to_pylist():
        rankings[int(row["question_id"])].append(row["article_id"])
    return rankings


def _timed(work: Callable[[], Any]) -> tuple[float, Any]:
    """On a processor, CPU-seconds, which other programs do not disturb."""
    clock = time.monotonic if _ON_GPU else time.process_time
    started = clock()
    result = work()
    return clock() - started, result
