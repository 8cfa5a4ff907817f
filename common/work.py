"""Run a stage's stale units. Refresh, backfill, resume and rebuild are all this one mechanism."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from autocast.common.errors import AutocastError
from autocast.common.manifests import (
    Built,
    Manifest,
    Recipe,
    read_manifests,
    roll_up,
    write_manifest,
)
from autocast.common.store import Store

logger = logging.getLogger(__name__)

INTERRUPTED = "interrupted before it finished; run it again"
_FAILURES_NAMED = 20


@dataclass(frozen=True)
class Stage:
    name: str
    # How many units may share one orchestrator task: 1 where a unit takes minutes.
    batch: int = 1


@dataclass(frozen=True)
class Job:
    """One unit of work. `build` writes its data; it must pickle, so use `functools.partial`."""

    unit: str
    recipe: Recipe
    build: Callable[[], Built]


@dataclass(frozen=True)
class Outcome:
    unit: str
    counts: dict[str, int] = field(default_factory=dict)
    error: str | None = None


@dataclass(frozen=True)
class Attempt:
    """A stale job, with all that another process needs to do it and record the result."""

    store: Store
    stage: str
    job: Job
    previous: Manifest

    def run(self) -> Outcome:
        if self.previous.recipe is not None:
            # Once old data starts to be replaced, the old manifest must not vouch for it.
            write_manifest(self.store, self.stage, replace(self.previous, error=INTERRUPTED))
        try:
            built = self.job.build()
        except AutocastError as error:
            return self.fail(str(error))
        except Exception as error:
            logger.debug("%s %s failed", self.stage, self.job.unit, exc_info=True)
            return self.fail(f"{type(error).__name__}: {error}")
        write_manifest(self.store, self.stage, Manifest(self.job.unit, self.job.recipe, built))
        return Outcome(self.job.unit, built.counts)

    def fail(self, error: str) -> Outcome:
        write_manifest(self.store, self.stage, replace(self.previous, error=error))
        return Outcome(self.job.unit, error=error)


class Runner(Protocol):
    """Decides where attempts run. Outcomes may come back in any order."""

    def __call__(self, stage: Stage, attempts: Sequence[Attempt], /) -> Iterator[Outcome]: ...


def run_here(stage: Stage, attempts: Sequence[Attempt]) -> Iterator[Outcome]:
    """The default runner: one unit after another, in this process."""
    return (attempt.run() for attempt in attempts)


@dataclass
class Report:
    """What one run of a stage did. `notes` are for people and are not failures."""

    stage: str
    built: list[str] = field(default_factory=list)
    current: int = 0
    failed: dict[str, str] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def stale_jobs(jobs: Iterable[Job], manifests: dict[str, Manifest]) -> list[Job]:
    return [
        job
        for job in jobs
        if job.unit not in manifests or not manifests[job.unit].is_current(job.recipe)
    ]


def run_stage(store: Store, stage: Stage, jobs: Sequence[Job], runner: Runner = run_here) -> Report:
    """Do the stale jobs. One that fails is recorded and stays pending, and the others go on.

    The caller holds the lock of the stage's folder, from before it planned the jobs.
    """
    manifests = read_manifests(store, stage.name)
    attempts = [
        Attempt(store, stage.name, job, manifests.get(job.unit, Manifest(job.unit)))
        for job in stale_jobs(jobs, manifests)
    ]
    outcomes = sorted(runner(stage, attempts), key=lambda done: done.unit) if attempts else []
    roll_up(store, stage.name)
    counts: Counter[str] = Counter()
    for outcome in outcomes:
        counts.update(outcome.counts)
    return Report(
        stage.name,
        built=[outcome.unit for outcome in outcomes if outcome.error is None],
        current=len(jobs) - len(attempts),
        failed={outcome.unit: outcome.error for outcome in outcomes if outcome.error is not None},
        counts=dict(sorted(counts.items())),
    )


def raise_failures(reports: Iterable[Report]) -> None:
    """Raise one error that names the units left undone, if there are any."""
    failures = [
        f"{report.stage} {unit}: {error}"
        for report in reports
        for unit, error in report.failed.items()
    ]
    if failures:
        lines = [f"{len(failures)} left undone:", *failures[:_FAILURES_NAMED]]
        if len(failures) > _FAILURES_NAMED:
            lines.append("`autocast status` lists the rest.")
        raise AutocastError("\n  ".join(lines))
