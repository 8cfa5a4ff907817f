"""`autocast train`, `autocast evaluate` and `autocast forecast`."""

from dataclasses import asdict
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from autocast.cli.curves import BOTH, draw_curves
from autocast.cli.options import Changes, Encoding, Json, Root, changed_settings, day_option
from autocast.cli.output import print_json, print_reports, print_rows, print_text, rounded
from autocast.models.presets import DEFAULT_PRESET, MODELS, PRESETS

if TYPE_CHECKING:
    from autocast.pipeline.forecast import Answer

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
    changes: Changes = None,
    processes: Annotated[int | None, typer.Option(min=1, help="Default: one a GPU.")] = None,
    root: Root = None,
    as_json: Json = False,
) -> None:
    """Train a model on a release and forecast its test questions. A killed run resumes."""
    from autocast.common.settings import open_store
    from autocast.models.training import train_model

    settings = changed_settings(changes)
    report = train_model(open_store(root), model, release, preset, seed, settings, processes)
    print_reports([report], as_json)


@app.command()
def evaluate(
    runs: Annotated[
        list[str] | None, typer.Argument(help="Runs to score. Default: all, if no file is given.")
    ] = None,
    release: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default: the store's only release.")
    ] = None,
    files: Annotated[
        list[Path] | None,
        typer.Option("--predictions", help="A table of forecasts, or a competition entry."),
    ] = None,
    order: Annotated[
        Path | None, typer.Option(help="The question file that a competition entry follows.")
    ] = None,
    fill_missing: Annotated[
        bool, typer.Option("--fill-missing", help="Score forecasts that a file lacks as guesses.")
    ] = False,
    template: Annotated[
        bool, typer.Option("--template", help="Print the forecasts to make, as JSON Lines.")
    ] = False,
    split: Annotated[str, typer.Option(help="test or validation.")] = "test",
    by: Annotated[str | None, typer.Option(help="category or time-to-close.")] = None,
    against: Annotated[
        str | None, typer.Option(metavar="NAME", help="Show paired differences from this one.")
    ] = None,
    ensemble: Annotated[
        bool, typer.Option("--ensemble", help="Also score the mean of the runs and files.")
    ] = False,
    raw: Annotated[bool, typer.Option("--raw", help="Score runs before adjustment.")] = False,
    encoding: Encoding = "utf-8",
    root: Root = None,
    as_json: Json = False,
) -> None:
    """Score runs or predictions files beside the baselines, with 95% intervals."""
    from autocast.common.settings import open_store
    from autocast.models import evaluation, submissions
    from autocast.models.metrics import METRICS
    from autocast.models.runs import only_release

    store = open_store(root)
    release = release or only_release(store)
    if template:
        print_rows(submissions.wanted_forecasts(store, release, split), as_json=True)
        return
    others = [
        submissions.read_submission(
            store,
            release,
            file,
            split=split,
            order=order,
            fill_missing=fill_missing,
            encoding=encoding,
        )
        for file in files or ()
    ]
    names = runs or ([] if files else None)
    rows = evaluation.evaluate(
        store,
        release,
        names,
        others=others,
        split=split,
        by=by,
        against=against,
        ensemble=ensemble,
        raw=raw,
    )
    if as_json:
        print_rows(rows, as_json)
        return
    for view, title in _VIEW_TITLES.items():
        if shown := [row for row in rows if row["view"] == view]:
            title += f", minus {against}" if against else ""
            print_text(title)
            for metrics in (METRICS[:4], METRICS[4:]):
                print_rows(evaluation.printable_rows(shown, metrics=metrics), as_json)
                print_text()
    for note in evaluation.notes(rows):
        print_text(note)


@app.command()
def forecast(
    text: Annotated[str, typer.Argument(help="Your question, or the id of a stored one.")],
    as_of: Annotated[date, day_option("--as-of", "See only what was crawled by this day's end.")],
    choices: Annotated[
        list[str] | None, typer.Option("--choice", help="Once for each possible answer.")
    ] = None,
    bounds: Annotated[
        tuple[str, str] | None,
        typer.Option(
            "--range", metavar="LOW HIGH", help="Ask for a number or a day in this range."
        ),
    ] = None,
    since: Annotated[
        date | None, day_option("--since", "First day of news for your question. Default: 30 back.")
    ] = None,
    release: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default: the latest.")
    ] = None,
    run: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default: the best on validation.")
    ] = None,
    root: Root = None,
    as_json: Json = False,
) -> None:
    """Answer a question with a trained model, and show the articles that it read."""
    from autocast.common.settings import open_store
    from autocast.pipeline.forecast import forecast as ask

    answer = ask(
        open_store(root),
        text,
        as_of,
        release=release,
        run=run,
        choices=choices or (),
        bounds=bounds,
        since=since,
    )
    if as_json:
        print_json(asdict(answer))
    else:
        _print_answer(answer)


def _print_answer(answer: "Answer") -> None:
    print_text(f"{answer.question}\nAs of {answer.day}, by {answer.run} of {answer.release}:\n")
    for choice, probability in (answer.probabilities or {}).items():
        print_text(f"  {probability:6.1%}  {choice}")
    if answer.value is not None:
        print_text(f"  {rounded(answer.value)}")
    for level, value in (answer.quantiles or {}).items():
        print_text(f"  {level:6.1%}  at most {rounded(value)}")
    if len(answer.curve) > 1:
        top = answer.forecast.index(max(answer.forecast))
        drawn = (
            f"Probability of {[*answer.probabilities][top]}"
            if answer.probabilities
            else "Position in the range"
        )
        print_text(f"\n{drawn} (m model, c crowd, {BOTH} both)")
        curves = {
            who[0]: [point[who] and point[who][top] for point in answer.curve]
            for who in ("model", "crowd")
        }
        print_text(draw_curves([point["day"] for point in answer.curve], curves))
    print_text()
    for article in answer.articles:
        day = f"{article['day']}{' (claimed)' if article['date_is_claimed'] else ''}"
        print_text(f"{day}  {' '.join((article['title'] or '').split())}\n  {article['url']}")
    for note in answer.notes:
        print_text(note)
