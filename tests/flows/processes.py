"""Processes that tests start, and making sure that none is left."""

import os
import signal
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def running(command, log, cwd, env):
    """In a process group of its own, which is killed when the block ends."""
    with (
        log.open("a") as file,
        subprocess.Popen(
            command, cwd=cwd, env=os.environ | env, stdout=file, stderr=file, start_new_session=True
        ) as process,
    ):
        try:
            yield process
        finally:
            kill_group(process)


def kill_group(process):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)


def processes_with(setting):
    found = []
    for path in Path("/proc").glob("[0-9]*/environ"):
        with suppress(OSError):
            found += [path.parent.name] if setting.encode() in path.read_bytes() else []
    return found
