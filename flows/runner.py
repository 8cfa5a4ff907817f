"""Fan a stage's units out as Prefect tasks.

A task is a thread that waits on a worker process. So the workers outlive the stages and never
import Prefect, a task costs milliseconds, and only counts pass through the orchestrator.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.futures import PrefectFuture, as_completed
from prefect.task_runners import ThreadPoolTaskRunner

from autocast.common.errors import AutocastError
from autocast.common.progress import with_progress
from autocast.common.settings import RunSettings
from autocast.common.work import Attempt, Outcome, Runner, Stage
from autocast.common.workers import WorkerPool

# Several tasks for each worker, so that all finish at about the same time.
_TASKS_PER_WORKER = 4

_outer_runner: ContextVar[Runner | None] = ContextVar("outer_runner", default=None)


@contextmanager
def task_runner(workers: int | None) -> Iterator[Runner]:
    """A runner for use inside a flow. Subflows share their parent's worker processes."""
    if outer := _outer_runner.get():
        yield outer
        return
    size = RunSettings.load(workers=workers).workers
    threads: ThreadPoolTaskRunner[Any] = ThreadPoolTaskRunner(max_workers=size)
    # In this order an interrupt ends the workers first, and with them the waiting threads.
    with threads, WorkerPool(size) as pool:
        runner = with_progress(partial(_fan_out, threads, pool))
        token = _outer_runner.set(runner)
        try:
            yield runner
        finally:
            _outer_runner.reset(token)


class _Batch:
    """The units of one task. Opaque to Prefect, which would otherwise walk every recipe."""

    def __init__(self, pool: WorkerPool, attempts: Sequence[Attempt]) -> None:
        self.pool = pool
        self.attempts = attempts
        self.outcomes: list[Outcome] = []

    def __str__(self) -> str:
        first, last = self.attempts[0], self.attempts[-1]
        units = first.job.unit if first is last else f"{first.job.unit} to {last.job.unit}"
        return f"{first.stage} {units}"


# The store alone knows what is done, so Prefect caches nothing.
@task(name="units", task_run_name="{batch}", cache_policy=NO_CACHE, persist_result=False)
def _run_batch(batch: _Batch) -> None:
    for attempt in batch.attempts:
        batch.outcomes.append(batch.pool.run(attempt))
    if errors := [f"{done.unit}: {done.error}" for done in batch.outcomes if done.error]:
        raise AutocastError("\n".join(errors))


def _fan_out(
    threads: ThreadPoolTaskRunner[Any],
    pool: WorkerPool,
    stage: Stage,
    attempts: Sequence[Attempt],
) -> Iterator[Outcome]:
    size = min(stage.batch, 1 + len(attempts) // (pool.size * _TASKS_PER_WORKER))
    batches = [_Batch(pool, attempts[at : at + size]) for at in range(0, len(attempts), size)]
    submitted: dict[PrefectFuture[Any], _Batch] = {
        threads.submit(_run_batch, {"batch": batch}): batch for batch in batches
    }
    for future in as_completed(list(submitted)):
        batch = submitted[future]
        if len(batch.outcomes) < len(batch.attempts):
            # Not a unit's failure, which has an outcome, but one of the task itself.
            future.result()
        yield from batch.outcomes
