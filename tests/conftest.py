import os
import shutil
import socket
import subprocess
import sys
import threading
import uuid
from contextlib import ExitStack
from http.server import ThreadingHTTPServer
from pathlib import Path

import pytest
from hypothesis import settings
from pyarrow.fs import S3FileSystem

from autocast.common.store import Store
from tests.support import REPOSITORY, free_port, unavailable, wait_until

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

# Tests must not find a developer's own store, accounts or servers, nor report to anyone.
for name in list(os.environ):
    if name.startswith(("AUTOCAST_", "PREFECT_", "AWS_")):
        del os.environ[name]
os.environ.update(
    AWS_EC2_METADATA_DISABLED="true",
    AWS_DEFAULT_REGION="us-east-1",
    DO_NOT_TRACK="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    PREFECT_SERVER_ANALYTICS_ENABLED="false",
    # On a busy machine, torch's threads spend minutes waiting for each other.
    OMP_NUM_THREADS="1",
)


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store")


@pytest.fixture(scope="session")
def shared():
    """The folder of real data that lies beside the checkout."""
    folder = REPOSITORY.parent / "shared"
    if not (folder / "data").is_dir():
        unavailable("the real data is not in ../shared")
    return folder


@pytest.fixture
def serve():
    """`serve(handler_class)` starts an HTTP server on loopback and returns its address."""
    with ExitStack() as servers:

        def start(handler):
            server = servers.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), handler))
            threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
            servers.callback(server.shutdown)
            return f"http://127.0.0.1:{server.server_port}"

        yield start


@pytest.fixture
def cli(store):
    """`cli("status")` runs the real command on the `store` fixture, and expects it to succeed."""

    def run(*arguments, check=True, env=None):
        done = subprocess.run(
            [sys.executable, "-m", "autocast.cli", *map(str, arguments)],
            env=os.environ | {"AUTOCAST_ROOT": store.root} | (env or {}),
            cwd=Path(store.root).parent,
            capture_output=True,
            text=True,
        )
        assert not check or done.returncode == 0, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    """A real S3 server on loopback that accepts only signed requests. Yields `host:port`."""
    weed = shutil.which("weed") or unavailable("SeaweedFS's `weed` is not on PATH")
    folder = tmp_path_factory.mktemp("seaweedfs")
    (folder / "s3.json").write_text(
        '{"identities": [{"name": "test", "actions": ["Admin", "Read", "Write", "List"],'
        ' "credentials": [{"accessKey": "test", "secretKey": "synthetic"}]}]}'
    )
    ports = {
        f"{part}.port{kind}": free_port()
        for part in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    }
    command = [weed, "server", "-s3", f"-dir={folder}", f"-s3.config={folder / 's3.json'}"]
    command += ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"]
    command += ["-volume.max=20", "-master.volumeSizeLimitMB=1024", "-s3.port.iceberg=0"]
    command += [f"-{flag}={port}" for flag, port in ports.items()]

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", ports["s3.port"])) == 0

    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as server,
    ):
        try:
            wait_until(is_listening, f"SeaweedFS to start; see {log.name}")
            _create_bucket(address := f"127.0.0.1:{ports['s3.port']}")
            yield address
        finally:
            server.kill()


def _create_bucket(address):
    s3 = S3FileSystem(
        access_key="test",
        secret_key="synthetic",
        endpoint_override=address,
        scheme="http",
        region="us-east-1",
        allow_bucket_creation=True,
    )
    s3.create_dir("tests")
    # A new server stalls one of its first writes for 15 seconds, past the clients' time-outs.
    for _ in range(10):
        with s3.open_output_stream("tests/warm-up") as file:
            file.write(b"warm")


@pytest.fixture
def s3_store(s3_server, monkeypatch):
    """A new store on the S3 server, with the credentials in the environment."""
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "test")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "synthetic")
    options = f"scheme=http&region=us-east-1&endpoint_override={s3_server}"
    return Store(f"s3://tests/{uuid.uuid4().hex}?{options}")


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """The demo's synthetic crawl and questions."""
    from autocast.pipeline.sample import write_sample

    return write_sample(tmp_path_factory.mktemp("sample"))
