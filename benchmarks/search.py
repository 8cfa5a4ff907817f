"""Questions per CPU-second, one search over a year, and how soundly days are pooled."""

from datetime import timedelta
from itertools import islice
from pathlib import Path
from statistics import mean, median

import pyarrow as pa

from autocast.cli.output import print_rows
from autocast.common.pooling import best_up_to
from autocast.common.schemas import RETRIEVED
from autocast.common.work import raise_failures
from autocast.index.queries import parse_queries
from autocast.index.retrieval import retrieve
from autocast.index.search import shards_between
from autocast.index.searcher import open_searcher
from autocast.index.settings import RetrievalSettings
from autocast.index.shards import build_shards
from benchmarks.index import PEERS
from benchmarks.index_data import (
    DAY,
    SAMPLED,
    YEAR,
    ask,
    day_store,
    fresh_store,
    put_articles,
    real_articles,
    real_questions,
    year_store,
)
from benchmarks.index_engines import K
from benchmarks.index_processes import (
    PYSERINIS,
    autocast,
    build_peer,
    engine,
    engine_of,
    peer_environment,
    peer_folder,
)
from benchmarks.targets import Target

_DAY_SIZES = {
    "100 days of 12": [12] * 100,
    "20 days of 300": [300] * 20,
    "29 days of 12 to 4,000": [12] * 20 + [100] * 7 + [1000, 4000],
}


def run(data: Path) -> list[Target]:
    texts = real_questions(data)
    print(SAMPLED)
    print(
        f"{len(texts):,} questions, top {K}, in warm processes. Ours is all of `retrieve`, from "
        "planning to the written table. A peer's is only its search call, on an index that is open."
    )
    targets = [target for size in PEERS for target in _speed(data, size, texts)]
    for name in _DAY_SIZES:
        _pooling(data, texts, name)
    return [*targets, *_year(data, texts)]


def _speed(data: Path, size: int, texts: list[str]) -> list[Target]:
    store = day_store(data, size)
    autocast(store, "build")
    same_settings = {"AUTOCAST_COLLAPSE_COPIES": "false"}
    runs = {
        "autocast": engine("search_autocast", store.root, *texts, env=same_settings),
        "autocast, collapsing copies": engine("search_autocast", store.root, *texts),
    }
    for peer in PEERS[size]:
        if not peer_folder(peer, store).exists():
            build_peer(peer, store)
        folder, env = peer_folder(peer, store), peer_environment(peer)
        runs[peer] = engine(f"search_{engine_of(peer)}", folder, *texts, env=env)
    speeds = {name: len(texts) / each.result[0] for name, each in runs.items()}
    hits = {name: each.result[1] for name, each in runs.items()}
    print_rows(
        (
            {
                "engine": name,
                "questions per CPU-second": f"{speed:,.0f}",
                "ours over it": f"{speeds['autocast'] / speed:.2f}",
                "hits": f"{sum(map(len, hits[name])):,}",
            }
            for name, speed in speeds.items()
        ),
        as_json=False,
        title=f"{size:,} articles",
    )
    pairs = list(zip(hits["autocast"], hits["pyserini"], strict=True))
    gap = max(abs(a[1] - b[1]) for each in pairs for a, b in zip(*each, strict=True))
    same = mean({hit[0] for hit in ours} == {hit[0] for hit in theirs} for ours, theirs in pairs)
    print(f"The same {K} articles as Pyserini for {same:.1%} of the questions.\n")
    ratio = speeds["autocast"] / max(speeds[peer] for peer in PYSERINIS)
    peak = runs["autocast, collapsing copies"].peak_gb
    return [
        Target(f"speed over Pyserini's, {size:,}", ratio, 2),
        Target(f"largest gap to Pyserini's scores, {size:,}", gap, at_most=0.001),
        Target(f"peak GB, retrieving from {size:,}", peak, at_most=2),
    ]


def _year(data: Path, texts: list[str]) -> list[Target]:
    peaks = []
    for days in (36, 365):
        store = year_store(data, days)
        autocast(store, "build")
        ask(store, texts)
        retrieval = autocast(store, "retrieve")
        assert len(retrieval.result["built"]) == days
        peaks.append(retrieval.peak_gb)
    print(f"Retrieval over 365 days of 1,000 articles: {retrieval.cpu_seconds:.0f} CPU-seconds.")
    span = ["--as-of", YEAR[-1], "--since", YEAR[0]]
    searches = [autocast(store, "search", text, *span) for text in texts[:: len(texts) // 5][:5]]
    assert all(len(each.output.splitlines()) == K for each in searches)
    print(f"One search: {median(each.cpu_seconds for each in searches):.2f} CPU-seconds.")
    seconds = median(each.wall_seconds for each in searches)
    return [
        Target("seconds for one search over 365 shards, median of 5", seconds, at_most=3),
        Target("peak memory, retrieving 365 days over 36", peaks[1] / peaks[0], at_most=1.25),
    ]


def _pooling(data: Path, texts: list[str], layout: str) -> None:
    """How much of the top ten of one index over all days each way of pooling the days finds."""
    # In the order of their dates, so that a story's articles bunch as they really do.
    latest = sorted(real_articles(data), key=lambda article: article["date"])[-6000:]
    store, articles = fresh_store("pooling"), iter(latest)
    for offset, size in enumerate(_DAY_SIZES[layout]):
        put_articles(store, last := DAY + timedelta(offset), list(islice(articles, size)))
    ask(store, texts)
    raise_failures([build_shards(store), retrieve(store)])
    with open_searcher(store, shards_between(store, DAY, last), RetrievalSettings()) as searcher:
        together = searcher.find(parse_queries(texts), K).to_pylist()
    wanted = {(f"{hit['query']:06}", hit["article_id"]) for hit in together}
    rows = pa.concat_tables(RETRIEVED.read(store, day) for day in RETRIEVED.digests(store))
    for score in ("bm25_share", "bm25"):
        scored = rows.drop_columns("bm25_share").append_column("bm25_share", rows[score])
        pooled = best_up_to(scored, last, K).to_pylist()
        share = len(wanted & {(row["question_id"], row["article_id"]) for row in pooled})
        print(f"{layout} articles, pooled by {score}: {share / len(wanted):.1%} agree.")
