"""Stores of real articles for the index, search and rerank benchmarks, kept between runs."""

import gzip
import json
import random
import shutil
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from autocast.common.articles import make_article_id
from autocast.common.days import start_of
from autocast.common.digests import digest_text
from autocast.common.manifests import Built, Manifest, Recipe, roll_up, write_manifest
from autocast.common.schemas import ARTICLES, QUESTIONS, VERSIONS
from autocast.common.store import Store
from autocast.index.settings import CacheSettings

WORK = CacheSettings.load().cache_folder / "benchmarks"
DAY = date(2020, 1, 1)
YEAR = [DAY + timedelta(offset) for offset in range(365)]
REAL_DAY, LARGE_DAY = 20_000, 200_000

SAMPLED = (
    f"The day of {REAL_DAY:,} holds real articles, about 6,400 bytes each. Every other article is "
    "four runs of about 800 bytes, cut at random from the real ones: its words are real, but a "
    "real day of that size would have more distinct words."
)

Article = dict[str, Any]


@cache
def real_articles(data: Path) -> list[Article]:
    """All of them that differ in text, shuffled."""
    columns = ["date", "title", "text"]
    files = sorted(data.glob("news/articles/*.parquet"))
    rows = pa.concat_tables(pq.read_table(file, columns=columns) for file in files)
    articles = list({row["text"]: row for row in rows.to_pylist()}.values())
    random.Random(0).shuffle(articles)
    return articles


def spliced_articles(data: Path, seed: int) -> Iterator[Article]:
    real, chance = real_articles(data), random.Random(seed)

    def run(text: str) -> str:
        start = chance.randrange(max(1, len(text) - 800))
        return text[start : start + 800].partition(" ")[2].rpartition(" ")[0]

    while True:
        sources = chance.choices(real, k=4)
        yield {"title": sources[0]["title"], "text": " ".join(run(s["text"]) for s in sources)}


def real_questions(data: Path) -> list[str]:
    """The distinct questions of the Autocast competition."""
    with gzip.open(data / "questions/autocast/competition_test_set.json.gz") as file:
        return sorted({row["question"] for row in json.load(file)})


def day_store(data: Path, size: int) -> Store:
    store = Store(WORK / f"day-{size}")
    if DAY not in ARTICLES.digests(store):
        source = iter(real_articles(data)) if size == REAL_DAY else spliced_articles(data, 0)
        put_articles(store, DAY, list(islice(source, size)))
    return store


def year_store(data: Path, days: int) -> Store:
    """The first `days` of a year, with 1,000 articles each."""
    store = Store(WORK / f"year-{days}")
    for day in sorted(set(YEAR[:days]) - ARTICLES.digests(store).keys()):
        put_articles(store, day, list(islice(spliced_articles(data, day.toordinal()), 1000)))
    return store


def put_articles(store: Store, day: date, articles: Sequence[Article]) -> list[str]:
    """Write a partition as the corpus does, and return the ids in the given order."""
    rows = []
    for number, article in enumerate(articles):
        url, text_hash = f"https://news.example/{number}", digest_text(article["text"])
        article_id = make_article_id(day, url, text_hash)
        rows.append(article | {"article_id": article_id, "url": url, "crawled_at": start_of(day)})
    table = pa.Table.from_pylist(sorted(rows, key=lambda row: row["article_id"]), ARTICLES.schema)
    path = ARTICLES.path(day)
    built = Built({path: store.write_table(path, table, row_group_size=256)})
    write_manifest(store, ARTICLES.stage, Manifest(str(day), Recipe(0), built))
    roll_up(store, ARTICLES.stage)
    return [row["article_id"] for row in rows]


def ask(store: Store, texts: Sequence[str]) -> None:
    """Open questions whose ids are their positions, with nothing retrieved yet."""
    rows = [
        {"question_id": f"{number:06}", "text": text, "status": "open", "opened_at": start_of(DAY)}
        for number, text in enumerate(texts)
    ]
    for table in (QUESTIONS, VERSIONS):
        store.write_table(table.path, pa.Table.from_pylist(rows, table.schema))
    forget(store, "retrieval")


def forget(store: Store, stage: str) -> None:
    store.delete(f"manifests/{stage}.json")
    store.delete_folder(f"manifests/{stage}")


def fresh_store(name: str) -> Store:
    shutil.rmtree(WORK / name, ignore_errors=True)
    return Store(WORK / name)
