"""The commands that run Prefect flows: `demo`, `rebuild` and `refresh`."""

from __future__ import annotations

import atexit
import gc
import os
import shlex
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from autocast.cli.corpus import Source
from autocast.cli.options import FirstDay, Json, LastDay, Root, Workers
from autocast.cli.output import print_json, print_reports, print_rows, print_text

if TYPE_CHECKING:
    from autocast.common.store import Store
    from autocast.common.work import Report
    from autocast.pipeline.estimates import Estimate

app = typer.Typer()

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


@app.command()
def demo(root: Root = None, as_json: Json = False) -> None:
    """Run the whole pipeline on a small fictional sample, offline, into ./autocast-demo."""
    from autocast.common.settings import open_store
    from autocast.pipeline.demo import DEFAULT_ROOT, claim_store

    store = open_store(root or os.environ.get("AUTOCAST_ROOT") or DEFAULT_ROOT)
    claim_store(store)
    with _starting_prefect():
        from autocast.flows.demo import demo as demo_flow

    reports = _reports_of(lambda: demo_flow(store.root))
    if as_json:
        print_reports(reports, as_json)
        return
    # The flows check some stages twice, and the second time there is nothing to tell.
    print_reports([report for report in reports if report.built or report.failed], as_json)
    _show_demo(store)


@app.command()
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
    from autocast.common.days import days_between
    from autocast.common.settings import open_store

    days_between(first, last)
    if dry_run:
        from autocast.corpus.settings import CorpusSettings
        from autocast.pipeline.estimates import estimate_rebuild

        settings = CorpusSettings.load(source=source)
        _show_estimate(estimate_rebuild(open_store(root), first, last, settings), as_json)
        return
    _check_place(root, workers, scheduler)
    with _starting_prefect():
        from autocast.flows import build

    flow = partial(build.rebuild, first, last, source, fetch, root, workers, scheduler)
    print_reports(_reports_of(flow), as_json)


@app.command()
def refresh(
    source: Source = None,
    fetch: Fetch = True,
    workers: Workers = None,
    scheduler: Scheduler = None,
    root: Root = None,
    as_json: Json = False,
) -> None:
    """Build every stage up to now: this month and last, missed nights, and what is pending."""
    _check_place(root, workers, scheduler)
    with _starting_prefect():
        from autocast.flows import build

    flow = partial(build.refresh, None, source, fetch, root, workers, scheduler)
    print_reports(_reports_of(flow), as_json)


def _check_place(root: str | None, workers: int | None, scheduler: str | None) -> None:
    """Refuse a bad root or cluster before Prefect starts, and so before it records them."""
    from autocast.common.settings import open_store
    from autocast.flows.settings import choose_scheduler, require_shared

    store = open_store(root)
    if choose_scheduler(workers, scheduler):
        require_shared(store)


@contextmanager
def _starting_prefect() -> Iterator[None]:
    """Import the flows in this block, while the server starts."""
    from autocast.common.collector import collector_paused
    from autocast.flows.server import ensure_server

    # The reports say it all more briefly. Prefect's server still gets the full log.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    # By default the process would end at once, with its last logs unsent.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    # Or else the interpreter spends a second on collecting as it exits.
    atexit.register(gc.freeze)
    with collector_paused():
        server = ensure_server()
        yield
        gc.freeze()
    if server:
        server.wait()


def _show_estimate(estimate: Estimate, as_json: bool) -> None:
    if as_json:
        print_json(asdict(estimate))
        return
    from rich.filesize import decimal

    rows = {
        "WARC files to read": f"{estimate.files:,} ({estimate.files_done:,} more are done)",
        "Download": decimal(estimate.download_bytes),
        "Articles, at most about": f"{estimate.articles:,}",
        "Growth of the store": decimal(estimate.store_bytes),
        "Staged at one time": decimal(estimate.staging_bytes),
        "Core-hours": f"{estimate.core_hours:,.2f}",
    }
    print_rows([{"estimate": name, "": value} for name, value in rows.items()], as_json)
    for note in estimate.notes:
        print_text(note)


def _reports_of(run_flow: Callable[[], list[Report]]) -> list[Report]:
    from autocast.common.work import WorkLeftUndoneError

    try:
        return run_flow()
    except WorkLeftUndoneError as error:
        return error.reports


def _show_demo(store: Store) -> None:
    from autocast.cli.status import print_status
    from autocast.common.extras import has_extra
    from autocast.models.evaluation import evaluate, printable_rows
    from autocast.pipeline.demo import RELEASE, showcase
    from autocast.pipeline.status import status

    print_text(f"\nThe store in {store.root}, all of it fiction:")
    print_status([stage for stage in status(store) if stage.done], as_json=False)
    shown = showcase(store)
    print_text("\n{question_id}: {text} It resolved {answer}.".format_map(shown.question))
    print_text(f"Its twin: {shown.question['twin']}")
    print_rows(shown.days, as_json=False)
    print_text(
        'Never retrieved for it: "{title}", which claims {claimed} '
        "but was crawled on {crawled}.".format_map(shown.backdated)
    )
    scores = [row for row in evaluate(store, RELEASE) if row["view"] == "last"]
    print_text("\nScores on the test split, which is far too small to mean anything:")
    print_rows(printable_rows(scores, intervals=False), as_json=False)
    if not has_extra("models"):
        print_text("With the `models` extra installed, the demo also trains tiny models.")
    print_text(
        "\nLook around:\n"
        f'  autocast search "airship ferry" --as-of 2020-03-19 --root {shlex.quote(store.root)}\n'
        "Build a real day of CC-NEWS (20 to 30 files of 1 GB, streamed):\n"
        "  autocast rebuild --from 2025-01-15 --to 2025-01-15 --root autocast-data"
    )
