"""Condense years of fetches, so that a nightly build reads one summary and one new batch.

An open question is fetched again and again with the same text and much the same crowd history.
Of each run of fetches from one address that differ only in what accumulates, the first is kept for
its time, and the last carries all that accumulated.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import accumulate, chain, pairwise

from autocast.common.digests import digest_bytes, digest_text, digest_value
from autocast.common.store import Store
from autocast.questions.crowds import join_points
from autocast.questions.merge import fetch_order, highest
from autocast.questions.parsed import Item, decode_items, encode_items, parse_recipe, read_batch
from autocast.questions.records import Record, SetAside

_FOLDER = "questions/history"


def fetched_items(store: Store, batches: Sequence[str]) -> list[Item]:
    """The condensed records of these batches, which are in time order."""
    # The summary of the first n batches is named by the nth link of a chain, and its own digest.
    first = digest_value(vars(parse_recipe()))
    links = list(accumulate(batches, lambda *pair: digest_text(" ".join(pair)), initial=first))
    stored = {name: store.read_bytes(f"{_FOLDER}/{name}") for name in store.names(_FOLDER)}
    sound = {
        name[: len(first)]: name for name, data in stored.items() if digest_bytes(data) in name
    }
    done = max((count for count, link in enumerate(links) if link in sound), default=0)
    history = _History()
    if name := sound.get(links[done]):
        history.add(decode_items(stored[name]))
    for batch in batches[done:]:
        history.add(read_batch(store, batch))
    items: list[Item] = [*history.set_aside, *chain.from_iterable(history.runs.values())]
    if batches[done:]:
        summary = encode_items(items)
        name = f"{links[-1]}-{digest_bytes(summary)}.msgpack.zst"
        store.write_bytes(f"{_FOLDER}/{name}", summary)
    for old in stored.keys() - {name}:
        store.delete(f"{_FOLDER}/{old}")
    return items


class _History:
    def __init__(self) -> None:
        self.runs: dict[tuple[str | None, str], list[Record]] = defaultdict(list)
        self.set_aside: dict[SetAside, None] = {}

    def add(self, items: Iterable[Item]) -> None:
        records = []
        for item in items:
            if isinstance(item, SetAside):
                self.set_aside[item] = None
            else:
                records.append(item)
        for record in sorted(records, key=fetch_order):
            kept = self.runs[record.question_id, record.origin]
            if len(kept) > 1 and _is_run([*kept[-2:], record]):
                record = _absorbing(record, kept.pop())
            kept.append(record)


def _is_run(records: Sequence[Record]) -> bool:
    # Captures that a crash left to be packed twice come back out of order.
    return all(
        fetch_order(earlier) <= fetch_order(later) and _standing(earlier) == _standing(later)
        for earlier, later in pairwise(records)
    )


def _standing(record: Record) -> object:
    """All of a record that does not accumulate."""
    crowd = record.crowd
    rest = replace(
        record,
        place="",
        capture_id="",
        fetched_at=None,
        crowd=None,
        forecasts=(),
        source_links=(),
        forecaster_count=None,
        prediction_count=None,
    )
    return rest, crowd and (crowd.status, crowd.method, crowd.labels, crowd.values.shape[1])


def _absorbing(later: Record, earlier: Record) -> Record:
    crowd = later.crowd
    if crowd and earlier.crowd and len(crowd.times):
        crowd = join_points([crowd, earlier.crowd])
    forecasts = {
        (each.forecast_at, each.forecaster): each for each in earlier.forecasts + later.forecasts
    }
    return replace(
        later,
        crowd=crowd,
        forecasts=tuple(forecasts.values()),
        source_links=tuple(dict.fromkeys(earlier.source_links + later.source_links)),
        forecaster_count=highest((later, earlier), "forecaster_count"),
        prediction_count=highest((later, earlier), "prediction_count"),
    )
