import os
import signal
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler

import pytest

from autocast.corpus.pending import pending_days
from tests.flows.processes import processes_with, running
from tests.support import wait_until


@pytest.mark.parametrize(
    ("send", "number", "status"),
    [
        # A terminal signals the whole group, and a service manager may signal the command alone.
        (os.killpg, signal.SIGINT, 130),
        (os.kill, signal.SIGTERM, 143),
    ],
)
def test_a_signal_stops_a_rebuild_in_mid_file_and_leaves_no_process(
    store, sample, serve, prefect, tmp_path, send, number, status
):
    # A shell starts background jobs with SIGINT ignored, and the command would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    asked, ended = threading.Event(), threading.Event()

    class Stalling(SimpleHTTPRequestHandler):
        def do_GET(self):
            if self.path.endswith(".warc.gz"):
                asked.set()
                ended.wait()
            else:
                super().do_GET()

    source = serve(partial(Stalling, directory=sample.source))
    command = [sys.executable, "-m", "autocast.cli", "rebuild", "--source", source]
    command += ["--from", "2020-03-01", "--to", "2020-03-09", "--workers", "1"]
    # The home has a database already, and with no address the command starts its own server.
    env = {"AUTOCAST_ROOT": store.root, "PREFECT_HOME": str(prefect.home)}
    with running(command, tmp_path / "log", tmp_path, env) as rebuild:
        try:
            assert asked.wait(180), (tmp_path / "log").read_text()
            send(rebuild.pid, number)
            assert rebuild.wait(60) == status
            mark = f"AUTOCAST_ROOT={store.root}"
            wait_until(lambda: not processes_with(mark), "its processes to end", seconds=10)
        finally:
            ended.set()
    assert "Traceback" not in (tmp_path / "log").read_text()
    assert len(pending_days(store)) == 9
    wanted = {"flow_runs": {"state": {"type": {"any_": ["RUNNING"]}}}}
    assert prefect.post("flow_runs/filter", wanted) == []
