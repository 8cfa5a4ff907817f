"""Metaculus, through its API."""

import json
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from functools import partial
from urllib.parse import urlencode

from autocast.common.cells import parse_instant
from autocast.common.store import Store
from autocast.questions.fetch.client import BadResponseError, Client
from autocast.questions.fetch.fetcher import Clock, Fetcher, Listing
from autocast.questions.fetch.ledger import Entry
from autocast.questions.fetch.paging import Page, walk
from autocast.questions.fetch.settings import MetaculusSettings
from autocast.questions.metaculus.lists import COMMENTS, INDEX, results_of
from autocast.questions.metaculus.responses import METACULUS_POSTS
from autocast.questions.records import Record

_LIMIT = 100
# A post may be approved, or made public, some time after the date that it is published under.
_PUBLISHED_LATE = timedelta(days=30)


class MetaculusFetcher(Fetcher):
    accept = "application/json"
    first_page = 0

    def __init__(self, store: Store, clock: Clock) -> None:
        self._settings = settings = MetaculusSettings.load()
        client = Client(settings.metaculus_url, settings)
        super().__init__(store, "metaculus", client, clock, settings.metaculus_token)

    def sign_in(self) -> None:
        self.client.authorization = f"Token {self.secret.get_secret_value()}"

    def renew(self) -> bool:
        return False

    def unresolved(self) -> Iterator[Listing]:
        read = partial(self._index, ["upcoming", "open", "closed"], {})
        return walk("Metaculus's unresolved posts", read, 0)

    def backlog(self, position: int) -> Listing:
        # There is no filter for posts changed since a time.
        since = self.ledger.listed_at
        recent = {"published_at__gte": (since - _PUBLISHED_LATE).isoformat()} if since else {}
        return self._index(["resolved"], recent, position)

    def fetch(self, number: int, entry: Entry) -> Sequence[Record]:
        path = f"/api/posts/{number}/"
        post = self.receive(METACULUS_POSTS, self.ask(path), path)
        if not post.items or (fields := json.loads(post.capture.data)).get("id") != number:
            raise BadResponseError(f"{post.capture.origin} gave no post of that number.")
        records = self.keep(post).records
        if not records:
            # Asking again would not help, and a later parser can read what is stored.
            self.failures.append(f"{post.capture.origin} is stored, but holds no usable question.")
        self.counts["crowds_withheld_or_empty"] += sum(
            record.crowd is not None and record.crowd.status == "withheld" for record in records
        )
        count = fields.get("comment_count")
        is_discussed = count is None or count != (entry.comment_count or 0)
        if self._settings.metaculus_comments and records and is_discussed:
            ids = " ".join(record.question_id for record in records if record.question_id)
            read = partial(self._comments, number, ids, entry.commented_until)
            pages = list(walk(f"the comments on post {number}", read, 0))
            entry.commented_until = max((p.content for p in pages), default=entry.commented_until)
            entry.comment_count = count
        return records

    def _index(self, statuses: list[str], recent: Mapping[str, str], offset: int) -> Listing:
        # Oldest first, so that new posts do not shift the pages. `next` is never null, and may be
        # plain http, so it is not followed.
        query = {
            "statuses": statuses,
            "order_by": "published_at",
            "limit": _LIMIT,
            "offset": offset,
        }
        origin = f"/api/posts/?{urlencode(query, doseq=True)}"
        response = self.ask("/api/posts/", {**query, **recent})
        posts = results_of(self.keep(self.receive(INDEX, response, origin)).capture)
        summaries = {post["id"]: post for post in posts if not post["is_notebook"]}
        return Page([post["id"] for post in posts], summaries, offset + len(posts))

    def _comments(
        self, number: int, question_ids: str, known_until: datetime | None, offset: int
    ) -> Page[datetime]:
        """A page, with the time of its newest comment. Pinned ones come first, then the newest."""
        query = {"post": number, "sort": "-created_at", "limit": _LIMIT, "offset": offset}
        response = self.ask_for_more("/api/comments/", query)
        origin = f"/api/comments/?{urlencode(query)}"
        page = self.keep(self.receive(COMMENTS, response, origin, question_ids=question_ids))
        comments = results_of(page.capture)
        times = [parse_instant(comment["created_at"]) for comment in comments]
        is_known = bool(times and known_until and times[-1] < known_until)
        has_more = json.loads(page.capture.data)["has_next"] and not is_known
        return Page(
            [comment["id"] for comment in comments],
            max(times, default=self.clock()),
            offset + len(comments) if has_more else None,
        )
