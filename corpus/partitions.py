"""Which partitions are stale, and bringing them up to date."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import date
from functools import partial

from autocast.common.digests import digest_text
from autocast.common.manifests import Manifest, Recipe, read_manifests, roll_up, write_manifest
from autocast.common.schemas import ARTICLES
from autocast.common.store import Store
from autocast.common.work import Job, Report, Runner, Stage, run_stage
from autocast.corpus.compaction import DUPLICATE_WINDOW, Day, compact_day
from autocast.corpus.pending import pending_days
from autocast.corpus.sightings import IMPORTS, WARCS, sightings_path
from autocast.corpus.staging import sweep
from autocast.corpus.takedown_list import Takedowns

PARTITIONS = Stage(ARTICLES.stage, batch=8)
_VERSION = 1
_TEXT_NEEDED = "a partition needs its text again"


def plan_partitions(store: Store) -> list[Job]:
    """A job for each day that has a partition, or should have one. Writes nothing."""
    return _plan(store, _read_sources(store), read_manifests(store, PARTITIONS.name))


def _read_sources(store: Store) -> dict[str, Manifest]:
    """The manifests of WARCs and imported files. One that failed keeps its earlier sightings."""
    return read_manifests(store, WARCS) | read_manifests(store, IMPORTS)


def update_partitions(store: Store, runner: Runner, until: date = date.max) -> Report:
    """Write the stale partitions and clear their staged text. The caller holds the lock."""
    sources, before = _read_sources(store), read_manifests(store, PARTITIONS.name)
    jobs = [job for job in _plan(store, sources, before) if job.unit <= str(until)]
    report = run_stage(store, PARTITIONS, jobs, runner)
    after = read_manifests(store, PARTITIONS.name) if report.built or report.failed else before
    report.failed |= _flag_lacking_text(store, after, sources)
    sweep(store, sources, {job.unit for job in jobs} - report.failed.keys())

    # A day whose rows came out the same was only checked, and nothing downstream is stale.
    report.built = [
        day
        for day in report.built
        if day not in report.failed
        and (
            day not in before
            or before[day].error is not None
            or before[day].built.outputs != after[day].built.outputs
        )
    ]
    report.current = len(jobs) - len(report.built) - len(report.failed)
    counts: Counter[str] = Counter()
    for day in report.built:
        counts.update(after[day].built.counts)
    report.counts = dict(sorted(counts.items()))
    return report


def _plan(
    store: Store, sources: Mapping[str, Manifest], partitions: Mapping[str, Manifest]
) -> list[Job]:
    units_by_day, digests = _sighted_days(sources)
    imported = (source for source in sources.values() if "file" in source.built.details)
    wanted = {str(day) for day in pending_days(store)}
    wanted.update(day for source in imported for day in source.built.details["days"])
    takedowns = _takedowns_by_day(Takedowns.read(store), partitions)
    units_by_number = {date.fromisoformat(d).toordinal(): u for d, u in units_by_day.items()}
    jobs = []
    for unit in sorted(partitions.keys() | (wanted & units_by_day.keys())):
        day = date.fromisoformat(unit)
        number = day.toordinal()
        window = [n for n in range(number - DUPLICATE_WINDOW.days, number) if n in digests]
        inputs = {
            "sightings": digests.get(number, ""),
            "earlier": digest_text("".join([digests[n] for n in window])),
            "takedowns": digest_text("\n".join(takedowns.get(unit, ()))),
        }
        work = Day(
            day,
            units_by_day.get(unit, []),
            [units_by_number[n] for n in window],
            partitions.get(unit) or Manifest(unit),
        )
        jobs.append(Job(unit, Recipe(_VERSION, inputs=inputs), partial(compact_day, store, work)))
    return jobs


def _sighted_days(sources: Mapping[str, Manifest]) -> tuple[dict[str, list[str]], dict[int, str]]:
    """The sources of each day, and a digest of their sightings by the day's ordinal."""
    units, outputs = defaultdict(list), defaultdict(list)
    for unit in sorted(sources):
        built = sources[unit].built
        for day in built.details.get("days", ()):
            units[day].append(unit)
            outputs[day].append(built.outputs[sightings_path(unit)])
    digests = {
        date.fromisoformat(day).toordinal(): digest_text(day + "".join(found))
        for day, found in outputs.items()
    }
    return dict(units), digests


def _takedowns_by_day(takedowns: Takedowns, days: Collection[str]) -> dict[str, list[str]]:
    by_day = defaultdict(list)
    for target, touched in sorted(takedowns.days.items()):
        for day in days if touched is None else touched:
            by_day[day].append(target)
    return by_day


def _flag_lacking_text(
    store: Store, partitions: Mapping[str, Manifest], sources: Mapping[str, Manifest]
) -> dict[str, str]:
    """Mark as undone the days that lack text, and the sources that can give it again."""
    failed = {}
    for day, manifest in partitions.items():
        if manifest.error is None and (lacking := manifest.built.details.get("lacking")):
            remedies = []
            for source in (sources[unit] for unit in lacking):
                file = source.built.details.get("file")
                error = source.error or _TEXT_NEEDED
                write_manifest(store, IMPORTS if file else WARCS, replace(source, error=error))
                remedies.append(f"import {file}" if file else f"extract {source.unit}")
            failed[day] = (
                f"it lacks text that is no longer stored; {', '.join(remedies[:5])} again with "
                "`autocast corpus import` or `autocast corpus build`"
            )
            write_manifest(store, PARTITIONS.name, replace(manifest, error=failed[day]))
    if failed:
        for stage in (WARCS, IMPORTS, PARTITIONS.name):
            roll_up(store, stage)
    return failed
