"""`autocast index …`"""

import typer

app = typer.Typer(
    help="Index the corpus, retrieve for questions, and search.", no_args_is_help=True
)
