"""Which days a refresh covers."""

from datetime import date

from autocast.common.days import ONE_DAY, days_between
from autocast.common.manifests import (
    Built,
    Manifest,
    Recipe,
    read_manifests,
    roll_up,
    write_manifest,
)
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
    manifest = read_manifests(store, STAGE).get(_UNIT)
    return date.fromisoformat(manifest.built.details["day"]) if manifest else None


def record_refresh(store: Store, today: date) -> None:
    """Call once the corpus has been asked for the days; it remembers those that it left undone."""
    with store.lock(STAGE):
        if (last := last_refresh(store)) is None or last < today:
            done = Built(details={"day": str(today)})
            write_manifest(store, STAGE, Manifest(_UNIT, Recipe(1), done))
            roll_up(store, STAGE)
