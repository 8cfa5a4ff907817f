"""At the paper's cut-off, each Autocast question is on its published side, or a rule says why.

The published split puts a resolved question by its close and any other by its opening. Here its
files are imported, with the Metaculus records that give resolve times, and released by default
rules. A question that is missing from its side must have a reason, and the reason must be true of
its timestamps.
"""

import json
import tempfile
from collections import Counter
from collections.abc import Callable
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from autocast.cli.output import print_rows
from autocast.common.cells import parse_instant
from autocast.common.days import ONE_DAY, start_of
from autocast.common.releases import LEFT_OUT, SPLITS, Release
from autocast.common.schemas import QUESTIONS, VERSIONS
from autocast.common.store import Store
from autocast.common.work import raise_failures
from autocast.pipeline.releasing import create_release
from autocast.questions.imports import import_questions
from autocast.questions.records import plain_words
from autocast.release.audit import audit_release
from benchmarks.convert_questions import convert
from benchmarks.targets import Target

CUTOFF = date(2021, 5, 11)
ASSUMED_DAYS = 7

Row = dict[str, Any]


def _ended(row: Row) -> date:
    ends = (row[name] for name in ("closed_at", "scheduled_close_at", "resolved_at"))
    return min(filter(None, ends)).date()


def _resolved(row: Row) -> date:
    return (row["resolved_at"] or row["closed_at"] + timedelta(days=ASSUMED_DAYS)).date()


# What must hold of a stored question for its place to be explained.
_RULES: dict[str, Callable[[Row], bool]] = {
    "closed_before_but_resolved_after_cutoff": lambda q: _ended(q) <= CUTOFF <= _resolved(q),
    "no_forecast_day": lambda q: _ended(q) - ONE_DAY < q["opened_at"].date(),
    "annulled_or_ambiguous": lambda q: q["status"] in ("annulled", "ambiguous"),
    "unresolved_and_asked_after_cutoff": lambda q: (
        q["answer"] is None and q["opened_at"].date() >= CUTOFF
    ),
    **dict.fromkeys(
        ("group_is_in_test", "near_identical_in_test", "near_identical_in_validation"),
        lambda q: _resolved(q) < CUTOFF,
    ),
}


def run(data: Path) -> list[Target]:
    with tempfile.TemporaryDirectory() as scratch:
        files, store = Path(scratch, "files"), Store(Path(scratch, "store"))
        convert(data, files)
        originals = data / "questions/autocast"
        published = json.loads((files / "autocast_questions.json").read_text())
        sources = [files / "autocast_questions.json", files / "metaculus_2022.json"]
        sources += [originals / "negated_tf_questions.json.gz"]
        sources += [originals / "competition_test_set.json.gz"]
        raise_failures(import_questions(store, sources))
        create_release(store, "paper", CUTOFF, assume_resolved_after=ASSUMED_DAYS)
        verdicts = _verdicts(Release.open(store, "paper"), published)
        leaks = sum(finding.is_leak for finding in audit_release(store, "paper"))
    columns = ("published", "here", "verdict")
    print_rows(
        (dict(zip(columns, key, strict=True)) | {"rows": n} for key, n in sorted(verdicts.items())),
        as_json=False,
    )
    unexplained = sum(n for key, n in verdicts.items() if key[-1] == "UNEXPLAINED")
    return [
        Target("published rows checked", verdicts.total(), at_least=len(published)),
        Target("off their side with no rule to explain it", unexplained, at_most=0),
        Target("checks that found a leak", leaks, at_most=0),
    ]


def _verdicts(release: Release, published: list[Row]) -> Counter[tuple[str, str, str]]:
    places = {row["question_id"]: row["reason"] for row in release.read(LEFT_OUT).to_pylist()}
    for split in SPLITS:
        places |= dict.fromkeys(release.questions(split)["question_id"].to_pylist(), split)
    stored = {row["question_id"]: row for row in QUESTIONS.read(release.store).to_pylist()}
    # Rows with no id are known by their wording, which a platform may since have changed.
    by_wording = {
        (plain_words(version["text"]), question["opened_at"]): question
        for version in VERSIONS.read(release.store).to_pylist()
        for question in [stored[version["question_id"]]]
    }
    verdicts: Counter[tuple[str, str, str]] = Counter()
    for record in published:
        opened, closed = (parse_instant(record[n]) for n in ("publish_time", "close_time"))
        is_resolved = record["answer"] is not None
        side = "train" if (closed if is_resolved else opened) < start_of(CUTOFF) else "test"
        question = stored.get(record["id"]) or by_wording.get(
            (plain_words(record["question"]), opened)
        )
        place = places[question["question_id"]] if question else "not imported"
        label = side if is_resolved else f"{side}, unresolved"
        verdicts[label, place, _verdict(side, is_resolved, place, question)] += 1
    return verdicts


def _verdict(side: str, was_resolved: bool, place: str, question: Row | None) -> str:
    sides = {"train": "train", "validation": "train", "test": "test", "auxiliary": "train"}
    if sides.get(place) == side and (place != "auxiliary" or not was_resolved):
        return "same side"
    if question and place in _RULES and _RULES[place](question):
        return "stricter rule"
    if question and place == "test" and not was_resolved and _ended(question) > CUTOFF:
        # Metaculus's later records give its outcome, and resolved questions go by their close.
        return "resolved since"
    return "UNEXPLAINED"
