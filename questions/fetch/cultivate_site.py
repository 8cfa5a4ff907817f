"""A Cultivate Labs site, such as Good Judgment Open, through its pages."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from urllib.parse import urlencode

from pydantic import SecretStr
from selectolax.lexbor import LexborHTMLParser

from autocast.common.store import Store
from autocast.questions.cultivate import pages
from autocast.questions.fetch.client import (
    BadResponseError,
    Client,
    GoneError,
    RefusedError,
    Response,
    SignedOutError,
)
from autocast.questions.fetch.fetcher import Clock, Fetcher, Listing, Received
from autocast.questions.fetch.ledger import Entry
from autocast.questions.fetch.paging import Page, walk
from autocast.questions.formats import Capture
from autocast.questions.records import Record

_SIGN_IN = "/users/sign_in"
_PASSWORD_FIELD = 'input[name="user[password]"]'


class CultivateFetcher(Fetcher):
    """What the pages and the API share: an account, and the letter of their questions' ids."""

    def __init__(
        self,
        store: Store,
        platform: str,
        client: Client,
        clock: Clock,
        email: SecretStr,
        password: SecretStr,
    ) -> None:
        super().__init__(store, platform, client, clock, email)
        self.letter = platform[0].upper()
        self._password = password

    def account(self, email_field: str, password_field: str) -> dict[str, str]:
        return {
            email_field: self.secret.get_secret_value().strip(),
            password_field: self._password.get_secret_value(),
        }

    def sign_in_failed(self, detail: object) -> RefusedError:
        prefix = f"AUTOCAST_{self.platform.upper()}"
        return RefusedError(
            f"Signing in failed. {detail} Check {prefix}_EMAIL and {prefix}_PASSWORD."
        )


class SiteFetcher(CultivateFetcher):
    accept = "text/html"
    first_page = 1

    def sign_in(self) -> None:
        form = LexborHTMLParser(self.client.get(_SIGN_IN, accept=self.accept).body)
        meta = form.css_first('meta[name="csrf-token"]')
        if meta is None or not (token := meta.attributes.get("content")):
            raise RefusedError(
                f"{self.client.base}{_SIGN_IN} is not the sign-in page it should be."
            )
        fields = {"authenticity_token": token, **self.account("user[email]", "user[password]")}
        try:
            landing = self.client.post(_SIGN_IN, fields, accept=self.accept)
        except (BadResponseError, SignedOutError) as error:
            raise self.sign_in_failed(error) from None
        if LexborHTMLParser(landing.body).css_first(_PASSWORD_FIELD):
            raise self.sign_in_failed("The site showed its sign-in form again.")

    def check(self, response: Response) -> None:
        page = LexborHTMLParser(response.body)
        for comment in page.css(".flyover-comment-content"):
            comment.decompose()
        words = " ".join(page.text().split())
        if page.css_first(_PASSWORD_FIELD) or "Sign up or sign in to forecast" in words:
            raise SignedOutError(
                f"{self.client.base}{response.path} asks us to sign in, though we just have. "
                "Sign in with a browser to see what the site wants of your account."
            )
        if "Could not find that question." in words:
            raise GoneError(f"{self.client.base}{response.path} could not find the question.")

    def unresolved(self) -> Iterator[Listing]:
        for status in ("active", "pending_resolution", "suspended"):
            yield from walk(f"the list of {status} questions", partial(self._list_page, status), 1)

    def backlog(self, position: int) -> Listing:
        page = self._list_page("resolved", position)
        # The newest come first, so below a page of known questions there are only known ones.
        # Those that have resolved since are missed from the other lists, and fetched for that.
        if self.ledger.listed_at and all(number in self.ledger.entries for number in page.content):
            return Page(page.ids, page.content, None)
        return page

    def fetch(self, number: int, entry: Entry) -> Sequence[Record]:
        path, about = f"/questions/{number}", {"letter": self.letter, "number": str(number)}
        shown = self.keep(self.receive(pages.QUESTION_PAGE, self.ask(path), path, **about))
        records = shown.records
        if records and not pages.shows_graph(shown.capture):
            with suppress(GoneError):
                stats = self.ask(path := f"{path}/stats")
                if pages.shows_graph(Capture("", path, stats.body, context=about)):
                    shown = self.keep(self.receive(pages.QUESTION_PAGE, stats, path, **about))
        has_series = any(each.crowd and each.crowd.status == "published" for each in shown.records)
        if records and not has_series:
            self._fetch_forecasts(about, entry)
            self.counts["crowds_left_to_rebuild"] += 1
        return records

    def _list_page(self, status: str, position: int) -> Listing:
        order = {"sort": "starts_at", "sort_dir": "desc"}
        query = {"status": status, "type": "forecasting", **order, "page": position}
        response, origin = self.ask("/questions", query), f"/questions?{urlencode(query)}"
        shown = self.keep(self.receive(pages.LIST_PAGE, response, origin, letter=self.letter))
        listed = pages.read_list(shown.capture)
        summaries = {number: (status, row) for number, row in listed.rows.items()}
        return Page(list(summaries), summaries, position + 1 if listed.has_next else None)

    def _fetch_forecasts(self, about: dict[str, str], entry: Entry) -> None:
        read = partial(self._comments, about, entry.commented_until)
        walked = list(walk(f"the comments on question {about['number']}", read, 1))
        # All pages first, and the oldest stored first: a consensus rebuilt from only the newest
        # forecasts would be wrong.
        for page in reversed(walked):
            self.keep(page.content)
        if walked:
            newest = pages.read_comments(walked[0].content.capture).values()
            entry.commented_until = max(comment.written_at for comment in newest)

    def _comments(
        self, about: dict[str, str], known_until: datetime | None, position: int
    ) -> Page[Received]:
        query = {
            "commentable_id": about["number"],
            "commentable_type": "Forecast::Question",
            "page": position,
        }
        response = self.ask_for_more("/comments", query)
        page = self.receive(pages.COMMENTS_PAGE, response, f"/comments?{urlencode(query)}", **about)
        comments = pages.read_comments(page.capture)
        times = [comment.written_at for comment in comments.values()]
        is_known = bool(times and known_until and times[-1] < known_until)
        return Page(list(comments), page, None if is_known else position + 1)
