"""From the rows of a user's table to articles."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from autocast.common.cells import infer_day_first, parse_instant
from autocast.common.days import day_of
from autocast.common.errors import AutocastError
from autocast.common.tabular import Columns, Row, read_rows
from autocast.corpus.addresses import host_of
from autocast.corpus.settings import CorpusSettings
from autocast.corpus.sightings import well_formed

_TIMES = {
    "crawled_at": ["date_download", "warc_date", "crawl_date", "crawl_time", "fetched_at"],
    "published_at": [
        *("date_publish", "publish_date", "published_date", "publication_date"),
        *("date_published", "published", "pub_date", "date"),
    ],
    "modified_at": ["date_modify", "date_modified", "modified"],
}
_COLUMNS = Columns(
    {
        "url": ["link", "article_url", "requested_url"],
        "text": ["maintext", "plain_text", "body", "content", "article"],
        "title": ["headline"],
        "language": ["lang"],
        **_TIMES,
    },
    required=("url", "text"),
)
# Exports write days outside these years, and the Unix epoch, where they know no date.
_YEARS = range(1900, 2100)
_EPOCH = date(1970, 1, 1)


@dataclass(frozen=True)
class ArticleFile:
    path: Path
    settings: CorpusSettings
    trust_claimed_dates: bool
    encoding: str
    day_first: bool | None

    def articles(
        self, counts: Counter[str], reject: Callable[[str], object]
    ) -> Iterator[dict[str, Any]]:
        """Count every row under what became of it, and tell `reject` about each bad one."""
        for row in read_rows(self.path, _COLUMNS, self.encoding):
            try:
                article = self._article(row)
            except ValueError as error:
                counts["bad_rows"] += 1
                reject(f"{row.place}: {error}")
                continue
            counts[article if isinstance(article, str) else "articles"] += 1
            if not isinstance(article, str):
                yield article

    def _article(self, row: Row) -> dict[str, Any] | str:
        if row.error is not None:
            raise ValueError(row.error)
        url, text, title, language = (_text(row, n) for n in ("url", "text", "title", "language"))
        if not url or not text:
            raise ValueError(f"it has no {'text' if url else 'url'}")
        host = host_of(url)
        if not self.settings.keeps_host(host):
            return "host"
        code = language.lower().replace("_", "-").partition("-")[0]
        kept = self.settings.kept_languages
        # A language that is spelt out cannot be compared with the codes, so its row stays.
        if len(code) == 2 and kept is not None and code not in kept:
            return "language"
        article = {"url": url, "host": host, "title": title, "text": text, "language": code or None}
        return article | self._times(row)

    def _times(self, row: Row) -> dict[str, Any]:
        crawled_at = self._instant(row, "crawled_at")
        claims = {}
        for name in ("published_at", "modified_at"):
            try:
                claim = self._instant(row, name)
            except ValueError:
                if crawled_at is None:
                    raise
                # Beside a crawl time, a claim that cannot be read is no reason to lose the row.
                continue
            if claim is not None and (crawled_at is None or claim <= crawled_at):
                claims[name] = claim
        if crawled_at is not None:
            return claims | {"crawled_at": crawled_at}
        if "published_at" not in claims:
            raise ValueError("it has neither a crawl time (crawled_at) nor a date")
        if not self.trust_claimed_dates:
            raise AutocastError(
                f"{row.place} has no crawl time (crawled_at), so nothing proves when its text "
                "existed. To file such rows under the dates that they claim, which can leak "
                "the future, pass --trust-claimed-dates"
            )
        # The text at hand is that of the last edit.
        return claims | {"day": day_of(max(claims.values()))}

    def _instant(self, row: Row, name: str) -> datetime | None:
        if (cell := row.values[name]) is None:
            return None
        try:
            moment = parse_instant(cell, self.day_first)
        except ValueError as error:
            # Raises again unless the order of day and month is all that is in doubt.
            parse_instant(cell, day_first=True)
            if self._order_shown is None:
                raise AutocastError(
                    f"{row.place}: {error}, or pass --day-first or --month-first"
                ) from None
            moment = parse_instant(cell, self._order_shown)
        if moment.year not in _YEARS or moment.date() == _EPOCH:
            raise ValueError(f"its {name} of {moment.date()} is a placeholder, not a date")
        return moment

    @cached_property
    def _order_shown(self) -> bool | None:
        rows = read_rows(self.path, _COLUMNS, self.encoding)
        return infer_day_first(row.values.get(name) for row in rows for name in _TIMES)


def _text(row: Row, name: str) -> str:
    cell = row.values[name]
    if isinstance(cell, bytes):
        cell = cell.decode()
    if isinstance(cell, list | dict):
        raise ValueError(f"its {name} is a {type(cell).__name__}, not text")
    return "" if cell is None else well_formed(str(cell).strip())
