import re
from http.server import BaseHTTPRequestHandler

import pytest

from autocast.common.extras import has_extra
from autocast.pipeline.demo import claim_store
from tests.flows.processes import processes_with
from tests.support import snapshot
from tests.synthetic import on, put_articles


def test_the_demo_runs_on_its_own_server_and_again_changes_no_byte(cli, store, serve, tmp_path):
    env = {"PREFECT_HOME": str(tmp_path / "prefect"), "AUTOCAST_LANGUAGES": "de"}
    # A company's proxy cannot reach this machine's loopback. This one refuses every request.
    env |= {"http_proxy": serve(BaseHTTPRequestHandler), "no_proxy": "intranet.example"}
    first = cli("demo", env=env)
    assert first.stderr == ""
    assert re.search(r"0\.\d+ +Fennow airship ferry passes its mooring trial", first.stdout)
    assert 'Never retrieved for it: "First passengers ride' in first.stdout
    assert ("fid-static-tiny" in first.stdout) == has_extra("models")
    assert processes_with(f"PREFECT_HOME={env['PREFECT_HOME']}") == []

    before = snapshot(store)
    assert " built" not in cli("demo", env=env).stdout
    assert snapshot(store) == before


def test_the_demo_keeps_its_fiction_out_of_a_real_store(cli, store):
    put_articles(store, on("2020-01-01"), [{"text": "Real news"}])
    before = snapshot(store)
    assert "holds real data" in cli("demo", check=False).stderr
    assert snapshot(store) == before


@pytest.mark.parametrize("command", ["refresh", "rebuild --from 2020-03-01 --to 2020-03-01"])
def test_real_data_is_kept_out_of_the_demos_store(cli, store, prefect, sample, command):
    claim_store(store)
    env = prefect.env | {"AUTOCAST_SOURCE": str(sample.source)}
    assert "holds the demo's fiction" in cli(*command.split(), check=False, env=env).stderr
    assert not store.names("manifests")
