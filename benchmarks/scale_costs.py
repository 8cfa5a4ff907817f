"""The unit costs behind `rebuild --dry-run`, measured on one day of real articles."""

import time
from collections.abc import Callable
from datetime import date
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from autocast.cli.output import print_rows
from autocast.common.days import ONE_DAY, start_of
from autocast.common.schemas import ARTICLES, RETRIEVED
from autocast.common.store import Store
from autocast.common.work import Report, raise_failures
from autocast.corpus.imports import import_articles
from autocast.index.retrieval import retrieve
from autocast.index.shards import build_shards
from autocast.pipeline import estimates
from autocast.questions.imports import import_questions

_DAY = date(2020, 3, 2)
_QUESTIONS = 1000


def print_unit_costs(data: Path, folder: Path) -> None:
    """The questions are made of headlines. Start-up is included, so a full day costs less."""
    store = Store(folder / "store")
    real = pq.read_table(data / "news/articles", columns=["url", "title", "text"])
    real = real.append_column("crawled_at", pa.repeat(start_of(_DAY), len(real)))
    pq.write_table(real, folder / "articles.parquet")
    titles = islice(filter(None, real["title"].unique().to_pylist()), _QUESTIONS)
    times = {"opened_at": start_of(_DAY), "closed_at": start_of(_DAY + ONE_DAY)}
    asked = [{"question": f"Will it be reported that {title}?", **times} for title in titles]
    pq.write_table(pa.Table.from_pylist(asked), folder / "questions.parquet")
    raise_failures(import_questions(store, [folder / "questions.parquet"]))

    building, reports = _timed(
        lambda: [*import_articles(store, [folder / "articles.parquet"]), build_shards(store)]
    )
    searching, [found] = _timed(lambda: [retrieve(store)])
    articles, searches = reports[-1].counts["articles"], found.counts["searched"]

    def size(*folders: str) -> int:
        files = (file for each in folders for file in Path(store.locate(each)).rglob("*"))
        return sum(file.stat().st_size for file in files if file.is_file())

    measured = {
        "CPU_SECONDS_PER_ARTICLE": building / articles,
        "CPU_SECONDS_PER_SEARCH": searching / searches,
        "STORED_BYTES_PER_ARTICLE": size("corpus", "index/shards") / articles,
        "STAGED_BYTES_PER_ARTICLE": size(ARTICLES.folder) / articles,
        "STORED_BYTES_PER_SEARCH": size(RETRIEVED.folder) / searches,
    }
    rows = [
        {"unit cost": name, "measured": f"{value:.4g}", "assumed": getattr(estimates, name)}
        for name, value in measured.items()
    ]
    print_rows(rows, False, f"From {articles:,} articles and {searches:,} searches:")


def _timed(stages: Callable[[], list[Report]]) -> tuple[float, list[Report]]:
    started = time.process_time()
    raise_failures(reports := stages())
    return time.process_time() - started, reports
