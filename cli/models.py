"""`autocast train`, `autocast evaluate` and `autocast forecast`."""

from typing import Annotated

import typer

from autocast.cli.options import Json, Root
from autocast.cli.output import print_reports, print_rows
from autocast.models.presets import DEFAULT_PRESET, MODELS, PRESETS

app = typer.Typer()

_VIEW_TITLES = {
    "last": "On each question's last forecast day",
    "scheduled": "On days fixed by the schedule",
}


@app.command()
def train(
    model: Annotated[str, typer.Argument(help=f"One of {', '.join(MODELS)}.")],
    release: Annotated[str, typer.Option(metavar="NAME", help="The release to train on.")],
    preset: Annotated[str, typer.Option(help=f"One of {', '.join(PRESETS)}.")] = DEFAULT_PRESET,
    seed: int = 0,
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Change a setting of the preset."),
    ] = None,
    processes: Annotated[int | None, typer.Option(min=1, help="Default: one a GPU.")] = None,
    root: Root = None,
    as_json: Json = False,
) -> None:
    """Train a model on a release and forecast its test questions. A killed run resumes."""
    from autocast.common.settings import open_store
    from autocast.models.training import train_model

    if bare := [change for change in changes or () if "=" not in change]:
        raise typer.BadParameter(f"Write {bare[0]!r} as NAME=VALUE.", param_hint="--set")
    settings = dict(change.split("=", 1) for change in changes or ())
    report = train_model(open_store(root), model, release, preset, seed, settings, processes)
    print_reports([report], as_json)


@app.command()
def evaluate(
    release: Annotated[str, typer.Option(metavar="NAME")],
    root: Root = None,
    as_json: Json = False,
) -> None:
    """Score runs beside the baselines."""
    from autocast.common.settings import open_store
    from autocast.models import evaluation

    rows = evaluation.evaluate(open_store(root), release)
    print_rows(rows if as_json else evaluation.printable_rows(rows), as_json)
