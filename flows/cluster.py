"""Run a stage's units on a Dask cluster.

Each thread of a Dask worker hands its units to a spawned process of its own. So any mix of
processes and threads uses its cores, each JVM has one caller, and a crash costs one unit and not
the Dask worker. Units read the source and write the store themselves.
"""

import logging
import multiprocessing
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

from distributed import KilledWorker, as_completed, get_worker
from prefect_dask import DaskTaskRunner

from autocast.common.errors import AutocastError
from autocast.common.work import Attempt, Outcome, Runner, Stage
from autocast.common.workers import WorkerPool
from autocast.flows.batches import Batch, make_batches, outcomes_of, run_batch
from autocast.flows.server import has_standing_server
from autocast.flows.settings import require_shared

logger = logging.getLogger(__name__)

_LOST = "the Dask worker that had it was lost; run it again"
_STARTING = threading.Lock()


@contextmanager
def cluster_runner(address: str) -> Iterator[Runner]:
    with DaskTaskRunner(address=address) as dask:
        try:
            client = dask.client
        except (OSError, ValueError) as error:
            raise AutocastError(
                f"The Dask scheduler {address} cannot be reached ({error}). "
                "Start it, or give its address as tcp://HOST:8786."
            ) from None
        yield partial(_fan_out, client)


def _fan_out(client: Any, stage: Stage, attempts: Sequence[Attempt]) -> Iterator[Outcome]:
    require_shared(attempts[0].store)
    if not (threads := sum(client.nthreads().values())):
        logger.warning("Waiting for a worker to join the Dask scheduler.")
    # Workers record their own task runs, and cannot reach a server that serves one command.
    work = run_batch if has_standing_server() else Batch.run
    batches = make_batches(stage, attempts, threads or 1, _run_in_own_process)
    futures = {client.submit(work, batch, pure=False): batch for batch in batches}
    try:
        for future in as_completed(futures, loop=client.loop):
            try:
                yield from outcomes_of(future.result)
            except KilledWorker:
                yield from (attempt.fail(_LOST) for attempt in futures[future].attempts)
    finally:
        # Dask cannot stop a running task. It stops itself at its next write, for want of the lock.
        for future in futures:
            future.release()


def _run_in_own_process(attempt: Attempt) -> Outcome:
    with _STARTING:
        pool = _pool(get_worker().state.nthreads)
    return pool.run(attempt)


@cache
def _pool(size: int) -> WorkerPool:
    # A Dask worker is a daemon, which may have no children lest they be orphaned. Ours cannot be.
    multiprocessing.current_process().daemon = False
    return WorkerPool(size)
