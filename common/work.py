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
    claim_format,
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
        """Raises only if the store cannot even record the failure, as when it is full or down."""
        try:
            if self.previous.recipe is not None:
                # Once old data starts to be replaced, the old manifest must not vouch for it.
                write_manifest(self.store, self.stage, replace(self.previous, error=INTERRUPTED))
            built = self.job.build()
            write_manifest(self.store, self.stage, Manifest(self.job.unit, self.job.recipe, built))
        except Exception as error:
            logger.debug("%s %s failed", self.stage, self.job.unit, exc_info=True)
            return self.fail(describe(error))
        return Outcome(self.job.unit, built.counts)

    def fail(self, error: str) -> Outcome:
        write_manifest(self.store, self.stage, replace(self.previous, error=error))
        return Outcome(self.job.unit, error=error)


def describe(error: Exception) -> str:
    return str(error) if isinstance(error, AutocastError) else f"{type(error).__name__}: {error}"


class Runner(Protocol):
    """Decides where attempts run. Outcomes may come back in any order.

    When it raises, no attempt may go on writing: the stage's lock is about to be given back.
    """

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

    def __str__(self) -> str:
        failed = f", {len(self.failed):,} failed" if self.failed else ""
        counts = ", ".join(f"{name} {count:,}" for name, count in self.counts.items() if count)
        summary = f"{self.stage}: {len(self.built):,} built, {self.current:,} up to date{failed}"
        return "\n  ".join([f"{summary} ({counts})" if counts else summary, *self.notes])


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
    if attempts:
        claim_format(store)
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


class WorkLeftUndoneError(AutocastError):
    """Some units failed. `reports` also hold all that was done."""

    def __init__(self, reports: Sequence[Report]) -> None:
        super().__init__(reports)
        self.reports = list(reports)

    def __str__(self) -> str:
        failures = [
            f"{report.stage} {unit}: {error}"
            for report in self.reports
            for unit, error in report.failed.items()
        ]
        lines = [f"{len(failures):,} left undone:", *failures[:_FAILURES_NAMED]]
        if len(failures) > _FAILURES_NAMED:
            lines.append("`autocast status` lists the rest.")
        return "\n  ".join(lines)


def raise_failures(reports: Sequence[Report]) -> None:
    if any(report.failed for report in reports):
        raise WorkLeftUndoneError(reports)
