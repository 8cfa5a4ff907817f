"""Long-lived worker processes, so that each pays once for its imports and its JVM."""

from __future__ import annotations

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from multiprocessing.connection import Connection
from queue import LifoQueue

from autocast.common.startup import keep_pandas_out_of_arrow, script_hidden
from autocast.common.work import Attempt, Outcome, Stage

# A forked child of a process with a live JVM hangs.
_SPAWN = multiprocessing.get_context("spawn")


class WorkerPool:
    """A runner over `size` processes, each started when first needed. Use it in a `with`."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._closed = False
        self._lifeline, self._our_end = _SPAWN.Pipe(duplex=False)
        # One executor per process, because a process that dies breaks its whole executor.
        self._idle: LifoQueue[ProcessPoolExecutor | None] = LifoQueue()
        for _ in range(size):
            self._idle.put(None)

    def __enter__(self) -> WorkerPool:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self.close(kill=error_type is not None)

    def close(self, kill: bool) -> None:
        """Return once every process has ended: at once, or else after the unit that it is on."""
        if self._closed:
            return
        self._closed = True
        if kill:
            self._our_end.close()
        for _slot in range(self.size):
            if worker := self._idle.get():
                worker.shutdown()
        # Threads still waiting for a worker must wake up and see that the pool is closed.
        self._idle.put(None)
        self._our_end.close()
        self._lifeline.close()

    @contextmanager
    def killed_on_interrupt(self) -> Iterator[None]:
        """On Ctrl-C or a termination signal, end the processes before any lock is given back."""
        try:
            yield
        except BaseException as error:
            if not isinstance(error, Exception):
                self.close(kill=True)
            raise

    def __call__(self, stage: Stage, attempts: Sequence[Attempt]) -> Iterator[Outcome]:
        threads = ThreadPoolExecutor(self.size)
        try:
            with self.killed_on_interrupt():
                for future in as_completed([threads.submit(self.run, each) for each in attempts]):
                    yield future.result()
        finally:
            threads.shutdown(cancel_futures=True)

    def run(self, attempt: Attempt) -> Outcome:
        """Run one attempt on the next free process. Safe to call from several threads."""
        worker = self._idle.get()
        try:
            if self._closed:
                raise RuntimeError("The worker pool is closed.")
            if worker is None:
                worker = ProcessPoolExecutor(1, _SPAWN, _start_worker, (self._lifeline,))
                with script_hidden():
                    # An executor spawns its process when it is first given work.
                    worker.submit(os.getpid)
            return worker.submit(attempt.run).result()
        except BrokenProcessPool:
            worker = None
            if self._closed:
                raise
            return attempt.fail("its worker process died, perhaps out of memory; run it again")
        finally:
            self._idle.put(worker)


def _start_worker(lifeline: Connection) -> None:
    _follow_pool(lifeline)
    keep_pandas_out_of_arrow()


def _follow_pool(lifeline: Connection) -> None:
    """End this worker with its pool: an orphan would go on writing without the lock."""

    def exit_when_cut() -> None:
        lifeline.poll(None)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_when_cut, daemon=True).start()
