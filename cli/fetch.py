"""`autocast questions fetch`"""

from typing import Annotated

import typer

from autocast.cli.options import Json, Root
from autocast.cli.output import print_reports
from autocast.common.errors import AutocastError


def fetch(
    platforms: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[PLATFORM]...",
            help="metaculus, gjopen or cset. Default: all that you have given credentials for.",
        ),
    ] = None,
    everything: Annotated[
        bool, typer.Option("--everything", help="Also ask again for what had settled.")
    ] = False,
    root: Root = None,
    as_json: Json = False,
) -> None:
    """Fetch new and unsettled questions with your own account, then rebuild the question tables."""
    from autocast.common.progress import with_progress
    from autocast.common.settings import open_store
    from autocast.common.work import run_here
    from autocast.questions.build import build_questions
    from autocast.questions.fetch.platforms import SETTINGS, fetch_questions

    store = open_store(root)
    reports = fetch_questions(store, platforms or None, everything=everything)
    if not reports:
        choices = ", or ".join(" and ".join(each.credentials) for each in SETTINGS.values())
        raise AutocastError(f"No platform is configured. Read its terms, then set {choices}.")
    # What a failed platform gave before it failed is worth having too.
    if any(report.counts for report in reports):
        reports += build_questions(store, with_progress(run_here))
    print_reports(reports, as_json)
