"""The commands that run Prefect flows: `demo`, `rebuild` and `refresh`."""

from __future__ import annotations

import os
import shlex
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import typer

from autocast.cli.corpus import Source
from autocast.cli.options import FirstDay, Json, LastDay, Root, Workers
from autocast.cli.output import print_reports, print_rows, print_text

if TYPE_CHECKING:
    from autocast.common.store import Store
    from autocast.common.work import Report

app = typer.Typer()

Fetch = Annotated[
    bool, typer.Option("--fetch/--no-fetch", help="Ask the platforms that are configured.")
]


@app.command()
def demo(root: Root = None, as_json: Json = False) -> None:
    """Run the whole pipeline on a small fictional sample, offline, into ./autocast-demo."""
    from autocast.common.settings import open_store
    from autocast.pipeline.demo import DEFAULT_ROOT, claim_store

    store = open_store(root or os.environ.get("AUTOCAST_ROOT") or DEFAULT_ROOT)
    claim_store(store)
    _before_prefect()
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
    root: Root = None,
    as_json: Json = False,
) -> None:
    """Build every stage for these days. What is already done is skipped."""
    from autocast.common.days import days_between

    days_between(first, last)
    _before_prefect()
    from autocast.flows import build

    reports = _reports_of(lambda: build.rebuild(first, last, source, fetch, root, workers))
    print_reports(reports, as_json)


@app.command()
def refresh(
    source: Source = None,
    fetch: Fetch = True,
    workers: Workers = None,
    root: Root = None,
    as_json: Json = False,
) -> None:
    """Build every stage up to now: this month and last, missed nights, and what is pending."""
    _before_prefect()
    from autocast.flows import build

    print_reports(_reports_of(lambda: build.refresh(None, source, fetch, root, workers)), as_json)


def _before_prefect() -> None:
    # The reports say it all more briefly. Prefect's server still gets the full log.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")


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
        print_text("With the `models` extra installed, the demo also trains two tiny models.")
    print_text(
        "\nLook around:\n"
        f'  autocast search "airship ferry" --as-of 2020-03-19 --root {shlex.quote(store.root)}\n'
        "Build a real day of CC-NEWS (20 to 30 files of 1 GB, streamed):\n"
        "  autocast rebuild --from 2025-01-15 --to 2025-01-15 --root autocast-data"
    )
