"""`autocast questions …`"""

from pathlib import Path
from typing import Annotated

import typer

from autocast.cli.fetch import fetch
from autocast.cli.negate import negate
from autocast.cli.options import Encoding, Json, Root
from autocast.cli.output import print_reports

app = typer.Typer(help="Collect and negate questions.", no_args_is_help=True)
app.command()(negate)
app.command()(fetch)


@app.command("import")
def import_files(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files or folders.")],
    replace: Annotated[
        bool, typer.Option("--replace", help="Forget earlier imports of files with these names.")
    ] = False,
    encoding: Encoding = "utf-8",
    root: Root = None,
    as_json: Json = False,
) -> None:
    """Import Autocast, Metaculus, Foretell or ForecastBench files, or a table of your own."""
    from autocast.common.progress import with_progress
    from autocast.common.settings import open_store
    from autocast.common.work import run_here
    from autocast.questions.imports import import_questions

    runner = with_progress(run_here)
    print_reports(import_questions(open_store(root), paths, encoding, replace, runner), as_json)


@app.command()
def build(
    drop_damaged: Annotated[
        bool,
        typer.Option("--drop-damaged", help="Do without raw captures that are damaged or missing."),
    ] = False,
    root: Root = None,
    as_json: Json = False,
) -> None:
    """Bring the question tables up to date with what has been fetched and imported."""
    from autocast.common.progress import with_progress
    from autocast.common.settings import open_store
    from autocast.common.work import run_here
    from autocast.questions import captures
    from autocast.questions.build import build_questions

    store = open_store(root)
    reports = [captures.drop_damaged(store)] if drop_damaged else []
    print_reports(reports + build_questions(store, with_progress(run_here)), as_json)
