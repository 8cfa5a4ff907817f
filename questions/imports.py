"""Import files of questions, each recognised by its content."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import webencodings

from autocast.common.errors import AutocastError
from autocast.common.files import check_encoding, naming_faults, open_uncompressed
from autocast.common.progress import track
from autocast.common.store import Store
from autocast.common.tabular import MissingColumnsError, is_binary
from autocast.common.work import Report, Runner, run_here
from autocast.questions import captures, own_columns
from autocast.questions.build import build_questions, faults_by_capture
from autocast.questions.fields import storable
from autocast.questions.formats import MAX_CAPTURE_BYTES, Capture
from autocast.questions.own_tables import OWN_TABLE
from autocast.questions.parsed import parse_safely
from autocast.questions.pseudonyms import Pseudonyms
from autocast.questions.readers import FORMATS, scrub_capture
from autocast.questions.records import SetAside

# Hidden files, and the lock files that Excel and macOS leave about.
_LITTER = (".", "~$", "__MACOSX")
_REMEDY = (
    "Any other records are imported. Correct the file, and import it with --replace. "
    'To list all faults: autocast sql "from set_aside where is_fault".'
)


def import_questions(
    store: Store,
    paths: Iterable[str | os.PathLike[str]],
    encoding: str = "utf-8",
    replace_earlier: bool = False,
    runner: Runner = run_here,
) -> list[Report]:
    """Store files, and those in folders, and then build the tables.

    A file that cannot be used, or has bad records, is in the first report's `failed`. Its sound
    records and the other files are imported all the same.
    With `replace_earlier`, each file takes the place of any that was imported under its name.
    """
    check_encoding(encoding)
    report = Report("import")
    files = list(_files(map(Path, paths), report))
    taken: dict[Path, str] = {}
    pseudonyms = Pseudonyms(store)

    def recognised() -> Iterator[Capture]:
        for file in track(files, "import", len(files)):
            try:
                with naming_faults(file):
                    whole = Capture("", storable(file.name), _read(file, encoding))
                    capture = scrub_capture(_recognised(whole), pseudonyms)
                if replace_earlier:
                    _check_holds_a_record(capture)
            except AutocastError as error:
                report.failed[str(file)] = str(error)
            else:
                taken[file] = capture.capture_id
                if capture.kind == OWN_TABLE.kind:
                    report.notes += own_columns.note_unread_columns(whole)
                report.counts[capture.kind] = report.counts.get(capture.kind, 0) + 1
                yield capture

    with store.lock("questions"):
        new = captures.save_imports(store, recognised(), replace_earlier)
        reports = build_questions(store, runner)
        faults = faults_by_capture(store)
    for file, capture_id in taken.items():
        if capture_id in faults:
            report.failed[str(file)] = f"{faults[capture_id].rstrip('.')}. {_REMEDY}"
        elif capture_id in new:
            report.built.append(str(file))
        else:
            report.current += 1
    return [report, *reports]


def _files(paths: Iterable[Path], report: Report) -> Iterator[Path]:
    for path in paths:
        found = [path]
        if path.is_dir():
            found = [
                each
                for each in sorted(path.rglob("*"))
                if each.is_file()
                and not any(part.startswith(_LITTER) for part in each.relative_to(path).parts)
            ]
        if not (found and path.exists()):
            report.failed[str(path)] = "There is no such file, or the folder is empty."
        else:
            yield from found


def _read(file: Path, encoding: str) -> bytes:
    with open_uncompressed(file) as opened:
        chunks = []
        while chunk := opened.read(1 << 24):
            chunks.append(chunk)
            if len(chunks) << 24 > MAX_CAPTURE_BYTES:
                raise AutocastError(f"{file} holds over 2 GB. Split it into several files.")
    data = b"".join(chunks)
    if is_binary(data):
        return data
    return str(webencodings.decode(data, encoding, errors="strict")[0]).encode()


def _recognised(capture: Capture) -> Capture:
    for each in FORMATS:
        if each.recognises and each.recognises(capture):
            return replace(capture, kind=each.kind)
    try:
        list(capture.rows(own_columns.COLUMNS))
    except MissingColumnsError as error:
        raise AutocastError(
            f"It is in no format that Autocast knows. As a table: {error}"
        ) from None
    raise AutocastError("It holds no questions.")


def _check_holds_a_record(capture: Capture) -> None:
    """The store may hold the only sound copy of the file that this one would replace."""
    items = parse_safely(capture)
    faults = [item for item in items if isinstance(item, SetAside)]
    if len(faults) == len(items):
        first = "".join(f" First, {each.place}: {each.reason}" for each in faults[:1])
        raise AutocastError(f"It replaces nothing, because it has no usable record.{first}")
