"""What each stage has done and what is left, from manifests and without doing any of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from autocast.common.manifests import read_manifests, stage_names
from autocast.common.releases import release_names
from autocast.common.schemas import ARTICLES, RETRIEVED
from autocast.common.store import Store
from autocast.common.work import Job, stale_jobs
from autocast.corpus.asked import ASKED
from autocast.corpus.partitions import plan_partitions
from autocast.corpus.pending import pending_days
from autocast.corpus.sightings import IMPORTS, WARCS
from autocast.index.retrieval import plan_retrieval
from autocast.index.shards import SHARDS, plan_shards
from autocast.pipeline import refresh
from autocast.questions.build import PARSE, QUESTIONS, plan_questions

_BUILD = "autocast corpus build --from DAY --to DAY"
_RERANK = "rerank"
# Of the stages that are shown only once they have run.
_REMEDIES = {
    PARSE.name: "autocast questions build",
    "release-scores": "autocast index rerank --release NAME",
    "hydrate": "autocast release hydrate NAME",
    "intervalqa": "autocast intervals build",
    "interval-runs": "autocast intervals train",
}


@dataclass(frozen=True)
class StageStatus:
    """`missing` units were never built; `stale` ones were, from other inputs or settings.

    An optional stage is behind only if some of it has failed.
    """

    stage: str
    remedy: str
    done: int = 0
    missing: list[str] = field(default_factory=list)
    stale: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)
    is_optional: bool = False

    @property
    def is_complete(self) -> bool:
        return not self.failed and (self.is_optional or not (self.missing or self.stale))


def status(store: Store) -> list[StageStatus]:
    partitions, *searching = release_inputs(store)
    stages = [
        _status(store, WARCS, _BUILD),
        _status(store, IMPORTS, "autocast corpus import FILE"),
        partitions,
        _status(store, "fetch", "autocast questions fetch"),
        *searching,
        _rerank_status(store),
        StageStatus("releases", "autocast release create", len(release_names(store))),
        _status(store, "runs", "autocast train MODEL --release NAME"),
    ]
    shown = {refresh.STAGE, ASKED, *(each.stage for each in stages)}
    others = [stage for stage in stage_names(store) if stage not in shown]
    return stages + [_status(store, s, _REMEDIES.get(s, "its command again")) for s in others]


def release_inputs(store: Store) -> list[StageStatus]:
    """The stages that a release is made from."""
    partitions = _status(store, ARTICLES.stage, _BUILD, plan_partitions(store))
    listed = {*partitions.missing, *partitions.stale, *partitions.failed}
    partitions.missing.extend(str(day) for day in pending_days(store) if str(day) not in listed)
    return [
        partitions,
        _status(store, QUESTIONS.name, "autocast questions build", plan_questions(store)),
        _status(store, SHARDS.name, "autocast index build", plan_shards(store)),
        _status(store, RETRIEVED.stage, "autocast index retrieve", plan_retrieval(store)),
    ]


def _rerank_status(store: Store) -> StageStatus:
    """From the order of each day's rows, which holds whichever machine and model scored them."""
    orders = {
        day: manifest.built.details.get("order")
        for day, manifest in sorted(read_manifests(store, RETRIEVED.stage).items())
        if manifest.built.counts.get("rows")
    }
    recorded = _status(store, _RERANK, "autocast index rerank")
    due = {day: order for day, order in orders.items() if day not in recorded.failed}
    return replace(
        recorded,
        done=sum(order == "rerank" for order in due.values()),
        missing=[day for day, order in due.items() if order == "bm25"],
        stale=[day for day, order in due.items() if order == "mixed"],
        is_optional=True,
    )


def _status(store: Store, stage: str, remedy: str, jobs: Sequence[Job] = ()) -> StageStatus:
    manifests = read_manifests(store, stage)
    failed = {unit: m.error for unit, m in manifests.items() if m.error is not None}
    built = {unit for unit, m in manifests.items() if m.recipe is not None and m.error is None}
    due = [job.unit for job in stale_jobs(jobs, manifests) if job.unit not in failed]
    stale = [unit for unit in due if unit in built]
    missing = [unit for unit in due if unit not in built]
    done = len(built) - len(stale)
    return StageStatus(stage, remedy, done, missing, stale, dict(sorted(failed.items())))
