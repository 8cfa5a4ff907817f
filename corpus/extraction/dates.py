"""When an article says that it was published and changed. Never a time after its crawl."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from itertools import islice

from selectolax.lexbor import LexborHTMLParser, LexborNode

from autocast.common.days import ONE_DAY, as_utc, day_of, start_of
from autocast.corpus.extraction.date_text import Claim, date_in_url, read_timestamp
from autocast.corpus.extraction.datelines import datelines_beside, marked_datelines
from autocast.corpus.extraction.metadata import Metadata

EARLIEST_DAY = date(1995, 1, 1)
"""Earlier days are placeholders, such as the start of 1970."""

_PUBLISHED_NAME = re.compile(
    r"pub(?:lish(?:ed)?|lication)?[-_.:]?(?:date|time|at\b)|date[-_.]?(?:published|issued)"
    r"|(?:[.:]|^)(?:published|issued)$|^sailthru\.date$"
)
_MODIFIED_NAME = re.compile(r"modified|updated")
_VAGUE_NAME = re.compile(r"(?:[-_.:]|^)date$")
_SCRIPT_DATE = re.compile(
    rb"""ublish(?:ed)?(?:_?(?:[aA]t|[dD]ate|[tT]ime))?\\?["']\s?:\s?\\?["']([\w:+., -]{10,40})"""
)
_MOST_SCRIPT_DATES = 20
_UTC_NOON = 11
"""Before this UTC hour only the west has another day, and from it only the east."""
_MODIFIED_NAMES = ("article:modified_time", "og:updated_time", "datemodified")


@dataclass(frozen=True)
class Dates:
    published_at: datetime | None
    modified_at: datetime | None
    claimed_day: date | None


def settle(
    published: Claim | None, modified: Claim | None, crawled_at: datetime, day: date | None = None
) -> Dates:
    """What may be stored of two claims. `day` is the one shown, if that is not the claim's own."""
    published_at = _instant(published, crawled_at)
    if day is None and published and _is_possible(published, crawled_at):
        day = published.day
    if day and day > day_of(crawled_at):
        # East of Greenwich the local day runs ahead of the crawl's.
        day = published_at.date() if published_at else None
    return Dates(published_at, _instant(modified, crawled_at), day)


@dataclass
class DateSearch:
    """The places where one page may state its dates. The costly ones are read only if needed."""

    url: str
    body: bytes
    crawled_at: datetime
    tree: LexborHTMLParser
    metadata: Metadata
    headline: LexborNode | None
    container: LexborNode
    day_first: bool

    def dates(self) -> Dates:
        names = (self.metadata.tags.get(name, "") for name in _MODIFIED_NAMES)
        modified = next(self._read([self.metadata.linked("dateModified"), *names]), None)
        if (stated := next(self._stated(), None)) is None:
            return settle(next(self._implied(), modified), modified, self.crawled_at)
        day = self._reissue_day(stated, modified) or self._local_day(stated)
        return settle(stated, modified, self.crawled_at, day)

    def _stated(self) -> Iterator[Claim]:
        """Publish times in metadata, the most trusted first."""
        tags = self.metadata.tags
        yield from self._read([self.metadata.linked("datePublished")])
        yield from self._read([tags.get("article:published_time", "")])
        yield from self._read(tags[name] for name in tags if _PUBLISHED_NAME.search(name))
        if node := self.tree.css_first("[itemprop~=datePublished], time[pubdate], abbr.published"):
            get = node.attributes.get
            yield from self._read(
                [get("datetime") or get("content") or get("title") or node.text()]
            )

    def _implied(self) -> Iterator[Claim]:
        """What is left where no metadata names a publish time, the most trusted first."""
        yield from self._possible([date_in_url(self.url)])
        yield from self._shown()
        tags = self.metadata.tags
        yield from self._read(tags[name] for name in tags if _VAGUE_NAME.search(name))
        yield from self._in_scripts()
        marked = marked_datelines(self.container, self.day_first)
        yield from self._possible(line.claim for line in marked if not line.is_update)
        yield from self._shown(is_update=True)
        yield from self._possible(line.claim for line in marked)
        yield from self._read([self.metadata.linked("dateCreated")])
        yield from self._read(tags[name] for name in tags if name.endswith("created"))
        yield from self._read(tags[name] for name in tags if _MODIFIED_NAME.search(name))

    def _reissue_day(self, stated: Claim, modified: Claim | None) -> date | None:
        """A rewritten article keeps its first date in metadata and shows readers only a later one.

        Dating its text by the first would date it before it existed.
        """
        if modified is None or modified.day - stated.day <= ONE_DAY:
            return None
        days = [claim.day for claim in (*self._shown(), *self._shown(is_update=True))]
        if days and min(days) - stated.day > ONE_DAY and days[0] <= modified.day + ONE_DAY:
            return days[0]
        return None

    def _local_day(self, stated: Claim) -> date:
        """A time in UTC says nothing of the publisher's zone, in which the day may be another."""
        if stated.moment is None or stated.moment.utcoffset() != timedelta(0):
            return stated.day
        neighbour = stated.day + (ONE_DAY if stated.moment.hour >= _UTC_NOON else -ONE_DAY)
        days = (claim.day for claim in self._local_claims())
        return next((day for day in days if day in (stated.day, neighbour)), stated.day)

    def _local_claims(self) -> Iterator[Claim]:
        yield from self._possible([date_in_url(self.url)])
        yield from self._shown()
        yield from (c for c in self._stated() if c.moment is None or c.moment.tzinfo is not UTC)

    def _in_scripts(self) -> Iterator[Claim]:
        """Scripts also date other articles, so they count only if they name a single day."""
        values = (match[1].decode() for match in _SCRIPT_DATE.finditer(self.body))
        claims = list(self._read(islice(values, _MOST_SCRIPT_DATES)))
        if claims and all(abs(claim.day - claims[0].day) <= ONE_DAY for claim in claims):
            yield claims[0]

    def _shown(self, is_update: bool = False) -> Iterator[Claim]:
        anchor = self.headline or self.container.first_child or self.container
        lines = datelines_beside(anchor, self.day_first)
        return self._possible(line.claim for line in lines if line.is_update == is_update)

    def _read(self, values: Iterable[str]) -> Iterator[Claim]:
        return self._possible(read_timestamp(value, self.day_first) for value in values if value)

    def _possible(self, claims: Iterable[Claim | None]) -> Iterator[Claim]:
        return (claim for claim in claims if claim and _is_possible(claim, self.crawled_at))


def _is_possible(claim: Claim, crawled_at: datetime) -> bool:
    return EARLIEST_DAY <= claim.day <= day_of(crawled_at) + ONE_DAY


def _instant(claim: Claim | None, crawled_at: datetime) -> datetime | None:
    if claim is None or not _is_possible(claim, crawled_at):
        return None
    instant = as_utc(claim.moment) if claim.moment else start_of(claim.day)
    if instant > crawled_at and claim.moment and claim.moment.tzinfo is None:
        # The zone is not UTC, so only the day is known.
        instant = start_of(claim.day)
    return instant if instant <= crawled_at else None
