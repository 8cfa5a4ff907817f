"""Write a release, audit it, and seal it. Its description goes last and is the seal."""

from __future__ import annotations

import hashlib
import json
from collections import Counter
from contextlib import ExitStack
from dataclasses import asdict
from typing import Any

from autocast.common.errors import AutocastError
from autocast.common.manifests import FORMAT_VERSION
from autocast.common.releases import (
    Release,
    description_path,
    key_folder,
    public_folder,
    release_names,
)
from autocast.common.schemas import QUESTIONS, VERSIONS
from autocast.common.store import Store
from autocast.common.work import Report
from autocast.release.audit import audit
from autocast.release.card import dataset_card, tables_with_rows
from autocast.release.checksums import CHECKSUMS, digest_of, format_checksums, sha256
from autocast.release.croissant import croissant
from autocast.release.findings import Finding, raise_leaks
from autocast.release.news import write_news
from autocast.release.paper_files import write_paper_files
from autocast.release.provenance import check_questions, input_digests, provenance
from autocast.release.rules import Rules
from autocast.release.splits import Splits, split_questions
from autocast.release.tables import Folder, write_tables


def seal_release(store: Store, name: str, rules: Rules) -> Report:
    """Split the store's questions by the rules, and write them to `ROOT/releases/NAME`.

    A release never changes: asking for the same one again does nothing, and asking for another
    under its name is an error. One that fails its audit leaves nothing behind.
    """
    with ExitStack() as locks:
        for folder in ("corpus", "questions", "index", "release"):
            locks.enter_context(store.lock(folder))
        if store.exists(description_path(name)):
            return _report_existing(Release.open(store, name), rules)
        if store.exists(key_folder(name)) and not store.exists(public_folder(name)):
            raise AutocastError(
                f"{store.locate(key_folder(name))} holds the answers of a release that was moved "
                "away. Choose another name, or move them too."
            )
        check_questions(store)
        excluded = _excluded_releases(store, rules)
        tested = {i for r in excluded for i in r.questions("test")["question_id"].to_pylist()}
        questions, versions = (table.read(store).to_pylist() for table in (QUESTIONS, VERSIONS))
        splits = split_questions(questions, versions, rules, tested)
        _check_usable(splits, rules)
        _discard(store, name)
        try:
            release = _write(store, name, rules, splits, excluded)
            findings = audit(release)
            raise_leaks(findings, f"{name} failed its audit and was not made. Mend these inputs:")
            _seal(release, provenance(store, splits), findings)
        except Exception:
            _discard(store, name)
            raise
    counts = release.description["counts"]
    return Report("release", built=[name], counts=counts, notes=_notes(release, findings))


def _excluded_releases(store: Store, rules: Rules) -> list[Release]:
    names = {
        *rules.exclude_tests_of,
        *(release_names(store) if rules.exclude_earlier_tests else ()),
    }
    return [Release.open(store, name) for name in sorted(names)]


def _discard(store: Store, name: str) -> None:
    """Remove what an unsealed attempt has left. Its key never stands alone, so that goes first."""
    for folder in (key_folder(name), public_folder(name)):
        store.delete_folder(folder)
        store.discard_drafts(folder)


def _write(
    store: Store, name: str, rules: Rules, splits: Splits, excluded: list[Release]
) -> Release:
    public, key = Folder(store, public_folder(name)), Folder(store, key_folder(name))
    write_tables(public, key if rules.hold_back else None, splits)
    write_paper_files(public)
    counts = {split: len(rows) for split, rows in splits.questions.items()}
    counts |= Counter(f"left_out_{reason}" for reason in sorted(splits.left_out.values()))
    counts |= write_news(public, splits, rules)
    description = rules.as_json() | {
        "format": FORMAT_VERSION,
        "inputs": input_digests(store),
        "excluded_releases": {release.name: release.digest for release in excluded},
        "files": dict(sorted(public.digests.items())),
        "key": dict(sorted(key.digests.items())),
        "digest": digest_of(public.digests, key.digests),
        "counts": counts,
    }
    return Release(store, name, description)


def _seal(release: Release, origins: dict[str, Any], findings: list[Finding]) -> None:
    store, tables = release.store, tables_with_rows(release)
    sums = {file: sha256(store, release.path(file)) for file in release.description["files"]}
    documents = {
        "README.md": dataset_card(release, tables, origins, findings).encode(),
        "croissant.json": _json(croissant(release, tables, sums)),
        "provenance.json": _json(origins),
        "audit.json": _json([asdict(finding) for finding in findings]),
        "release.json": _json(release.description),
    }
    sums |= {file: hashlib.sha256(data).hexdigest() for file, data in documents.items()}
    for file, data in {CHECKSUMS: format_checksums(sums), **documents}.items():
        store.write_bytes(release.path(file), data)


def _json(document: object) -> bytes:
    return f"{json.dumps(document, indent=2)}\n".encode()


def _report_existing(release: Release, rules: Rules) -> Report:
    made_with = {name: release.description.get(name) for name in rules.as_json()}
    if other := [f"{n} {made_with[n]}" for n, v in rules.as_json().items() if made_with[n] != v]:
        raise AutocastError(
            f"The release {release.name} exists ({', '.join(other)}) and never changes. "
            "Choose another name."
        )
    notes = []
    if release.description["inputs"] != input_digests(release.store):
        notes.append(f"The store has changed since {release.name} was sealed; it has not.")
    return Report("release", current=1, notes=notes)


def _check_usable(splits: Splits, rules: Rules) -> None:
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


def _notes(release: Release, findings: list[Finding]) -> list[str]:
    counts = release.description["counts"]
    notes = [f"The {split} split is empty." for split in ("train", "test") if not counts[split]]
    if unknown := counts.get("left_out_no_resolve_time"):
        notes.append(f"{unknown:,} questions with no resolve time need --assume-resolved-after.")
    notes += [
        f"Audit: {each.meaning}: {each.detail or f'{each.count:,}'}."
        for each in findings
        if each.count
    ]
    if release.key_files:
        notes.append(f"The answers are in {key_folder(release.name)}. Keep it safe and private.")
    return notes
