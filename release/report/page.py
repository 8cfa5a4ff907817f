"""Gather the parts of the report, and fill its template."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from autocast.common.pages import render_page
from autocast.common.releases import Release
from autocast.release.report import listing, tables
from autocast.release.report.coverage import read_coverage
from autocast.release.report.curves import read_curves
from autocast.release.report.months import lay_out
from autocast.release.report.news import read_news
from autocast.release.report.plots import draw_figures
from autocast.release.report.questions import HELD_BACK, Row, read_questions, read_splits
from autocast.release.report.reading import Reader

MOST_LISTED = 25_000


@dataclass(frozen=True)
class Scores:
    """Rows of `models.evaluation.evaluate`, and what must be read beside them or instead."""

    rows: Sequence[Row]
    notes: Sequence[str]


def report_page(reader: Reader, release: Release | None, scores: Scores) -> str:
    """The page. What was sampled or unreadable is on it, and is left in `reader` too."""
    coverage, questions = read_coverage(reader), read_questions(reader.store)
    splits = read_splits(release) if release else {}
    split_of = {row["question_id"]: split for split, rows in splits.items() for row in rows}
    listed = questions[:MOST_LISTED]
    if len(listed) < len(questions):
        reader.notes.append(
            f"The list has the latest {len(listed):,} of {len(questions):,} questions."
        )
    if held := sum(question.row["status"] == HELD_BACK for question in questions):
        reader.notes.append(
            f"A release holds back the outcomes of {held:,} questions or of their groups, so "
            "their outcomes, ends, crowds and articles are not on this page."
        )
    curves, news = read_curves(reader, questions), read_news(reader, listed, coverage.articles)
    counts = tables.count_questions(questions, splits)
    return render_page(
        __package__,
        "report.html",
        "report.js",
        title=f"Autocast report: {release.name}" if release else "Autocast report",
        release=release,
        coverage=coverage,
        calendar=lay_out(coverage),
        originals=len(questions),
        twins=sum(question.twin is not None for question in questions),
        types=listing.TYPES.values(),
        by_resolution=tables.by_resolution(counts),
        by_type=tables.by_type(counts),
        by_category=tables.by_category(questions),
        figures=draw_figures(questions, curves),
        scores=scores,
        entries=[
            listing.entry(q, split_of.get(q.id), curves.get(q.id), news.get(q.id, ()))
            for q in listed
        ],
        notes=reader.notes,
        faults=reader.faults,
    )
