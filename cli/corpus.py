"""`autocast corpus …`"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from autocast.cli.options import Encoding, FirstDay, Json, LastDay, Root, Workers
from autocast.cli.output import print_json, print_reports, print_text, printable

app = typer.Typer(help="Build and change the news corpus.", no_args_is_help=True)

Source = Annotated[
    str | None,
    typer.Option(
        metavar="URL|FOLDER",
        help="Laid out like Common Crawl's server. Default: AUTOCAST_SOURCE, or else that server.",
    ),
]
Languages = Annotated[
    list[str] | None,
    typer.Option("--language", metavar="CODES", help="Such as en,de, or all. Default: en."),
]
Extractor = Annotated[
    str | None, typer.Option(metavar="autocast|newspaper", help="Default: autocast.")
]
AllowHosts = Annotated[
    list[str] | None,
    typer.Option("--allow-host", metavar="HOSTS", help="Keep only these and their subdomains."),
]
DenyHosts = Annotated[
    list[str] | None,
    typer.Option("--deny-host", metavar="HOSTS", help="Drop these and their subdomains."),
]
AcceptDamaged = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="Keep the whole records of this damaged WARC file."),
]


@app.command()
def build(
    first: FirstDay,
    last: LastDay,
    source: Source = None,
    languages: Languages = None,
    extractor: Extractor = None,
    allow_hosts: AllowHosts = None,
    deny_hosts: DenyHosts = None,
    accept_damaged: AcceptDamaged = None,
    workers: Workers = None,
    root: Root = None,
    as_json: Json = False,
) -> None:
    """Download and extract the news crawled on these days, into one partition a day."""
    from autocast.cli.running import worker_processes
    from autocast.common.settings import open_store
    from autocast.corpus.build import build_corpus
    from autocast.corpus.settings import CorpusSettings

    settings = CorpusSettings.load(
        source=source,
        languages=languages,
        extractor=extractor,
        allow_hosts=allow_hosts,
        deny_hosts=deny_hosts,
        accept_damaged=accept_damaged,
    )
    with worker_processes(workers) as runner:
        reports = build_corpus(open_store(root), first, last, settings, runner)
    print_reports(reports, as_json)


@app.command()
def extract(
    warcs: Annotated[list[Path], typer.Argument(metavar="WARC...", help="Local WARC files.")],
    languages: Languages = None,
    extractor: Extractor = None,
    allow_hosts: AllowHosts = None,
    deny_hosts: DenyHosts = None,
    accept_damaged: AcceptDamaged = None,
    as_json: Json = False,
) -> None:
    """Print each article's URL, claimed date, title and text; into a pipe or file, as JSON."""
    from autocast.corpus.extract import Tally, extract_warcs
    from autocast.corpus.settings import CorpusSettings

    settings = CorpusSettings.load(
        languages=languages,
        extractor=extractor,
        allow_hosts=allow_hosts,
        deny_hosts=deny_hosts,
        accept_damaged=accept_damaged,
    )
    tally = Tally()
    try:
        for row in extract_warcs(warcs, settings, tally):
            if as_json or not sys.stdout.isatty():
                print_json(row)
            else:
                print_text(f"{row['url']}\n{row['date'] or 'no date'}  {row['title']}\n")
                print_text(f"{row['text']}\n")
    finally:
        counts = ", ".join(f"{name} {count:,}" for name, count in sorted(tally.counts.items()))
        damage = [f"Accepted with damage: {fault}." for fault in tally.damage]
        print(printable("\n".join([counts or "No pages.", *damage])), file=sys.stderr)


@app.command("import")
def import_(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE...", help="Parquet, JSON Lines, CSV or Arrow files, or folders of them."
        ),
    ],
    trust_claimed_dates: Annotated[
        bool,
        typer.Option(
            "--trust-claimed-dates",
            help="File rows that have no crawl time under the date they claim. They stay marked.",
        ),
    ] = False,
    day_first: Annotated[
        bool | None,
        typer.Option("--day-first/--month-first", help="How to read a date such as 01/02/2024."),
    ] = None,
    encoding: Encoding = "utf-8",
    languages: Languages = None,
    allow_hosts: AllowHosts = None,
    deny_hosts: DenyHosts = None,
    workers: Workers = None,
    root: Root = None,
    as_json: Json = False,
) -> None:
    """Add articles that were extracted elsewhere: url, text, title, crawled_at and date."""
    from autocast.cli.running import worker_processes
    from autocast.common.settings import open_store
    from autocast.corpus.imports import import_articles
    from autocast.corpus.settings import CorpusSettings

    settings = CorpusSettings.load(
        languages=languages, allow_hosts=allow_hosts, deny_hosts=deny_hosts
    )
    with worker_processes(workers) as runner:
        reports = import_articles(
            open_store(root),
            paths,
            trust_claimed_dates=trust_claimed_dates,
            encoding=encoding,
            day_first=day_first,
            settings=settings,
            runner=runner,
        )
    print_reports(reports, as_json)
