"""Memory and speed of importing and compacting a day of 300,000 articles.

The day is synthetic: real articles from news/articles, repeated and each made unique. The 30
days before it are as full, of random sightings. A worker's memory is in the `extract` benchmark.
"""

import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import date, timedelta
from itertools import cycle
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq

from autocast.cli.output import print_text
from autocast.common.days import start_of
from autocast.common.manifests import Built, Manifest, Recipe, roll_up, write_manifest
from autocast.common.store import Store
from autocast.common.work import raise_failures
from autocast.corpus.imports import import_articles
from autocast.corpus.sightings import WARCS, sightings_path
from benchmarks.extract_worker import peak_bytes
from benchmarks.targets import Target

DAY = date(2020, 3, 31)
ARTICLES_A_DAY = 300_000
FILES_A_DAY = 18


def run(data: Path) -> list[Target]:
    articles = data / "news/articles"
    real = pq.read_table(articles, columns=["url", "title", "text"]).to_pylist()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        store = Store(folder / "store")
        _sight_earlier_days(store)
        _write_day(real, folder)
        first = _measure("A full day", store, folder / "day", ARTICLES_A_DAY)
        again = _measure("That day and a late article", store, folder / "late", ARTICLES_A_DAY + 1)
        _measure("news/articles, a few rows a day", Store(folder / "other"), articles, len(real))
    return [
        Target("peak MB, importing and compacting 300,000 articles", first, at_most=2000),
        Target("peak MB, compacting that day again", again, at_most=2000),
    ]


def _write_day(real: list[dict[str, str]], folder: Path) -> None:
    (folder / "day").mkdir()
    files = {
        folder / f"day/{n}.parquet": range(n, ARTICLES_A_DAY, FILES_A_DAY)
        for n in range(FILES_A_DAY)
    }
    pages = cycle(real)
    for path, numbers in (files | {folder / "late": range(-1, 0)}).items():
        rows = [
            page | {"text": f"{number}. {page['text']}", "crawled_at": start_of(DAY)}
            for number, page in zip(numbers, pages, strict=False)
        ]
        pq.write_table(pa.Table.from_pylist(rows), path)


def _sight_earlier_days(store: Store) -> None:
    """Only the columns that a later day reads."""
    random, size = np.random.default_rng(0), ARTICLES_A_DAY // FILES_A_DAY
    for day in (DAY - timedelta(back) for back in range(1, 31)):
        ids = pa.array([f"{day}-{n:016x}" for n in range(size)])
        for unit in (f"{day}-{number}" for number in range(FILES_A_DAY)):
            rows = pa.table({"article_id": ids, "fingerprint": random.integers(1 << 63, size=size)})
            digest = store.write_table(sightings_path(unit), rows, row_group_size=4096)
            built = Built({sightings_path(unit): digest}, details={"days": {str(day): size}})
            write_manifest(store, WARCS, Manifest(unit, Recipe(0), built))
    roll_up(store, WARCS)


def _measure(label: str, store: Store, path: Path, expected_rows: int) -> float:
    """Import in a new process, print its speed, and give its peak megabytes."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        rows, seconds, megabytes = process.submit(_import, store, path).result()
    if rows != expected_rows:
        raise RuntimeError(f"{label}: {rows:,} rows were compacted, not {expected_rows:,}.")
    print_text(
        f"{label}: {rows:,} rows in {seconds:.0f} CPU-seconds, {rows / seconds:,.0f} a second"
    )
    return megabytes


def _import(store: Store, path: Path) -> tuple[int, float, float]:
    started = time.process_time()
    reports = import_articles(store, [path], trust_claimed_dates=True)
    raise_failures(reports)
    rows = sum(reports[-1].counts.values())
    return rows, time.process_time() - started, peak_bytes(psutil.Process()) / 1e6
