"""`autocast release …`"""

from collections import Counter
from dataclasses import asdict
from datetime import date
from typing import Annotated

import typer

from autocast.cli.options import Json, Root, Workers, day_option
from autocast.cli.output import print_reports, print_rows, print_text

app = typer.Typer(help="Create, check and compare dated splits.", no_args_is_help=True)


@app.command()
def create(
    name: str,
    cutoff: Annotated[date, day_option("--cutoff", "Training ends as this day begins.")],
    until: Annotated[
        date | None, day_option("--until", "Test questions resolve by this day. Default: any.")
    ] = None,
    assume_resolved_after: Annotated[
        int | None,
        typer.Option(
            metavar="DAYS",
            help="Take a question with no resolve time as resolved this long after it closed.",
        ),
    ] = None,
    hold_back: Annotated[
        bool,
        typer.Option("--hold-back", help="Keep the test answers and crowd in ROOT/keys/NAME."),
    ] = False,
    include_text: Annotated[
        bool, typer.Option("--include-text", help="Add the publishers' text to the pointers.")
    ] = False,
    keep_near_identical: Annotated[
        bool,
        typer.Option(
            "--keep-near-identical",
            help="Train even on questions worded like a test question. Every audit shows them.",
        ),
    ] = False,
    exclude_tests_of: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Test on no question that this release did. Repeatable."),
    ] = None,
    exclude_earlier_tests: Annotated[
        bool,
        typer.Option("--exclude-earlier-tests", help="The same, for every release in the store."),
    ] = False,
    root: Root = None,
    as_json: Json = False,
) -> None:
    """Audit and seal train, validation, test and auxiliary splits in ROOT/releases/NAME."""
    from autocast.common.settings import open_existing_store
    from autocast.pipeline.releasing import create_release

    report = create_release(
        open_existing_store(root),
        name,
        cutoff,
        until,
        assume_resolved_after,
        hold_back=hold_back,
        include_text=include_text,
        keep_near_identical=keep_near_identical,
        exclude_tests_of=exclude_tests_of or (),
        exclude_earlier_tests=exclude_earlier_tests,
    )
    print_reports([report], as_json)


@app.command()
def verify(name: str, root: Root = None, as_json: Json = False) -> None:
    """Check that every file of a release is as it was sealed."""
    from autocast.common.settings import open_store
    from autocast.common.work import raise_failures
    from autocast.release.checksums import verify_release

    report = verify_release(open_store(root), name)
    if as_json:
        print_reports([report], as_json)
    else:
        print_text(f"{name}: {report.current:,} files are as they were sealed.")
        raise_failures([report])


@app.command()
def audit(name: str, root: Root = None, as_json: Json = False) -> None:
    """Search a release's public files for leaks, and list its cautions."""
    from autocast.common.settings import open_store
    from autocast.release.audit import audit_release
    from autocast.release.findings import raise_leaks

    findings = audit_release(open_store(root), name)
    rows = [
        {"check": each.check, "result": each.result}
        | (asdict(each) if as_json else {"count": f"{each.count:,}", "found": each.summary})
        for each in findings
    ]
    print_rows(rows, as_json)
    raise_leaks(findings, f"{name} leaks. Do not use or share it; make a new release.")


@app.command()
def diff(
    before: Annotated[str, typer.Argument(metavar="A")],
    after: Annotated[str, typer.Argument(metavar="B")],
    root: Root = None,
    as_json: Json = False,
) -> None:
    """List the questions that are new, resolved, changed or withdrawn in B."""
    from autocast.common.settings import open_store
    from autocast.release.diff import CHANGES, diff_releases

    changes = diff_releases(open_store(root), before, after)
    if as_json:
        print_rows(map(vars, changes), as_json)
        return
    # Laying out thousands of rows as a table would take many seconds.
    for each in changes:
        splits = " -> ".join(dict.fromkeys(filter(None, (each.split_before, each.split_after))))
        about = f"{splits}; {each.detail}" if each.detail else splits
        print_text(f"{each.change:<9}  {each.question_id} ({about})  {' '.join(each.text.split())}")
    counts = Counter(each.change for each in changes)
    print_text(", ".join(f"{counts[change]:,} {change}" for change in CHANGES))


@app.command()
def hydrate(
    name: str,
    source: Annotated[
        str | None,
        typer.Option(
            metavar="URL|FOLDER",
            help="Laid out like Common Crawl's server. Default: AUTOCAST_SOURCE, or that server.",
        ),
    ] = None,
    workers: Workers = None,
    root: Root = None,
    as_json: Json = False,
) -> None:
    """Recover and check the text of a release's articles, for training and reranking."""
    from autocast.cli.running import worker_processes
    from autocast.common.settings import open_store
    from autocast.corpus.settings import CorpusSettings
    from autocast.release.hydrate import hydrate as recover

    with worker_processes(workers) as runner:
        report = recover(open_store(root), name, CorpusSettings.load(source=source), runner)
    print_reports([report], as_json)
