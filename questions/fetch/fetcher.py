"""A refresh of one platform: list, fetch what is due, store it, and note how far it got."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import ClassVar

from pydantic import SecretStr

from autocast.common.digests import digest_bytes, digest_text, digest_value
from autocast.common.errors import AutocastError
from autocast.common.progress import track
from autocast.common.store import Store
from autocast.questions.captures import save_capture
from autocast.questions.fetch.client import (
    BadResponseError,
    Client,
    ComeBackLaterError,
    GoneError,
    RefusedError,
    Response,
    SignedOutError,
)
from autocast.questions.fetch.ledger import Entry, Ledger
from autocast.questions.fetch.paging import Page, walk
from autocast.questions.formats import Capture, Format
from autocast.questions.pseudonyms import Pseudonyms
from autocast.questions.readers import parse_capture, scrub_capture
from autocast.questions.records import Record, SetAside

UNREADABLE = "questions/fetch/unreadable"
FAILURES_IN_A_ROW = 5
_FAILURES_NAMED = 5
# The ledger is rewritten whole, so a long one is saved less often: 40,000 entries in 200 seconds.
_CHECKPOINT_SECONDS_AN_ENTRY = 0.005
# A shorter secret could be an ordinary word of a question.
_SHORTEST_SECRET = 8

Clock = Callable[[], datetime]
# By number, what a list says of each post or question.
Listing = Page[Mapping[int, object]]


@dataclass(frozen=True)
class Received:
    """A response that parses, scrubbed."""

    capture: Capture
    items: list[Record | SetAside]

    @property
    def records(self) -> list[Record]:
        return [item for item in self.items if isinstance(item, Record)]


class Fetcher(ABC):
    accept: ClassVar[str]
    first_page: ClassVar[int]

    def __init__(
        self, store: Store, platform: str, client: Client, clock: Clock, secret: SecretStr
    ) -> None:
        self.store = store
        self.platform = platform
        self.client = client
        self.clock = clock
        self.secret = secret
        self.ledger = Ledger.read(store, platform)
        self.counts: Counter[str] = Counter()
        self.set_aside: list[SetAside] = []
        self.failures: list[str] = []
        self._pseudonyms = Pseudonyms(store)
        self._saved_at = 0.0

    @abstractmethod
    def sign_in(self) -> None: ...

    @abstractmethod
    def unresolved(self) -> Iterator[Listing]:
        """The lists of all that may still change."""

    @abstractmethod
    def backlog(self, position: int) -> Listing:
        """A page of the rest, which need reach back only to `ledger.listed_at`."""

    @abstractmethod
    def fetch(self, number: int, entry: Entry) -> Sequence[Record]:
        """Store one post or question, and return the records that give its status."""

    def check(self, response: Response) -> None:  # noqa: B027
        """Raise if a response of HTTP 200 is really a sign-in page or a "not found"."""

    def refresh(self, everything: bool) -> None:
        started = self.clock()
        if (not_before := self.ledger.not_before) and started < not_before:
            raise RefusedError(f"The site asked for no requests until {not_before:%F %T} UTC.")
        if everything:
            self.ledger = Ledger()
        try:
            self.sign_in()
            listed = self._list(started)
            due = self.ledger.due(listed, started)
            self.ledger.unfinished_since = self.ledger.unfinished_since or started
            self._fetch_all(due, listed)
        except ComeBackLaterError as error:
            self.ledger.not_before = self.clock() + error.wait
            raise
        finally:
            self.client.close()
            self.ledger.write(self.store, self.platform)

    def ask(self, path: str, query: Mapping[str, object] | None = None) -> Response:
        """GET, signing in again once if the session has expired."""
        get = partial(self.client.get, path, query, accept=self.accept)
        try:
            self.check(response := get())
        except SignedOutError:
            if not self.renew():
                raise
            self.check(response := get())
        return response

    def ask_for_more(self, path: str, query: Mapping[str, object]) -> Response:
        """GET a list, whose absence is a fault and does not mean that a question has gone."""
        try:
            return self.ask(path, query)
        except GoneError as error:
            raise BadResponseError(str(error)) from None

    def renew(self) -> bool:
        self.sign_in()
        return True

    def receive(self, form: Format, response: Response, origin: str, **context: str) -> Received:
        """Parse a response. One that fails is stored apart, where no build will meet it."""
        body, secret = response.body, self.secret.get_secret_value()
        if len(secret) >= _SHORTEST_SECRET:
            body = body.replace(secret.encode(), b"REMOVED")
        raw = Capture(form.kind, self.client.base + origin, body, self.clock(), context)
        capture = None
        try:
            capture = scrub_capture(raw, self._pseudonyms)
            return Received(capture, parse_capture(capture))
        except Exception as error:
            # Other errors' own words may quote the response.
            fault = f"{raw.origin} is not what that address should give ({type(error).__name__})."
            fault = str(error) if isinstance(error, AutocastError) else fault
        if capture is not None:
            path = f"{UNREADABLE}/{self.platform}/{digest_text(raw.origin)}.txt"
            self.store.write_bytes(path, capture.data)
            fault += f" It is kept in {self.store.locate(path)}."
        raise BadResponseError(fault)

    def keep(self, received: Received) -> Received:
        capture = received.capture
        digest = digest_value([digest_bytes(capture.data), dict(capture.context)])
        if self.ledger.responses.get(address := capture.origin) != digest:
            save_capture(self.store, capture)
            self.ledger.responses[address] = digest
            self.counts["responses_stored"] += 1
            self.set_aside += [item for item in received.items if isinstance(item, SetAside)]
        return received

    def _list(self, started: datetime) -> set[int]:
        ledger, listed = self.ledger, set[int]()

        def note(page: Listing) -> None:
            for number, summary in page.content.items():
                ledger.entries.setdefault(number, Entry()).listed = digest_value(summary)[:12]
            listed.update(page.content)

        ledger.listing_since = ledger.listing_since or started
        for page in self.unresolved():
            note(page)
        first = self.first_page if ledger.cursor is None else ledger.cursor
        for page in walk(f"{self.platform}'s list of questions", self.backlog, first):
            note(page)
            ledger.cursor = page.following
            self._checkpoint()
        ledger.listed_at, ledger.listing_since, ledger.cursor = ledger.listing_since, None, None
        return listed

    def _fetch_all(self, due: list[int], listed: set[int]) -> None:
        failures, in_a_row = self.failures, 0
        for number in track(due, f"fetch {self.platform}", len(due)):
            entry = self.ledger.entries[number]
            try:
                records = self._fetch_unless_gone(number, entry, number in listed)
            except BadResponseError as error:
                entry.failed_at = self.clock()
                failures.append(str(error))
                if (in_a_row := in_a_row + 1) == FAILURES_IN_A_ROW:
                    raise _failed(failures, f"Stopped after {in_a_row} in a row.") from None
                continue
            except RefusedError:
                entry.failed_at = self.clock()
                raise
            in_a_row = 0
            entry.mark_fetched(records, self.clock())
            self.counts["questions"] += len(records)
            self._checkpoint()
        self.ledger.unfinished_since = None
        if failures:
            raise _failed(failures, "The others are stored.")

    def _fetch_unless_gone(self, number: int, entry: Entry, is_listed: bool) -> Sequence[Record]:
        try:
            return self.fetch(number, entry)
        except GoneError:
            # What the site still lists has not gone: its address has changed.
            if is_listed:
                raise
        self.counts["gone"] += 1
        return []

    def _checkpoint(self) -> None:
        wait = len(self.ledger.entries) * _CHECKPOINT_SECONDS_AN_ENTRY
        if time.monotonic() - self._saved_at >= wait:
            self.ledger.write(self.store, self.platform)
            self._saved_at = time.monotonic()


def _failed(failures: list[str], ending: str) -> AutocastError:
    named = " ".join(failures[:_FAILURES_NAMED])
    return AutocastError(f"{len(failures):,} failed. {named} {ending} Run this again to retry.")
