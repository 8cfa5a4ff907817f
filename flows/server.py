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
from dataclasses import dataclass

from autocast.common.collector import collector_paused
from autocast.common.errors import AutocastError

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
        with socket.create_server(("127.0.0.1", 0)) as listener:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(listener.fileno())],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                pass_fds=[listener.fileno()],
                start_new_session=True,
            )
            return cls(f"http://127.0.0.1:{listener.getsockname()[1]}/api", process)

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


def ensure_server() -> Server | None:
    """Start a server and point Prefect at it, unless Prefect's settings already name one."""
    from prefect.context import refresh_global_settings_context

    if _api_url():
        return None
    server = Server.start()
    # Registered before Prefect's own, so it runs after they have sent the last logs and events.
    atexit.register(server.stop)
    _own_urls.add(server.url)
    os.environ["PREFECT_API_URL"] = server.url
    refresh_global_settings_context()
    return server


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
