"""`autocast proficiency`: how good each forecaster is, from quantile forecasts."""

import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from autocast.cli.options import Encoding, Json
from autocast.cli.output import print_json, print_rows, print_text, printable

if TYPE_CHECKING:
    from autocast.models.proficiency.study import Study

app = typer.Typer(no_args_is_help=True, help="Measure forecasters from their quantile forecasts.")


def _names(help: str) -> Any:
    return typer.Option(metavar="A,B,…", help=help)


ForecastsFile = Annotated[Path, typer.Argument(help="Quantile forecasts, in long or wide form.")]
Items = Annotated[Path, typer.Option(help="A table of item, resolution and perhaps hist_sd.")]
Series = Annotated[Path | None, typer.Option(help="A table of item and value: each item's past.")]
Waves = Annotated[str, _names("Use only these waves.")]
OnlyItems = Annotated[str, _names("Use only these items.")]
SkipItems = Annotated[str, _names("Leave out these items.")]
Where = Annotated[
    list[str] | None, typer.Option(metavar="COLUMN=VALUE", help="Use only the items that match.")
]
Group = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="Each value of it has its own mean theta.")
]
Forecasters = Annotated[
    Path | None, typer.Option(help="A table with the group column. Default: the forecasts.")
]
FixA = Annotated[bool, typer.Option("--fix-a", help="Fix every item's discrimination at 1.")]
KeepRepeats = Annotated[
    bool, typer.Option("--keep-repeats", help="Also use a person's later answers to an item.")
]
FitFolder = Annotated[Path, typer.Option("--fit", metavar="FOLDER", help="The output of a fit.")]
OutFolder = Annotated[Path | None, typer.Option(metavar="FOLDER", help="Write the results here.")]
Seed = Annotated[int, typer.Option(min=0)]


@app.command()
def fit(
    forecasts: ForecastsFile,
    items: Items,
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="Write the results here.")],
    series: Series = None,
    waves: Waves = "",
    only_items: OnlyItems = "",
    skip_items: SkipItems = "",
    where: Where = None,
    group: Group = None,
    forecasters: Forecasters = None,
    fix_a: FixA = False,
    keep_repeats: KeepRepeats = False,
    posterior: Annotated[bool, typer.Option("--posterior", help="Sample with NUTS.")] = False,
    draws: Annotated[int, typer.Option(min=100, help="Of each of four chains.")] = 1000,
    seed: Seed = 0,
    report: Annotated[bool, typer.Option(help="Write report.html.")] = True,
    encoding: Encoding = "utf-8",
    as_json: Json = False,
) -> None:
    """Fit the item response model; write theta.csv, items.csv and a report."""
    from autocast.models.proficiency import folders
    from autocast.models.proficiency.fitting import fit_proficiency

    inputs = forecasts, items, series, forecasters
    folders.protect_inputs((out / name for name in folders.FIT_FILES), inputs)
    folders.require_fit_folder(out)
    study = _load(*inputs, waves, only_items, skip_items, where, group, encoding)
    fitted = fit_proficiency(study, fix_a, keep_repeats, draws if posterior else None, seed)
    folders.write_fit(fitted, out, report)
    if as_json:
        print_json({"folder": str(out), **fitted.summary()})
    else:
        print_text("\n".join([*fitted.describe(), f"The results are in {out}."]))


@app.command()
def score(
    forecasts: ForecastsFile,
    fit: FitFolder,
    out: OutFolder = None,
    waves: Waves = "",
    group: Group = None,
    forecasters: Forecasters = None,
    keep_repeats: KeepRepeats = False,
    encoding: Encoding = "utf-8",
    as_json: Json = False,
) -> None:
    """Place new forecasters, people or models, on a fitted scale, with their S-scores."""
    from autocast.models.proficiency import folders
    from autocast.models.proficiency.reading import read_forecasts
    from autocast.models.proficiency.scale import Scale
    from autocast.models.proficiency.scoring import score_forecasters
    from autocast.models.proficiency.study import read_groups

    if forecasters and not group:
        raise typer.BadParameter("Name its column with --group.", param_hint="--forecasters")
    scale, answers = Scale.load(fit), read_forecasts(forecasts, encoding).in_waves(_split(waves))
    groups = read_groups(forecasters or forecasts, group, answers, encoding) if group else None
    scores = score_forecasters(scale, answers, groups, keep_repeats)
    if out:
        folders.protect_inputs(
            (out / name for name in folders.SCORE_FILES), (forecasts, forecasters)
        )
        folders.write_scores(scores, out)
    _show(scores.forecaster_rows(), as_json, scores.study.notes)


@app.command()
def information(
    fit: FitFolder,
    short_form: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Show only the best N items.")
    ] = None,
    theta: Annotated[
        float, typer.Option(min=-10, max=10, help="Where to take the authors' integral.")
    ] = 0.0,
    as_json: Json = False,
) -> None:
    """Rank the items by what they tell about theta, to choose a short form."""
    from autocast.models.proficiency import information
    from autocast.models.proficiency.scale import Scale

    _show(information.short_form(Scale.load(fit), short_form, theta), as_json)


@app.command()
def crowd(
    forecasts: ForecastsFile,
    fit: FitFolder,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write a CSV.")] = None,
    waves: Waves = "",
    encoding: Encoding = "utf-8",
    as_json: Json = False,
) -> None:
    """Give the crowd's forecast of any items, weighted by proficiency, beside the plain median."""
    from autocast.common.spreadsheets import csv_bytes
    from autocast.models.proficiency.folders import protect_inputs
    from autocast.models.proficiency.forecasts import spelt_as
    from autocast.models.proficiency.reading import read_forecasts
    from autocast.models.proficiency.scale import SCALE_FILE, Scale
    from autocast.models.proficiency.scoring import crowd_forecast, forecast_rows

    thetas = Scale.load(fit).thetas
    answers = read_forecasts(forecasts, encoding).in_waves(_split(waves))
    rows = forecast_rows(crowd_forecast(answers, thetas))
    if out:
        protect_inputs([out], [forecasts, fit / SCALE_FILE])
        out.write_bytes(csv_bytes(rows))
    print_rows(rows, as_json)
    if new := len(set(spelt_as(answers.forecasters, thetas)) - thetas.keys()):
        _note(
            [f"{new:,} of {len(answers.forecasters):,} are not in the fit, and count as average."]
        )


@app.command()
def validate(
    forecasts: ForecastsFile,
    items: Items,
    out: OutFolder = None,
    outcome_waves: Annotated[str, _names("Predict these. Default: the first and the last.")] = "",
    series: Series = None,
    waves: Waves = "",
    only_items: OnlyItems = "",
    skip_items: SkipItems = "",
    where: Where = None,
    group: Group = None,
    forecasters: Forecasters = None,
    fix_a: FixA = False,
    seed: Seed = 0,
    encoding: Encoding = "utf-8",
    as_json: Json = False,
) -> None:
    """Check prediction of other waves, test-retest, standard errors and the weighted crowd."""
    from autocast.models.proficiency import folders, validation

    inputs = forecasts, items, series, forecasters
    study = _load(*inputs, waves, only_items, skip_items, where, group, encoding)
    result = validation.validate(study, _split(outcome_waves), fix_a, seed)
    if out:
        folders.protect_inputs((out / name for name in folders.VALIDATION_FILES), inputs)
        folders.write_validation(result, out)
    _show([figure.row() for figure in result.figures], as_json, result.notes)


def _split(names: str) -> list[str]:
    return [name.strip() for name in names.split(",") if name.strip()]


def _load(
    forecasts: Path,
    items: Path,
    series: Path | None,
    forecasters: Path | None,
    waves: str,
    only_items: str,
    skip_items: str,
    where: list[str] | None,
    group: str | None,
    encoding: str,
) -> "Study":
    from autocast.models.proficiency.study import load_study

    if bare := [condition for condition in where or () if "=" not in condition]:
        raise typer.BadParameter(f"Write {bare[0]!r} as COLUMN=VALUE.", param_hint="--where")
    return load_study(
        forecasts,
        items,
        series=series,
        waves=_split(waves),
        only_items=_split(only_items),
        skip_items=_split(skip_items),
        where=dict(condition.split("=", 1) for condition in where or ()),
        group=group,
        forecasters=forecasters,
        encoding=encoding,
    )


def _show(rows: Iterable[Mapping[str, Any]], as_json: bool, notes: Iterable[str] = ()) -> None:
    if not as_json:
        rows = ({k: f"{v:.3f}" if isinstance(v, float) else v for k, v in r.items()} for r in rows)
    print_rows(rows, as_json)
    _note(notes)


def _note(notes: Iterable[str]) -> None:
    for note in notes:
        print(printable(note), file=sys.stderr)
