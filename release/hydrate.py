"""Recover the text of a release's articles from its pointers, and check it against its hashes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from datetime import date
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from autocast.common.articles import HYDRATED_FOLDER, day_of_article, fetch_articles, hydrated_path
from autocast.common.digests import digest_text
from autocast.common.errors import AutocastError
from autocast.common.manifests import (
    Built,
    Manifest,
    Recipe,
    claim_format,
    read_manifests,
    roll_up,
    write_manifest,
)
from autocast.common.releases import POINTERS, Release
from autocast.common.store import Store
from autocast.common.work import Attempt, Job, Report, Runner, run_here
from autocast.corpus.settings import CorpusSettings
from autocast.corpus.takedown_list import Takedowns
from autocast.release.hydrated import HYDRATION
from autocast.release.recovery import Recovery, check_reachable

_VERSION = 1


def hydrate(
    store: Store, name: str, settings: CorpusSettings | None = None, runner: Runner = run_here
) -> Report:
    """Put the release's articles where training and reranking read them. The units are days.

    Text comes from the release if it holds any, and otherwise from `settings.source`. Articles
    that the store has already, or has taken down, are passed over.
    """
    release, settings = Release.open(store, name), settings or CorpusSettings.load()
    if store.digest(release.path(POINTERS)) != release.description["files"][POINTERS]:
        raise AutocastError(f"{release.path(POINTERS)} has changed. Restore it from a copy.")
    report, counts = Report(HYDRATION.name), Counter[str]()
    with store.lock("corpus"):
        claim_format(store)
        store.discard_drafts(HYDRATED_FOLDER)
        days, takedowns = [], Takedowns.read(store)
        failed = {unit for unit, m in read_manifests(store, HYDRATION.name).items() if m.error}
        for day, pointers in _pointers_by_day(release):
            if len(lacking := _lacking(release, pointers, takedowns, counts)):
                days.append(Recovery(release, day, lacking, settings))
            else:
                report.current += 1
                if str(day) in failed:
                    _settle(store, day)
        # The files themselves tell what is done, so no earlier manifest may excuse a day.
        jobs = [Job(str(each.day), Recipe(_VERSION), each.build) for each in days]
        attempts = [Attempt(store, HYDRATION.name, job, Manifest(job.unit)) for job in jobs]
        if days and not release.description["include_text"]:
            check_reachable(settings, days[0].pointers[:1].to_pylist()[0])
        for outcome in sorted(runner(HYDRATION, attempts), key=lambda done: done.unit):
            counts.update(outcome.counts)
            if outcome.error is None:
                report.built.append(outcome.unit)
            else:
                report.failed[outcome.unit] = outcome.error
        roll_up(store, HYDRATION.name)
    report.counts = dict(sorted(counts.items()))
    if imported := counts["no_pointer"]:
        report.failed[name] = (
            f"{imported:,} articles came from tables, not from WARC files. Import the same tables "
            "with `autocast corpus import`, or ask for a release made with --include-text"
        )
    if counts["taken_down"]:
        report.notes.append(
            "Articles that were taken down stay out. Train with --set skip_missing_articles=true, "
            "and rerank with --skip-missing."
        )
    return report


def _settle(store: Store, day: date) -> None:
    """A day that failed can come to lack nothing, through a takedown or a build of the corpus."""
    path = hydrated_path(day)
    built = Built({path: store.digest(path)} if store.exists(path) else {})
    write_manifest(store, HYDRATION.name, Manifest(str(day), Recipe(_VERSION), built))


def _pointers_by_day(release: Release) -> Iterator[tuple[date, pa.Table]]:
    pointers, start = release.read(POINTERS), 0
    for run in pc.utf8_slice_codeunits(pointers["article_id"], 0, 10).value_counts().to_pylist():
        yield day_of_article(run["values"]), pointers.slice(start, run["counts"])
        start += run["counts"]


def _lacking(
    release: Release, pointers: pa.Table, takedowns: Takedowns, counts: Counter[str]
) -> pa.Table:
    """Those that can and should be recovered. The others are counted."""

    def without(rows: pa.Table, unwanted: Any, reason: str) -> pa.Table:
        kept = rows.filter(pc.invert(unwanted))
        counts[reason] += len(rows) - len(kept)
        return kept

    rows = without(pointers, takedowns.covers(pointers), "taken_down")
    rows = without(rows, _are_stored(release.store, rows), "already_stored")
    if release.description["include_text"]:
        return rows
    return without(rows, rows["warc"].is_null(), "no_pointer")


def _are_stored(store: Store, pointers: pa.Table) -> pa.Array:
    ids, hashes = (pointers[name].to_pylist() for name in ("article_id", "text_hash"))
    try:
        stored = fetch_articles(store, ids, ["text"]).to_pylist()
    except pa.ArrowInvalid as error:
        raise AutocastError(
            f"A day's articles cannot be read ({error}). Delete "
            f"{hydrated_path(day_of_article(ids[0]))} if it is there; if not, rebuild that day."
        ) from None
    found = {row["article_id"]: digest_text(row["text"]) for row in stored}
    return pa.array([found.get(i) == h for i, h in zip(ids, hashes, strict=True)], pa.bool_())
