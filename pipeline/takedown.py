"""Remove pages or hosts from the corpus and from all that was built on it."""

from collections.abc import Iterable
from datetime import date

import pyarrow.compute as pc

from autocast.common.manifests import read_manifests
from autocast.common.releases import SPLITS, Release, release_names
from autocast.common.schemas import ARTICLES, RETRIEVED
from autocast.common.store import Store
from autocast.common.work import Report, Runner, run_here
from autocast.corpus import takedown
from autocast.index.retrieval import retrieve
from autocast.index.shards import SHARDS, build_shards


def take_down(
    store: Store, urls_or_hosts: Iterable[str], runner: Runner = run_here
) -> list[Report]:
    """Remove them from partitions, shards and retrieval results, now and in every rebuild."""
    reports = takedown.take_down(store, urls_or_hosts, runner)
    changed = [date.fromisoformat(day) for day in reports[0].built]
    if read_manifests(store, SHARDS.name):
        reports.append(build_shards(store, runner))
    if RETRIEVED.digests(store):
        reports.append(retrieve(store, runner))
    for name in release_names(store):
        if lost := _count_lost_articles(Release.open(store, name), changed):
            reports[0].notes.append(f"The release {name} pins {lost:,} of the removed articles.")
    return reports


def _count_lost_articles(release: Release, days: list[date]) -> int:
    lost: set[str] = set()
    for split in SPLITS if days else ():
        pinned = release.candidates(split, ["day", "article_id"])
        for day in days:
            ids = pinned.filter(pc.equal(pinned["day"], day))["article_id"]
            kept = ARTICLES.read(release.store, day, ["article_id"])["article_id"]
            lost.update(ids.filter(pc.invert(pc.is_in(ids, kept))).to_pylist())
    return len(lost)
