"""Run our commands and the peers' as whole processes, and measure them."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from autocast.common.schemas import ARTICLES
from autocast.common.store import Store
from autocast.index.jvm import SPEED_OPTIONS
from benchmarks.index_data import DAY, WORK

PYSERINI_TUNED = "pyserini, with our JVM options"
# Targets are judged against the quicker of the two.
PYSERINIS = ("pyserini", PYSERINI_TUNED)

_PYSERINI = "pyserini==2.3.0"
# What its searcher imports beyond our own environment, whose torch and transformers it shares.
_PYSERINI_NEEDS = ["onnxruntime", "openai", "pandas", "pillow", "sentencepiece", "tiktoken"]

# A child inherits its parent's peak memory, so a small parent starts and measures it.
_MEASURE = """
import resource, subprocess, sys
code = subprocess.call(sys.argv[1:])
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss, file=sys.stderr)
sys.exit(code)
"""


@dataclass(frozen=True)
class Measured:
    """A process and its children. `peak_gb` is the largest of them."""

    cpu_seconds: float
    wall_seconds: float
    peak_gb: float
    output: str

    @property
    def result(self) -> Any:
        return json.loads(self.output.splitlines()[-1])


def measure(module: str, *arguments: object, env: dict[str, str] | None = None) -> Measured:
    # Bytecode is cached for all engines, as in any ordinary installation.
    cached = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(WORK / "bytecode")}
    command = [sys.executable, "-c", _MEASURE, sys.executable, "-m", module, *map(str, arguments)]
    started = time.monotonic()
    done = subprocess.run(
        command, env=os.environ | cached | (env or {}), capture_output=True, text=True
    )
    wall_seconds = time.monotonic() - started
    if done.returncode:
        raise RuntimeError(f"{module} {arguments[0]} failed:\n{done.stderr}")
    cpu_seconds, peak = map(float, done.stderr.split()[-2:])
    peak_gb = peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
    return Measured(cpu_seconds, wall_seconds, peak_gb, done.stdout)


def autocast(store: Store, *arguments: object) -> Measured:
    env = {"AUTOCAST_ROOT": store.root, "AUTOCAST_WORKERS": "1"}
    return measure("autocast.cli", "index", *arguments, "--json", env=env)


def engine(function: str, *arguments: object, env: dict[str, str] | None = None) -> Measured:
    return measure("benchmarks.index_engines", function, *arguments, env=env)


@cache
def pyserini_environment() -> dict[str, str]:
    """Stock Pyserini in a folder of its own, on a full JDK 21 (PYSERINI_JAVA_HOME, if set)."""
    packages, jdk = WORK / "pyserini", WORK / "jdk"
    if not (packages / "pyserini").exists():
        install = [os.environ.get("UV", "uv"), "pip", "install", "-q", "--target", str(packages)]
        subprocess.run([*install, "--python", sys.executable, *_PYSERINI_NEEDS], check=True)
        # It declares Python 3.12, but is pure Python and runs unchanged on 3.11.
        subprocess.run([*install, "--no-deps", "--python-version=3.12", _PYSERINI], check=True)
    java_home = os.environ.get("PYSERINI_JAVA_HOME")
    if not (java_home or jdk.exists()):
        create = ["micromamba", "create", "-qyp", str(jdk), "-c", "conda-forge", "openjdk=21"]
        subprocess.run(create, check=True)
    return {"PYTHONPATH": str(packages), "JAVA_HOME": java_home or str(jdk / "lib/jvm")}


def peer_environment(peer: str) -> dict[str, str]:
    if peer == PYSERINI_TUNED:
        return pyserini_environment() | {"JAVA_TOOL_OPTIONS": " ".join(SPEED_OPTIONS)}
    return pyserini_environment() if peer == "pyserini" else {}


def engine_of(peer: str) -> str:
    return peer.partition(",")[0]


def peer_folder(peer: str, store: Store) -> Path:
    return Path(store.locate(f"peers/{engine_of(peer)}"))


def build_peer(peer: str, store: Store) -> tuple[int, list[Measured]]:
    """Index the store's day afresh. Returns the number indexed, and each step's measures."""
    folder, partition = peer_folder(peer, store), store.locate(ARTICLES.path(DAY))
    shutil.rmtree(folder, ignore_errors=True)
    folder.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=WORK) as scratch:
        (draft := Path(scratch, "index")).mkdir()
        if engine_of(peer) == "pyserini":
            (lines := Path(scratch, "lines")).mkdir()
            options = ["--collection", "JsonCollection", "--input", lines, "--index", draft]
            options += ["--generator", "DefaultLuceneDocumentGenerator", "--threads", 1]
            steps = [
                engine("write_json_lines", partition, lines),
                measure("pyserini.index.lucene", *options, env=peer_environment(peer)),
            ]
            count = int(re.findall(r"Total (\S+) documents", steps[1].output)[0].replace(",", ""))
        else:
            steps = [engine(f"index_{peer}", partition, draft)]
            count = steps[0].result
        draft.rename(folder)
    return count, steps
