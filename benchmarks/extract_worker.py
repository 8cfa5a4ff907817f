"""A real worker staging a 1 GB WARC file, which is made by repeating the given pages."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import psutil

from autocast.common.store import Store
from autocast.common.work import raise_failures, run_stage
from autocast.corpus.settings import CorpusSettings
from autocast.corpus.warcs import STAGE, plan_warcs

WARC_BYTES = 1023 * 2**20
WARC_PATH = "crawl-data/CC-NEWS/2020/01/CC-NEWS-20200114000000-00000.warc.gz"


@dataclass(frozen=True)
class WorkerCost:
    pages: int
    pages_per_cpu_second: float
    peak_megabytes: float
    """The worker's peak plus that of the child process in which it parses pages."""


def measure_worker(folder: Path, records: list[bytes]) -> WorkerCost:
    path = folder / "source" / WARC_PATH
    path.parent.mkdir(parents=True)
    with path.open("wb") as file:
        for record in cycle(records):
            if file.tell() >= WARC_BYTES:
                break
            file.write(record)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as worker:
        return worker.submit(_stage, folder).result()


def _stage(folder: Path) -> WorkerCost:
    store, settings = Store(folder / "store"), CorpusSettings.load(source=str(folder / "source"))
    before = cpu_seconds(psutil.Process())
    report = run_stage(store, STAGE, plan_warcs(store, [WARC_PATH], settings))
    raise_failures([report])
    processes = [psutil.Process(), *psutil.Process().children()]
    pages = sum(report.counts.values())
    seconds = sum(map(cpu_seconds, processes)) - before
    return WorkerCost(pages, pages / seconds, sum(map(peak_bytes, processes)) / 1e6)


def cpu_seconds(process: psutil.Process) -> float:
    times = process.cpu_times()
    return times.user + times.system


def peak_bytes(process: psutil.Process) -> int:
    """Linux's own mark. `getrusage` would carry over the peak of the process that started this."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024
