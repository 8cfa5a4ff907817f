import shutil
from functools import partial
from http.server import SimpleHTTPRequestHandler

import pytest

from autocast.common.schemas import ARTICLES
from autocast.pipeline.sql import query
from autocast.questions.imports import import_questions
from tests.support import REPOSITORY, free_port, json_lines, require_models_extra, wait_until


def test_a_rebuild_goes_on_past_a_damaged_file_and_a_broken_stage_and_mends_them(
    cli, store, prefect, sample, serve, tmp_path
):
    source = shutil.copytree(sample.source, tmp_path / "source")
    damaged = next(source.rglob("CC-NEWS-20200302*"))
    whole = damaged.read_bytes()
    damaged.write_bytes(whole[:-40])
    import_questions(store, [sample.questions])
    store.delete("locks/questions.lock")
    address = serve(partial(SimpleHTTPRequestHandler, directory=source))
    command = ["rebuild", "--from", "2020-03-01", "--to", "2020-03-04", "--source", address]
    # Not a fault that any stage expects.
    store.write_bytes("locks/questions.lock/obstacle", b"")

    failed = cli(*command, "--json", check=False, env=prefect.env)
    assert failed.returncode == 1
    assert damaged.name in failed.stderr
    assert "questions all: IsADirectoryError" in failed.stderr
    assert "2020-03-01" in json_lines(failed.stdout)[-1]["built"]
    [artifact] = prefect.post(
        "artifacts/filter",
        {"artifacts": {"key": {"any_": ["rebuild"]}}, "sort": "CREATED_DESC", "limit": 1},
    )
    assert damaged.name in artifact["data"]
    assert prefect.get(f"flow_runs/{artifact['flow_run_id']}")["state_type"] == "FAILED"
    wanted = {"task_runs": {"name": {"any_": [f"warcs {damaged.name}"]}}}
    wanted["task_runs"]["state"] = {"type": {"any_": ["FAILED"]}}
    wait_until(lambda: prefect.post("task_runs/filter", wanted), "the failed task")

    damaged.write_bytes(whole)
    store.delete_folder("locks/questions.lock")
    mended = json_lines(cli(*command, "--json", env=prefect.env).stdout)
    assert mended[0]["built"] == [damaged.name]
    assert "No platform has credentials" in mended[2]["notes"][0]
    assert [day.day for day in ARTICLES.digests(store)] == [1, 2, 3, 4]
    assert list(query(store, "SELECT count(DISTINCT day) AS n FROM retrieved")) == [{"n": 3}]


@pytest.mark.parametrize(
    ("variable", "value", "message"),
    [
        ("PREFECT_API_URL", "http://127.0.0.1:{port}/api", "Start it, or unset that"),
        ("AUTOCAST_LANGUAGES", "english", "Bad setting. AUTOCAST_LANGUAGES"),
    ],
)
def test_a_bad_setting_is_named_before_any_work(
    cli, store, sample, tmp_path, variable, value, message
):
    env = {variable: value.format(port=free_port()), "PREFECT_HOME": str(tmp_path / "prefect")}
    refused = cli("refresh", "--source", sample.source, env=env, check=False)
    assert (refused.returncode, refused.stdout) == (1, "")
    assert message in refused.stderr
    assert "Traceback" not in refused.stderr
    assert not store.exists("manifests")


def test_deployments_refresh_then_release_and_hand_off_to_the_gpu_pool(
    store, prefect, sample, tmp_path
):
    require_models_extra()
    import_questions(store, [sample.questions])
    shutil.copy(REPOSITORY / "prefect.yaml", tmp_path)
    # By default Prefect would resolve this root in a folder that it deletes after the run.
    settings = {"AUTOCAST_ROOT": "store", "AUTOCAST_SOURCE": str(sample.source)}
    worker = partial(prefect.running, "worker", "start", "--type", "process", cwd=tmp_path)

    def start(name, /, **parameters):
        deployment = prefect.get(f"deployments/name/{name}")
        prefect.post(f"deployments/{deployment['id']}/create_flow_run", {"parameters": parameters})

    def finished_run(name):
        ended = {"state": {"type": {"any_": ["COMPLETED", "FAILED", "CRASHED"]}}}
        wanted = {"deployments": {"name": {"any_": [name]}}, "flow_runs": ended}
        [run] = wait_until(lambda: prefect.post("flow_runs/filter", wanted), name, seconds=400)
        assert run["state_type"] == "COMPLETED", (run["state"]["message"], prefect.home)
        return run

    with worker("--pool", "cpu", env=settings), worker("--pool", "gpu"):
        wait_until(lambda: len(prefect.post("work_pools/filter")) == 2, "the pools")
        with prefect.running("--no-prompt", "deploy", "--all", cwd=tmp_path) as deploy:
            assert deploy.wait() == 0
        [schedule] = prefect.get("deployments/name/refresh/nightly")["schedules"]
        assert (schedule["active"], schedule["schedule"]["timezone"]) == (True, "UTC")
        assert prefect.get("deployments/name/rebuild/range")["work_pool_name"] == "cpu"

        start("refresh/nightly", today=str(sample.last_day), workers=1)
        finished_run("nightly")
        assert len(ARTICLES.digests(store)) == (sample.last_day - sample.first_day).days + 1
        start("release/split", name="r1", cutoff=str(sample.cutoff), preset="tiny")
        assert finished_run("split")["work_pool_name"] == "cpu"
        training = finished_run("gpu")

    assert training["work_pool_name"] == "gpu"
    made = prefect.post("artifacts/filter", {"flow_runs": {"id": {"any_": [training["id"]]}}})
    assert {"loss-fid-static", "loss-fid-temporal", "scores"} <= {each["key"] for each in made}
