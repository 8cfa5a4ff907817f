"""The days that builds have asked a source for. Only they can be gaps in its crawl."""

from collections.abc import Iterable
from datetime import date

from autocast.common.manifests import (
    Built,
    Manifest,
    Recipe,
    read_manifests,
    roll_up,
    write_manifest,
)
from autocast.common.store import Store

ASKED = "asked"
_UNIT = "days"


def asked_days(store: Store) -> set[date]:
    manifest = read_manifests(store, ASKED).get(_UNIT)
    return set(map(date.fromisoformat, manifest.built.details["days"] if manifest else ()))


def record_asked(store: Store, days: Iterable[date]) -> None:
    """The caller holds the corpus's lock."""
    known = asked_days(store)
    if (asked := known.union(days)) != known:
        built = Built(details={"days": sorted(map(str, asked))})
        write_manifest(store, ASKED, Manifest(_UNIT, Recipe(1), built))
        roll_up(store, ASKED)
