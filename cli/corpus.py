"""`autocast corpus …`"""

import typer

app = typer.Typer(help="Build and change the news corpus.", no_args_is_help=True)
