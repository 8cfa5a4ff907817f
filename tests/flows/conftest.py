import sys
from contextlib import suppress

import pytest
import requests

from tests.flows.processes import running
from tests.support import free_port, wait_until


class PrefectServer:
    """A real Prefect server on loopback, and the commands that talk to it."""

    def __init__(self, home):
        self.home = home
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}/api"
        self.env = {
            "PREFECT_HOME": str(home),
            "PREFECT_API_URL": self.url,
            "PREFECT_SERVER_UI_ENABLED": "false",
            "PREFECT_WORKER_QUERY_SECONDS": "1",
            "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
            "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
        }

    def running(self, *arguments, cwd=None, env=None):
        log = self.home / f"{arguments[0]}-{arguments[-1]}.log".replace("/", "-")
        command = [sys.executable, "-m", "prefect", *arguments]
        return running(command, log, cwd or self.home, self.env | (env or {}))

    def post(self, path, body=None):
        response = requests.post(f"{self.url}/{path}", json=body or {}, timeout=60)
        response.raise_for_status()
        return response.json()

    def get(self, path):
        return requests.get(f"{self.url}/{path}", timeout=60).json()

    def is_up(self):
        with suppress(requests.ConnectionError):
            return self.get("health")


@pytest.fixture(scope="session")
def prefect(tmp_path_factory):
    server = PrefectServer(tmp_path_factory.mktemp("prefect"))
    with server.running("server", "start", "--host", "127.0.0.1", "--port", str(server.port)):
        wait_until(server.is_up, f"Prefect's server; see {server.home}")
        yield server
