"""A Cultivate Labs site, such as a successor of CSET Foretell, through its API."""

import json
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from functools import partial
from urllib.parse import urlencode

from pydantic import TypeAdapter

from autocast.questions.cultivate import api
from autocast.questions.fetch.client import BadResponseError, GoneError, SignedOutError
from autocast.questions.fetch.cultivate_site import CultivateFetcher
from autocast.questions.fetch.fetcher import Listing, Received
from autocast.questions.fetch.ledger import Entry
from autocast.questions.fetch.paging import Page, walk
from autocast.questions.fetch.settings import Token
from autocast.questions.formats import Format
from autocast.questions.records import Record

_QUESTIONS = "/api/v1/questions"
# Our clock and the site's may disagree.
_OVERLAP = timedelta(hours=1)


class ApiFetcher(CultivateFetcher):
    accept = "application/json"
    first_page = 0

    def sign_in(self) -> None:
        self.client.authorization = None
        form = {"grant_type": "password", **self.account("email", "password")}
        try:
            granted = json.loads(self.client.post("/oauth/token", form, accept=self.accept).body)
            token = TypeAdapter(Token).validate_python(granted["access_token"])
        except GoneError as error:
            remedy = "If the site has no API, set AUTOCAST_CSET_SOURCE=pages."
            raise BadResponseError(f"{error} {remedy}") from None
        except (BadResponseError, SignedOutError) as error:
            raise self.sign_in_failed(error) from None
        except (ValueError, KeyError, TypeError):
            raise self.sign_in_failed("The site gave no access token.") from None
        self.client.authorization = f"Bearer {token.get_secret_value()}"

    def unresolved(self) -> Iterator[Listing]:
        """None are needed: the one list gives all that has changed."""
        return iter(())

    def backlog(self, position: int) -> Listing:
        query, since = {"status": "all"}, self.ledger.listed_at
        page = self._page(api.QUESTIONS, _QUESTIONS, query, since, "", position)
        questions = api.items_of(self.keep(page.content).capture)
        return Page(page.ids, {question["id"]: question for question in questions}, page.following)

    def fetch(self, number: int, entry: Entry) -> Sequence[Record]:
        query = {"status": "all", "ids": str(number)}
        page = self._page(api.QUESTIONS, _QUESTIONS, query, None, "", self.first_page)
        if number not in page.ids:
            raise (BadResponseError if page.ids else GoneError)(f"Question {number} is not listed.")
        shown = self.keep(page.content).records
        records = [each for each in shown if each.question_id == f"{self.letter}{number}"]
        if records:
            started = self.clock()
            every = partial(self._every, str(number), entry.commented_until)
            about = {"question_id": str(number)}
            made = every(api.PREDICTION_SETS, "/api/v1/prediction_sets", about)
            if made and not any(record.crowd for record in made):
                try:
                    every(api.CONSENSUS_HISTORIES, "/aggregation/api/v1/consensus_histories", about)
                except GoneError:
                    self.counts["crowds_left_to_rebuild"] += 1
            about = {"commentable_id": str(number), "commentable_type": "Forecast::Question"}
            every(api.COMMENTS, "/api/v1/comments", about)
            entry.commented_until = started
        return records

    def _every(
        self, number: str, since: datetime | None, form: Format, path: str, query: Mapping[str, str]
    ) -> list[Record]:
        """Store a whole list or none of it: half of the forecasts would give a wrong consensus."""
        read = partial(self._page, form, path, query, since, number)
        walked = list(walk(f"{path} of question {number}", read, self.first_page))
        return [record for page in walked for record in self.keep(page.content).records]

    def _page(
        self,
        form: Format,
        path: str,
        query: Mapping[str, str],
        since: datetime | None,
        number: str,
        position: int,
    ) -> Page[Received]:
        paged = {**query, "page": position}
        recent = (
            {"updated_after": (since - _OVERLAP).isoformat(timespec="seconds")} if since else {}
        )
        # Not every site has consensus histories.
        ask = self.ask if form is api.CONSENSUS_HISTORIES else self.ask_for_more
        response = ask(path, paged | recent)
        origin = f"{path}?{urlencode(paged)}"
        page = self.receive(form, response, origin, letter=self.letter, number=number)
        # Pages are documented to start at 0, but may start at 1, with 0 as another name for it.
        total = response.headers.get("X-Total-Page-Count", "")
        is_last = total.isdecimal() and (int(total) == 1 or position >= int(total))
        ids = [item["id"] for item in api.items_of(page.capture)]
        return Page(ids, page, None if is_last else position + 1)
