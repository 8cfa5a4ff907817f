"""Remove pages or hosts from the corpus and from all that was built on it."""

from collections.abc import Iterable

from autocast.common.articles import HYDRATED_FOLDER
from autocast.common.errors import AutocastError
from autocast.common.manifests import read_manifests
from autocast.common.releases import NEWS_TEXT, POINTERS, Release, release_names
from autocast.common.schemas import RETRIEVED
from autocast.common.store import Store
from autocast.common.work import Report, Runner, run_here
from autocast.corpus import takedown
from autocast.corpus.takedown_list import Takedowns, parse_target
from autocast.index.retrieval import retrieve
from autocast.index.shards import SHARDS, build_shards
from autocast.release.hydrated import remove_hydrated


def take_down(
    store: Store, urls_or_hosts: Iterable[str], runner: Runner = run_here
) -> list[Report]:
    """Remove them from partitions, hydrated text, shards and results, now and in every rebuild.

    The last report's notes name each release that pins one of them. Releases are not changed.
    """
    addresses = [urls_or_hosts] if isinstance(urls_or_hosts, str) else list(urls_or_hosts)
    with store.lock("corpus"):
        reports = takedown.take_down(store, addresses, runner)
        if store.exists(HYDRATED_FOLDER):
            reports.append(remove_hydrated(store))
    if read_manifests(store, SHARDS.name):
        reports.append(build_shards(store, runner))
    if RETRIEVED.digests(store):
        reports.append(retrieve(store, runner))
    releases, targets = Report("releases"), Takedowns(dict.fromkeys(map(parse_target, addresses)))
    for name in release_names(store):
        try:
            _name_if_affected(Release.open(store, name), targets, releases)
        except (AutocastError, OSError, ValueError) as error:
            # One unreadable release must not hide the others.
            releases.failed[name] = f"it may be affected, but cannot be read: {error}"
    return [*reports, releases]


def _name_if_affected(release: Release, targets: Takedowns, report: Report) -> None:
    """By the release's own pointers, so that the answer is the same when it is asked again."""
    pointers = release.store.read_table(release.path(POINTERS), ["url", "host"])
    if not (pinned := targets.covers(pointers).true_count):
        report.current += 1
        return
    report.notes.append(f"The release {release.name} pins {pinned:,} of the removed articles.")
    if NEWS_TEXT in release.description["files"]:
        report.failed[release.name] = (
            f"{release.path(NEWS_TEXT)} still holds their text. Withdraw the release and its "
            "copies, and make another"
        )
