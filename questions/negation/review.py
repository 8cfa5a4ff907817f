"""The review queue goes out as a CSV, and comes back as overrides."""

import csv
from pathlib import Path
from typing import Any

from autocast.common.errors import AutocastError
from autocast.common.spreadsheets import as_text_cell, from_text_cell
from autocast.common.store import Store
from autocast.common.tabular import Columns, Row, read_rows
from autocast.common.work import Report
from autocast.questions.negation.saved import OVERRIDES, key_of, update_entries
from autocast.questions.negation.update import original_texts, review_queue

_COLUMNS = Columns(
    {"original": ("question", "text"), "suggested": (), "negated": ("negation", "reviewed")},
    required=("original", "negated"),
)
_ACCEPT = ("ok", "okay", "yes", "y", "x", "true", "accept")
_FORGET = "reset"
_FEWEST_WORDS = 2
_FAULTS_NAMED = 10


def export_review(store: Store, path: Path) -> Report:
    """Write the twins that need review, with an empty `negated` column for the reviewer."""
    queue = review_queue(store)
    try:
        # Excel reads UTF-8 only after a byte-order mark.
        with path.open("x", encoding="utf-8-sig", newline="") as file:
            writer = csv.writer(file, quoting=csv.QUOTE_ALL)
            writer.writerow(["question_id", "original", "suggested", "negated", "method", "reason"])
            for question_id, text, negation in queue:
                cells = (question_id, text, negation.text, "", negation.method, negation.reason)
                writer.writerow([as_text_cell(key_of(cell)) for cell in cells])
    except FileExistsError:
        raise AutocastError(f"{path} exists, and may hold a review. Name a new file.") from None
    return Report("review_export", built=[str(path)], counts={"to_review": len(queue)})


def import_review(store: Store, path: Path, encoding: str = "utf-8") -> Report:
    """Save the filled rows of a table as overrides: all of them, or none if one is faulty."""
    changes: dict[str, dict[str, Any] | None] = {}
    faults = []
    for row in read_rows(path, _COLUMNS, encoding):
        if row.error is None and row.values["negated"] is None:
            continue
        try:
            original, entry = _read_override(row)
            if changes.setdefault(original, entry) != entry:
                raise ValueError("an earlier row gives its original another negation")
        except ValueError as error:
            faults.append(f"{row.place}: {error}")
    if faults:
        heading = f"Nothing was imported. Correct {len(faults):,} of the rows in {path}:"
        raise AutocastError("\n  ".join([heading, *faults[:_FAULTS_NAMED]]))
    if not changes:
        raise AutocastError(f"No row of {path} has its `negated` cell filled with a text or ok.")
    update_entries(store, OVERRIDES, changes)
    saved = [original for original, entry in changes.items() if entry]
    counts = {"overrides": len(saved), "reset": len(changes) - len(saved)}
    known = set(map(key_of, original_texts(store)))
    notes = [f"Kept, though no question has this text: {t}" for t in saved if t not in known]
    return Report("review_import", built=[str(path)], counts=counts, notes=notes)


def _read_override(row: Row) -> tuple[str, dict[str, Any] | None]:
    if row.error:
        raise ValueError(row.error)
    original, suggested, negated = (
        from_text_cell(key_of("" if row.values[name] is None else str(row.values[name])))
        for name in ("original", "suggested", "negated")
    )
    if not original:
        raise ValueError("its original is blank")
    if negated.casefold() == _FORGET:
        return original, None
    if negated.casefold() in _ACCEPT:
        negated = suggested
    if len(negated.split()) < _FEWEST_WORDS:
        raise ValueError("`negated` must hold a question, ok beside a suggestion, or reset")
    if negated.casefold() == original.casefold():
        raise ValueError("its negation equals its original")
    return original, {"negated": negated}
