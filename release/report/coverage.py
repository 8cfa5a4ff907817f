"""What the corpus holds on each day, from which hosts, and what it dropped."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from functools import partial
from itertools import accumulate

import pyarrow.parquet as pq

from autocast.common.manifests import Manifest, read_manifests
from autocast.common.schemas import ARTICLES
from autocast.common.store import Store
from autocast.corpus.pending import pending_days
from autocast.corpus.sightings import IMPORTS, WARCS
from autocast.release.report.reading import Reader, spaced_days

# The articles in the partitions that are opened, for hosts and again for claimed dates.
MOST_ARTICLES_OPENED = 30_000_000
HOST_GROUPS_A_DAY = 16
_TOP_HOSTS = 10


@dataclass(frozen=True)
class Coverage:
    # Only days that have articles.
    articles: dict[date, int]
    # How many of a day's articles are filed under a claimed date; None if they were not counted.
    claimed: dict[date, int | None]
    unfinished: set[date]
    drops: list[tuple[str, int]]
    hosts: list[tuple[str, int]]
    hosts_are_estimated: bool


def read_coverage(reader: Reader) -> Coverage:
    store = reader.store
    partitions = {
        date.fromisoformat(u): m for u, m in read_manifests(store, ARTICLES.stage).items()
    }
    imports = read_manifests(store, IMPORTS)
    articles = {
        day: count
        for day, manifest in sorted(partitions.items())
        if (count := manifest.built.counts.get("articles"))
    }
    unfinished = {day for day, manifest in partitions.items() if manifest.error is not None}
    drops: Counter[str] = Counter()
    for stage in (read_manifests(store, WARCS), imports, partitions):
        for manifest in stage.values():
            drops.update(manifest.built.counts)
    del drops["articles"]
    return Coverage(
        articles,
        _claimed(reader, articles, imports),
        unfinished.union(pending_days(store)),
        (+drops).most_common(),
        *_top_hosts(reader, articles),
    )


def _claimed(
    reader: Reader, articles: Mapping[date, int], imports: Mapping[str, Manifest]
) -> dict[date, int | None]:
    """Only an import that trusted claimed dates can have brought any, so only its days are read."""
    trusted = {
        date.fromisoformat(day)
        for manifest in imports.values()
        if manifest.recipe and manifest.recipe.settings.get("trust")
        for day in manifest.built.details["days"]
    }
    days = sorted(trusted & articles.keys(), key=lambda day: (articles[day], day))
    totals = accumulate(articles[day] for day in days)
    opened = days[: sum(total <= MOST_ARTICLES_OPENED for total in totals)]
    counts = dict(reader.each_day("claimed dates", opened, partial(_count_claimed, reader.store)))
    if uncounted := len(days) - len(opened):
        reader.notes.append(
            f"{uncounted:,} days are marked as claimed because an import that trusted claimed "
            "dates added to them. Their articles were not checked for crawl times."
        )
    return {day: counts.get(day) for day in days if counts.get(day) != 0}


def _count_claimed(store: Store, day: date) -> int:
    with store.open(ARTICLES.path(day)) as file:
        footer = pq.read_metadata(file)
    column = footer.schema.names.index("crawled_at")
    groups = map(footer.row_group, range(footer.num_row_groups))
    return sum(group.column(column).statistics.null_count for group in groups)


def _top_hosts(reader: Reader, articles: Mapping[date, int]) -> tuple[list[tuple[str, int]], bool]:
    """The hosts' articles in the whole corpus, and whether those are estimates."""
    days = spaced_days(articles, MOST_ARTICLES_OPENED)
    weights: dict[str, float] = {}
    read = 0
    for day, counts in reader.each_day("hosts", days, partial(_count_hosts, reader.store)):
        read += (sample := counts.total())
        for host, count in counts.items():
            weights[host] = weights.get(host, 0) + count * articles[day] / sample
    total, weight = sum(articles.values()), sum(weights.values())
    if 0 < read < total:
        reader.notes.append(
            f"Hosts are estimated from {read:,} articles, taken at random from {len(days):,} "
            f"evenly spaced days of the {len(articles):,}."
        )
    top = sorted(weights, key=lambda host: (-weights[host], host))[:_TOP_HOSTS]
    return [(host, round(weights[host] / weight * total)) for host in top], read < total


def _count_hosts(store: Store, day: date) -> Counter[str]:
    """Rows are in the order of a hash, so the first ones are a random sample."""
    with store.open(ARTICLES.path(day)) as file:
        partition = pq.ParquetFile(file)
        groups = range(min(partition.num_row_groups, HOST_GROUPS_A_DAY))
        rows = partition.read_row_groups(groups, ["host"], use_threads=False)
    return Counter(rows["host"].to_pylist())
