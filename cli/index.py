"""`autocast index …`"""

from dataclasses import asdict
from datetime import date
from typing import Annotated

import typer

from autocast.cli.options import Json, Root, Workers, day_option
from autocast.cli.output import print_json, print_reports, print_text

app = typer.Typer(
    help="Index the corpus, retrieve for questions, and search.", no_args_is_help=True
)


@app.command()
def build(root: Root = None, workers: Workers = None, as_json: Json = False) -> None:
    """Build a Lucene shard for each day whose articles are new or have changed."""
    from autocast.cli.running import worker_processes
    from autocast.common.settings import open_store
    from autocast.index.shards import build_shards

    with worker_processes(workers) as runner:
        report = build_shards(open_store(root), runner)
    print_reports([report], as_json)


@app.command()
def retrieve(root: Root = None, workers: Workers = None, as_json: Json = False) -> None:
    """Store each question's best articles for each day that it was open."""
    from autocast.cli.running import worker_processes
    from autocast.common.settings import open_store
    from autocast.index import retrieval

    with worker_processes(workers) as runner:
        report = retrieval.retrieve(open_store(root), runner)
    print_reports([report], as_json)


@app.command()
def rerank(
    release: Annotated[
        str | None, typer.Option(metavar="NAME", help="Score this release's candidates instead.")
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            help="A cross-encoder's name or folder. Default: AUTOCAST_RERANKER, or else the paper's."
        ),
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
