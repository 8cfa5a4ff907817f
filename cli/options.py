"""Options that several commands share."""

from datetime import date
from typing import Annotated, Any

import typer


def _parse_day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise typer.BadParameter(f"{text!r} is not a day. Write it as YYYY-MM-DD.") from None


def day_option(flag: str, help: str) -> Any:
    """Use as `Annotated[date, day_option("--as-of", "…")]`."""
    return typer.Option(flag, parser=_parse_day, metavar="DAY", help=help)


def changed_settings(changes: list[str] | None) -> dict[str, str]:
    if bare := [change for change in changes or () if "=" not in change]:
        raise typer.BadParameter(f"Write {bare[0]!r} as NAME=VALUE.", param_hint="--set")
    return dict(change.split("=", 1) for change in changes or ())


Root = Annotated[
    str | None,
    typer.Option(
        "--root",
        metavar="FOLDER|S3",
        help="The store. Default: AUTOCAST_ROOT, or else ./autocast-data.",
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
Workers = Annotated[
    int | None,
    typer.Option(min=1, help="Worker processes. Default: AUTOCAST_WORKERS, or else one a core."),
]
FirstDay = Annotated[date, day_option("--from", "The first day.")]
LastDay = Annotated[date, day_option("--to", "The last day, inclusive.")]
Changes = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Change a setting of the preset."),
]
Encoding = Annotated[
    str, typer.Option(help="Of text files that have no byte-order mark, such as windows-1252.")
]
