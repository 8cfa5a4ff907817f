"""The `report` command."""

from pathlib import Path
from typing import Annotated

import typer

from autocast.cli.options import Json, Root
from autocast.cli.output import print_reports, print_text


def report(
    out: Annotated[Path, typer.Option(metavar="FILE", help="The page to write.")] = Path(
        "autocast-report.html"
    ),
    release: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="For splits and scores. Default: the latest cut-off."),
    ] = None,
    root: Root = None,
    as_json: Json = False,
) -> None:
    """Write one self-contained HTML page about the corpus, the questions and the scores."""
    from autocast.common.settings import open_existing_store, open_store
    from autocast.pipeline.report import write_report

    store = open_store(root)
    # An empty folder is an empty store, and so is one that holds only a copied release.
    done = write_report(store if store.exists("") else open_existing_store(root), out, release)
    if not as_json:
        print_text(f"Wrote {out}")
    print_reports([done], as_json)
