"""`autocast questions …`"""

import typer

app = typer.Typer(help="Collect and negate questions.", no_args_is_help=True)
