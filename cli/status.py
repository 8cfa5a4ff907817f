"""The commands that look at a store: `status` and `sql`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from autocast.cli.options import Json, Root
from autocast.cli.output import print_rows, print_text
from autocast.common.errors import AutocastError

if TYPE_CHECKING:
    from autocast.pipeline.status import StageStatus

app = typer.Typer()


@app.command()
def status(root: Root = None, as_json: Json = False) -> None:
    """Show each stage's finished, missing, stale and failed work. Exits 1 if any is left."""
    from autocast.common.settings import open_existing_store
    from autocast.pipeline import status as pipeline

    stages = pipeline.status(open_existing_store(root))
    print_status(stages, as_json)
    if behind := [stage for stage in stages if not stage.is_complete]:
        remedies = "".join(f"\n  {stage.stage}: run `{stage.remedy}`" for stage in behind)
        raise AutocastError(f"Work is left undone.{remedies}")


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
        print_rows(map(asdict, stages), as_json)
        return
    rows = [
        {"stage": stage.stage, "done": f"{stage.done:,}"}
        | {name: _span(list(getattr(stage, name))) for name in ("missing", "stale", "failed")}
        for stage in stages
    ]
    print_rows(rows, as_json)
    for stage in stages:
        for unit, error in stage.failed.items():
            print_text(f"{stage.stage} {unit}: {error}")


def _span(units: list[str]) -> str:
    if len(units) > 2:
        return f"{len(units):,} ({min(units)} to {max(units)})"
    return ", ".join(units) or "-"
