"""What a rebuild would cost, from the source's listings and measured unit costs."""

from dataclasses import dataclass
from datetime import date

from pyarrow.fs import FileSelector

from autocast.common.days import days_between
from autocast.common.errors import AutocastError
from autocast.common.manifests import read_manifests
from autocast.common.store import Store
from autocast.common.work import stale_jobs
from autocast.corpus.build import WARCS_PER_ROUND
from autocast.corpus.download import is_http, open_folder, shown
from autocast.corpus.listing import list_days
from autocast.corpus.settings import CorpusSettings
from autocast.corpus.sightings import WARCS
from autocast.corpus.warcs import plan_warcs, unit_of
from autocast.index.schedule import read_schedule

# Common Crawl closes a file at this size, and its listings give no sizes.
FULL_FILE_BYTES = 1023 << 20
PAGES_PER_FULL_FILE = 30_000

# `python -m benchmarks extract` measures the first, and `scale` the others.
CPU_SECONDS_PER_PAGE = 0.002
CPU_SECONDS_PER_ARTICLE = 0.0006
CPU_SECONDS_PER_SEARCH = 0.0007
STORED_BYTES_PER_ARTICLE = 3400
STAGED_BYTES_PER_ARTICLE = 2600
STORED_BYTES_PER_SEARCH = 400


@dataclass(frozen=True)
class Estimate:
    """`articles` takes every page to be kept. A search is one question on one day."""

    files: int
    files_done: int
    download_bytes: int
    articles: int
    searches: int
    store_bytes: int
    staging_bytes: int
    core_hours: float
    notes: list[str]


def estimate_rebuild(
    store: Store, first: date, last: date, settings: CorpusSettings | None = None
) -> Estimate:
    """The cost of the files that are not done yet. It reads listings, and writes nothing."""
    settings = settings or CorpusSettings.load()
    listing = list_days(settings, days_between(first, last))
    for month, error in listing.failed.items():
        raise AutocastError(f"The listing of {month} failed: {error}")
    jobs = plan_warcs(store, listing.paths, settings)
    stale = {job.unit for job in stale_jobs(jobs, read_manifests(store, WARCS))}
    paths = [path for path in listing.paths if unit_of(path) in stale]

    download = _size(settings.source, paths)
    articles = round(download / FULL_FILE_BYTES * PAGES_PER_FULL_FILE)
    searches = round(_searches(store, first, last) * len(paths) / max(len(jobs), 1))
    seconds = articles * (CPU_SECONDS_PER_PAGE + CPU_SECONDS_PER_ARTICLE)
    seconds += searches * CPU_SECONDS_PER_SEARCH
    staged_share = WARCS_PER_ROUND / max(len(paths), WARCS_PER_ROUND)

    notes = []
    if paths and is_http(settings.source):
        notes.append("Listings give no sizes, so each file counts as a full one of 1,023 MiB.")
    if paths and settings.extractor == "newspaper":
        notes.append("The core-hours are the default extractor's. newspaper needs 30 times more.")
    if absent := listing.absent:
        months = f"{len(absent)} months between {absent[0]} and " if len(absent) > 1 else ""
        notes.append(f"{shown(settings.source)} has no listing for {months}{absent[-1]}.")
    return Estimate(
        files=len(paths),
        files_done=len(jobs) - len(paths),
        download_bytes=download,
        articles=articles,
        searches=searches,
        store_bytes=articles * STORED_BYTES_PER_ARTICLE + searches * STORED_BYTES_PER_SEARCH,
        staging_bytes=round(articles * staged_share * STAGED_BYTES_PER_ARTICLE),
        core_hours=seconds / 3600,
        notes=notes,
    )


def _size(source: str, paths: list[str]) -> int:
    if is_http(source):
        return len(paths) * FULL_FILE_BYTES
    filesystem, base = open_folder(source)
    # One listing for each month, where asking for each file would be a request each on S3.
    months = {f"{base}/{path.rpartition('/')[0]}" for path in paths}
    wanted = {f"{base}/{path}" for path in paths}
    return sum(
        file.size or 0
        for month in months
        for file in filesystem.get_file_info(FileSelector(month, allow_not_found=True))
        if file.path in wanted
    )


def _searches(store: Store, first: date, last: date) -> int:
    """Twins share a search."""
    spans = {(each.query_hash, each.first, each.last) for each in read_schedule(store)}
    return sum(max((min(end, last) - max(start, first)).days + 1, 0) for _, start, end in spans)
