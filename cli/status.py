"""The commands that look at a store: `status`, `verify` and `sql`."""

from __future__ import annotations

import gc
import sys
from collections.abc import Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from itertools import islice
from typing import TYPE_CHECKING, Annotated

import typer

from autocast.cli.options import Json, Root
from autocast.cli.output import print_json, print_reports, print_rows, print_text
from autocast.common.errors import AutocastError

if TYPE_CHECKING:
    from autocast.pipeline.health import Health
    from autocast.pipeline.status import StageStatus

app = typer.Typer()

# 1 is work left undone or an error, and 2 is a mistyped command.
_ALERT_STATUS = 3
_LINES_SHOWN = 20


@app.command()
def status(
    max_age: Annotated[
        int | None,
        typer.Option(
            min=0,
            metavar="DAYS",
            help="How old a source may be, and how long an odd day raises an alert. Default: 3.",
        ),
    ] = None,
    root: Root = None,
    as_json: Json = False,
) -> None:
    """Show each stage's work, each source's freshness, and days that are missing or odd.

    Exits 1 if work is left undone, and 3 if a refreshed store is overdue or has a recent odd day.
    """
    # This command is short and frees little, and collecting would be a fifth of its time.
    gc.disable()
    from autocast.common.settings import open_existing_store
    from autocast.pipeline import status as pipeline
    from autocast.pipeline.health import MAX_AGE_DAYS, health

    store = open_existing_store(root)
    stages = pipeline.status(store)
    found = health(store, datetime.now(UTC).date(), MAX_AGE_DAYS if max_age is None else max_age)
    # Or else the interpreter collects after all, as it exits.
    gc.freeze()
    print_status(stages, as_json)
    _print_health(found, as_json)
    if found.alerts:
        print("\n  ".join(["autocast: This needs a look.", *found.alerts]), file=sys.stderr)
    if behind := [stage for stage in stages if not stage.is_complete]:
        remedies = "".join(f"\n  {stage.stage}: run `{stage.remedy}`" for stage in behind)
        raise AutocastError(f"Work is left undone.{remedies}")
    if found.alerts:
        raise typer.Exit(_ALERT_STATUS)


@app.command()
def verify(
    mark: Annotated[
        bool, typer.Option("--mark", help="Mark what is damaged, so that the next run rebuilds it.")
    ] = False,
    root: Root = None,
    as_json: Json = False,
) -> None:
    """Read every file of every stage and release, and check its digest. Exits 1 on damage."""
    from autocast.common.settings import open_existing_store
    from autocast.pipeline import verify as pipeline

    reports = pipeline.verify(open_existing_store(root), mark)
    if as_json:
        print_reports(reports, as_json)
        return
    rows = [
        {"stage": r.stage, "sound": f"{r.current:,}", "damaged": len(r.failed)} for r in reports
    ]
    print_rows(rows, as_json)
    for report in reports:
        for unit, fault in report.failed.items():
            print_text(f"{report.stage} {unit}: {fault}")
    if damaged := sum(len(report.failed) for report in reports):
        raise AutocastError(f"{damaged:,} damaged. Each is listed with its remedy.")


@app.command()
def sql(
    query: Annotated[str, typer.Argument(help="DuckDB SQL. SHOW TABLES lists the tables.")],
    root: Root = None,
    as_json: Json = False,
) -> None:
    """Query articles, questions, crowd, retrieved and the other tables."""
    from autocast.common.settings import open_existing_store
    from autocast.pipeline import sql as pipeline

    print_rows(pipeline.query(open_existing_store(root), query), as_json)


def print_status(stages: Sequence[StageStatus], as_json: bool) -> None:
    if as_json:
        print_rows(({"kind": "stage"} | asdict(stage) for stage in stages), as_json)
        return
    rows = [
        {"stage": stage.stage + " (optional)" * stage.is_optional, "done": f"{stage.done:,}"}
        | {name: _span(list(getattr(stage, name))) for name in ("missing", "stale", "failed")}
        for stage in stages
    ]
    print_rows(rows, as_json)
    for stage in stages:
        for unit, error in islice(stage.failed.items(), _LINES_SHOWN):
            print_text(f"{stage.stage} {unit}: {error}")
        if len(stage.failed) > _LINES_SHOWN:
            print_text(f"{stage.stage}: --json lists all {len(stage.failed):,} failures.")


def _print_health(health: Health, as_json: bool) -> None:
    if as_json:
        for source in health.sources:
            print_json({"kind": "source"} | asdict(source))
        print_rows(map(asdict, health.oddities), as_json)
        return
    if health.sources:
        print_text()
        rows = [
            {"source": s.source, "latest": s.latest, "days old": s.age_days} for s in health.sources
        ]
        print_rows(rows, as_json)
    if oddities := health.oddities:
        cut = f" (the last {_LINES_SHOWN} of {len(oddities):,}; --json lists all)"
        print_text(f"\nDays that are missing or odd{cut * (len(oddities) > _LINES_SHOWN)}:")
        for oddity in oddities[-_LINES_SHOWN:]:
            print_text(f"  {oddity}")


def _span(units: list[str]) -> str:
    if len(units) > 2:
        return f"{len(units):,} ({min(units)} to {max(units)})"
    return ", ".join(units) or "-"
