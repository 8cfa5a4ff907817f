"""Documents per CPU-second from Parquet, as whole commands, and a worker's peak memory."""

from pathlib import Path

from autocast.cli.output import print_rows
from autocast.common.store import Store
from benchmarks.index_data import (
    DAY,
    LARGE_DAY,
    REAL_DAY,
    SAMPLED,
    day_store,
    forget,
    fresh_store,
    put_articles,
    real_articles,
    year_store,
)
from benchmarks.index_processes import PYSERINIS, Measured, autocast, build_peer
from benchmarks.targets import Target

# bm25s holds a whole day's tokens in Python lists, so it gets only the smaller day.
PEERS = {REAL_DAY: (*PYSERINIS, "tantivy", "bm25s"), LARGE_DAY: (*PYSERINIS, "tantivy")}


def run(data: Path) -> list[Target]:
    print(SAMPLED)
    warm_up = fresh_store("warm-up")
    put_articles(warm_up, DAY, real_articles(data)[:20])
    _compare(warm_up, 20, PEERS[REAL_DAY])

    rows, targets = [], []
    for size, peers in PEERS.items():
        steps = _compare(day_store(data, size), size, peers)
        speeds = {
            name: size / sum(step.cpu_seconds for step in each) for name, each in steps.items()
        }
        peaks = {name: max(step.peak_gb for step in each) for name, each in steps.items()}
        rows += [
            {
                "articles": f"{size:,}",
                "engine": name,
                "documents per CPU-second": f"{speed:,.0f}",
                "ours over it": f"{speeds['autocast'] / speed:.2f}",
                "peak GB": f"{peaks[name]:.2f}",
            }
            for name, speed in speeds.items()
        ]
        ratio = speeds["autocast"] / max(speeds[peer] for peer in PYSERINIS)
        targets.append(Target(f"indexing speed over Pyserini's, {size:,}", ratio, at_least=2))
        targets.append(Target(f"peak GB, indexing {size:,}", peaks["autocast"], at_most=2))
    print_rows(rows, as_json=False)

    few, many = (_build(year_store(data, days), 1000 * days).peak_gb for days in (36, 365))
    return [*targets, Target("peak memory, indexing 365 days over 36", many / few, at_most=1.25)]


def _compare(store: Store, size: int, peers: tuple[str, ...]) -> dict[str, list[Measured]]:
    steps = {"autocast": [_build(store, size)]}
    for peer in peers:
        count, steps[peer] = build_peer(peer, store)
        assert count == size, f"{peer} indexed {count} of {size}"
    # Pyserini cannot read Parquet, so its figure includes writing JSON Lines. This one does not.
    return steps | {"pyserini, given JSON Lines": steps["pyserini"][1:]}


def _build(store: Store, size: int) -> Measured:
    forget(store, "shards")
    built = autocast(store, "build")
    assert built.result["counts"] == {"articles": size}, built.output
    return built
