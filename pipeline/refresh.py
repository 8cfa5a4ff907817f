"""Which days a refresh covers."""

from datetime import date

from autocast.common.days import ONE_DAY, days_between
from autocast.common.manifests import read_memo, write_memo
from autocast.common.store import Store
from autocast.corpus.pending import pending_days

STAGE = "refresh"
_UNIT = "latest"


def days_to_refresh(store: Store, today: date) -> list[date]:
    """Every day since the month before the last refresh began, and all that is pending.

    Common Crawl uploads files late, so even days that were built may have gained some.
    """
    since = min(last_refresh(store) or today, today)
    first = (since.replace(day=1) - ONE_DAY).replace(day=1)
    return sorted({*days_between(first, today), *pending_days(store)})


def last_refresh(store: Store) -> date | None:
    memo = read_memo(store, STAGE, _UNIT)
    return date.fromisoformat(memo["day"]) if memo else None


def record_refresh(store: Store, today: date) -> None:
    """Call once the corpus has been asked for the days; it remembers those that it left undone."""
    with store.lock(STAGE):
        if (last := last_refresh(store)) is None or last < today:
            write_memo(store, STAGE, _UNIT, {"day": str(today)})
