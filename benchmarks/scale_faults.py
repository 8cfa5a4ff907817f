"""Builds that are struck at seeded random moments, and then run again until they finish.

A moment is counted in file operations on the store, so that a slow machine is struck at the same
steps as a fast one. Each store is built twice over, first from a source that lacks some files, so
that faults also fall where rows are being replaced.
"""

import multiprocessing
import os
import random
import resource
import shutil
import signal
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from autocast.common.errors import AutocastError
from autocast.common.store import Store
from autocast.common.work import raise_failures
from autocast.pipeline.status import status
from autocast.pipeline.verify import verify
from benchmarks.scale_sample import Crawl, all_rows, build, write_crawl

_DAYS = 3
# A store takes about 540 operations, so several faults strike each one in turn.
_MOST_OPERATIONS_BEFORE_A_FAULT = 240
_MOST_SECONDS_AFTER_IT = 0.003
_WORK_LEFT_UNDONE = 75

# Children are forked from a process that has imported the stages, and never starts a JVM.
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload([__name__, "filelock", "pandas"])

Fault = Callable[[random.Random], None]


def kill(draw: random.Random) -> None:
    """A little later, so that it also lands inside writes and native code."""
    pause = draw.uniform(0, _MOST_SECONDS_AFTER_IT)
    threading.Timer(pause, os.kill, (os.getpid(), signal.SIGKILL)).start()


def fill_disk(draw: random.Random) -> None:
    """From now on this process can write only the first bytes of any file."""
    room = draw.choice([0, 100, 1000])
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))


@dataclass
class Tally:
    """A fault is `recovered` when its store ends sound, tidy and with the expected rows."""

    struck: int = 0
    recovered: int = 0
    stores: int = 0


class Trials:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.crawl = write_crawl(folder, date(2020, 3, 1), _DAYS)
        self.early = self.crawl.mirror(folder / "early", self.crawl.files[2:])
        undisturbed = Store(folder / "undisturbed")
        if _run(undisturbed, self.crawl, [self.crawl.source], None):
            raise RuntimeError("The undisturbed build failed.")
        self.expected = all_rows(undisturbed)

    def strike(self, fault: Fault, times: int, seed: int) -> Tally:
        draw, tally = random.Random(seed), Tally()
        sources = [self.early, self.crawl.source]
        while tally.struck < times:
            store, before = Store(self.folder / f"{fault.__name__}-{seed}"), tally.struck
            while True:
                moment = draw.randint(1, _MOST_OPERATIONS_BEFORE_A_FAULT)
                arm = partial(_arm, store, fault, moment, random.Random(draw.random()))
                ending = _run(store, self.crawl, sources, arm if tally.struck < times else None)
                if ending not in (-signal.SIGKILL, _WORK_LEFT_UNDONE) or tally.struck == times:
                    break
                tally.struck += 1
            tally.stores += 1
            if ending or not self._is_as_expected(store):
                return tally
            tally.recovered += tally.struck - before
            shutil.rmtree(store.root)
        return tally

    def _is_as_expected(self, store: Store) -> bool:
        # The last file runs into a day that was not asked for, and that text stays staged.
        staged = store.names("staging/corpus") == [self.crawl.files[-1].name]
        return (
            all_rows(store) == self.expected
            and all(stage.is_complete for stage in status(store))
            and not any(report.failed for report in verify(store))
            and staged
            and not store.names("staging/drafts")
        )


def _run(store: Store, crawl: Crawl, sources: list[Path], arm: Callable[[], None] | None) -> Any:
    process = _PROCESSES.Process(target=_build_from, args=(store, crawl, sources, arm))
    process.start()
    process.join()
    return process.exitcode


def _build_from(
    store: Store, crawl: Crawl, sources: list[Path], arm: Callable[[], None] | None
) -> None:
    if arm:
        arm()
    try:
        for source in sources:
            raise_failures(build(store, crawl, source))
    except (AutocastError, OSError):
        if resource.getrlimit(resource.RLIMIT_FSIZE)[0] == resource.RLIM_INFINITY:
            raise
        os._exit(_WORK_LEFT_UNDONE)


def _arm(store: Store, fault: Fault, moment: int, draw: random.Random) -> None:
    operations = count(1)

    def watch(event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("open", "os.rename", "os.remove"):
            path = str(arguments[0])
            is_counted = path.startswith(store.root) and not path.endswith(".lock")
            if is_counted and next(operations) == moment:
                fault(draw)

    sys.addaudithook(watch)
