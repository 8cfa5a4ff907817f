"""`autocast train` and `autocast evaluate`."""

import typer

app = typer.Typer()
