"""Helpers that tests of several stages share."""

import importlib.util
import json
import os
import socket
import time
from pathlib import Path

import pytest

from autocast.common.extras import has_extra

REPOSITORY = Path(__file__).resolve().parent.parent


def unavailable(reason):
    """Skip on a developer's machine, but never in CI."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason, allow_module_level=True)


def require_models_extra():
    if not has_extra("models"):
        unavailable("the `models` extra is not installed")


def require_module(name):
    if importlib.util.find_spec(name) is None:
        unavailable(f"{name} is not installed; `uv sync --all-extras --group readers` brings it")
    return importlib.import_module(name)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, what, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Timed out waiting for {what}"
        time.sleep(0.1)
    return result


def snapshot(store):
    """Each file's bytes and write time: equal snapshots mean that nothing was rewritten."""
    root = Path(store.root)
    return {
        str(path.relative_to(root)): (path.read_bytes(), path.stat().st_mtime_ns)
        for path in root.rglob("*")
        if path.is_file() and path.suffix != ".lock"
    }


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]
