"""What has been fetched from a platform, so that a refresh can ask only for the rest."""

from __future__ import annotations

import json
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Literal

from pydantic import BaseModel

from autocast.common.errors import AutocastError
from autocast.common.manifests import FORMAT_VERSION, check_format
from autocast.common.store import Store
from autocast.questions.records import Record

# Wrong resolutions are corrected within days, so a fresh one is looked at once more.
RECHECK_AFTER = timedelta(days=7)
# After a longer break, the open questions already fetched are worth fetching again.
RESUME_WITHIN = timedelta(hours=12)


class Entry(BaseModel):
    """One Metaculus post or Cultivate question."""

    # Digests of what the platform's list says of it: now, and when it was last fetched.
    listed: str = ""
    fetched_as: str | None = None
    state: Literal["open", "closed", "settled"] = "open"
    fetched_at: datetime | None = None
    recheck_at: datetime | None = None
    failed_at: datetime | None = None
    comment_count: int | None = None
    # Every comment and forecast from before this time is in the store.
    commented_until: datetime | None = None

    def mark_fetched(self, records: Sequence[Record], now: datetime) -> None:
        statuses = {record.status for record in records}
        self.state = "settled"
        if statuses & {"upcoming", "open"}:
            self.state = "open"
        elif any(each.status == "closed" and not each.resolved_at for each in records):
            self.state = "closed"
        resolved_at = max(filter(None, (record.resolved_at for record in records)), default=None)
        is_fresh = resolved_at is not None and now - resolved_at < RECHECK_AFTER
        self.recheck_at = now + RECHECK_AFTER if is_fresh else None
        self.fetched_as, self.fetched_at, self.failed_at = self.listed, now, None


class Ledger(BaseModel):
    format: int = FORMAT_VERSION
    entries: dict[int, Entry] = {}
    # The digest of each address's last response, so that an unchanged one is not stored twice.
    responses: dict[str, str] = {}
    # When the last listing that reached its end began.
    listed_at: datetime | None = None
    # Of a listing that has not reached its end: when it began, and its next page or offset.
    listing_since: datetime | None = None
    cursor: int | None = None
    # When a run began that has not reached the end of its questions.
    unfinished_since: datetime | None = None
    # The end of a pause that the platform asked for.
    not_before: datetime | None = None

    @classmethod
    def read(cls, store: Store, platform: str) -> Ledger:
        where = store.locate(_path(platform))
        try:
            document = json.loads(store.read_bytes(_path(platform)))
            check_format(document["format"], where)
            return cls.model_validate(document)
        except FileNotFoundError:
            return cls()
        except (ValueError, KeyError, TypeError):
            raise AutocastError(
                f"{where} is damaged. Restore it, or delete it to fetch everything again."
            ) from None

    def write(self, store: Store, platform: str) -> None:
        store.write_bytes(_path(platform), self.model_dump_json(exclude_none=True).encode())

    def due(self, listed: Collection[int], now: datetime) -> list[int]:
        """What to fetch: the new, newest first, then the stalest, and last what failed before.

        So neither a long backfill nor a few broken pages keep the rest from their turn.
        """
        done_since = max(self.unfinished_since or now, now - RESUME_WITHIN)

        def is_due(number: int, entry: Entry) -> bool:
            if entry.fetched_at is None or entry.failed_at or entry.fetched_as != entry.listed:
                return True
            if entry.recheck_at and entry.recheck_at <= now:
                return True
            if self.unfinished_since and entry.fetched_at >= done_since:
                return False
            # A closed question leaves the list of unresolved ones when it resolves.
            return entry.state == "open" or (entry.state == "closed" and number not in listed)

        def turn(number: int) -> tuple[float, float, int]:
            entry = self.entries[number]
            failed, fetched = (
                moment.timestamp() if moment else 0
                for moment in (entry.failed_at, entry.fetched_at)
            )
            return failed, fetched, -number

        return sorted((n for n, entry in self.entries.items() if is_due(n, entry)), key=turn)


def _path(platform: str) -> str:
    return f"questions/fetch/{platform}.json"
