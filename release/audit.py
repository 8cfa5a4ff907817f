"""Look for leaks in a release's files, trusting nothing of the code that wrote them.

The rules of time are stated here a second time, in SQL, from each question's own timestamps. Only
the test for near-identical wording is shared with the writer, because it is a definition.
"""

from __future__ import annotations

from collections.abc import Iterator

import duckdb
import pyarrow as pa

from autocast.common.errors import AutocastError
from autocast.common.releases import Release
from autocast.common.store import Store
from autocast.release import audit_tables
from autocast.release.findings import Finding
from autocast.release.wording import in_a_series_with, near_identical

# Each query gives the ids of the questions at fault. `audit_tables` describes the tables.
_LEAKS = {
    "article_too_late": (
        "an article was crawled after its question's last day, or after the day that lists it",
        "FROM news JOIN questions USING (question_id) WHERE latest > safe_day OR misfiled",
    ),
    "article_unproven": (
        "a candidate has no question in its split, or no pointer that dates its text",
        """FROM news LEFT JOIN questions USING (question_id, split)
        WHERE unproven OR safe_day IS NULL""",
    ),
    "crowd_too_late": (
        "a crowd value is from after its question's last day",
        """FROM crowd LEFT JOIN questions USING (question_id, split)
        WHERE (latest <= safe_day) IS NOT TRUE""",
    ),
    "text_too_late": (
        "a background, or an edit of a question, was first seen after its last day",
        """FROM (
            SELECT question_id FROM wordings GROUP BY ALL
            HAVING bool_or(NOT was_seen AND background IS NOT NULL)
                OR (bool_or(NOT was_seen) AND count(*) > 1)
            UNION FROM questions ANTI JOIN wordings w ON w.question_id = questions.question_id
                AND w.text IS NOT DISTINCT FROM questions.text
                AND w.background IS NOT DISTINCT FROM questions.background
            SELECT question_id
            UNION FROM paper ANTI JOIN questions q ON q.question_id = paper.question_id
                AND q.text IS NOT DISTINCT FROM paper.text
                AND coalesce(q.background, '') = paper.background
            SELECT question_id
        )""",
    ),
    "forecast_day_too_late": (
        "a forecast day is not before the close, or is on the wrong side of the cut-off",
        """FROM questions WHERE (last_day BETWEEN first_day AND safe_day) IS NOT TRUE
            OR (split = 'test' AND first_day < getvariable('cutoff'))""",
    ),
    "choices_too_late": (
        "a question shows choices that changed after its first forecast day",
        "FROM questions WHERE choices_changed_at::DATE > first_day",
    ),
    "outcome_after_cutoff": (
        "a question that may be trained on shows an outcome or a close from the cut-off on",
        """FROM questions WHERE CASE split
            WHEN 'test' THEN false
            WHEN 'auxiliary' THEN shows_outcome OR closed_at::DATE >= getvariable('cutoff')
                OR opened_at::DATE >= getvariable('cutoff')
            ELSE (resolved_at::DATE < getvariable('cutoff')) IS NOT TRUE END
        UNION SELECT question_id FROM paper WHERE split = 'auxiliary' AND shows_outcome""",
    ),
    "twins_across_splits": (
        "a question or its twin is in two splits",
        """FROM questions QUALIFY count(DISTINCT split)
            OVER (PARTITION BY coalesce(negation_of, question_id)) > 1""",
    ),
    "group_across_splits": (
        "a group is in more than one of train, validation and test",
        """FROM questions WHERE split <> 'auxiliary'
        QUALIFY count(DISTINCT split) OVER (PARTITION BY group_id) > 1""",
    ),
    "held_back_answer": (
        "a public file shows how or when a held-back question ended",
        """FROM (
            SELECT question_id FROM questions WHERE split = 'test' AND (
                shows_outcome OR status <> 'open' OR last_day <> first_day OR resolve_time_assumed
                OR coalesce(closed_at, scheduled_close_at) IS NOT NULL)
            UNION SELECT question_id FROM paper
                WHERE split = 'test' AND (shows_outcome OR has_close)
            UNION SELECT question_id FROM crowd WHERE split = 'test'
            UNION SELECT question_id FROM questions WHERE split = 'auxiliary'
            UNION SELECT question_id FROM news WHERE latest >= getvariable('cutoff')
            UNION SELECT article_id FROM dated WHERE day >= getvariable('cutoff')
        ) WHERE getvariable('hold_back')""",
    ),
    "tested_before": (
        "a test question was in a test split that this release excludes",
        "FROM questions SEMI JOIN tested_before USING (question_id) WHERE split = 'test'",
    ),
}

_CAUTIONS = {
    "claimed_dates": (
        "questions with articles dated by their own claim, not by a crawl",
        "FROM news WHERE claimed",
    ),
    "text_seen_later": (
        "questions whose wording was first seen after their last day, or at an unknown time",
        "FROM wordings WHERE NOT was_seen",
    ),
    "resolve_time_assumed": (
        "questions with an assumed resolve time",
        "FROM questions WHERE resolve_time_assumed",
    ),
    "no_news": (
        "questions with no article",
        "FROM questions ANTI JOIN news USING (question_id)",
    ),
    "resolved_early": (
        "test questions that are there only because they resolved early",
        """FROM questions WHERE split = 'test' AND scheduled_close_at::DATE > coalesce(
            getvariable('until'),
            (SELECT max(coalesce(resolved_at, closed_at, scheduled_close_at))::DATE
            FROM questions WHERE split = 'test'))""",
    ),
}


def audit_release(store: Store, name: str) -> list[Finding]:
    """Every check's finding. Only public files are read, so any holder gets the same result."""
    return audit(Release.open(store, name))


def audit(release: Release) -> list[Finding]:
    try:
        with audit_tables.connect(release) as tables:
            return [
                *_ask(tables, _LEAKS, blocks=True),
                _unchecked(release),
                *_wording(tables, blocks=not release.description["keep_near_identical"]),
                *_ask(tables, _CAUTIONS, blocks=False),
                _claimed_articles(tables),
                _label_balance(tables),
            ]
    except (duckdb.Error, pa.ArrowException, OSError, KeyError, ValueError) as error:
        raise AutocastError(
            f"The files of {release.name} cannot be audited ({error}). "
            f"`autocast release verify {release.name}` names those that are damaged."
        ) from error


def _ask(
    tables: duckdb.DuckDBPyConnection, checks: dict[str, tuple[str, str]], blocks: bool
) -> Iterator[Finding]:
    for check, (meaning, query) in checks.items():
        rows = tables.execute(f"SELECT question_id {query}").fetchall()
        yield Finding.of(check, meaning, blocks, (str(row[0]) for row in rows))


def _unchecked(release: Release) -> Finding:
    meaning = "the folder holds a file or column that no check covers"
    return Finding.of("unchecked_data", meaning, True, audit_tables.unchecked_data(release))


def _wording(tables: duckdb.DuckDBPyConnection, blocks: bool) -> Iterator[Finding]:
    query = "SELECT question_id, text FROM wordings WHERE split = ?"
    train, validation, test = (
        tables.execute(query, [split]).fetchall() for split in ("train", "validation", "test")
    )
    pairs = near_identical(train, validation) | near_identical(train + validation, test)
    meaning = "training questions with a near-identical one in a later split"
    found = map(" ~ ".join, pairs.items())
    yield Finding.of("near_identical_across_splits", meaning, blocks, found)
    meaning = "test questions that differ from a training question only in dates or numbers"
    yield Finding.of("series", meaning, False, in_a_series_with(test, train + validation))


def _claimed_articles(tables: duckdb.DuckDBPyConnection) -> Finding:
    [(count,)] = tables.execute("SELECT count(*) FROM dated WHERE claimed").fetchall()
    meaning = "articles dated by their own claim, not by a crawl"
    return Finding("claimed_date_articles", meaning, False, count, [])


def _label_balance(tables: duckdb.DuckDBPyConnection) -> Finding:
    """Of originals, because twins make any split look even."""
    rows = tables.execute(
        """SELECT split, count(*) FILTER (answer = 'yes'), count(*) FROM questions
        WHERE qtype = 't/f' AND negation_of IS NULL AND answer IS NOT NULL
        GROUP BY split ORDER BY split"""
    ).fetchall()
    shares = (f"{split} {yes / total:.0%} yes of {total:,}" for split, yes, total in rows)
    meaning = "true/false questions with a public answer, without twins"
    count = sum(total for _, _, total in rows)
    return Finding("label_balance", meaning, False, count, [], ", ".join(shares))
