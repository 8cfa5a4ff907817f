"""Fetch questions from the platforms that the user has given credentials for."""

from collections.abc import Sequence
from datetime import UTC, datetime

from autocast.common.errors import AutocastError
from autocast.common.manifests import Built, Manifest, Recipe, read_manifests
from autocast.common.store import Store
from autocast.common.work import Attempt, Job, Report
from autocast.questions.fetch.client import Client
from autocast.questions.fetch.cultivate_api import ApiFetcher
from autocast.questions.fetch.cultivate_site import SiteFetcher
from autocast.questions.fetch.fetcher import Clock, Fetcher
from autocast.questions.fetch.metaculus import MetaculusFetcher
from autocast.questions.fetch.settings import (
    CsetSettings,
    FetchSettings,
    GjopenSettings,
    MetaculusSettings,
)

STAGE = "fetch"
SETTINGS: dict[str, type[FetchSettings]] = {
    "metaculus": MetaculusSettings,
    "gjopen": GjopenSettings,
    "cset": CsetSettings,
}
_SET_ASIDE_NAMED = 5


def _now() -> datetime:
    return datetime.now(UTC)


def fetch_questions(
    store: Store,
    platforms: Sequence[str] | None = None,
    *,
    clock: Clock = _now,
    everything: bool = False,
) -> list[Report]:
    """Store what is new or can still change on each platform; None means all that are configured.

    A platform that fails is in its report's `failed`, and stops no other. `everything` also asks
    for what had settled. Call `build_questions` afterwards to bring the tables up to date.
    """
    chosen = _given() if platforms is None else list(dict.fromkeys(platforms))
    for platform in chosen:
        if platform not in SETTINGS:
            raise AutocastError(f"{platform!r} is not a platform. Use {', '.join(SETTINGS)}.")
    return [_fetch_platform(store, platform, clock, everything) for platform in chosen]


def _given() -> list[str]:
    return [platform for platform, settings in SETTINGS.items() if settings.is_given()]


def _fetch_platform(store: Store, platform: str, clock: Clock, everything: bool) -> Report:
    report = Report(STAGE)
    if not SETTINGS[platform].is_given():
        variables = " and ".join(SETTINGS[platform].credentials)
        report.failed[platform] = f"It is not configured. Read its terms, then set {variables}."
        return report

    def build() -> Built:
        started = clock()
        fetcher = _open(store, platform, clock)
        try:
            fetcher.refresh(everything)
        finally:
            report.counts = {"requests": fetcher.client.requests_sent, **fetcher.counts}
            report.notes = [
                f"{platform} {item.place}: {item.reason}"
                for item in fetcher.set_aside[:_SET_ASIDE_NAMED]
            ]
            report.counts["set_aside"] = len(fetcher.set_aside)
        return Built(counts=report.counts, details={"fetched_at": started.isoformat()})

    # A platform is never up to date, so its recipe is not compared.
    with store.lock(f"{STAGE}-{platform}"):
        previous = read_manifests(store, STAGE).get(platform, Manifest(platform))
        outcome = Attempt(store, STAGE, Job(platform, Recipe(1), build), previous).run()
    if outcome.error is None:
        report.built.append(platform)
    else:
        report.failed[platform] = outcome.error
    return report


def _open(store: Store, platform: str, clock: Clock) -> Fetcher:
    if platform == "metaculus":
        return MetaculusFetcher(store, clock)
    if platform == "gjopen":
        gjopen = GjopenSettings.load()
        client = Client(gjopen.gjopen_url, gjopen)
        account = gjopen.gjopen_email, gjopen.gjopen_password
        return SiteFetcher(store, platform, client, clock, *account)
    cset = CsetSettings.load()
    kind = ApiFetcher if cset.cset_source == "api" else SiteFetcher
    client = Client(cset.cset_url, cset)
    return kind(store, platform, client, clock, cset.cset_email, cset.cset_password)
