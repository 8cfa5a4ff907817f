"""Recovery from faults, the gain from a second worker, and the cost of orchestration and history.

The timed parts run the `autocast` command and go by the clock, so they need a quiet machine with
two cores. A WARC file is one of news/pages, repeated up to 1 GB. Recovery uses a small
synthetic crawl. It needs the `cluster` extra, the `dev` group and SeaweedFS's `weed`.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from statistics import median
from typing import Any
from xml.etree import ElementTree

import psutil

from autocast.cli.output import print_text
from autocast.flows.server import Server
from benchmarks.scale_costs import print_unit_costs
from benchmarks.scale_faults import Trials, fill_disk, kill
from benchmarks.scale_manifests import FILES, write_history
from benchmarks.scale_sample import PAGES_DAY, write_repeated_pages
from benchmarks.targets import Target

KILLS, FULL_DISKS = 100, 5
# Of the file of real pages, to fill 1 GB.
COPIES = 237
# A real day has about 18, so here the command's start weighs more than it does in use.
WARCS = 4

_REPOSITORY = Path(__file__).resolve().parent.parent
# These need the tests' S3, Prefect and Dask servers, or are tests in the first place.
_TESTS = {
    "a lost Dask worker": "test_a_cluster_that_loses_a_worker",
    "S3 outages": "test_a_build_recovers_from_s3_outages",
    "thirty daily refreshes": "test_thirty_daily_refreshes",
}


@dataclass(frozen=True)
class _Run:
    seconds: float
    # Of the command's own process, without its workers.
    cpu_seconds: float
    rows: list[dict[str, Any]]


def run(data: Path) -> list[Target]:
    forget_users_settings()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        os.environ["PREFECT_HOME"] = str(folder / "prefect")
        for part in ("prefect", "costs", "faults", "workers", "history"):
            (folder / part).mkdir()
        print_unit_costs(data, folder / "costs")
        return [
            *recovery(folder / "faults"),
            *scaling(data, folder / "workers"),
            *history(folder / "history"),
        ]


def forget_users_settings() -> None:
    """No account, store, cluster or server of the user's may be reached."""
    for name in [name for name in os.environ if name.startswith(("AUTOCAST_", "PREFECT_API_"))]:
        del os.environ[name]


def recovery(folder: Path) -> list[Target]:
    with ThreadPoolExecutor() as threads:
        passed = threads.submit(_passed_tests, folder / "tests.xml")
        trials = Trials(folder)
        kills = list(threads.map(lambda seed: trials.strike(kill, KILLS // 2, seed), range(2)))
        disks = trials.strike(fill_disk, FULL_DISKS, seed=0)
    print_text(f"The kills struck {sum(each.stores for each in kills)} stores, several each.")
    return [
        Target("SIGKILLs recovered from", sum(each.recovered for each in kills), KILLS),
        Target("full disks recovered from", disks.recovered, FULL_DISKS),
        *(
            Target(f"same rows after {what}", any(test in each for each in passed.result()), 1)
            for what, test in _TESTS.items()
        ),
    ]


def _passed_tests(report: Path) -> list[str]:
    files = ["tests/flows/test_cluster.py", "tests/pipeline/test_recovery.py"]
    options = ["-q", "-k", " or ".join(_TESTS.values()), f"--junitxml={report}"]
    subprocess.run([sys.executable, "-m", "pytest", *files, *options], cwd=_REPOSITORY)
    # A case that failed or was skipped holds an element that says so.
    return [
        case.attrib["name"] for case in ElementTree.parse(report).iter("testcase") if not len(case)
    ]


def scaling(data: Path, folder: Path) -> list[Target]:
    """Whole rebuilds against a standing Prefect server, as a deployment has."""
    server = Server.start()
    try:
        source = write_repeated_pages(data, folder / "source", WARCS, COPIES)
        server.wait()
        command = ["rebuild", "--from", PAGES_DAY, "--to", PAGES_DAY, "--source", str(source)]

        def rebuild(workers: int) -> _Run:
            where = ["--workers", str(workers), "--root", str(folder / f"store-{workers}")]
            return _autocast(*command, *where, PREFECT_API_URL=server.url)

        one = rebuild(1)
        before = _cpu_seconds(server.process)
        two = rebuild(2)
        orchestration = two.cpu_seconds + _cpu_seconds(server.process) - before
    finally:
        server.stop()
    if one.rows != two.rows or len(two.rows[0]["built"]) != WARCS:
        raise RuntimeError("The two rebuilds did not do the same work.")
    pages = sum(one.rows[0]["counts"].values())
    print_text(
        f"{WARCS} files of 1 GB, {pages:,} pages: {one.seconds:.0f} s on one "
        f"worker and {two.seconds:.0f} s on two, where the command and Prefect's server used "
        f"{orchestration:.1f} CPU-seconds."
    )
    return [
        Target("two workers' speed over one's", one.seconds / two.seconds, at_least=1.8),
        Target("orchestration, % of both cores", 50 * orchestration / two.seconds, at_most=5),
    ]


def history(folder: Path) -> list[Target]:
    """The refresh starts and stops a Prefect server of its own, and that is in its time."""
    store, source = write_history(folder, datetime.now(UTC).date())
    statuses = [_autocast("status", "--root", store.root) for _ in range(5)]
    command = ["refresh", "--source", str(source), "--root", store.root]
    refreshes = [_autocast(*command) for _ in range(3)]
    if statuses[0].rows[0]["done"] != FILES or any(row["built"] for row in refreshes[0].rows):
        raise RuntimeError("The store was not found to be whole and up to date.")
    return [
        Target("seconds for status, median of 5", median(r.seconds for r in statuses), at_most=2),
        Target(
            "seconds for a refresh with nothing new, median of 3",
            median(each.seconds for each in refreshes),
            at_most=15,
        ),
    ]


def _autocast(*arguments: str, **variables: str) -> _Run:
    command = [sys.executable, "-m", "autocast.cli", *arguments, "--json"]
    started = time.monotonic()
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(command, stdout=output, env=os.environ | variables)
        # Left unreaped for a moment, so that its CPU time can be read.
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        seconds, cpu_seconds = time.monotonic() - started, _cpu_seconds(process)
        if process.wait():
            raise subprocess.CalledProcessError(process.returncode, command)
        output.seek(0)
        return _Run(seconds, cpu_seconds, [json.loads(line) for line in output])


def _cpu_seconds(process: subprocess.Popen[bytes]) -> float:
    times = psutil.Process(process.pid).cpu_times()
    return times.user + times.system
