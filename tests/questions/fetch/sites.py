"""Synthetic platforms on loopback, which page, throttle, expire sessions and fail on request."""

import json
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs, urlsplit

from tests.questions.cultivate import synthetic

TOKEN = "synthetic-token-7f3a9c"
EMAIL = "wren.halloway@mail.example"
PASSWORD = "synthetic pass&word 41"


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict
    form: dict

    def value(self, name, default=None):
        return self.query.get(name, [default])[0]


def reply(body="", status=200, **headers):
    data = body if isinstance(body, str | bytes) else json.dumps(body)
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return status, named, data.encode() if isinstance(data, str) else data


class Site:
    """`faults[path]` lists replies to give first, one a request. None stands for the usual one."""

    def __init__(self, serve):
        self.requests = []
        self.faults = {}
        self.robots = reply(status=404)
        site = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                address = urlsplit(self.path)
                sent = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
                form = {name: values[0] for name, values in parse_qs(sent).items()}
                query = parse_qs(address.query)
                request = Request(self.command, address.path, query, dict(self.headers), form)
                status, headers, body = site.handle(request)
                self.send_response(status)
                for name, value in ({"Content-Length": len(body)} | headers).items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body)

            do_POST = do_GET

            def log_message(self, *_):
                pass

        self.url = serve(Handler)

    def handle(self, request):
        self.requests.append(request)
        if (faults := self.faults.get(request.path)) and (fault := faults.pop(0)):
            return fault
        return self.robots if request.path == "/robots.txt" else self.answer(request)

    def answer(self, request):
        return reply("fine")

    def asked(self, prefix=""):
        """The paths asked for since the last call."""
        paths = [each.path for each in self.requests if each.path.startswith(prefix)]
        self.requests.clear()
        return paths


def post(number, status="open", resolution=None, crowd=((1_704_200_000, 0.3),), **fields):
    history = [{"start_time": at, "end_time": None, "centers": [p]} for at, p in crowd]
    return {
        "id": number,
        "title": f"Will ferry {number} sail before June 2024?",
        "author_id": 771,
        "author_username": "OttolineVask",
        "status": status,
        "published_at": "2024-01-01T00:00:00Z",
        "comment_count": 0,
        "question": {
            "id": number + 50_000,
            "type": "binary",
            "status": status,
            "description": "The harbour board decides.",
            "resolution": resolution,
            "open_time": "2024-01-01T00:00:00Z",
            "scheduled_close_time": "2024-06-01T00:00:00Z",
            "actual_close_time": "2024-02-01T00:00:00Z",
            "actual_resolve_time": "2024-02-01T00:00:00Z" if resolution else None,
            "aggregations": {"recency_weighted": {"history": history, "latest": None}},
        },
    } | fields


class Metaculus(Site):
    """Gives fewer posts a page than are asked for."""

    def __init__(self, serve):
        super().__init__(serve)
        self.posts = {}
        self.comments = {}

    def put(self, *posts):
        self.posts |= {each["id"]: each for each in posts}

    def answer(self, request):
        if request.headers.get("Authorization") != f"Token {TOKEN}":
            return reply({"detail": "Invalid token."}, 403)
        offset = int(request.value("offset", 0))
        elsewhere = f"{self.url}/never/followed"
        if request.path == "/api/posts/":
            since = request.value("published_at__gte", "")
            listed = [
                each
                for _, each in sorted(self.posts.items())
                if each["status"] in request.query["statuses"] and each["published_at"] >= since
            ]
            return reply({"next": elsewhere, "previous": None, "results": listed[offset:][:2]})
        if request.path == "/api/comments/":
            rest = self.comments.get(int(request.value("post")), [])[::-1][offset:]
            return reply({"next": elsewhere if rest[2:] else None, "results": rest[:2]})
        found = self.posts.get(int(request.path.split("/")[3]))
        return reply(found) if found else reply({"detail": "Not found."}, 404)


class CultivateSite(Site):
    """A session lasts for `session_length` requests."""

    def __init__(self, serve):
        super().__init__(serve)
        self.questions, self.graphs, self.stats, self.comments = {}, {}, {}, {}
        self.session_length, self.sign_ins, self._left = 1000, 0, 0

    def put(self, question, graph=None, comments=()):
        self.questions[question["id"]] = question
        self.graphs[question["id"]] = graph
        self.comments[question["id"]] = list(comments)

    def answer(self, request):
        if request.path == "/users/sign_in":
            return self._sign_in(request)
        self._left -= 1
        if request.headers.get("Cookie") != self._cookie or self._left < 0:
            if request.path.startswith("/questions/"):
                return reply(synthetic.page("<p>Sign up or sign in to forecast</p>"))
            return reply(status=302, Location=f"{self.url}/users/sign_in")
        position = int(request.value("page", 1))
        if request.path == "/questions":
            newest_first = [each for _, each in sorted(self.questions.items(), reverse=True)]
            listed = [each for each in newest_first if each["state"] == request.value("status")]
            rest = listed[2 * position - 2 :]
            return reply(synthetic.list_page(rest[:2], has_next=bool(rest[2:])))
        if request.path == "/comments":
            rest = self.comments[int(request.value("commentable_id"))][::-1][2 * position - 2 :]
            return reply(synthetic.comments_page(rest[:2]))
        if request.path == "/":
            return reply(synthetic.page("Welcome"))
        if (number := int(request.path.split("/")[2])) not in self.questions:
            return reply(
                synthetic.page('<p class="flash-message">Could not find that question.</p>')
            )
        graph = (self.stats if request.path.endswith("/stats") else self.graphs).get(number)
        return reply(synthetic.question_page(self.questions[number], graph))

    @property
    def _cookie(self):
        return f"_session=synthetic-cookie-{self.sign_ins}"

    def _sign_in(self, request):
        account = {"user[email]": EMAIL, "user[password]": PASSWORD}
        if request.form != {"authenticity_token": synthetic.CSRF} | account:
            return reply(synthetic.page('<form><input name="user[password]"></form>'))
        self.sign_ins += 1
        self._left = self.session_length + 1
        return reply(status=302, Location="/", Set_Cookie=f"{self._cookie}; Path=/")


class CultivateApi(Site):
    """Pages start at `first_page`, and a token lasts for `session_length` requests."""

    def __init__(self, serve):
        super().__init__(serve)
        self.lists = {"questions": [], "prediction_sets": [], "comments": []}
        self.first_page, self.session_length, self.sign_ins, self._left = 1, 1000, 0, 0

    def answer(self, request):
        if request.path == "/oauth/token":
            if request.form != {"grant_type": "password", "email": EMAIL, "password": PASSWORD}:
                return reply({"error": "invalid_grant"}, 400)
            self.sign_ins += 1
            self._left = self.session_length
            return reply({"access_token": f"{TOKEN}{self.sign_ins}", "expires_in": 7200})
        self._left -= 1
        if (
            request.headers.get("Authorization") != f"Bearer {TOKEN}{self.sign_ins}"
            or self._left < 0
        ):
            return reply(status=401)
        if (name := request.path.rpartition("/")[2]) not in self.lists:
            return reply(status=404)
        items = [item for item in self.lists[name] if self._matches(item, request)]
        if name == "questions" and request.value("status") != "all":
            items = [item for item in items if item["state"] == "active"]
        start = 2 * max(int(request.value("page", 0)) - self.first_page, 0)
        return reply({name: items[start:][:2]}, X_Total_Page_Count=-(-len(items) // 2))

    def _matches(self, item, request):
        filters = {"ids": "id", "question_id": "question_id", "commentable_id": "commentable_id"}
        return item["updated_at"] > request.value("updated_after", "") and all(
            str(item[field]) == request.value(name)
            for name, field in filters.items()
            if name in request.query
        )
