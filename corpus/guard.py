"""Parse pages in a child process, so that a parser that hangs or crashes costs one page.

The deadline is on CPU time and the kernel enforces it. So it holds inside C code, and a busy
machine drops no page that a quiet one keeps.
"""

import atexit
import logging
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any, Literal, TypeVar, cast

from autocast.common.errors import AutocastError
from autocast.corpus.extraction.pages import Extracted, Page, extract_page

logger = logging.getLogger(__name__)

PAGE_CPU_SECONDS = 20.0
LOST_PAGE = ("unparsable", "crashed", "too_slow")

Result = TypeVar("Result")


def extract_or_drop(
    page: Page,
    languages: frozenset[str] | None,
    extractor: Literal["autocast", "newspaper"],
    has_deadline: bool = True,
) -> Extracted | str:
    try:
        return extract_page(page, languages, extractor, has_deadline)
    except (AutocastError, ImportError):
        # The installation's fault, not the page's.
        raise
    except Exception:
        logger.debug("%s could not be parsed", page.url, exc_info=True)
        return "unparsable"


class Guard:
    """One child, started when first needed and again after it dies."""

    def __init__(self, cpu_seconds: float = PAGE_CPU_SECONDS) -> None:
        self._cpu_seconds = cpu_seconds
        self._child: tuple[subprocess.Popen[bytes], Connection] | None = None

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result | str:
        """What the function returns, or else "too_slow" or "crashed"."""
        # The first death may be another's doing, such as the out-of-memory killer's.
        for _ in range(2):
            process, connection = self._child = self._child or self._start()
            try:
                connection.send((function, arguments))
                result, error = connection.recv()
            except (EOFError, OSError):
                connection.close()
                status = process.wait()
                self.close()
                if status == -signal.SIGPROF:
                    return "too_slow"
                if status >= 0:
                    raise AutocastError(f"the page parser ended with status {status}") from None
                continue
            except BaseException:
                # Its answer, still to come, would be taken for the next page's.
                self.close()
                raise
            if error is not None:
                raise error
            return cast(Result, result)
        return "crashed"

    def close(self) -> None:
        if self._child is not None:
            process, connection = self._child
            self._child = None
            connection.close()
            process.kill()
            process.wait()

    def _start(self) -> tuple[subprocess.Popen[bytes], Connection]:
        # Not multiprocessing: it would run the caller's script again, and Dask's workers forbid it.
        ours, theirs = Pipe()
        with theirs:
            process = subprocess.Popen(
                [
                    sys.executable,
                    "-P",
                    "-m",
                    __name__,
                    f"{theirs.fileno()}",
                    f"{self._cpu_seconds}",
                ],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                # Ctrl-C is for the parent, whose end closes the connection.
                start_new_session=True,
            )
        return process, ours


_idle: list[Guard] = []
# Two processes that shared a child would get each other's articles.
os.register_at_fork(after_in_child=_idle.clear)


@contextmanager
def borrow_guard() -> Iterator[Guard]:
    """Children outlive a file, so that a worker pays once for the extractor's start."""
    try:
        guard = _idle.pop()
    except IndexError:
        guard = Guard()
        atexit.register(guard.close)
    try:
        yield guard
    finally:
        _idle.append(guard)


def _serve(connection: Connection, cpu_seconds: float) -> None:
    answer: tuple[object, Exception | None]
    with suppress(EOFError, OSError):
        while True:
            function, arguments = connection.recv()
            signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
            try:
                answer = (function(*arguments), None)
            except Exception as error:
                answer = (None, error)
            signal.setitimer(signal.ITIMER_PROF, 0)
            connection.send(answer)


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])), float(sys.argv[2]))
