import sys
import threading
from contextlib import ExitStack
from functools import partial
from http.server import SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from autocast.common.extras import has_extra
from autocast.common.work import raise_failures
from autocast.questions.imports import import_questions
from benchmarks.scale_sample import all_rows, build, write_crawl
from tests.flows.processes import kill_group, running
from tests.relay import Relay
from tests.support import free_port, json_lines, unavailable, wait_until
from tests.synthetic import on

if not has_extra("cluster"):
    unavailable("the `cluster` extra is not installed")

DAYS = ["--from", "2020-03-01", "--to", "2020-03-03"]
DASK = [sys.executable, "-m", "dask"]
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def start(stack, folder, *arguments):
    """With a working, temporary, cache and home folder of its own."""
    folder.mkdir()
    env = dict.fromkeys(["TMPDIR", "XDG_CACHE_HOME", "PREFECT_HOME"], str(folder))
    # By default Dask would itself try a lost worker's unit again.
    env["DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES"] = "0"
    command = [*DASK, *arguments, *LOOPBACK]
    return stack.enter_context(running(command, folder / "log", cwd=folder, env=env))


def test_a_cluster_that_loses_a_worker_builds_the_same_rows_and_passes_no_text(
    cli, store, s3_store, prefect, serve, tmp_path
):
    crawl = write_crawl(tmp_path, on("2020-03-01"), 3)
    raise_failures(build(store, crawl))
    import_questions(s3_store, [crawl.questions])
    workers, lost, choosing = [], [], threading.Lock()

    class Source(SimpleHTTPRequestHandler):
        def do_GET(self):
            # The only worker is lost with a unit in hand, and another joins.
            with choosing:
                if self.path.endswith(crawl.files[3].name) and not lost:
                    lost.append(kill_group(workers[0]))
                    workers.append(join("second", "--nthreads", "2"))
                    return
            super().do_GET()

    with ExitStack() as stack:
        port = free_port()
        start(stack, tmp_path / "scheduler", "scheduler", "--port", str(port))
        wait_until(lambda: "Scheduler at" in (tmp_path / "scheduler/log").read_text(), "Dask")
        relay = stack.enter_context(Relay(f"127.0.0.1:{port}"))

        def join(name, *options):
            return start(stack, tmp_path / name, "worker", f"tcp://{relay.address}", *options)

        workers.append(join("first", "--nthreads", "1"))
        source = serve(partial(Source, directory=crawl.source))
        command = ["rebuild", *DAYS, "--source", source, "--root", s3_store.root, "--json"]
        where = ["--scheduler", f"tcp://{relay.address}"]
        struck = cli(*command, *where, env=prefect.env, check=False)
        assert f"{crawl.files[3].name}: the Dask worker that had it was lost" in struck.stderr
        built = json_lines(struck.stdout)[0]["built"]
        wanted = {"task_runs": {"name": {"any_": [f"warcs {built[-1]}"]}}}
        wanted["task_runs"]["state"] = {"type": {"any_": ["COMPLETED"]}}
        wait_until(lambda: prefect.post("task_runs/filter", wanted), "the worker's task run")

        # With no Prefect server, and the scheduler named by the environment.
        before = len(relay.traffic)
        env = {"AUTOCAST_SCHEDULER": relay.address, "PREFECT_HOME": str(prefect.home)}
        mended = json_lines(cli(*command, env=env).stdout)[0]["built"]
        assert sorted(built + mended) == [file.name for file in crawl.files]
        assert crawl.files[3].name.encode() in b"".join(relay.traffic[before:])

    assert all_rows(s3_store) == all_rows(store)
    seen = b"".join([*relay.traffic, *map(Path.read_bytes, prefect.home.glob("prefect.db*"))])
    texts = [row["text"] for rows in all_rows(store).values() for row in rows if "url" in row]
    assert len(texts) > 10
    assert [text for text in texts if text[:30].encode() in seen] == []


@pytest.mark.parametrize(
    ("options", "message"),
    [([], "cannot share the folder"), (["--workers", "2"], "--workers or --scheduler, not both")],
)
def test_a_cluster_that_cannot_work_is_refused_at_once(cli, sample, options, message):
    command = ["rebuild", *DAYS, "--source", sample.source, *options]
    assert message in cli(*command, "--scheduler", f"127.0.0.1:{free_port()}", check=False).stderr
