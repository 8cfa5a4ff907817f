"""Whether a store is keeping up: how fresh its sources are, and which days look wrong."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date, datetime
from itertools import groupby
from statistics import median

from autocast.common.days import day_of, days_between
from autocast.common.manifests import Manifest, read_manifests
from autocast.common.schemas import ARTICLES
from autocast.common.store import Store
from autocast.corpus.asked import asked_days
from autocast.corpus.pending import pending_days
from autocast.corpus.sightings import WARCS
from autocast.pipeline.refresh import last_refresh

MAX_AGE_DAYS = 3

_NEIGHBOURS_EACH_SIDE = 7
_FEWEST_NEIGHBOURS = 4
# Below this many articles or pages a day, chance alone makes large ratios.
_SMALLEST_USUAL_DAY = 50
# A weekend or a holiday has about half of a weekday's news.
_VOLUME_FACTOR = 3
_DROP_RATE_CHANGE = 0.15
_KEPT_FACTOR = 2
_WHY_EMPTY = {
    "gap": "no articles; a build asked for these days, and the crawl has a gap",
    "not_asked": "no articles; no build has asked for these days",
}

Counts = Mapping[str, int]


@dataclass(frozen=True)
class Freshness:
    """The day of the last refresh, of the newest WARC file, or of a platform's last fetch."""

    source: str
    latest: date
    age_days: int


@dataclass(frozen=True)
class Oddity:
    """`kind` is `gap`, `not_asked`, `volume` or `drop_rate`."""

    kind: str
    first: date
    last: date
    detail: str

    def __str__(self) -> str:
        span = self.first if self.first == self.last else f"{self.first} to {self.last}"
        return f"{span}: {self.detail}"


@dataclass(frozen=True)
class Health:
    """`alerts` are what someone should look at now. Old oddities are history and raise none."""

    sources: list[Freshness]
    oddities: list[Oddity]
    alerts: list[str]


def health(store: Store, today: date, max_age_days: int = MAX_AGE_DAYS) -> Health:
    """Only a store that `refresh` has run on is expected to keep up, and can have alerts."""
    warcs, partitions = read_manifests(store, WARCS), read_manifests(store, ARTICLES.stage)
    built = {
        date.fromisoformat(unit): each.built.counts
        for unit, each in sorted(partitions.items())
        if each.recipe is not None
    }
    files = _files_by_day(warcs)
    nightly = {"refresh": last_refresh(store), "cc-news": max(files, default=None)}
    sources = [
        Freshness(source, latest, (today - latest).days)
        for source, latest in (nightly | _last_fetches(store)).items()
        if latest is not None
    ]
    oddities = list(_empty_days(store, list(built)))
    oddities += [*_odd_volumes(built), *_odd_drop_rates(files, built)]
    oddities.sort(key=lambda each: each.first)
    # A platform needs no alert: each refresh either fetches it or records a failure.
    alerts = [
        f"{each.source}: nothing since {each.latest}"
        for each in sources
        if each.source in nightly and each.age_days > max_age_days
    ]
    alerts += [str(each) for each in oddities if (today - each.last).days <= max_age_days]
    return Health(sources, oddities, alerts if nightly["refresh"] else [])


def _files_by_day(warcs: Mapping[str, Manifest]) -> dict[date, list[Counts]]:
    """The counts of each extracted file, by the day in its name: CC-NEWS-YYYYMMDDhhmmss."""
    files: dict[date, list[Counts]] = defaultdict(list)
    for unit, manifest in warcs.items():
        if manifest.recipe is not None:
            files[date.fromisoformat(unit.removeprefix("CC-NEWS-")[:8])].append(
                manifest.built.counts
            )
    return files


def _last_fetches(store: Store) -> dict[str, date | None]:
    return {
        platform: day_of(datetime.fromisoformat(fetched_at))
        for platform, manifest in sorted(read_manifests(store, "fetch").items())
        if (fetched_at := manifest.built.details.get("fetched_at"))
    }


def _empty_days(store: Store, built: list[date]) -> Iterator[Oddity]:
    """Runs of days with no partition, between those that have one. `status` lists the pending."""
    kinds: dict[date, str | None] = dict.fromkeys(asked_days(store), "gap")
    kinds |= dict.fromkeys([*built, *pending_days(store)])
    span = days_between(built[0], built[-1]) if built else []
    for kind, run in groupby(span, lambda day: kinds.get(day, "not_asked")):
        if kind is not None:
            days = list(run)
            yield Oddity(kind, days[0], days[-1], _WHY_EMPTY[kind])


def _odd_volumes(built: Mapping[date, Counts]) -> Iterator[Oddity]:
    # The newest day is left out, because its last files may be yet to come.
    volumes = {day: built[day].get("articles", 0) for day in list(built)[:-1]}
    for day, usual in _usual(volumes).items():
        low, high = sorted((volumes[day], usual))
        if high >= _SMALLEST_USUAL_DAY and high > _VOLUME_FACTOR * low:
            detail = f"{volumes[day]:,} articles, where the days around it have {usual:,.0f}"
            yield Oddity("volume", day, day, detail)


def _odd_drop_rates(
    files: Mapping[date, list[Counts]], built: Mapping[date, Counts]
) -> Iterator[Oddity]:
    """Pages count for the day on which their file was opened, and duplicates for their own."""
    kept = {}
    for day, counts in files.items():
        pages = sum(sum(each.values()) for each in counts)
        if day in built and pages >= _SMALLEST_USUAL_DAY:
            sighted = Counter(built[day])
            novel = 1 - sighted["duplicates"] / max(sighted.total(), 1)
            kept[day] = novel * sum(each.get("articles", 0) for each in counts) / pages
    for day, usual in _usual(kept).items():
        low, high = sorted((kept[day], usual))
        if high - low > _DROP_RATE_CHANGE or high > _KEPT_FACTOR * low:
            detail = f"{1 - kept[day]:.0%} of pages dropped, where the days around it drop "
            yield Oddity("drop_rate", day, day, f"{detail}{1 - usual:.0%}")


def _usual(values: Mapping[date, float]) -> dict[date, float]:
    """For each day that has enough neighbours, their median."""
    by_number = {day.toordinal(): value for day, value in values.items()}
    offsets = [n for n in range(-_NEIGHBOURS_EACH_SIDE, _NEIGHBOURS_EACH_SIDE + 1) if n]
    usual = {}
    for day in values:
        number = day.toordinal()
        around = [by_number[number + n] for n in offsets if number + n in by_number]
        if len(around) >= _FEWEST_NEIGHBOURS:
            usual[day] = median(around)
    return usual
