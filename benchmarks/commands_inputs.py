"""What the commands start from. Each input fills a folder: files in `in/`, and perhaps a store."""

import csv
import gzip
import json
import random
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from autocast.common.days import start_of
from autocast.common.spreadsheets import csv_bytes
from autocast.common.store import Store
from autocast.common.work import raise_failures
from autocast.corpus.imports import import_articles
from autocast.index.shards import build_shards
from autocast.pipeline.releasing import create_release
from autocast.questions.imports import import_questions
from benchmarks.index_data import DAY, real_articles, spliced_articles
from benchmarks.scale_manifests import write_history
from benchmarks.scale_sample import write_crawl, write_repeated_pages

STORE = "autocast-data"
_NEWS_DAYS, _ARTICLES_A_DAY = 60, 50
_PAGES_A_COPY = 127


@dataclass(frozen=True)
class Input:
    """`write` takes the data, the folder and a size: `small`, or ten times that."""

    unit: str
    small: int
    write: Callable[[Path, Path, int], object]


@cache
def _words(data: Path) -> list[str]:
    """The longer words of real headlines, each as often as it is used."""
    titles = (article["title"] or "" for article in real_articles(data))
    return [word for title in titles for word in title.split() if word.isalpha() and len(word) > 4]


def _post(data: Path, number: int, points: int) -> dict[str, Any]:
    """A resolved Metaculus post that was open for 3 to 9 of the days. Half are true/false."""
    draw = random.Random(number)
    opened = start_of(DAY) + timedelta(draw.uniform(0, _NEWS_DAYS - 4))
    closed = opened + timedelta(draw.uniform(3, 9))
    name, about = draw.choice(_words(data)).title(), " ".join(draw.choices(_words(data), k=4))
    kind, ask, resolution, width = draw.choice(
        [
            ("binary", f"Will {name} approve the", "yes", 1),
            ("binary", f"Will {name} report a", "no", 1),
            ("multiple_choice", f"Who will lead {name} on", "Red", 2),
            ("numeric", f"How many will {name} count of", str(draw.randrange(100)), 1),
        ]
    )
    history = [
        {
            "start_time": (opened + (closed - opened) * point / points).timestamp(),
            "centers": [share := round(draw.uniform(0.01, 0.99), 3), 1 - share][:width],
        }
        for point in range(points)
    ]
    ends = ("scheduled_close_time", "actual_close_time", "actual_resolve_time")
    common = {"id": number, "title": f"{ask} {about.lower()} before {closed:%B} {closed.day}?"}
    question = dict.fromkeys(ends, closed.isoformat()) | {
        "type": kind,
        "status": "resolved",
        "description": " ".join(draw.choices(_words(data), k=60)),
        "options": ["Red", "Blue"] if width > 1 else None,
        "scaling": {"range_min": 0, "range_max": 100} if kind == "numeric" else {},
        "open_time": opened.isoformat(),
        "resolution": resolution,
        "aggregations": {"recency_weighted": {"history": history}},
    }
    return common | {"question": common | question}


def _posts(data: Path, folder: Path, count: int, points: int = 100) -> Path:
    with (file := folder / "in/posts.jsonl").open("w") as lines:
        for number in range(1, count + 1):
            print(json.dumps(_post(data, number, points)), file=lines)
    return file


def _articles(data: Path, folder: Path, count: int, days: int = 1) -> Path:
    rows = [
        article
        | {"url": f"https://news{number % 50}.example/{number}"}
        | {"crawled_at": start_of(DAY) + timedelta(days * number / count)}
        for number, article in enumerate(islice(spliced_articles(data, 1), count))
    ]
    pq.write_table(pa.Table.from_pylist(rows), file := folder / "in/articles.parquet")
    return file


def _asked_with_news(data: Path, folder: Path, count: int) -> None:
    """The news is in the store and indexed, and the questions are still to be imported."""
    store = Store(folder / STORE)
    news = _articles(data, folder, _NEWS_DAYS * _ARTICLES_A_DAY, _NEWS_DAYS)
    raise_failures([*import_articles(store, [news]), build_shards(store)])
    _posts(data, folder, count)


def _released(data: Path, folder: Path, count: int) -> None:
    """Two releases, ten days apart, of questions with no news."""
    store = Store(folder / STORE)
    raise_failures(import_questions(store, [file := _posts(data, folder, count, points=5)]))
    file.unlink()
    for name, cutoff in (("earlier", date(2020, 2, 5)), ("spring", date(2020, 2, 15))):
        raise_failures([create_release(store, name, cutoff)])


def _for_models(data: Path, folder: Path, count: int) -> None:
    """With a cross-encoder of random weights, as small as the preset `tiny`."""
    import transformers

    _asked_with_news(data, folder, count)
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *map(str.lower, _words(data)[:5000])]
    vocabulary = {word: number for number, word in enumerate(dict.fromkeys(words))}
    shape = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}
    config = transformers.BertConfig(vocab_size=len(vocabulary), num_labels=1, **shape)
    config.num_hidden_layers = 2
    transformers.set_seed(0)
    transformers.logging.disable_progress_bar()
    transformers.BertForSequenceClassification(config).save_pretrained(folder / "in/reranker")
    transformers.BertTokenizer(vocabulary).save_pretrained(folder / "in/reranker")


def _titles(data: Path, folder: Path, count: int) -> None:
    titles = (_post(data, number, 0)["title"] for number in range(3 * count))
    kept = islice((title for title in titles if title.startswith("Will")), count)
    (folder / "in/titles.txt").write_text("\n".join(kept))


def _crawl(data: Path, folder: Path, days: int) -> None:
    """With five questions that every page matches, open on all the days."""
    write_crawl(folder / "in", DAY, days)
    times = {"opened_at": DAY, "closed_at": DAY + timedelta(days + 1), "answer": "yes"}
    rows = [{"question": f"Will the town see edition {n}?", **times} for n in range(5)]
    (file := folder / "in/questions.csv").write_bytes(csv_bytes(rows))
    raise_failures(import_questions(Store(folder / STORE), [file]))


def _pages(data: Path, folder: Path, count: int) -> None:
    write_repeated_pages(data, folder / "in/source", 1, count // _PAGES_A_COPY)


def _history(data: Path, folder: Path, days: int) -> None:
    store, _ = write_history(folder / "in", datetime.now(UTC).date(), days)
    shutil.move(store.root, folder / STORE)


def _quantities(data: Path, folder: Path, count: int) -> None:
    draw = random.Random(0)
    rows = [
        {
            "question": f"How many {' '.join(draw.choices(_words(data), k=8))} were there?",
            "answer": round(draw.lognormvariate(5, 3)) + 1,
        }
        for _ in range(count)
    ]
    (folder / "in/quantities.csv").write_bytes(csv_bytes(rows))


def _forecasters(data: Path, folder: Path, count: int) -> None:
    """Real people's answers, each person drawn at random and their values moved a little."""
    people: dict[str, list[dict[str, str]]] = {}
    with gzip.open(data / "proficiency/forecasts.csv.gz", "rt") as file:
        for row in csv.DictReader(file):
            people.setdefault(row["forecaster"], []).append(row)
    draw = random.Random(0)
    rows = [
        row | {"forecaster": number, "value": row["value"] and f"{float(row['value']) * by:.5g}"}
        for number, person in enumerate(draw.choices([*people.values()], k=count))
        for by in [draw.uniform(0.99, 1.01)]
        for row in person
    ]
    (folder / "in/forecasts.csv").write_bytes(csv_bytes(rows))
    shutil.copy(data / "proficiency/items.csv", folder / "in")


INPUTS = {
    "nothing": Input("", 0, lambda data, folder, size: None),
    "pages": Input("pages", 2 * _PAGES_A_COPY, _pages),
    "articles": Input("articles in a day", 2000, _articles),
    "crawl": Input("days of 8 pages", 10, _crawl),
    "history": Input("days of manifests", 380, _history),
    "platform": Input("posts", 100, _posts),
    "titles": Input("questions", 700, _titles),
    "asked": Input("questions", 700, _asked_with_news),
    "crowds": Input("crowd points", 100_000, lambda d, f, size: _posts(d, f, 100, size // 100)),
    "released": Input("questions", 7000, _released),
    "modelled": Input("questions", 40, _for_models),
    "quantities": Input("questions", 10_000, _quantities),
    "few quantities": Input("questions", 500, _quantities),
    "forecasters": Input("forecasters", 240, _forecasters),
}
