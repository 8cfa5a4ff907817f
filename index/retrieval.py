"""Daily retrieval: each open question's best articles among those crawled that day."""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property, lru_cache

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from autocast.common.digests import digest_bytes, digest_value
from autocast.common.errors import AutocastError
from autocast.common.manifests import Built, Manifest, Recipe, read_manifests
from autocast.common.rerank_scores import with_scores
from autocast.common.schemas import ARTICLES, RETRIEVED
from autocast.common.store import Store
from autocast.common.work import Job, Report, Runner, Stage, run_here, run_stage, stale_jobs
from autocast.index.queries import Query, parse_queries
from autocast.index.ranking import write_ranked
from autocast.index.schedule import Stretch, digest_days, read_schedule
from autocast.index.searcher import open_searcher
from autocast.index.settings import RetrievalSettings
from autocast.index.shards import SHARD_VERSION, Shard, current_shards

RETRIEVAL = Stage(RETRIEVED.stage, batch=64)
_VERSION = 2

_HIT = ["query_hash", "article_id", "bm25", "bm25_share", "signature"]


def retrieve(store: Store, runner: Runner = run_here) -> Report:
    """Bring the `retrieved` table up to date with the questions and the shards."""
    with store.lock("index"):
        return run_stage(store, RETRIEVAL, plan_retrieval(store), runner)


def plan_retrieval(store: Store) -> list[Job]:
    """A job for each day with a partition and an open question, or with rows from before."""
    settings = RetrievalSettings.load().model_dump() | {"shard_version": SHARD_VERSION}
    partitions = ARTICLES.digests(store)
    shards = current_shards(store, partitions)
    manifests = read_manifests(store, RETRIEVAL.name)
    asked = digest_days(read_schedule(store), list(partitions))
    edition = digest_value(list(asked.items()))
    jobs = []
    for day in sorted(asked.keys() | set(map(date.fromisoformat, manifests))):
        inputs = {"partition": partitions[day], "questions": asked[day]} if day in asked else {}
        recipe = Recipe(_VERSION, settings, inputs)
        previous = manifests.get(str(day), Manifest(str(day)))
        work = _Day(store, day, recipe, previous, shards.get(day), edition)
        jobs.append(Job(str(day), recipe, work.build))
    return jobs


def pending_days(store: Store) -> list[date]:
    stale = stale_jobs(plan_retrieval(store), read_manifests(store, RETRIEVAL.name))
    return [date.fromisoformat(job.unit) for job in stale]


@dataclass(frozen=True)
class _Questions:
    schedule: list[Stretch]

    @cached_property
    def queries(self) -> dict[str, Query]:
        texts = {stretch.query_hash: stretch.text for stretch in self.schedule}
        return dict(zip(texts, parse_queries(list(texts.values())), strict=True))


@lru_cache(1)
def _questions(root: str, edition: str) -> _Questions:
    """Read and parsed once in each worker, where sending them with every day would cost more."""
    return _Questions(read_schedule(Store(root)))


@dataclass(frozen=True)
class _Day:
    store: Store
    day: date
    recipe: Recipe
    previous: Manifest
    shard: Shard | None
    edition: str

    def build(self) -> Built:
        if not self.recipe.inputs:
            return write_ranked(self.store, self.day, RETRIEVED.schema.empty_table(), None)
        questions = _questions(self.store.root, self.edition)
        stretches = [each for each in questions.schedule if each.first <= self.day <= each.last]
        if digest_days(stretches, [self.day]).get(self.day) != self.recipe.inputs["questions"]:
            _questions.cache_clear()
            raise AutocastError("the questions changed while it was waiting. Run this again.")

        earlier = self._earlier_rows()
        hits = _once_per_query(earlier if self._is_same_search() else earlier[:0]).select(_HIT)
        asked = {stretch.query_hash for stretch in stretches}
        if new := sorted(asked.difference(pc.unique(hits["query_hash"]).to_pylist())):
            hits = pa.concat_tables([hits, self._search(new, questions)])
        rows = _for_each_question(with_scores(hits, earlier), stretches)
        reranker = self.previous.built.details.get("reranker")
        built = write_ranked(self.store, self.day, rows, reranker)
        return replace(built, counts=built.counts | {"searched": len(new)})

    def _earlier_rows(self) -> pa.Table:
        """The rows of the last finished build, if the file is still the one that it wrote."""
        path = RETRIEVED.path(self.day)
        if (digest := self.previous.built.outputs.get(path)) is not None:
            with suppress(FileNotFoundError):
                if digest_bytes(data := self.store.read_bytes(path)) == digest:
                    return pq.ParquetFile(pa.BufferReader(data)).read(use_threads=False)
        return RETRIEVED.schema.empty_table()

    def _is_same_search(self) -> bool:
        """Whether the last build differed from this one only in its questions."""
        if (before := self.previous.recipe) is None:
            return False
        inputs = before.inputs | {"questions": self.recipe.inputs["questions"]}
        return replace(before, inputs=inputs) == self.recipe

    def _search(self, query_hashes: list[str], questions: _Questions) -> pa.Table:
        if self.shard is None:
            raise AutocastError("its shard is missing or stale. Run `autocast index build` first.")
        chosen = {name: self.recipe.settings[name] for name in RetrievalSettings.model_fields}
        settings = RetrievalSettings.model_construct(**chosen)
        queries = [questions.queries[query_hash] for query_hash in query_hashes]
        with open_searcher(self.store, [self.shard], settings) as searcher:
            found = searcher.find(queries, settings.hits_per_day)
        return found.append_column(
            "query_hash", pa.array(query_hashes).take(found["query"])
        ).select(_HIT)


def _once_per_query(rows: pa.Table) -> pa.Table:
    """Of the questions that share a query, as twins do, the first one's rows."""
    first_asker = rows["question_id"].take(pc.index_in(rows["query_hash"], rows["query_hash"]))
    return rows.filter(pc.equal(rows["question_id"], first_asker))


def _for_each_question(hits: pa.Table, stretches: list[Stretch]) -> pa.Table:
    askers = {
        "question_id": [stretch.question_id for stretch in stretches],
        "query_hash": [stretch.query_hash for stretch in stretches],
    }
    return hits.join(pa.table(askers), "query_hash", join_type="inner", use_threads=False)
