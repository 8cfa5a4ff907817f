"""Remove pages or whole hosts from the corpus, for good."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date

from autocast.common.manifests import read_manifests
from autocast.common.schemas import ARTICLES
from autocast.common.store import Store
from autocast.common.work import Report, Runner, run_here
from autocast.corpus.partitions import update_partitions
from autocast.corpus.staging import remove_taken_down
from autocast.corpus.takedown_list import Takedowns, parse_target


def take_down(
    store: Store, urls_or_hosts: Iterable[str], runner: Runner = run_here
) -> list[Report]:
    """Record the takedown, then remove the text from partitions and staging.

    A host covers its subdomains. The report's `built` names the days that changed.
    """
    addresses = [urls_or_hosts] if isinstance(urls_or_hosts, str) else urls_or_hosts
    targets = sorted({parse_target(address) for address in addresses})
    with store.lock("corpus"):
        known = Takedowns.read(store).days
        if new := [target for target in targets if target not in known]:
            Takedowns(known | dict.fromkeys(new)).write(store)
        days = finish_takedowns(store).days
        report = update_partitions(store, runner)
    report.notes += [
        f"No partition held {target}. It stays out of later builds."
        for target in targets
        if not days[target]
    ]
    return [report]


def finish_takedowns(store: Store) -> Takedowns:
    """Find the days that new or interrupted takedowns touch, and clear their staged text."""
    takedowns = Takedowns.read(store)
    unfinished = Takedowns({each: None for each, days in takedowns.days.items() if days is None})
    if not unfinished.days:
        return takedowns
    remove_taken_down(store, unfinished)
    touched = defaultdict(set)
    for day in read_manifests(store, ARTICLES.stage):
        try:
            rows = store.read_table(ARTICLES.path(date.fromisoformat(day)), ["url", "host"])
            pages = rows.filter(unfinished.covers(rows)).to_pylist()
            targets = {target for page in pages for target in unfinished.matching(**page)}
        except (OSError, ValueError):
            # One unreadable day must neither hold up the others nor escape.
            targets = set(unfinished.days)
        for target in targets:
            touched[target].add(day)
    finished = Takedowns(takedowns.days | {each: sorted(touched[each]) for each in unfinished.days})
    finished.write(store)
    return finished
