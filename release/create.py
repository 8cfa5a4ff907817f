"""Write a release. Its description goes last and seals it."""

from __future__ import annotations

import json
from collections import Counter
from contextlib import ExitStack
from dataclasses import asdict
from datetime import date
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from autocast.common.digests import digest_value
from autocast.common.errors import AutocastError
from autocast.common.manifests import FORMAT_VERSION, read_manifests
from autocast.common.releases import (
    CANDIDATE_SCHEMA,
    SPLIT_SCHEMA,
    SPLITS,
    Release,
    description_path,
    table_path,
)
from autocast.common.schemas import CROWD, QUESTIONS, RETRIEVED, VERSIONS
from autocast.common.store import COMPRESSION, Store
from autocast.common.work import Report
from autocast.release.contents import (
    Horizons,
    daily_candidates,
    versions_by_question,
    with_text_as_of_last_day,
)
from autocast.release.splits import SplitRules, Splits, split_questions

VERSION = 1
_CANDIDATES_PER_ROW_GROUP = 250_000


def create_release(
    store: Store,
    name: str,
    cutoff: date,
    until: date | None = None,
    assume_resolved_after: int | None = None,
) -> Report:
    """Split the store's questions at `cutoff` and write them to `ROOT/releases/NAME`.

    A release never changes: asking for the same one again does nothing, and asking for another
    under its name is an error.
    """
    rules = SplitRules(cutoff, until, assume_resolved_after)
    with ExitStack() as locks:
        for folder in ("corpus", "questions", "index", "release"):
            locks.enter_context(store.lock(folder))
        if store.exists(description_path(name)):
            return _report_existing(Release.open(store, name), rules)
        splits = split_questions(QUESTIONS.read(store).to_pylist(), rules)
        _check_usable(splits, rules)
        counts = Counter({split: len(rows) for split, rows in splits.questions.items()})
        counts.update(f"left_out_{reason}" for reason in sorted(splits.left_out.values()))
        horizons = {split: Horizons(rows) for split, rows in splits.questions.items()}
        files = _write_questions(store, name, splits, horizons, cutoff, counts)
        files |= _write_candidates(store, name, horizons, counts)
        files = {path.removeprefix(f"releases/{name}/"): files[path] for path in sorted(files)}
        description = _as_json(rules) | {
            "format": FORMAT_VERSION,
            "version": VERSION,
            "inputs": _inputs(store),
            "files": files,
            "digest": digest_value(files),
            "counts": counts,
        }
        store.write_bytes(description_path(name), json.dumps(description, indent=2).encode())
    return Report("release", built=[name], counts=dict(counts), notes=_cautions(counts))


def _as_json(rules: SplitRules) -> dict[str, Any]:
    return {key: str(v) if isinstance(v, date) else v for key, v in asdict(rules).items()}


def _inputs(store: Store) -> dict[str, str]:
    return {
        stage: digest_value({u: m.built.outputs for u, m in read_manifests(store, stage).items()})
        for stage in ("questions", RETRIEVED.stage)
    }


def _report_existing(release: Release, rules: SplitRules) -> Report:
    made_with = {key: release.description[key] for key in asdict(rules)}
    if made_with != _as_json(rules):
        settings = ", ".join(f"{key} {value}" for key, value in made_with.items())
        raise AutocastError(
            f"The release {release.name} exists ({settings}) and never changes. "
            "Choose another name."
        )
    notes = []
    if release.description["inputs"] != _inputs(release.store):
        notes.append(f"The store has changed since {release.name} was sealed; it has not.")
    return Report("release", current=1, notes=notes)


def _check_usable(splits: Splits, rules: SplitRules) -> None:
    reasons = Counter(splits.left_out.values())
    unknown = reasons["no_resolve_time"]
    if unknown and not splits.questions["train"] and rules.assume_resolved_after is None:
        raise AutocastError(
            f"Nothing can be trained on: {unknown:,} questions have no resolve time, so their "
            "outcomes may postdate the cut-off. Pass --assume-resolved-after DAYS to take "
            "them as resolved that long after they closed."
        )
    if not (splits.questions["train"] or splits.questions["test"]):
        left_out = ", ".join(f"{reason} {count:,}" for reason, count in reasons.items()) or "none"
        raise AutocastError(
            f"No resolved question falls into train or test (left out: {left_out}). "
            "Import questions with `autocast questions import`, or change the days."
        )


def _write_questions(
    store: Store,
    name: str,
    splits: Splits,
    horizons: dict[str, Horizons],
    cutoff: date,
    counts: Counter[str],
) -> dict[str, str]:
    all_versions, crowd = versions_by_question(store), CROWD.read(store)
    left_out = {"question_id": list(splits.left_out), "reason": list(splits.left_out.values())}
    text_columns = pa.schema(dict.fromkeys(left_out, pa.string()))
    path = f"releases/{name}/left_out.parquet"
    files = {path: store.write_table(path, pa.table(left_out, text_columns))}
    for split, questions in splits.questions.items():
        rows, versions = [], []
        for question in questions:
            own_versions = all_versions[question["question_id"]]
            row, usable = with_text_as_of_last_day(question, own_versions, cutoff)
            rows.append(row)
            versions += usable
        for mark in ("text_seen_later", "resolve_time_assumed"):
            counts[mark] += sum(row[mark] for row in rows)
        for table, content in (
            ("data", pa.Table.from_pylist(rows, SPLIT_SCHEMA)),
            ("versions", pa.Table.from_pylist(versions, VERSIONS.schema)),
            ("crowd", horizons[split].crowd(crowd)),
        ):
            path = table_path(name, table, split)
            files[path] = store.write_table(path, content)
    return files


def _write_candidates(
    store: Store, name: str, horizons: dict[str, Horizons], counts: Counter[str]
) -> dict[str, str]:
    """Streamed a day at a time, because years of them need not fit in memory."""
    paths = {split: table_path(name, "candidates", split) for split in SPLITS}
    waiting = {split: CANDIDATE_SCHEMA.empty_table() for split in SPLITS}
    with ExitStack() as stack:
        drafts = {split: stack.enter_context(store.draft(paths[split])) for split in SPLITS}
        writers = {
            split: stack.enter_context(
                pq.ParquetWriter(draft.file, CANDIDATE_SCHEMA, compression=COMPRESSION)
            )
            for split, draft in drafts.items()
        }
        for split, rows in daily_candidates(store, horizons):
            counts["candidates"] += rows.num_rows
            counts["candidates_with_claimed_dates"] += rows.filter(rows["date_is_claimed"]).num_rows
            waiting[split] = pa.concat_tables([waiting[split], rows])
            if waiting[split].num_rows >= _CANDIDATES_PER_ROW_GROUP:
                writers[split].write_table(waiting[split].combine_chunks())
                waiting[split] = CANDIDATE_SCHEMA.empty_table()
        for split, rows in waiting.items():
            writers[split].write_table(rows.combine_chunks())
    return {paths[split]: draft.digest for split, draft in drafts.items()}


def _cautions(counts: Counter[str]) -> list[str]:
    cautions = [f"The {s} split is empty." for s in ("train", "test") if not counts[s]]
    if not counts["candidates"]:
        cautions.append("No question has any article.")
    if claimed := counts["candidates_with_claimed_dates"]:
        cautions.append(f"{claimed:,} candidates are dated by their own claim, not by a crawl.")
    if assumed := counts["resolve_time_assumed"]:
        cautions.append(f"{assumed:,} questions have an assumed resolve time.")
    if unknown := counts["left_out_no_resolve_time"]:
        cautions.append(f"{unknown:,} questions with no resolve time need --assume-resolved-after.")
    return cautions
