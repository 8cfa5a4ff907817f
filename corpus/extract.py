"""From the bytes of a WARC file to rows of articles."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from autocast.common.errors import AutocastError
from autocast.corpus.addresses import host_of
from autocast.corpus.extraction.limits import NEEDS_DEADLINE
from autocast.corpus.extraction.pages import Extracted, Page
from autocast.corpus.guard import LOST_PAGE, Guard, borrow_guard, extract_or_drop
from autocast.corpus.records import Record, read_responses
from autocast.corpus.responses import read_page, target_url
from autocast.corpus.settings import CorpusSettings
from autocast.corpus.sightings import well_formed

_READ_BYTES = 1 << 20
_LOST_PAGES_TOLERATED = 50


@dataclass
class Tally:
    """How many pages became articles or were dropped for each reason, and damage accepted."""

    counts: Counter[str] = field(default_factory=Counter)
    damage: list[str] = field(default_factory=list)


def extract_warcs(
    paths: Iterable[str | os.PathLike[str]],
    settings: CorpusSettings | None = None,
    tally: Tally | None = None,
) -> Iterator[dict[str, Any]]:
    """The articles in local WARC files, in file order, duplicates too. No store is used.

    A damaged file is read up to the damage. The error that names it comes after the last file.
    """
    settings, tally = settings or CorpusSettings.load(), tally or Tally()
    failures = []
    for path in map(Path, paths):
        try:
            with path.open("rb") as file:
                chunks = iter(partial(file.read, _READ_BYTES), b"")
                yield from read_articles(chunks, str(path), settings, tally)
        except (AutocastError, OSError) as error:
            failures.append(f"{path}: {error}")
    if failures:
        raise AutocastError("\n  ".join([f"{len(failures)} not read to the end:", *failures]))


def read_articles(
    chunks: Iterable[bytes],
    warc: str,
    settings: CorpusSettings,
    tally: Tally,
    guard: Guard | None = None,
) -> Iterator[dict[str, Any]]:
    """The articles in one file. With a guard, every page is parsed in its child process."""

    def on_damage(fault: str) -> None:
        name = warc.rpartition("/")[2]
        if not settings.accepts_damage(warc):
            raise AutocastError(
                f"{fault}. Fetch it again; if it is damaged at the source, "
                f"--accept-damaged {name} keeps its whole records"
            )
        tally.damage.append(f"{name}: {fault}")

    lost = 0
    for seen, record in enumerate(read_responses(chunks, on_damage), 1):
        article = record if isinstance(record, str) else _article(record, settings, guard)
        if isinstance(article, str):
            tally.counts[article] += 1
            lost += article in LOST_PAGE
            if lost > max(_LOST_PAGES_TOLERATED, seen / 2):
                raise AutocastError(
                    f"the parser failed on {lost} of the first {seen} pages, so the pages are "
                    "hardly to blame; check the installation and the machine's memory"
                )
        else:
            tally.counts["articles"] += 1
            yield article | {"warc": warc}


def _article(record: Record, settings: CorpusSettings, guard: Guard | None) -> dict[str, Any] | str:
    try:
        host = host_of(target_url(record))
    except ValueError:
        return "bad_url"
    if not settings.keeps_host(host):
        return "host"
    if isinstance(page := read_page(record), str):
        return page
    if isinstance(found := _parse(page, settings, guard), str):
        return found
    return {
        "url": page.url,
        "host": host,
        "date": found.claimed_day,
        "title": well_formed(found.title),
        "text": well_formed(found.text),
        "language": found.language,
        "crawled_at": page.crawled_at,
        "published_at": found.published_at,
        "modified_at": found.modified_at,
        "offset": record.offset,
        "length": record.length,
    }


def _parse(page: Page, settings: CorpusSettings, guard: Guard | None) -> Extracted | str:
    """Without a guard, only a page that might be slow pays for the trip to a child process."""
    arguments = (page, settings.kept_languages, settings.extractor)
    if guard is not None:
        return guard.call(extract_or_drop, *arguments)
    # Nothing bounds newspaper3k's work.
    if settings.extractor == "autocast":
        found = extract_or_drop(*arguments, has_deadline=False)
        if found != NEEDS_DEADLINE:
            return found
    with borrow_guard() as borrowed:
        return borrowed.call(extract_or_drop, *arguments)
