"""`autocast questions negate`"""

from pathlib import Path
from typing import Annotated

import typer

from autocast.cli.options import Encoding, Json, Root
from autocast.cli.output import print_json, print_reports, print_text


def negate(
    file: Annotated[
        Path | None,
        typer.Option(metavar="TEXTS", help="Negate each line of this file by rule, with no store."),
    ] = None,
    import_review: Annotated[
        Path | None,
        typer.Option(metavar="TABLE", help="First save this table's negations as overrides."),
    ] = None,
    export_review: Annotated[
        Path | None,
        typer.Option(metavar="CSV", help="Then write the twins that need review to a new file."),
    ] = None,
    encoding: Encoding = "utf-8",
    root: Root = None,
    as_json: Json = False,
) -> None:
    """Bring the negated twins of true/false questions up to date, or negate a file of questions."""
    if file is not None:
        if import_review or export_review:
            raise typer.BadParameter("--file uses no store, so it has no review queue.")
        _negate_file(file, encoding, as_json)
        return

    from autocast.common.settings import open_store
    from autocast.questions.negation import review
    from autocast.questions.negation.update import update_twins

    store = open_store(root)
    reports = [review.import_review(store, import_review, encoding)] if import_review else []
    reports += update_twins(store)
    if export_review:
        reports.append(review.export_review(store, export_review))
    print_reports(reports, as_json)


def _negate_file(file: Path, encoding: str, as_json: bool) -> None:
    from autocast.common.files import read_lines
    from autocast.questions.negation import rules

    questions = [line.strip() for line in read_lines(file, encoding) if line.strip()]
    if not as_json:
        print_text("original\tnegated\tmethod")
    for question in questions:
        negation = rules.negate(question)
        row = {"original": question, "negated": negation.text, "method": negation.method}
        if as_json:
            print_json(row | {"needs_review": negation.needs_review, "reason": negation.reason})
        else:
            print_text("\t".join(cell.replace("\t", " ") for cell in row.values()))
