"""`autocast intervals build | train | evaluate | predict`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from autocast.cli.options import Changes, Encoding, Json, Root, changed_settings
from autocast.cli.output import print_json, print_reports, print_rows, print_text, rounded
from autocast.common.errors import AutocastError
from autocast.models.intervals.presets import (
    CALIBRATIONS,
    DEFAULT_DATASET,
    DEFAULT_HELD_OUT,
    LOSSES,
    PRESETS,
    USUAL_QUANTILES,
)
from autocast.models.presets import DEFAULT_PRESET

if TYPE_CHECKING:
    from autocast.models.intervals.prediction import Estimate

app = typer.Typer(no_args_is_help=True, help="Calibrated ranges for quantities of any size.")

Dataset = Annotated[str, typer.Option(metavar="NAME", help="The set of questions in the store.")]
_SHOWN_LEVELS = (0.5, 0.8, 0.95)


@app.command()
def build(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(help="Files, folders or tar archives. Default: download the open sources."),
    ] = None,
    dataset: Dataset = DEFAULT_DATASET,
    held_out: Annotated[
        float, typer.Option(help="The share for test, and again for validation.")
    ] = DEFAULT_HELD_OUT,
    decimal_mark: Annotated[
        str | None, typer.Option(metavar=".|,", help="Of plain tables that do not show it.")
    ] = None,
    encoding: Encoding = "utf-8",
    root: Root = None,
    as_json: Json = False,
) -> None:
    """Make IntervalQA: the questions with numeric answers, without repeats, in three splits."""
    from autocast.common.releases import check_name
    from autocast.common.settings import open_store
    from autocast.models.intervals.dataset import BuildOptions, build_dataset
    from autocast.models.intervals.download import NOT_DOWNLOADED, download_sources

    store, options = open_store(root), BuildOptions(held_out, encoding, decimal_mark)
    check_name(dataset)
    report = build_dataset(store, paths or [download_sources()], dataset, options)
    if not paths:
        report.notes.append(NOT_DOWNLOADED)
    print_reports([report], as_json)


@app.command()
def train(
    preset: Annotated[str, typer.Option(help=f"One of {', '.join(PRESETS)}.")] = DEFAULT_PRESET,
    loss: Annotated[str, typer.Option(help=f"{' or '.join(LOSSES)}.")] = LOSSES[0],
    seed: int = 0,
    changes: Changes = None,
    dataset: Dataset = DEFAULT_DATASET,
    processes: Annotated[int | None, typer.Option(min=1, help="Default: one a GPU.")] = None,
    root: Root = None,
    as_json: Json = False,
) -> None:
    """Train an interval model and calibrate it on the validation split. A killed run resumes."""
    from autocast.common.settings import open_store
    from autocast.models.intervals.training import train_intervals

    settings = {"seed": seed, **changed_settings(changes)}
    report = train_intervals(open_store(root), preset, loss, settings, dataset, processes)
    print_reports([report], as_json)


@app.command()
def evaluate(
    runs: Annotated[list[str] | None, typer.Argument(help="Runs to score. Default: all.")] = None,
    dataset: Dataset = DEFAULT_DATASET,
    split: Annotated[str, typer.Option(help="test or validation.")] = "test",
    by: Annotated[str | None, typer.Option(help="source or magnitude.")] = None,
    calibrations: Annotated[
        list[str] | None,
        typer.Option("--calibration", help=f"Any of {', '.join(CALIBRATIONS)}, each in a row."),
    ] = None,
    positive_only: Annotated[
        bool, typer.Option("--positive-only", help="Leave out zero and negative answers.")
    ] = False,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw coverage, as PNG, SVG or PDF.")
    ] = None,
    root: Root = None,
    as_json: Json = False,
) -> None:
    """Score runs beside a baseline that ignores the question."""
    from autocast.common.settings import open_store
    from autocast.models.intervals.evaluation import evaluate_intervals, printable_rows

    found = evaluate_intervals(
        open_store(root), runs, dataset, split, calibrations or (), positive_only
    )
    rows = found.rows(by)
    if plot:
        from autocast.models.intervals.plot import plot_coverage

        plot_coverage(found, plot)
    if as_json:
        print_rows(rows, as_json)
    else:
        scores, coverage = printable_rows(rows)
        print_rows(scores, as_json)
        print_rows(coverage, as_json, "\nAnswers covered at each level, %")
    for note in found.notes:
        typer.echo(note, err=True)


@app.command()
def predict(
    texts: Annotated[list[str] | None, typer.Argument(help="Your questions.")] = None,
    file: Annotated[
        Path | None, typer.Option(help="A table with the column question, and perhaps item.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="CSV", help="Write quantiles for `proficiency score`.")
    ] = None,
    levels: Annotated[
        list[float] | None,
        typer.Option(
            "--quantile", help=f"Once for each level in --out. Default: {USUAL_QUANTILES}."
        ),
    ] = None,
    run: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default: the best on validation.")
    ] = None,
    calibration: Annotated[
        str | None, typer.Option(help=f"One of {', '.join(CALIBRATIONS)}. Default: the run's own.")
    ] = None,
    dataset: Dataset = DEFAULT_DATASET,
    encoding: Encoding = "utf-8",
    root: Root = None,
    as_json: Json = False,
) -> None:
    """Give a point estimate and ten nested intervals for each question, in real units."""
    from autocast.common.settings import open_store
    from autocast.common.spreadsheets import csv_bytes
    from autocast.models.intervals import prediction

    questions = {text: text for text in texts or ()}
    questions |= prediction.read_questions(file, encoding) if file else {}
    if not questions:
        raise AutocastError("Give a question, or a table of them with --file.")
    if out and file and out.exists() and out.samefile(file):
        raise AutocastError(f"--out would overwrite the questions in {file}. Name another file.")
    wanted = sorted(set(map(prediction.check_level, levels or USUAL_QUANTILES)))
    model = prediction.IntervalModel(open_store(root), run, dataset)
    estimates = dict(zip(questions, model.predict([*questions.values()], calibration), strict=True))
    if out:
        out.write_bytes(csv_bytes(prediction.long_form(model.run.name, estimates, wanted)))
    if as_json:
        for item, estimate in estimates.items():
            print_json({"run": model.run.name, "item": item, **asdict(estimate)})
        return
    print_rows((_shown(*each) for each in estimates.items()), as_json, f"By {model.run.name}:")
    if cut := sum(estimate.is_cut for estimate in estimates.values()):
        tokens = model.run.settings.question_tokens
        print_text(f"The model read only the first {tokens} tokens of {cut:,} of these.")


def _shown(item: str, estimate: "Estimate") -> dict[str, Any]:
    ranges = {
        f"{level:.0%}": " to ".join(map(rounded, estimate.intervals[level]))
        for level in _SHOWN_LEVELS
    }
    return {"question": item, "point": rounded(estimate.point), **ranges}
