"""Build IntervalQA: parse the answers, drop repeats, then split by a hash of the question."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from autocast.common.cells import AmbiguousNumberError
from autocast.common.digests import digest_file, digest_text, digest_value
from autocast.common.errors import AutocastError
from autocast.common.manifests import Built, Recipe, read_manifests
from autocast.common.progress import track
from autocast.common.store import Store
from autocast.common.tabular import MissingColumnsError
from autocast.common.work import Job, Report, Runner, run_here, run_stage, stale_jobs
from autocast.models.intervals.answers import Dropped, parse_answers
from autocast.models.intervals.files import files_in, unpacked
from autocast.models.intervals.formats import Entry, NoQuestionsError, read_entries
from autocast.models.intervals.layout import DATASETS, QUESTION_SCHEMA, SPLITS, dataset_path
from autocast.models.intervals.presets import DEFAULT_DATASET, DEFAULT_HELD_OUT

VERSION = 1
LONGEST_QUESTION = 20_000
_FILES_NAMED = 5
_DECIMAL_COMMA = {None: None, ".": False, ",": True}

Question = dict[str, Any]


@dataclass(frozen=True)
class BuildOptions:
    """`held_out` is the share of questions for test, and again for validation."""

    held_out: float = DEFAULT_HELD_OUT
    encoding: str = "utf-8"
    # Of plain tables. By default each table's own answers must show it.
    decimal_mark: str | None = None

    def __post_init__(self) -> None:
        if not 0 < self.held_out < 0.5:
            raise AutocastError(f"The held-out share must be between 0 and 0.5: {self.held_out}.")
        if self.decimal_mark not in _DECIMAL_COMMA:
            raise AutocastError("The decimal mark must be a point or a comma.")


def build_dataset(
    store: Store,
    paths: Sequence[Path],
    dataset: str = DEFAULT_DATASET,
    options: BuildOptions | None = None,
    runner: Runner = run_here,
) -> Report:
    """Make the set from these files, folders and archives. It replaces one of the same name."""
    path, options = dataset_path(dataset), options or BuildOptions()
    files = sorted((name, file) for given in paths for name, file in files_in(given).items())
    inputs = digest_value(sorted((name, digest_file(file)) for name, file in files))
    recipe = Recipe(VERSION, vars(options), {"files": inputs})
    with store.lock("intervals"):
        job = Job(dataset, recipe, Built)
        if stale_jobs([job], read_manifests(store, DATASETS.name)):
            # Read before the job starts, so that a bad file leaves the last good set in use.
            reader = _Reader(options, {each.name for each in paths})
            for name, file in track(files, "reading", len(files)):
                reader.read(name, file)
            job = replace(job, build=partial(_write, store, path, reader.finish(), reader))
        report = run_stage(store, DATASETS, [job], runner)
    if not report.failed:
        report.notes = read_manifests(store, DATASETS.name)[dataset].built.details["notes"]
    return report


def question_id(question: str) -> str:
    """The same for a question that differs in case, spacing, quotes or its closing mark."""
    plain = re.sub(r"[\s\"'“”‘’]", "", unicodedata.normalize("NFKC", question).casefold())
    return digest_text(plain.rstrip("?.:"))[:16]


@dataclass
class _Reader:
    options: BuildOptions
    named: set[str]
    copies: dict[str, list[Question]] = field(default_factory=lambda: defaultdict(list))
    counts: Counter[str] = field(default_factory=Counter)
    passed_over: list[str] = field(default_factory=list)

    def read(self, name: str, file: Path) -> None:
        for inner, path in unpacked(name, file):
            try:
                for entry in read_entries(path, inner, self.options.encoding):
                    self._add(inner, entry)
            except (MissingColumnsError, NoQuestionsError):
                if inner in self.named:
                    raise
                self.passed_over.append(inner)

    def finish(self) -> list[Question]:
        questions = list(self._distinct())
        if not questions:
            found = ", ".join(f"{name} {count:,}" for name, count in self.counts.items())
            raise AutocastError(
                f"No question with a numeric answer was found ({found or 'no rows'}). "
                "Give a table with the columns question and answer, or a source's own files."
            )
        given = {each["split"] for each in questions}
        for each in questions:
            place = int(each["question_id"], 16) / 16**16 / self.options.held_out
            if each["split"] is None:
                each["split"] = "test" if place < 1 else "validation" if place < 2 else "train"
            elif each["split"] == "train" and "validation" not in given and place < 1:
                each["split"] = "validation"
        return questions

    def _add(self, name: str, entry: Entry) -> None:
        self.counts["read"] += 1
        origin = f"{name}, {entry.place}" if entry.place else name
        # A lone surrogate, which JSON allows, cannot be stored.
        text = " ".join(entry.question.encode(errors="replace").decode().split())
        comma = _DECIMAL_COMMA[self.options.decimal_mark]
        if comma is None or entry.decimal_comma is not None:
            comma = entry.decimal_comma
        if comma is None and not entry.is_localised and "," not in str(entry.answers):
            comma = False
        if text.casefold() in ("total", "grand total", "sum"):  # A spreadsheet's last row.
            text = ""
        try:
            if not 0 < len(text) <= LONGEST_QUESTION:
                raise Dropped("question_too_long" if text else "no_question")
            quantity = parse_answers(entry.answers, text, comma)
        except Dropped as reason:
            self.counts[f"dropped_{reason}"] += 1
            return
        except AmbiguousNumberError as error:
            raise AutocastError(f"{origin}: {error}, or pass --decimal-mark.") from None
        identity = question_id(text)
        self.copies[identity].append(
            {
                "question_id": identity,
                "split": entry.split,
                "question": f"{text} (in {quantity.unit})" if quantity.unit else text,
                "answer": quantity.value,
                "answer_text": " | ".join(dict.fromkeys(str(a).strip() for a in entry.answers)),
                "source": entry.source,
                "origin": origin,
            }
        )

    def _distinct(self) -> Iterator[Question]:
        # A question that the authors have in two splits stays in the later one.
        order = {split: -rank for rank, split in enumerate((None, *SPLITS))}
        for _, copies in sorted(self.copies.items()):
            if len({float(f"{each['answer']:.6g}") for each in copies}) > 1:
                self.counts["dropped_conflicting_answers"] += len(copies)
                continue
            self.counts["dropped_duplicate"] += len(copies) - 1
            yield min(copies, key=lambda each: order[each["split"]])


def _write(store: Store, path: str, questions: Sequence[Question], reader: _Reader) -> Built:
    digest = store.write_table(path, pa.Table.from_pylist(questions, QUESTION_SCHEMA))
    counts = reader.counts + Counter(each["split"] for each in questions)
    sources = Counter(each["source"] for each in questions)
    signs = {
        "zero": sum(each["answer"] == 0 for each in questions),
        "negative": sum(each["answer"] < 0 for each in questions),
    }
    notes = [f"Kept: {_listed(dict(sources.most_common(10)))}. Of these: {_listed(signs)}."]
    if skipped := reader.passed_over:
        more = f" and {len(skipped) - _FILES_NAMED:,} more" if skipped[_FILES_NAMED:] else ""
        notes.append(f"No questions and answers in {', '.join(skipped[:_FILES_NAMED])}{more}.")
    return Built({path: digest}, dict(counts), {"notes": notes})


def _listed(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.items())
