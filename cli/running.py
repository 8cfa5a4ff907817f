"""The runner of the single-stage commands, which need no Prefect server."""

from collections.abc import Iterator
from contextlib import contextmanager

from autocast.common.progress import with_progress
from autocast.common.settings import RunSettings
from autocast.common.work import Runner
from autocast.common.workers import WorkerPool


@contextmanager
def worker_processes(workers: int | None) -> Iterator[Runner]:
    with WorkerPool(RunSettings.load(workers=workers).workers) as pool:
        yield with_progress(pool)
