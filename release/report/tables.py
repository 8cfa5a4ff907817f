"""Tables 4 to 6 of the Autocast paper (Zou et al. 2022), for this store."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from autocast.release.report.listing import TYPES
from autocast.release.report.questions import Question, Row

_OUTSIDE = "Not in the release"
_MOST_SUBCATEGORIES = 12


@dataclass(frozen=True)
class Counted:
    part: str
    qtype: str
    is_resolved: bool
    is_twin: bool


def count_questions(
    questions: Sequence[Question], splits: Mapping[str, Sequence[Row]]
) -> Counter[Counted]:
    """By split as it was sealed, or by platform where there is no release."""
    counts = Counter(
        Counted(split.title(), row["qtype"], split != "auxiliary", row["negation_of"] is not None)
        for split, rows in splits.items()
        for row in rows
    )
    released = {row["question_id"] for rows in splits.values() for row in rows}
    for question in questions:
        if question.id not in released:
            row = question.row
            part = _OUTSIDE if splits else row["platform"] or "none"
            for is_twin in (False, True) if question.twin else (False,):
                counts[Counted(part, row["qtype"], is_resolved(question), is_twin)] += 1
    return counts


def is_resolved(question: Question) -> bool:
    return question.row["answer"] is not None


def by_resolution(counts: Counter[Counted]) -> dict[str, list[tuple[int, int]]]:
    """Table 4: resolved, unresolved and all, each without twins and with them."""
    return {
        part: [
            (
                sum(counts[k] for k in kinds if k.is_resolved in wanted and not k.is_twin),
                sum(counts[k] for k in kinds if k.is_resolved in wanted),
            )
            for wanted in ([True], [False], [True, False])
        ]
        for part, kinds in _parts(counts)
    }


def by_type(counts: Counter[Counted]) -> dict[str, list[int]]:
    """Table 5: resolved questions of each of `TYPES`, twins included."""
    return {
        part: [sum(counts[kind] for kind in kinds if kind.qtype == qtype) for qtype in TYPES]
        for part, kinds in _parts(kind for kind in counts if kind.is_resolved)
    }


def by_category(questions: Sequence[Question]) -> list[tuple[str, int, list[str]]]:
    """Table 6: each category's originals and its commonest subcategories."""
    found: dict[str, Counter[str]] = defaultdict(Counter)
    for question in questions:
        found[question.row["category"] or "None"][question.row["subcategory"]] += 1
    return [
        (
            category,
            names.total(),
            [name for name, _ in names.most_common(_MOST_SUBCATEGORIES) if name],
        )
        for category, names in sorted(found.items(), key=lambda item: -item[1].total())
    ]


def _parts(kinds: Iterable[Counted]) -> list[tuple[str, list[Counted]]]:
    parts = defaultdict(list)
    for kind in (every := list(kinds)):
        parts[kind.part].append(kind)
    return [*parts.items(), ("Total", every)] if every else []
