import sys

from tests.flows.processes import running
from tests.support import wait_until

SCRIPT = """
from datetime import date

from autocast.common.store import Store
from autocast.common.workers import WorkerPool
from autocast.corpus.build import build_corpus
from autocast.corpus.settings import CorpusSettings

print("started", flush=True)
day, settings = date(2020, 3, 1), CorpusSettings(source={source!r})
with WorkerPool(1) as workers:
    print(build_corpus(Store("store"), day, day, settings, workers)[-1].built)
"""


def test_workers_do_not_run_the_callers_script_again(sample, tmp_path):
    """They would wait for ever for the lock that the script holds."""
    (tmp_path / "job.py").write_text(SCRIPT.format(source=str(sample.source)))
    with running([sys.executable, "job.py"], tmp_path / "log", tmp_path, {}) as job:
        wait_until(lambda: job.poll() is not None or "Waiting" in log(tmp_path), "the script")
    assert log(tmp_path) == "started\n['2020-03-01']\n"


def log(folder):
    return (folder / "log").read_text()
