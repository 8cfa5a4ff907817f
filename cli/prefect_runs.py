"""Run a flow from a command."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console

from autocast.common.collector import collector_paused
from autocast.common.work import Report, WorkLeftUndoneError
from autocast.flows.server import connected_server


@contextmanager
def starting_prefect() -> Iterator[None]:
    """Import the flows in this block, while the server starts."""
    # The reports say it all more briefly. Prefect's server still gets the full log.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    # By default the process would end at once, with its last logs unsent.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    # Or else the interpreter spends a second on collecting as it exits.
    atexit.register(gc.freeze)
    with Console(stderr=True).status("Starting Prefect"), collector_paused(), connected_server():
        yield
        gc.freeze()


def reports_of(run_flow: Callable[[], list[Report]]) -> list[Report]:
    try:
        return run_flow()
    except WorkLeftUndoneError as error:
        return error.reports
