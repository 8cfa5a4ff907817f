"""Set-up for Autocast's own processes. A user's process is left as it is."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

_SPAWNING = threading.Lock()


class _WithoutPandas:
    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def keep_pandas_out_of_arrow() -> None:
    """Where pandas is installed, Arrow imports it to build any array: 0.4 s and 50 MB.

    Arrow looks only once, and imports it after all if it is asked for a data frame.
    """
    import pyarrow as pa

    sys.meta_path.insert(0, blocker := _WithoutPandas())
    try:
        pa.array([0])
    finally:
        sys.meta_path.remove(blocker)


@contextmanager
def script_hidden() -> Iterator[None]:
    """Spawn processes in this block, or each would run the caller's script again.

    A script with no `__main__` guard would then wait for ever for a lock that it holds itself.
    """
    with _SPAWNING:
        script, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
        try:
            yield
        finally:
            sys.modules["__main__"] = script
