"""Reranking: a cross-encoder reorders the candidates of the `retrieved` table or of a release."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import lru_cache, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from autocast.common import rerank_scores
from autocast.common.articles import hydrated_days, hydrated_path
from autocast.common.digests import digest_chunks, digest_value
from autocast.common.errors import AutocastError
from autocast.common.manifests import (
    Built,
    Manifest,
    Recipe,
    read_manifests,
    roll_up,
    write_manifest,
)
from autocast.common.progress import track
from autocast.common.releases import SPLITS, Release
from autocast.common.rerank_scores import SCORES, scores_path, with_scores
from autocast.common.schemas import ARTICLES, RETRIEVED, VERSIONS
from autocast.common.store import Store
from autocast.common.work import Attempt, Job, Report, Runner, Stage, run_here, run_stage
from autocast.index.ranking import write_ranked
from autocast.index.schedule import hash_query
from autocast.index.scores import PAIR, cached_scores, load_reranker, score_pairs
from autocast.index.settings import RerankSettings

RERANK = Stage("rerank", batch=16)
RELEASE_SCORES = Stage(rerank_scores.STAGE)
_VERSION = 1


def rerank(
    store: Store, settings: RerankSettings | None = None, runner: Runner = run_here
) -> Report:
    """Score the `retrieved` table's rows, and sort each question's day by the scores."""
    settings = settings or RerankSettings.load()
    with store.lock("index"), store.lock("rerank"):
        jobs = plan_rerank(store, settings)
        done, retrieved = read_manifests(store, RERANK.name), read_manifests(store, RETRIEVED.stage)
        reranked = {"order": "rerank", "reranker": settings.name}
        if pending := [job for job in jobs if retrieved[job.unit].built.details != reranked]:
            # A wrong name should fail once, and not once for each day.
            load_reranker(settings)
        for job in pending:
            if job.unit in done and done[job.unit].is_current(job.recipe):
                # Retrieval can lose a day's scores with no change of recipe, as after damage.
                write_manifest(store, RERANK.name, Manifest(job.unit))
        report = run_stage(store, RERANK, jobs, runner)
        roll_up(store, RETRIEVED.stage)
        return report


def plan_rerank(store: Store, settings: RerankSettings | None = None) -> list[Job]:
    """A job for each day whose retrieval finished and found anything."""
    settings = settings or RerankSettings.load()
    searches = {
        unit: (manifest, manifest.recipe)
        for unit, manifest in sorted(read_manifests(store, RETRIEVED.stage).items())
        if manifest.recipe and not manifest.error and manifest.built.counts.get("rows")
    }
    digests = {unit: digest_value(vars(recipe)) for unit, (_, recipe) in searches.items()}
    edition = digest_value(digests)
    return [
        Job(
            unit,
            Recipe(_VERSION, settings.model_dump(), {"retrieval": digests[unit]}),
            _Day(store, manifest, recipe, settings, edition).build,
        )
        for unit, (manifest, recipe) in searches.items()
    ]


def rerank_release(
    store: Store, name: str, settings: RerankSettings | None = None, skip_missing: bool = False
) -> Report:
    """Score a release's pinned candidates, for `common.rerank_scores.attach_scores` to read.

    An article whose text is not in the store is an error, or with `skip_missing` is left out.
    """
    settings = settings or RerankSettings.load()
    release = Release.open(store, name)
    inputs = {"release": release.digest}
    if skip_missing:
        inputs["partitions"] = digest_value(list(ARTICLES.digests(store).values()))
        inputs["hydrated"] = digest_chunks(_hydrated_ids(store))
    recipe = Recipe(_VERSION, settings.model_dump(), inputs)
    job = Job(name, recipe, partial(_score_release, release, settings, skip_missing))
    with store.lock("rerank"):
        return run_stage(store, RELEASE_SCORES, [job])


def rerank_rows(
    store: Store, rows: pa.Table, texts: Iterable[str], settings: RerankSettings
) -> pa.Table:
    """Any rows like those of `retrieved`, with `rerank_score` computed now. Nothing is written.

    `texts` holds the text of every query in the rows.
    """
    return with_scores(rows, score_pairs(store, rows, _by_hash(texts), settings))


@dataclass(frozen=True)
class _Day:
    store: Store
    retrieval: Manifest
    retrieval_recipe: Recipe
    settings: RerankSettings
    edition: str

    def build(self) -> Built:
        store, day = self.store, date.fromisoformat(self.retrieval.unit)
        rows = store.read_table(RETRIEVED.path(day))
        queries = _stored_queries(store.root, self.edition)
        outdated = AutocastError(
            "its articles or questions have changed. Run `autocast index build` and "
            "`autocast index retrieve` first."
        )
        if not queries.keys() >= set(pc.unique(rows["query_hash"]).to_pylist()):
            raise outdated
        scores, computed = cached_scores(store, day, rows, queries, self.settings)
        if scores["rerank_score"].null_count:
            raise outdated
        # The file is retrieval's, so it is replaced under retrieval's manifest and recipe.
        write = partial(write_ranked, store, day, with_scores(rows, scores), self.settings.name)
        job = Job(self.retrieval.unit, self.retrieval_recipe, write)
        if error := Attempt(store, RETRIEVED.stage, job, self.retrieval).run().error:
            raise AutocastError(error)
        return Built(counts={"scored": computed, "cached": len(scores) - computed})


@lru_cache(1)
def _stored_queries(root: str, edition: str) -> dict[str, str]:
    return _by_hash(VERSIONS.read(Store(root), ["text"])["text"].to_pylist())


def _by_hash(texts: Iterable[str | None]) -> dict[str, str]:
    return {hash_query(text): text for text in texts if text}


def _hydrated_ids(store: Store) -> Iterator[bytes]:
    for path in map(hydrated_path, hydrated_days(store)):
        with suppress(FileNotFoundError):
            yield " ".join(store.read_table(path, ["article_id"])[0].to_pylist()).encode()


def _score_release(release: Release, settings: RerankSettings, skip_missing: bool) -> Built:
    store = release.store
    queries = _by_hash(
        text for each in SPLITS for text in release.versions(each)["text"].to_pylist()
    )
    rows = pa.concat_tables(release.candidates(split, ["day", *PAIR]) for split in SPLITS)
    rows = rows.sort_by("day")
    days, starts, sizes = np.unique(rows["day"].to_numpy(), return_index=True, return_counts=True)
    parts, counts = [SCORES.empty_table()], Counter[str]()
    for day, start, size in track(
        zip(days.tolist(), starts, sizes, strict=True), "rerank", len(days)
    ):
        scores, computed = cached_scores(store, day, rows.slice(start, size), queries, settings)
        missing = scores["article_id"].filter(scores["rerank_score"].is_null())
        if len(missing) and not skip_missing:
            raise AutocastError(
                f"the text of {missing[0]} is not in the store. Restore it with `autocast release "
                f"hydrate {release.name}`, or leave such articles out with --skip-missing."
            )
        parts.append(scores.drop_null())
        counts.update(scored=computed, cached=len(parts[-1]) - computed, missing=len(missing))
    path = scores_path(release.name)
    return Built({path: store.write_table(path, pa.concat_tables(parts))}, dict(counts))
