"""`autocast release …`"""

import typer

app = typer.Typer(help="Create dated splits.", no_args_is_help=True)
