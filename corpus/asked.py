"""The days that builds have asked a source for. Only they can be gaps in its crawl."""

from collections.abc import Iterable
from datetime import date

from autocast.common.manifests import read_memo, write_memo
from autocast.common.store import Store

ASKED = "asked"
_UNIT = "days"


def asked_days(store: Store) -> set[date]:
    memo = read_memo(store, ASKED, _UNIT)
    return set(map(date.fromisoformat, memo["days"] if memo else ()))


def record_asked(store: Store, days: Iterable[date]) -> None:
    """The caller holds the corpus's lock."""
    known = asked_days(store)
    if (asked := known.union(days)) != known:
        write_memo(store, ASKED, _UNIT, {"days": sorted(map(str, asked))})
