"""A Prefect server for one command, where the user has none.

Prefect's own temporary server outlives a command that is killed, and on Ctrl-C it stops before
the run can report that it was interrupted. This one is deaf to the terminal and ends with the
command, however that ends.
"""

import atexit
import gc
import os
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.request import getproxies, proxy_bypass

from autocast.common.collector import collector_paused
from autocast.common.errors import AutocastError

_HOST = "127.0.0.1"
_SECONDS_TO_START = 300
_SECONDS_TO_STOP = 3

_own_urls: set[str] = set()


@dataclass(frozen=True)
class Server:
    url: str
    process: subprocess.Popen[bytes]

    @classmethod
    def start(cls) -> "Server":
        """It listens at once on loopback, and answers some seconds later."""
        with socket.create_server((_HOST, 0)) as listener:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(listener.fileno())],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                pass_fds=[listener.fileno()],
                start_new_session=True,
            )
            return cls(f"http://{_HOST}:{listener.getsockname()[1]}/api", process)

    def wait(self) -> None:
        import httpx

        try:
            httpx.get(f"{self.url}/health", timeout=_SECONDS_TO_START, trust_env=False)
        except httpx.TransportError:
            raise AutocastError(
                "Prefect's server did not start. Check that PREFECT_HOME can be written, "
                "or name a running server with PREFECT_API_URL."
            ) from None

    def stop(self) -> None:
        self.process.communicate()


@contextmanager
def connected_server() -> Iterator[None]:
    """Start a server unless Prefect's settings name one. It answers once the block has ended."""
    wait = _greet_named_server if _api_url() else _start_own_server().wait
    yield
    wait()


def _start_own_server() -> Server:
    from prefect.context import refresh_global_settings_context

    server = Server.start()
    # Registered before Prefect's own, so it runs after they have sent the last logs and events.
    atexit.register(server.stop)
    _own_urls.add(server.url)
    os.environ["PREFECT_API_URL"] = server.url
    if not proxy_bypass(_HOST):
        os.environ["no_proxy"] = f"{getproxies().get('no', '')},{_HOST}".lstrip(",")
    refresh_global_settings_context()
    return server


def _greet_named_server() -> None:
    import httpx
    from prefect.client.orchestration import get_client

    try:
        with get_client(sync_client=True) as client:
            client.hello()
    except httpx.HTTPError as error:
        reason = str(error).partition("\n")[0]
        raise AutocastError(
            "The Prefect server that PREFECT_API_URL or your Prefect profile names did not answer "
            f"({reason}). Start it, or unset that to run without one."
        ) from None


def has_standing_server() -> bool:
    """Whether Prefect's server is one that other machines can be expected to reach."""
    return _api_url() not in {None, *_own_urls}


def _api_url() -> str | None:
    from prefect.settings import get_current_settings

    return get_current_settings().api.url or None


def _serve(listener: socket.socket) -> None:
    command_ended = threading.Event()

    def follow_command() -> None:
        os.read(sys.stdin.fileno(), 1)
        command_ended.set()
        time.sleep(_SECONDS_TO_STOP)
        os._exit(0)

    threading.Thread(target=follow_command, daemon=True).start()
    with collector_paused():
        import uvicorn
        from prefect.server.api.server import create_app

        app = create_app(ephemeral=True, final=True)
        gc.freeze()

    def stop_in_good_order() -> None:
        command_ended.wait()
        server.should_exit = True

    server = uvicorn.Server(uvicorn.Config(app, log_level="error", lifespan="on"))
    threading.Thread(target=stop_in_good_order, daemon=True).start()
    server.run([listener])
    # Tearing down the interpreter would keep the command waiting for another second.
    os._exit(0)


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])))
