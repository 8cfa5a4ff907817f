"""Build the corpus of some days from a CC-NEWS source."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from datetime import date
from itertools import groupby

from autocast.common.days import ONE_DAY, days_between
from autocast.common.manifests import Manifest, read_manifests
from autocast.common.store import Store
from autocast.common.work import Job, Report, Runner, run_here, run_stage, stale_jobs
from autocast.corpus.asked import record_asked
from autocast.corpus.download import shown
from autocast.corpus.listing import Listing, list_days, month_of, opened_on, opening_days
from autocast.corpus.partitions import PARTITIONS, update_partitions
from autocast.corpus.pending import pending_days, set_pending_days
from autocast.corpus.settings import CorpusSettings
from autocast.corpus.sightings import WARCS
from autocast.corpus.takedown import finish_takedowns
from autocast.corpus.warcs import STAGE, plan_repairs, plan_warcs

# Partitions are written after this many files, which bounds the text that is staged at once.
WARCS_PER_ROUND = 2000
_GAPS_NAMED = 5


def build_corpus(
    store: Store,
    first: date,
    last: date,
    settings: CorpusSettings | None = None,
    runner: Runner = run_here,
) -> list[Report]:
    """Extract the WARCs of these days that are stale, then write the stale partitions."""
    return build_days(store, days_between(first, last), settings, runner)


def build_days(
    store: Store,
    days: Iterable[date],
    settings: CorpusSettings | None = None,
    runner: Runner = run_here,
) -> list[Report]:
    """`build_corpus` for any set of days, such as the last few and `pending_days(store)`."""
    settings, asked = settings or CorpusSettings.load(), set(days)
    with store.lock("corpus"):
        finish_takedowns(store)
        listing = list_days(settings, asked)
        manifests = read_manifests(store, WARCS)
        jobs = plan_warcs(store, listing.paths, settings, manifests)
        stale = stale_jobs(jobs, manifests)
        written = set(read_manifests(store, PARTITIONS.name))
        days_asked = set(map(str, asked))
        if stale or listing.failed or (days_asked - written) & _sighted_days(manifests.values()):
            set_pending_days(store, {*pending_days(store), *asked})

        warcs, partitions, manifests = _run_rounds(store, stale, settings, runner)
        record_asked(store, asked)
        undone = _undone_days(asked, listing, warcs, partitions)
        set_pending_days(store, (set(pending_days(store)) - asked) | undone)

    warcs.current = len({job.unit for job in jobs} - {*warcs.built, *warcs.failed})
    warcs.failed |= {f"listing {month}": error for month, error in listing.failed.items()}
    warcs.notes += _gap_notes(asked - undone, listing, manifests, settings.source)
    warcs.notes += _file_notes([manifests[unit] for unit in warcs.built], written | days_asked)
    return [warcs, partitions]


def _run_rounds(
    store: Store, stale: list[Job], settings: CorpusSettings, runner: Runner
) -> tuple[Report, Report, dict[str, Manifest]]:
    """The two reports, and the WARCs' manifests as they are afterwards."""
    warcs, partitions = Report(WARCS), Report(PARTITIONS.name)
    repaired: set[str] = set()
    while True:
        batch, stale = stale[:WARCS_PER_ROUND], stale[WARCS_PER_ROUND:]
        _merge(warcs, run_stage(store, STAGE, batch, runner))
        until = opened_on(stale[0].unit) - ONE_DAY if stale else date.max
        _merge(partitions, update_partitions(store, runner, until))
        if stale:
            continue
        # A partition may have found that it needs text which only its WARC still has.
        manifests, tried = read_manifests(store, WARCS), repaired | warcs.failed.keys()
        stale = [job for job in plan_repairs(store, settings, manifests) if job.unit not in tried]
        if not stale:
            return warcs, partitions, manifests
        repaired.update(job.unit for job in stale)


def _merge(total: Report, latest: Report) -> None:
    """Add a round to the report. A unit counts by its last outcome."""
    earlier = set(total.built) - {*latest.built, *latest.failed}
    total.current = latest.current - len(earlier)
    total.built = sorted({*earlier, *latest.built})
    total.failed |= latest.failed
    for unit in latest.built:
        total.failed.pop(unit, None)
    total.counts = dict(sorted((Counter(total.counts) + Counter(latest.counts)).items()))


def _sighted_days(manifests: Iterable[Manifest]) -> set[str]:
    return {day for each in manifests for day in each.built.details.get("days", ())}


def _file_notes(extracted: list[Manifest], days_with_partitions: set[str]) -> list[str]:
    notes = [
        f"Accepted with damage: {damage}."
        for manifest in extracted
        if (damage := manifest.built.details.get("damage"))
    ]
    if waiting := sorted(_sighted_days(extracted) - days_with_partitions):
        span = waiting[0] if len(waiting) == 1 else f"{waiting[0]} to {waiting[-1]}"
        notes.append(f"These files also hold articles of {span}, staged until asked for.")
    return notes


def _undone_days(
    asked: set[date], listing: Listing, warcs: Report, partitions: Report
) -> set[date]:
    failed = {opened_on(unit) for unit in warcs.failed}
    return {
        day
        for day in asked
        if str(day) in partitions.failed
        or any(each in failed or month_of(each) in listing.failed for each in opening_days(day))
    }


def _gap_notes(
    days: Collection[date], listing: Listing, manifests: Mapping[str, Manifest], source: str
) -> list[str]:
    covered = _sighted_days(manifests.values()) | {str(opened_on(path)) for path in listing.paths}
    gaps = sorted(day for day in days if str(day) not in covered)
    spans = []
    for _, pairs in groupby(enumerate(gaps), lambda pair: pair[1].toordinal() - pair[0]):
        run = [day for _, day in pairs]
        spans.append(f"{run[0]}" if len(run) == 1 else f"{run[0]} to {run[-1]}")
    named = ", ".join(spans[:_GAPS_NAMED])
    if others := len(spans[_GAPS_NAMED:]):
        named += f" and {others:,} more {'gap' if others == 1 else 'gaps'}"
    notes = [f"The crawl has no files for {len(gaps):,} of the days: {named}."] if gaps else []
    if notes and listing.absent and not listing.paths:
        months = ", ".join(listing.absent[:12])
        notes.append(f"{shown(source)} has no listing for {months}. Is it the right source?")
    return notes
