"""The one client of all platforms: slow, honest, bounded, and tied to a single site."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from urllib.parse import urlencode, urljoin, urlsplit

import requests
from protego import Protego
from urllib3.exceptions import HTTPError, InvalidHeader
from urllib3.util import Retry

from autocast.common.errors import AutocastError
from autocast.common.http import USER_AGENT, open_session
from autocast.questions.fetch.settings import FetchSettings

MAX_RESPONSE_BYTES = 64 << 20
MAX_WAIT_SECONDS = 600
_ATTEMPTS = 5
_REDIRECTS = 5
_ROBOTS_BYTES = 512 << 10
_ROBOTS_LIFE_SECONDS = 24 * 3600
_PRODUCT = USER_AGENT.partition("/")[0]
_REFUSALS = (401, 403, 406, 407, 451)
_GONE = (404, 410)
_RETRY_AFTER = Retry(retry_after_max=7 * 24 * 3600)

Query = Mapping[str, Any]


class BadResponseError(AutocastError):
    """One address gave nothing usable. Others may still work."""


class GoneError(BadResponseError):
    """The site says that there is no such thing."""


class RefusedError(AutocastError):
    """The site does not want our requests, so no more are sent."""


class SignedOutError(RefusedError):
    """The site does not accept the session or token."""


class ComeBackLaterError(RefusedError):
    def __init__(self, where: str, seconds: float) -> None:
        self.wait = timedelta(seconds=round(seconds))
        super().__init__(f"{where} asked for a pause of {self.wait}. Run this again after that.")


@dataclass(frozen=True)
class Response:
    url: str
    status: int
    headers: Mapping[str, str]
    body: bytes

    @property
    def path(self) -> str:
        return urlsplit(self.url).path


class Client:
    """Requests to one site. No message that it raises quotes a header, a form or a body."""

    def __init__(
        self, base: str, settings: FetchSettings, sleep: Callable[[float], None] = time.sleep
    ) -> None:
        self.base = base
        self.authorization: str | None = None
        self.requests_sent = 0
        self._sleep = sleep
        self._timeout = settings.fetch_timeout_seconds
        self._interval = 60 / settings.fetch_requests_per_minute
        self._pause = 0.0
        self._paused_at = 0.0
        self._robots: Protego | None = None
        self._robots_read_at = 0.0
        # Retries are made here, because urllib3's would not keep to the site's pace.
        self._session = open_session(Retry(0))
        # With no `auth`, requests would swap in a password from ~/.netrc.
        self._session.auth = lambda request: request
        # A proxy only tunnels https, but it would read the credentials in plain http.
        self._session.trust_env = base.startswith("https:")

    def close(self) -> None:
        self._session.close()

    def get(self, path: str, query: Query | None = None, *, accept: str) -> Response:
        suffix = f"?{urlencode(query, doseq=True)}" if query else ""
        return self._ask(self.base + path + suffix, accept, None)

    def post(self, path: str, form: Query, *, accept: str) -> Response:
        return self._ask(self.base + path, accept, form)

    def _ask(self, url: str, accept: str, form: Query | None) -> Response:
        self._read_robots()
        headers = {"Accept": accept}
        if self.authorization:
            headers["Authorization"] = self.authorization
        response = self._follow(url, headers, form)
        where = f"{_name(response.url)} answered HTTP {response.status}"
        if response.status in _REFUSALS:
            error = SignedOutError if response.status == 401 else RefusedError
            raise error(f"{where}. Check your credentials, and that the site allows you this.")
        if response.status != 200:
            raise (GoneError if response.status in _GONE else BadResponseError)(f"{where}.")
        return response

    def _read_robots(self) -> None:
        if self._robots and time.monotonic() - self._robots_read_at < _ROBOTS_LIFE_SECONDS:
            return
        try:
            response = self._follow(f"{self.base}/robots.txt", {"Accept": "text/plain, */*"}, None)
        except BadResponseError as error:
            # RFC 9309: an unreachable file forbids everything, and an absent one nothing.
            raise RefusedError(f"{error} Nothing may be fetched until it can be read.") from None
        rules = response.body[:_ROBOTS_BYTES] if response.status < 300 else b""
        self._robots = Protego.parse(rules.decode("utf-8-sig", "replace"))
        self._robots_read_at = time.monotonic()
        delay = self._robots.crawl_delay(_PRODUCT) or 0
        if rate := self._robots.request_rate(_PRODUCT):
            delay = max(delay, rate.seconds / max(rate.requests, 1))
        if delay > MAX_WAIT_SECONDS:
            raise RefusedError(
                f"{self.base}/robots.txt allows one request in {delay:,.0f} seconds, which is "
                "too few to fetch with. Ask the site for an export, and import that."
            )
        self._interval = max(self._interval, delay)
        self._pause = max(self._pause, self._interval)

    def _follow(self, url: str, headers: dict[str, str], form: Query | None) -> Response:
        for _ in range(_REDIRECTS + 1):
            if self._robots and not self._robots.can_fetch(url, _PRODUCT):
                raise RefusedError(
                    f"robots.txt forbids {_name(url)}. Ask the site for permission or an export."
                )
            response = self._retry(url, headers, form)
            if not (300 <= response.status < 400 and "Location" in response.headers):
                return response
            target = urljoin(url, response.headers["Location"])
            if not (target + "/").lower().startswith(self.base + "/"):
                parts = urlsplit(target)
                raise RefusedError(
                    f"{_name(url)} redirects to another site, {parts.scheme}://{parts.hostname}, "
                    "which gets no request. If the platform has moved, set its new address."
                )
            url, form = target, None
        raise BadResponseError(f"{_name(url)} redirects more than {_REDIRECTS} times.")

    def _retry(self, url: str, headers: dict[str, str], form: Query | None) -> Response:
        for attempt in range(_ATTEMPTS):
            asked, throttled = 0.0, False
            try:
                response = self._send(url, headers, form)
            except (requests.RequestException, HTTPError, TimeoutError) as error:
                fault = f"could not be read ({type(error).__name__})"
            else:
                throttled = response.status == 429
                if not throttled and response.status < 500:
                    return response
                fault, asked = f"answered HTTP {response.status}", _pause_asked(response)
            if asked > MAX_WAIT_SECONDS or (asked and attempt == _ATTEMPTS - 1):
                raise ComeBackLaterError(_name(url), asked)
            self._pause = max(asked, min(self._interval * 2**attempt, MAX_WAIT_SECONDS))
        failure = RefusedError if throttled else BadResponseError
        raise failure(f"{_name(url)} {fault}, {_ATTEMPTS} times over. Try again later.")

    def _send(self, url: str, headers: dict[str, str], form: Query | None) -> Response:
        self._sleep(max(self._paused_at + self._pause - time.monotonic(), 0))
        self.requests_sent += 1
        body = bytearray()

        # A hook, because requests would read a redirect's body whole before returning it.
        def read(response: requests.Response, **_: object) -> None:
            deadline = time.monotonic() + self._timeout
            with response:
                while chunk := response.raw.read1(1 << 16, decode_content=True):
                    body.extend(chunk)
                    if len(body) > MAX_RESPONSE_BYTES:
                        megabytes = MAX_RESPONSE_BYTES >> 20
                        raise BadResponseError(f"{_name(url)} sent more than {megabytes} MiB.")
                    if time.monotonic() > deadline:
                        raise TimeoutError

        try:
            response = self._session.request(
                "GET" if form is None else "POST",
                url,
                data=form,
                headers=headers,
                hooks={"response": read},
                allow_redirects=False,
                stream=True,
                timeout=self._timeout,
            )
        finally:
            self._paused_at, self._pause = time.monotonic(), self._interval
        return Response(url, response.status_code, response.headers, bytes(body))


def _name(url: str) -> str:
    """The address without its query, in which a redirect may have put a secret."""
    return urlsplit(url)._replace(query="", fragment="").geturl()


def _pause_asked(response: Response) -> float:
    try:
        return _RETRY_AFTER.parse_retry_after(response.headers.get("Retry-After", "0"))
    except InvalidHeader:
        return 0
