"""Daily retrieval: each open question's best articles among those crawled that day."""

from datetime import date
from functools import lru_cache, partial

import pyarrow as pa

from autocast.common.digests import digest_value
from autocast.common.errors import AutocastError
from autocast.common.manifests import Built, Recipe
from autocast.common.schemas import ARTICLES, RETRIEVED
from autocast.common.store import Store
from autocast.common.work import Job, Report, Runner, Stage, run_here, run_stage
from autocast.index.queries import parse_query
from autocast.index.schedule import Stretch, digest_days, read_schedule
from autocast.index.searcher import open_searcher
from autocast.index.settings import RetrievalSettings
from autocast.index.shards import Shard, current_shards

RETRIEVAL = Stage(RETRIEVED.stage, batch=64)
_VERSION = 1


def retrieve(store: Store, runner: Runner = run_here) -> Report:
    """Bring the `retrieved` table up to date with the questions and the shards."""
    with store.lock("index"):
        return run_stage(store, RETRIEVAL, plan_retrieval(store), runner)


def plan_retrieval(store: Store) -> list[Job]:
    """A job for each day with a partition and an open question, or with rows from before."""
    settings = RetrievalSettings.load()
    partitions, earlier = ARTICLES.digests(store), RETRIEVED.digests(store)
    shards = current_shards(store, partitions)
    schedule = read_schedule(store)
    asked = digest_days(schedule, list(partitions))
    edition = digest_value(list(asked.values()))
    jobs = []
    for day in sorted(asked.keys() | earlier.keys()):
        inputs = {"partition": partitions[day], "questions": asked[day]} if day in asked else {}
        recipe = Recipe(_VERSION, settings.model_dump(), inputs)
        jobs.append(
            Job(
                str(day),
                recipe,
                partial(_retrieve_day, store, day, recipe, shards.get(day), edition),
            )
        )
    return jobs


@lru_cache(1)
def _schedule_of(root: str, edition: str) -> list[Stretch]:
    return read_schedule(Store(root))


def _retrieve_day(
    store: Store, day: date, recipe: Recipe, shard: Shard | None, edition: str
) -> Built:
    path = RETRIEVED.path(day)
    if not recipe.inputs:
        return Built({path: store.write_table(path, RETRIEVED.schema.empty_table())})
    if shard is None:
        raise AutocastError("its shard is missing or stale. Run `autocast index build` first.")
    stretches = [s for s in _schedule_of(store.root, edition) if s.first <= day <= s.last]
    settings = RetrievalSettings.load(**recipe.settings)
    texts = {s.query_hash: s.text for s in stretches}
    with open_searcher(store, [shard], settings) as searcher:
        hits = searcher.find([parse_query(t) for t in texts.values()], settings.hits_per_day)
    by = {h: [] for h in texts}
    names = list(texts)
    for hit in hits.to_pylist():
        by[names[hit["query"]]].append(hit)
    rows = [
        hit | {"question_id": s.question_id, "rank": rank, "query_hash": s.query_hash}
        for s in stretches
        for rank, hit in enumerate(by[s.query_hash], 1)
    ]
    digest = store.write_table(path, pa.Table.from_pylist(rows, RETRIEVED.schema))
    return Built({path: digest}, {"searched": len(texts), "rows": len(rows)}, {"order": "bm25"})
