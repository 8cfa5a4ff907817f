"""One HTML page about a store: its corpus, its questions and its models' scores."""

import os
from pathlib import Path

import pyarrow as pa

from autocast.common.errors import AutocastError
from autocast.common.releases import Release, release_names
from autocast.common.store import Store
from autocast.common.work import Report
from autocast.models import evaluation
from autocast.release.report.page import Scores, report_page
from autocast.release.report.reading import Reader


def write_report(store: Store, out: str | os.PathLike[str], release: str | None = None) -> Report:
    """Write the page to a local file, and nothing to the store.

    Splits and scores are those of `release`, or else of the one with the latest cut-off. Days
    that cannot be read are named on the page and in the result's `failed`.
    """
    file = Path(out).expanduser()
    if file.is_dir() or not file.parent.is_dir():
        raise AutocastError(f"Cannot write {out}. Name a file in a local folder that exists.")
    opened = _latest_release(store) if release is None else Release.open(store, release)
    reader = Reader(store)
    try:
        page = report_page(reader, opened, _scores(reader, opened))
    except pa.ArrowInvalid as error:
        raise AutocastError(
            f"A file under questions, releases or runs in {store.root} is damaged ({error}). "
            "Restore it or build it again."
        ) from None
    file.write_bytes(page.encode())
    return Report("report", built=[str(file)], failed=reader.faults, notes=reader.notes)


def _latest_release(store: Store) -> Release | None:
    releases = (Release.open(store, name) for name in release_names(store))
    return max(releases, key=lambda each: (each.cutoff, each.name), default=None)


def _scores(reader: Reader, release: Release | None) -> Scores:
    if release is None:
        return Scores([], ["Scores need a release. Make one with autocast release create."])
    if not release.description["counts"]["test"]:
        return Scores([], [f"The release {release.name} has no test question to score."])
    if release.key_files and not release.has_key:
        return Scores([], [f"The answers of {release.name} are held back, and not in this store."])
    try:
        rows = evaluation.evaluate(reader.store, release.name)
    except (AutocastError, FileNotFoundError) as error:
        reader.faults["scores"] = str(error).replace(reader.store.locate(""), "").rstrip(".")
        return Scores([], ["The scores could not be computed."])
    return Scores(rows, evaluation.notes(rows))
