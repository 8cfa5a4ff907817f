"""Every command and its Python function, on a small input and on one ten times as large.

The cases are in commands.toml. Each run is a fresh process with one worker and one thread, in a
copy of the folder that its input or an earlier case left. Those folders are kept for the day, so
that a command can be timed again alone. CPU time includes children; memory is the largest process.
"""

import os
import shlex
import shutil
import sys
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import chdir
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import typer

import autocast
from autocast.cli.main import app
from autocast.cli.output import print_text
from benchmarks.commands_inputs import INPUTS, Input
from benchmarks.commands_platform import serving_posts
from benchmarks.index_data import DAY, WORK
from benchmarks.index_processes import Measured, measure
from benchmarks.scale import forget_users_settings
from benchmarks.targets import Target

# Ten times the input may cost ten times the work, and a little for sorting and for noise.
MOST_GROWTH = 13
MOST_GROWTH_WHEN_STREAMING = 1.5
# A command may cost this much of its function's time, with the seconds for starting a worker.
MOST_OVERHEAD, SECONDS_TO_START = 1.3, 1.0

# Less than this, above the imports, is too little to divide by.
_LEAST_SECONDS, _LEAST_MB = 0.1, 20
_HERE = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Case:
    name: str
    after: str
    function: str
    arguments: str = ""
    flow: str = ""
    streams: bool = False
    before: Sequence[str] = ()
    delete: Sequence[str] = ()

    @property
    def command(self) -> str:
        return self.name.partition(",")[0]

    @property
    def input(self) -> Input:
        return INPUTS.get(self.after) or CASES[self.after].input


CASES = {
    name: Case(name, **fields)
    for name, fields in tomllib.loads((_HERE / "commands.toml").read_text()).items()
}


def run(data: Path, *only: str) -> list[Target]:
    """`only` are the beginnings of the names of the cases to time."""
    if untimed := set(_commands(typer.main.get_command(app))) - {c.command for c in CASES.values()}:
        raise SystemExit(f"commands.toml has no case for {', '.join(sorted(untimed))}.")
    if not (chosen := [case for case in CASES.values() if case.name.startswith(only or "")]):
        raise SystemExit(f"Choose from {', '.join(CASES)}.")
    forget_users_settings()
    measure("compileall", "-q", *Path(autocast.__path__[0]).glob("*/"))
    print_text("CPU-seconds / peak MB, on the small input and then on the large one:\n")
    print_text("| Case | Input | Command | Function | Flow |\n|---|---|---|---|---|")
    targets = []
    with serving_posts() as platform:
        bench = Bench(data.resolve(), platform)
        for case in chosen:
            try:
                runs = [bench.time(case, size) for size in _sizes(case)]
            except RuntimeError as error:
                print(f"{case.name}: {error}", file=sys.stderr)
                targets.append(Target(f"{case.name}: runs to its end", 0, at_least=1))
                continue
            print_text(_row(case, runs))
            targets += _targets(case, runs)
    return targets


class Bench:
    def __init__(self, data: Path, platform: dict[str, str]) -> None:
        self.data = data
        # The history ends today, so nothing from an earlier day is kept.
        self.folder = WORK / "commands" / str(datetime.now(UTC).date())
        if not self.folder.exists():
            shutil.rmtree(self.folder.parent, ignore_errors=True)
        self.environment = platform | {
            "AUTOCAST_SOURCE": "in/source",
            "AUTOCAST_WORKERS": "1",
            "OMP_NUM_THREADS": "1",
            "HF_HUB_OFFLINE": "1",
            "PREFECT_HOME": str(self.folder / "prefect"),
            "PYTHONPATH": str(_HERE.parent),
        }
        if not (self.folder / "prefect").exists():
            # Or else the first flow would pay for making Prefect's database.
            (self.folder / "prefect").mkdir(parents=True)
            self._run(self.folder, "prefect", "server", "database", "upgrade", "--yes")

    def time(self, case: Case, size: int) -> dict[str, Measured]:
        """By the way in: command, function and perhaps flow."""
        scratch = self.folder / "scratch" / case.name
        start = _copy(self._left_by(case.after, size), scratch / "start")
        for command in case.before:
            self._run(start, "autocast.cli", *shlex.split(command))
        for path in (start / each for each in case.delete):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        last = DAY + timedelta(size - 1)
        line = f"{case.command} {case.arguments}".format(last=last)
        ways = {"command": ["autocast.cli", *shlex.split(line)]}
        for way, code in (("function", case.function), ("flow", case.flow)):
            if code:
                ways[way] = ["benchmarks.commands_call", code.format(last=last)]
        runs = {way: self._run(_copy(start, scratch / way), *ways[way]) for way in ways}
        if _count_files(scratch / "command") != _count_files(scratch / "function"):
            raise RuntimeError(f"{case.name} and its function did not leave the same files.")
        _copy(scratch / "command", self.folder / f"{case.name}-{size}")
        shutil.rmtree(scratch)
        return runs

    def _left_by(self, name: str, size: int) -> Path:
        if not (folder := self.folder / f"{name}-{size}").exists():
            if name in CASES:
                self.time(CASES[name], size)
            else:
                shutil.rmtree(draft := self.folder / "scratch" / name, ignore_errors=True)
                (draft / "in").mkdir(parents=True)
                INPUTS[name].write(self.data, draft, size)
                draft.rename(folder)
        return folder

    def _run(self, folder: Path, module: str, *arguments: str) -> Measured:
        with chdir(folder):
            return measure(module, *arguments, env=self.environment)


def _commands(command: Any, *names: str) -> Iterator[str]:
    for name, below in getattr(command, "commands", {}).items():
        yield from list(_commands(below, *names, name)) or [" ".join([*names, name])]


def _sizes(case: Case) -> list[int]:
    return sorted({case.input.small, 10 * case.input.small})


def _copy(source: Path, target: Path) -> Path:
    """Links will do, because a store replaces its files and never writes into them."""
    shutil.rmtree(target, ignore_errors=True)
    return shutil.copytree(source, target, copy_function=os.link)


def _count_files(folder: Path) -> int:
    return sum(len(files) for _, _, files in os.walk(folder))


def _row(case: Case, runs: list[dict[str, Measured]]) -> str:
    """In Markdown, for docs/figures.md."""
    sizes = " → ".join(f"{size:,}" for size in _sizes(case) if size)
    cells = [f"`{case.name}`", f"{sizes} {case.input.unit}"]
    for way in ("command", "function", "flow"):
        measures = (each[way] for each in runs if way in each)
        cells.append(" → ".join(f"{m.cpu_seconds:.1f} / {1000 * m.peak_gb:.0f}" for m in measures))
    return f"| {' | '.join(cells)} |"


def _targets(case: Case, runs: list[dict[str, Measured]]) -> Iterator[Target]:
    overhead = max(
        each["command"].cpu_seconds / (each["function"].cpu_seconds + SECONDS_TO_START)
        for each in runs
    )
    yield Target(f"{case.name}: command over function and 1 s", overhead, at_most=MOST_OVERHEAD)
    if len(runs) == 1:
        return
    small, large = (each["function"] for each in runs)
    seconds = [each.cpu_seconds - each.result["cpu_seconds"] for each in (small, large)]
    growth = seconds[1] / max(seconds[0], _LEAST_SECONDS)
    yield Target(f"{case.name}: growth of time, less imports", growth, at_most=MOST_GROWTH)
    if case.streams:
        growth = runs[1]["command"].peak_gb / runs[0]["command"].peak_gb
        yield Target(f"{case.name}: growth of memory", growth, at_most=MOST_GROWTH_WHEN_STREAMING)
    else:
        held = [1000 * each.peak_gb - each.result["peak_mb"] for each in (small, large)]
        growth = held[1] / max(held[0], _LEAST_MB)
        yield Target(f"{case.name}: growth of memory, less imports", growth, at_most=MOST_GROWTH)
