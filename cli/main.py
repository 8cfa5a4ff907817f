"""The `autocast` command. Commands import their work lazily, so that each starts quickly."""

import io
import os
import sys
from typing import Annotated

import typer

from autocast.cli import (
    corpus,
    flows,
    index,
    intervals,
    models,
    proficiency,
    questions,
    release,
    status,
)
from autocast.cli.demo import demo
from autocast.cli.options import Root
from autocast.cli.output import printable
from autocast.cli.report import report
from autocast.cli.takedown import takedown
from autocast.common.errors import AutocastError
from autocast.common.startup import keep_pandas_out_of_arrow

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    # Typer's tracebacks can print local variables, and those can be secrets.
    pretty_exceptions_enable=False,
)
corpus.app.command()(takedown)
for command in (demo, flows.refresh, flows.rebuild, index.search, report):
    app.command()(command)
app.add_typer(status.app)
app.add_typer(corpus.app, name="corpus")
app.add_typer(questions.app, name="questions")
app.add_typer(index.app, name="index")
app.add_typer(release.app, name="release")
app.add_typer(models.app)
app.add_typer(intervals.app, name="intervals")
app.add_typer(proficiency.app, name="proficiency")


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"autocast {version('autocast')}")
        raise typer.Exit


Version = Annotated[
    bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
]


@app.callback()
def before_any_command(root: Root = None, version: Version = False) -> None:
    """Build a living forecasting benchmark, in which nothing from the future reaches a forecast."""
    if root is not None:
        os.environ["AUTOCAST_ROOT"] = root


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Pipes on Windows and in the C locale cannot otherwise take the world's news.
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    keep_pandas_out_of_arrow()
    try:
        app(prog_name="autocast")
    except (AutocastError, OSError) as error:
        sys.exit(f"autocast: {printable(error)}")
