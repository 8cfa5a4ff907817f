"""`autocast release …`"""

from datetime import date
from typing import Annotated

import typer

from autocast.cli.options import Json, Root, day_option
from autocast.cli.output import print_reports

app = typer.Typer(help="Create dated splits.", no_args_is_help=True)


@app.command()
def create(
    name: str,
    cutoff: Annotated[date, day_option("--cutoff", "Training ends as this day begins.")],
    until: Annotated[
        date | None, day_option("--until", "Test questions resolve by this day. Default: any.")
    ] = None,
    assume_resolved_after: Annotated[
        int | None,
        typer.Option(
            metavar="DAYS",
            help="Take a question with no resolve time as resolved this long after it closed.",
        ),
    ] = None,
    root: Root = None,
    as_json: Json = False,
) -> None:
    """Seal train, validation, test and auxiliary splits in ROOT/releases/NAME."""
    from autocast.common.settings import open_existing_store
    from autocast.pipeline.releasing import create_release

    report = create_release(open_existing_store(root), name, cutoff, until, assume_resolved_after)
    print_reports([report], as_json)
