"""`autocast rebuild` and `autocast refresh`"""

from __future__ import annotations

from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from autocast.cli.corpus import Source
from autocast.cli.options import FirstDay, Json, LastDay, Root, Workers
from autocast.cli.output import print_json, print_reports, print_text

if TYPE_CHECKING:
    from autocast.pipeline.estimates import Estimate

Fetch = Annotated[
    bool, typer.Option("--fetch/--no-fetch", help="Ask the platforms that are configured.")
]
Scheduler = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS",
        help="Run on this Dask cluster, with the store on S3. Default: AUTOCAST_SCHEDULER.",
    ),
]
DryRun = Annotated[
    bool, typer.Option("--dry-run", help="Only estimate the files, bytes, disk and core-hours.")
]


def rebuild(
    first: FirstDay,
    last: LastDay,
    source: Source = None,
    fetch: Fetch = True,
    workers: Workers = None,
    scheduler: Scheduler = None,
    dry_run: DryRun = False,
    root: Root = None,
    as_json: Json = False,
) -> None:
    """Build every stage for these days. What is already done is skipped."""
    from autocast.cli.prefect_runs import reports_of, starting_prefect
    from autocast.common.days import days_between
    from autocast.common.settings import open_store
    from autocast.corpus.settings import CorpusSettings

    if dry_run:
        from autocast.pipeline.estimates import estimate_rebuild

        settings = CorpusSettings.load(source=source)
        _print_estimate(estimate_rebuild(open_store(root), first, last, settings), as_json)
        return
    days_between(first, last)
    _check_settings(source, root, workers, scheduler)
    with starting_prefect():
        from autocast.flows import build

    flow = partial(build.rebuild, first, last, source, fetch, root, workers, scheduler)
    print_reports(reports_of(flow), as_json)


def refresh(
    source: Source = None,
    fetch: Fetch = True,
    workers: Workers = None,
    scheduler: Scheduler = None,
    root: Root = None,
    as_json: Json = False,
) -> None:
    """Build every stage up to now: this month and last, missed nights, and what is pending."""
    from autocast.cli.prefect_runs import reports_of, starting_prefect

    _check_settings(source, root, workers, scheduler)
    with starting_prefect():
        from autocast.flows import build

    flow = partial(build.refresh, None, source, fetch, root, workers, scheduler)
    print_reports(reports_of(flow), as_json)


def _check_settings(
    source: str | None, root: str | None, workers: int | None, scheduler: str | None
) -> None:
    """Refuse a mistake at once, before Prefect starts and records it."""
    from autocast.common.settings import open_store
    from autocast.corpus.settings import CorpusSettings
    from autocast.flows.settings import choose_scheduler, require_shared

    CorpusSettings.load(source=source)
    store = open_store(root)
    if choose_scheduler(workers, scheduler):
        require_shared(store)


def _print_estimate(estimate: Estimate, as_json: bool) -> None:
    if as_json:
        print_json(asdict(estimate))
        return
    from rich.filesize import decimal

    lines = [
        f"WARC files to read:   {estimate.files:,} ({estimate.files_done:,} more are done)",
        f"Download:             {decimal(estimate.download_bytes)}",
        f"Articles, at most:    {estimate.articles:,}",
        f"Growth of the store:  {decimal(estimate.store_bytes)}",
        f"Staged at one time:   {decimal(estimate.staging_bytes)}",
        f"Core-hours:           {estimate.core_hours:,.2f}",
    ]
    print_text("\n".join(lines + estimate.notes))
