"""One Lucene shard for each day's partition."""

import shutil
import tempfile
from dataclasses import dataclass
from datetime import date
from functools import partial
from pathlib import Path

import pyarrow.parquet as pq

from autocast.common.digests import digest_chunks
from autocast.common.errors import AutocastError
from autocast.common.manifests import Built, Recipe, read_manifests
from autocast.common.schemas import ARTICLES
from autocast.common.store import Store
from autocast.common.work import Job, Report, Runner, Stage, run_here, run_stage
from autocast.index.writer import write_index

SHARDS = Stage("shards", batch=16)
SHARD_VERSION = 2

# Lucene's commit point. A folder without it is not an index.
_COMMIT = "segments_"


@dataclass(frozen=True)
class Shard:
    """A shard that is up to date with its partition. `files` holds digests by store path."""

    day: date
    articles: int
    files: dict[str, str]


def shard_folder(day: date) -> str:
    return f"index/shards/day={day}"


def build_shards(store: Store, runner: Runner = run_here) -> Report:
    """Index each partition that is new or has changed."""
    with store.lock("index"):
        return run_stage(store, SHARDS, plan_shards(store), runner)


def plan_shards(store: Store) -> list[Job]:
    return [
        Job(str(day), _recipe(partition), partial(_build_shard, store, day, partition))
        for day, partition in ARTICLES.digests(store).items()
    ]


def current_shards(store: Store, partitions: dict[date, str]) -> dict[date, Shard]:
    """The shards that were built from these very partitions, given as digests by day."""
    manifests = read_manifests(store, SHARDS.name)
    return {
        day: Shard(day, manifest.built.counts["articles"], manifest.built.outputs)
        for day, partition in partitions.items()
        if (manifest := manifests.get(str(day))) and manifest.is_current(_recipe(partition))
    }


def _recipe(partition: str) -> Recipe:
    return Recipe(SHARD_VERSION, inputs={"partition": partition})


def _build_shard(store: Store, day: date, partition: str) -> Built:
    with store.open(ARTICLES.path(day)) as file, tempfile.TemporaryDirectory() as scratch:
        if digest_chunks(iter(partial(file.read, 1 << 20), b"")) != partition:
            raise AutocastError(
                "its partition is not the one that the corpus recorded. If the corpus was being "
                "written, run this again; otherwise run `autocast verify`."
            )
        # Arrow would otherwise keep all that it has read.
        articles = write_index(pq.ParquetFile(file, pre_buffer=False), Path(scratch))
        return Built(_publish(store, Path(scratch), shard_folder(day)), {"articles": articles})


def _publish(store: Store, local: Path, folder: str) -> dict[str, str]:
    """The commit point goes first and comes back last, so a reader opens all of it or nothing."""
    for name in sorted(store.names(folder), key=lambda name: not name.startswith(_COMMIT)):
        store.delete(f"{folder}/{name}")
    outputs = {}
    for file in sorted(local.iterdir(), key=lambda file: file.name.startswith(_COMMIT)):
        with store.draft(f"{folder}/{file.name}") as draft:
            shutil.move(file, draft.file)
        outputs[f"{folder}/{file.name}"] = draft.digest
    return outputs
