"""For each question, the days on which retrieval has nothing for it, and why."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from autocast.common.errors import AutocastError
from autocast.common.schemas import ARTICLES, RETRIEVED
from autocast.common.store import Store
from autocast.index.retrieval import pending_days
from autocast.index.schedule import read_schedule
from autocast.index.shards import current_shards

# Runs of days, each from its first to its last.
Runs = list[tuple[date, date]]


@dataclass(frozen=True)
class Coverage:
    """Each of a question's `days` either has hits or lies in one of the three lists."""

    question_id: str
    days: int
    days_with_hits: int
    no_shard: Runs
    not_retrieved: Runs
    no_hit: Runs


def coverage(store: Store, until: date, question_ids: Sequence[str] = ()) -> list[Coverage]:
    """The coverage of the named questions, or of all, over their forecast days up to `until`."""
    spans: dict[str, tuple[date, date]] = {}
    for stretch in read_schedule(store):
        first = spans[stretch.question_id][0] if stretch.question_id in spans else stretch.first
        spans[stretch.question_id] = first, min(stretch.last, until)
    if unknown := sorted(set(question_ids) - spans.keys()):
        raise AutocastError(f"There is no question {unknown[0]} with a forecast day.")
    spans = {each: spans[each] for each in question_ids or spans}

    indexed = current_shards(store, ARTICLES.digests(store)).keys()
    searched = sorted(indexed & RETRIEVED.digests(store).keys() - set(pending_days(store)))
    ids = pa.array(list(spans), pa.string())
    has_hits = np.zeros((len(searched), len(ids)), bool)
    for row, day in zip(has_hits, searched, strict=True):
        askers = pc.unique(store.read_table(RETRIEVED.path(day), ["question_id"])["question_id"])
        row[pc.index_in(askers, ids).drop_null().to_numpy()] = True

    indexed_days, searched_days = _ordinals(indexed), _ordinals(searched)
    rows = []
    for hits, (question_id, (first, last)) in zip(has_hits.T, spans.items(), strict=True):
        days = np.arange(first.toordinal(), last.toordinal() + 1)
        has_shard, was_searched, has_hit = (
            np.isin(days, each, kind="table")
            for each in (indexed_days, searched_days, searched_days[hits])
        )
        gaps = (~has_shard, has_shard & ~was_searched, was_searched & ~has_hit)
        runs = (_runs(days[gap]) for gap in gaps)
        rows.append(Coverage(question_id, len(days), int(has_hit.sum()), *runs))
    return rows


def _ordinals(days: Iterable[date]) -> NDArray[np.int64]:
    return np.array([day.toordinal() for day in days], np.int64)


def _runs(days: NDArray[np.int64]) -> Runs:
    firsts = days[np.diff(days, prepend=-1) > 1].tolist()
    lasts = days[np.diff(days, append=-1) != 1].tolist()
    return [(date.fromordinal(a), date.fromordinal(b)) for a, b in zip(firsts, lasts, strict=True)]
