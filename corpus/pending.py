"""The days that a build was asked for and has not finished.

Manifests cannot tell this: a file whose turn never came has none.
"""

import json
from collections.abc import Collection
from datetime import date

from autocast.common.errors import AutocastError
from autocast.common.manifests import FORMAT_VERSION, check_format
from autocast.common.store import Store

PENDING = "corpus/pending.json"


def pending_days(store: Store) -> list[date]:
    """The days that failed or were interrupted. Give them to `build_days` to try again."""
    try:
        document = json.loads(store.read_bytes(PENDING))
        check_format(document["format"], store.locate(PENDING))
        return [date.fromisoformat(day) for day in document["days"]]
    except FileNotFoundError:
        return []
    except (ValueError, KeyError, TypeError) as error:
        raise AutocastError(
            f"{store.locate(PENDING)} is damaged ({error}). Delete it and build the days again."
        ) from None


def set_pending_days(store: Store, days: Collection[date]) -> None:
    if not days:
        store.delete(PENDING)
    elif sorted(days) != pending_days(store):
        document = {"format": FORMAT_VERSION, "days": sorted(map(str, days))}
        store.write_bytes(PENDING, json.dumps(document).encode())
