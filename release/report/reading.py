"""Reading a file a day: of how many days, and what happens when one cannot be read."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import date
from math import ceil
from typing import TypeVar

import pyarrow as pa

from autocast.common.progress import track
from autocast.common.store import Store

Found = TypeVar("Found")

_READS_AT_ONCE_ON_S3 = 16


def spaced_days(articles: Mapping[date, int], most_articles: int) -> list[date]:
    """Every day, or every nth one, so that they hold about `most_articles` at most.

    Opening a partition costs in proportion to its articles, because its footer grows with them.
    """
    step = max(ceil(sum(articles.values()) / most_articles), 1)
    # Every seventh day would be one weekday only.
    return sorted(articles)[:: step + (step % 7 == 0)]


@dataclass
class Reader:
    """`notes` say what was sampled, and `faults` what could not be read."""

    store: Store
    notes: list[str] = field(default_factory=list)
    faults: dict[str, str] = field(default_factory=dict)

    def each_day(
        self, label: str, days: Sequence[date], read: Callable[[date], Found]
    ) -> Iterator[tuple[date, Found]]:
        """What `read` gives for each day, in order. A day whose file is unreadable is left out."""
        errors = {}

        def attempt(day: date) -> Found | None:
            try:
                return read(day)
            except (OSError, pa.ArrowException) as error:
                errors[day] = error
                return None

        threads = ThreadPoolExecutor(1 if self.store.is_local else _READS_AT_ONCE_ON_S3)
        try:
            results = track(threads.map(attempt, days), label, len(days))
            for day, found in zip(days, results, strict=True):
                if found is not None:
                    yield day, found
        finally:
            threads.shutdown(cancel_futures=True)
        if errors:
            # The error's own words can hold the store's address, and pages get passed around.
            first = min(errors)
            self.faults[label] = (
                f"the files of {len(errors):,} of {len(days):,} days could not be read, first "
                f"that of {first} ({type(errors[first]).__name__}). Restore or rebuild them"
            )
