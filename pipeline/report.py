"""One HTML page about a store: its corpus, its questions and its models' scores."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from autocast.common.errors import AutocastError
from autocast.common.releases import Release, release_names
from autocast.common.store import Store
from autocast.common.work import Report
from autocast.models import evaluation
from autocast.models.runs import Run
from autocast.release.report.page import Scores, report_page
from autocast.release.report.reading import Reader


def write_report(store: Store, out: str | os.PathLike[str], release: str | None = None) -> Report:
    """Write the page to a local file, and nothing to the store.

    Splits and scores are those of `release`, or else of the one with the latest cut-off. Days
    and runs that cannot be read are named on the page and in the result's `failed`.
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
    entrants = []
    for name in Run.names(reader.store, release.name):
        with _noting_fault(reader, f"scores of {name}"):
            entrants.append(evaluation.read_run(release, name, "test", raw=False))
    with _noting_fault(reader, "scores"):
        rows = evaluation.evaluate(reader.store, release.name, runs=[], others=entrants)
        return Scores(rows, evaluation.notes(rows))
    return Scores([], ["The scores could not be computed."])


@contextmanager
def _noting_fault(reader: Reader, part: str) -> Iterator[None]:
    """Pages get passed around, so no fault shows where the store lies."""
    try:
        yield
    except AutocastError as error:
        reader.faults[part] = str(error).replace(reader.store.locate(""), "").rstrip(".")
    except (OSError, ValueError, KeyError) as error:
        reader.faults[part] = (
            f"a file could not be read ({type(error).__name__}). `autocast verify` names it"
        )
