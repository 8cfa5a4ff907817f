"""What each stage has done and what is left, from manifests and without doing any of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from autocast.common.manifests import read_manifests
from autocast.common.releases import release_names
from autocast.common.schemas import ARTICLES, RETRIEVED
from autocast.common.store import Store
from autocast.common.work import Job, stale_jobs
from autocast.corpus.partitions import plan_partitions
from autocast.corpus.pending import pending_days
from autocast.corpus.sightings import IMPORTS, WARCS
from autocast.index.retrieval import plan_retrieval
from autocast.index.shards import SHARDS, plan_shards
from autocast.questions.build import QUESTIONS, plan_questions


@dataclass(frozen=True)
class StageStatus:
    """`missing` units were never built; `stale` ones were, from other inputs or settings."""

    stage: str
    remedy: str
    done: int = 0
    missing: list[str] = field(default_factory=list)
    stale: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)

    @property
    def is_complete(self) -> bool:
        return not (self.missing or self.stale or self.failed)


def status(store: Store) -> list[StageStatus]:
    build = "autocast corpus build --from DAY --to DAY"
    partitions = _status(store, ARTICLES.stage, build, plan_partitions(store))
    listed = {*partitions.missing, *partitions.stale, *partitions.failed}
    partitions.missing.extend(str(day) for day in pending_days(store) if str(day) not in listed)
    return [
        _status(store, WARCS, build),
        _status(store, IMPORTS, "autocast corpus import FILE"),
        partitions,
        _status(store, "fetch", "autocast questions fetch"),
        *search_status(store),
        StageStatus("releases", "autocast release create", len(release_names(store))),
        _status(store, "runs", "autocast train MODEL --release NAME"),
    ]


def search_status(store: Store) -> list[StageStatus]:
    """The stages between the stored inputs and a release."""
    return [
        _status(store, QUESTIONS.name, "autocast questions build", plan_questions(store)),
        _status(store, SHARDS.name, "autocast index build", plan_shards(store)),
        _status(store, RETRIEVED.stage, "autocast index retrieve", plan_retrieval(store)),
    ]


def _status(store: Store, stage: str, remedy: str, jobs: Sequence[Job] = ()) -> StageStatus:
    manifests = read_manifests(store, stage)
    failed = {unit: m.error for unit, m in sorted(manifests.items()) if m.error is not None}
    due = [job.unit for job in stale_jobs(jobs, manifests) if job.unit not in failed]
    stale = [unit for unit in due if unit in manifests]
    missing = [unit for unit in due if unit not in manifests]
    done = len(manifests) - len(failed) - len(stale)
    return StageStatus(stage, remedy, done, missing, stale, failed)
