"""`autocast index …`"""

from dataclasses import asdict
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Annotated

import typer

from autocast.cli.options import Json, Root, Workers, day_option
from autocast.cli.output import print_json, print_reports, print_rows, print_text

app = typer.Typer(
    help="Index the corpus, retrieve for questions, and search.", no_args_is_help=True
)


@app.command()
def build(root: Root = None, workers: Workers = None, as_json: Json = False) -> None:
    """Build a Lucene shard for each day whose articles are new or have changed."""
    from autocast.cli.running import worker_processes
    from autocast.common.settings import open_existing_store
    from autocast.index.shards import build_shards

    with worker_processes(workers) as runner:
        report = build_shards(open_existing_store(root), runner)
    print_reports([report], as_json)


@app.command()
def retrieve(root: Root = None, workers: Workers = None, as_json: Json = False) -> None:
    """Store each question's best articles for each day that it was open."""
    from autocast.cli.running import worker_processes
    from autocast.common.settings import open_existing_store
    from autocast.index import retrieval

    with worker_processes(workers) as runner:
        report = retrieval.retrieve(open_existing_store(root), runner)
    print_reports([report], as_json)


@app.command()
def rerank(
    release: Annotated[
        str | None, typer.Option(metavar="NAME", help="Score this release's candidates instead.")
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(help="A name or folder. Default: AUTOCAST_RERANKER, or else the paper's."),
    ] = None,
    tokens: Annotated[int | None, typer.Option(help="Of a pair. Default: 512.")] = None,
    best_passage: Annotated[
        bool | None, typer.Option(help="Read a long article's best passage, not its start.")
    ] = None,
    skip_missing: Annotated[
        bool, typer.Option(help="Leave out a release's articles whose text is not in the store.")
    ] = False,
    root: Root = None,
    as_json: Json = False,
) -> None:
    """Reorder the retrieved articles with a cross-encoder, on a GPU if there is one."""
    from autocast.common.progress import with_progress
    from autocast.common.settings import open_store
    from autocast.common.work import run_here
    from autocast.index import rerank as stage
    from autocast.index.settings import RerankSettings

    store = open_store(root)
    settings = RerankSettings.load(
        reranker=model, rerank_tokens=tokens, rerank_best_passage=best_passage
    )
    if release is None:
        # One process: torch already uses every core.
        report = stage.rerank(store, settings, with_progress(run_here))
    else:
        report = stage.rerank_release(store, release, settings, skip_missing)
    print_reports([report], as_json)


@app.command()
def search(
    text: Annotated[str, typer.Argument(help="Plain words or a question; there is no syntax.")],
    as_of: Annotated[date, day_option("--as-of", "See only what was crawled by this day's end.")],
    since: Annotated[
        date | None, day_option("--since", "The first day. Default: 30 days earlier.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, help="How many stories to show.")] = 10,
    root: Root = None,
    as_json: Json = False,
) -> None:
    """Search the news as it stood at the end of a day."""
    from autocast.common.settings import open_store
    from autocast.index.search import search as find

    hits = find(open_store(root), text, as_of, since, limit)
    for hit in hits:
        if as_json:
            print_json(asdict(hit))
            continue
        day = f"{hit.day} (claimed)" if hit.date_is_claimed else hit.day
        print_text(f"{hit.rank}. {day}  {' '.join(hit.title.split())}")
        print_text(f"   {hit.url}\n   {hit.snippet}\n")
    if not hits and not as_json:
        print_text("No article matches.")


@app.command()
def export(
    file: Annotated[Path, typer.Argument(help="The file to write or replace.")],
    format: Annotated[
        str, typer.Option(help="trec, trec-daily, fid-static or fid-temporal.")
    ] = "trec",
    release: Annotated[
        str | None, typer.Option(metavar="NAME", help="Export a split of this release instead.")
    ] = None,
    split: Annotated[str | None, typer.Option(help="Of the release. Default: train.")] = None,
    k: Annotated[
        int | None, typer.Option(min=1, help="Articles for a question, or for each of its days.")
    ] = None,
    half_life: Annotated[
        float | None, typer.Option(metavar="DAYS", help="Halve a score for each such age.")
    ] = None,
    passage_words: Annotated[
        int | None, typer.Option(min=1, help="Write each article's best passage of this length.")
    ] = None,
    root: Root = None,
    as_json: Json = False,
) -> None:
    """Write the retrieved articles as a TREC run, or as the paper's training JSON for FiD."""
    from autocast.common.settings import open_store
    from autocast.index import export as exporter

    if split and not release:
        raise typer.BadParameter("Only a release has splits. Add --release NAME.")
    view = exporter.View(format, k, half_life, passage_words)
    count = exporter.export(open_store(root), file, view, release, split or "train")
    unit = "lines" if format.startswith("trec") else "questions"
    if as_json:
        print_json({"file": file, unit: count})
    else:
        print_text(f"Wrote {count:,} {unit} to {file}.")


@app.command()
def coverage(
    question_ids: Annotated[
        list[str] | None, typer.Argument(metavar="[QUESTION_ID]...", help="Default: all.")
    ] = None,
    until: Annotated[
        date | None, day_option("--until", "The last day. Default: yesterday.")
    ] = None,
    root: Root = None,
    as_json: Json = False,
) -> None:
    """Show each question's days that have no shard, await retrieval, or gave no hit."""
    from autocast.common.settings import open_existing_store
    from autocast.index.coverage import coverage as measure

    until = until or datetime.now(UTC).date() - timedelta(1)
    store = open_existing_store(root)
    rows = [dict(vars(row)) for row in measure(store, until, question_ids or ())]
    if not as_json:
        for row in rows:
            for gap in ("no_shard", "not_retrieved", "no_hit"):
                row[gap] = _describe_runs(row[gap], None if question_ids else 1)
    print_rows(rows, as_json)


def _describe_runs(runs: list[tuple[date, date]], most: int | None) -> str:
    days = sum((last - first).days + 1 for first, last in runs)
    named = [f"{first}" if first == last else f"{first} to {last}" for first, last in runs[:most]]
    return f"{days:,} ({', '.join(named)}{', …' if runs[len(named) :] else ''})" if runs else "0"
