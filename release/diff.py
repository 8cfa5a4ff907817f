"""How the questions of one release differ from another's."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from autocast.common.releases import LEFT_OUT, SPLITS, Release
from autocast.common.store import Store

CHANGES = ("new", "resolved", "changed", "withdrawn")

# These follow from the cut-off, and tell nothing about the question.
_DERIVED = {"first_day", "last_day", "text_seen_later", "resolve_time_assumed"}


@dataclass(frozen=True)
class Change:
    """`detail` is the answer, the columns that changed, or the reason for a withdrawal."""

    change: str
    question_id: str
    split_before: str | None
    split_after: str | None
    detail: str
    text: str


def diff_releases(store: Store, before: str, after: str) -> list[Change]:
    """A change for each question, twins too, that is not the same in both."""
    later = Release.open(store, after)
    old, new = _questions(Release.open(store, before)), _questions(later)
    reasons = {}
    if later.has_key or not later.key_files:
        reasons = {row["question_id"]: row["reason"] for row in later.read(LEFT_OUT).to_pylist()}
    changes = []
    for question_id in sorted(old.keys() | new.keys()):
        was, now = old.get(question_id, {}), new.get(question_id, {})
        if not was:
            change, detail = "new", ""
        elif not now:
            change, detail = "withdrawn", reasons.get(question_id, "")
        elif was["answer"] is None and now["answer"] is not None:
            change, detail = "resolved", now["answer"]
        elif differing := [n for n in now if n not in _DERIVED and was.get(n, now[n]) != now[n]]:
            change, detail = "changed", ", ".join(differing)
        else:
            continue
        splits = was.get("split"), now.get("split")
        changes.append(Change(change, question_id, *splits, detail, (now or was)["text"]))
    return sorted(changes, key=lambda each: CHANGES.index(each.change))


def _questions(release: Release) -> dict[str, dict[str, Any]]:
    return {
        row["question_id"]: row | {"split": split}
        for split in SPLITS
        for row in release.questions(split).to_pylist()
    }
