"""Progress and time left, on standard error."""

import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from typing import TypeVar

from autocast.common.work import Attempt, Outcome, Runner, Stage

Item = TypeVar("Item")

_SECONDS_BETWEEN_LOG_LINES = 30


def track(items: Iterable[Item], label: str, total: int) -> Iterator[Item]:
    """Yield the items, with a bar on a terminal and an occasional line in a log."""
    if sys.stderr.isatty():
        from rich import progress
        from rich.console import Console

        columns = (*progress.Progress.get_default_columns(), progress.MofNCompleteColumn())
        with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
            yield from bar.track(items, total, description=label)
        return
    started = logged = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if (now := time.monotonic()) - logged >= _SECONDS_BETWEEN_LOG_LINES:
            logged = now
            left = timedelta(seconds=round((now - started) / done * (total - done)))
            print(f"{label}: {done:,} of {total:,}, {left} left", file=sys.stderr, flush=True)


def with_progress(runner: Runner) -> Runner:
    def run(stage: Stage, attempts: Sequence[Attempt]) -> Iterator[Outcome]:
        return track(runner(stage, attempts), stage.name, len(attempts))

    return run
