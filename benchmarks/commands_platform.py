"""As much of Metaculus's API as a first fetch needs, on loopback."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit


class _Handler(BaseHTTPRequestHandler):
    """It serves `in/posts.jsonl` of the folder in which the command now runs."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def setup(self) -> None:
        super().setup()
        self.posts = Path("in/posts.jsonl").read_bytes().splitlines()

    def do_GET(self) -> None:
        address = urlsplit(self.path)
        if address.path == "/robots.txt":
            body = b""
        elif query := parse_qs(address.query):
            first, limit = int(query["offset"][0]), int(query["limit"][0])
            listed = self.posts[first : first + limit] if "resolved" in address.query else []
            body = json.dumps({"results": [*map(json.loads, listed)]}).encode()
        else:
            body = self.posts[int(address.path.split("/")[3]) - 1]
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def serving_posts() -> Iterator[dict[str, str]]:
    """Yields the settings that send a fetch here."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield {
                "AUTOCAST_METACULUS_URL": f"http://127.0.0.1:{server.server_port}",
                "AUTOCAST_METACULUS_TOKEN": "synthetic",
                "AUTOCAST_FETCH_REQUESTS_PER_MINUTE": "1e9",
            }
        finally:
            server.shutdown()
