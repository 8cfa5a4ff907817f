"""`autocast corpus takedown`, which spans stages."""

from typing import Annotated

import typer

from autocast.cli.options import Json, Root, Workers
from autocast.cli.output import print_reports


def takedown(
    targets: Annotated[
        list[str], typer.Argument(metavar="URL|HOST...", help="A host covers its subdomains.")
    ],
    workers: Workers = None,
    root: Root = None,
    as_json: Json = False,
) -> None:
    """Remove pages or hosts from partitions, shards and retrieval results, for good."""
    from autocast.cli.running import worker_processes
    from autocast.common.settings import open_store
    from autocast.pipeline.takedown import take_down

    with worker_processes(workers) as runner:
        reports = take_down(open_store(root), targets, runner)
    print_reports(reports, as_json)
