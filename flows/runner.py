"""Fan a stage's units out as Prefect tasks, on this machine or on a Dask cluster.

A task is a thread that waits on a worker process. So the workers outlive the stages and never
import Prefect, a task costs milliseconds, and only counts pass through the orchestrator.
"""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

from prefect.futures import as_completed
from prefect.task_runners import ThreadPoolTaskRunner

from autocast.common.progress import with_progress
from autocast.common.settings import RunSettings
from autocast.common.work import Attempt, Outcome, Runner, Stage
from autocast.common.workers import WorkerPool
from autocast.flows.batches import make_batches, outcomes_of, run_batch
from autocast.flows.settings import choose_scheduler

_outer_runner: ContextVar[Runner | None] = ContextVar("outer_runner", default=None)


@contextmanager
def task_runner(workers: int | None, scheduler: str | None = None) -> Iterator[Runner]:
    """A runner for use inside a flow. Subflows share their parent's worker processes."""
    if outer := _outer_runner.get():
        yield outer
        return
    with _open_runner(workers, scheduler) as opened:
        runner = with_progress(opened)
        token = _outer_runner.set(runner)
        try:
            yield runner
        finally:
            _outer_runner.reset(token)


def _open_runner(workers: int | None, scheduler: str | None) -> AbstractContextManager[Runner]:
    if address := choose_scheduler(workers, scheduler):
        from autocast.flows.cluster import cluster_runner

        return cluster_runner(address)
    return _local_runner(RunSettings.load(workers=workers).workers)


@contextmanager
def _local_runner(size: int) -> Iterator[Runner]:
    with WorkerPool(size) as pool:
        yield partial(_fan_out, pool)


def _fan_out(pool: WorkerPool, stage: Stage, attempts: Sequence[Attempt]) -> Iterator[Outcome]:
    threads: ThreadPoolTaskRunner[Any] = ThreadPoolTaskRunner(max_workers=pool.size)
    # Leaving `threads` drops the tasks that have not started, and waits for the others.
    with threads, pool.killed_on_interrupt():
        batches = make_batches(stage, attempts, pool.size, pool.run)
        for future in as_completed([threads.submit(run_batch, {"batch": b}) for b in batches]):
            yield from outcomes_of(future.result)
