"""A store with the manifests of ten years of CC-NEWS, and none of the data that they describe.

The recipes come from the real planners, so every stage finds its work done. The questions are
real tables: 6,700 synthetic ones, about as many as the paper has, spread over the years.
"""

import json
import random
from collections.abc import Callable
from datetime import date, timedelta
from pathlib import Path

from autocast.common import manifests
from autocast.common.days import ONE_DAY, start_of
from autocast.common.digests import digest_text
from autocast.common.manifests import Built, Manifest
from autocast.common.schemas import ARTICLES, RETRIEVED
from autocast.common.store import Store
from autocast.common.work import Job, raise_failures
from autocast.corpus.partitions import plan_partitions
from autocast.corpus.pending import set_pending_days
from autocast.corpus.settings import CorpusSettings
from autocast.corpus.sightings import WARCS, sightings_path
from autocast.corpus.warcs import plan_warcs, unit_of
from autocast.index.retrieval import plan_retrieval
from autocast.index.shards import SHARDS, plan_shards, shard_folder
from autocast.pipeline.refresh import record_refresh
from autocast.questions.imports import import_questions
from benchmarks.scale_sample import write_listings

FILES, DAYS, QUESTIONS = 50_000, 3_800, 6_700

_PAGES = {"articles": 12_000, "language": 16_000, "http_status": 300, "not_html": 20}
_PAGES |= {"too_short": 900, "listing": 400, "no_text": 100}
_SHARD_FILES = ("_0.cfe", "_0.cfs", "_0.si", "segments_1")


def write_history(folder: Path, today: date, length: int = DAYS) -> tuple[Store, Path]:
    """The store, and a source whose listings hold nothing new. Fewer days hold less of each."""
    store, source = Store(folder / "store"), folder / "source"
    days = [today - timedelta(back) for back in reversed(range(length))]
    opened = {}
    for number in range(FILES * length // DAYS):
        moment = start_of(days[0]) + timedelta(DAYS * number / FILES)
        name = f"CC-NEWS-{moment:%Y%m%d%H%M%S}-{number:05}.warc.gz"
        opened[f"crawl-data/CC-NEWS/{moment:%Y/%m}/{name}"] = moment.date()
    write_listings(source, opened)
    paths = {unit_of(path): path for path in opened}

    def warc(unit: str) -> Built:
        day = opened[paths[unit]]
        sighted = {str(day): 11_000, str(day + ONE_DAY): 1000}
        return Built(_outputs(sightings_path(unit)), _PAGES, {"days": sighted, "path": paths[unit]})

    def partition(day: str) -> Built:
        counts = {"articles": 150_000, "duplicates": 8000, "taken_down": 0}
        details = {"rows": digest_text(day), "lacking": []}
        return Built(_outputs(ARTICLES.path(date.fromisoformat(day))), counts, details)

    def shard(day: str) -> Built:
        files = (f"{shard_folder(date.fromisoformat(day))}/{name}" for name in _SHARD_FILES)
        return Built(_outputs(*files), {"articles": 150_000})

    def retrieved(day: str) -> Built:
        counts, details = {"rows": 5000, "searched": 300}, {"order": "bm25", "reranker": None}
        return Built(_outputs(RETRIEVED.path(date.fromisoformat(day))), counts, details)

    _record(store, WARCS, plan_warcs(store, opened, CorpusSettings.load()), warc)
    set_pending_days(store, days)
    _record(store, ARTICLES.stage, plan_partitions(store), partition)
    set_pending_days(store, [])
    raise_failures(import_questions(store, [_write_questions(folder / "questions.jsonl", days)]))
    _record(store, SHARDS.name, plan_shards(store), shard)
    _record(store, RETRIEVED.stage, plan_retrieval(store), retrieved)
    record_refresh(store, today)
    return store, source


def _outputs(*paths: str) -> dict[str, str]:
    return {path: digest_text(path) for path in paths}


def _record(store: Store, stage: str, jobs: list[Job], built: Callable[[str], Built]) -> None:
    # Straight into the roll-up: 50,000 small files would take minutes to sync.
    units = {job.unit: Manifest(job.unit, job.recipe, built(job.unit)) for job in jobs}
    store.write_bytes(manifests._roll_up_path(stage), manifests._encode(units))


def _write_questions(file: Path, days: list[date]) -> Path:
    draw = random.Random(0)
    with file.open("w") as lines:
        for number in range(QUESTIONS * len(days) // DAYS):
            opened_at = start_of(draw.choice(days))
            row = {
                "question": f"Will the ferry of Fennow carry {number} passengers?",
                "opened_at": opened_at.isoformat(),
                "closed_at": (opened_at + timedelta(draw.randint(10, 300))).isoformat(),
                "answer": draw.choice(["yes", "no"]),
            }
            print(json.dumps(row), file=lines)
    return file
