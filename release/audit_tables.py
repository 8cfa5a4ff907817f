"""A release's public files as the tables that the audit queries.

questions   with `safe_day`, the last day that it may see, and `shows_outcome`
wordings    its versions, with `was_seen` by that day
crowd       the `latest` day of each question's points, in Parquet or in the paper's file
news        the `latest` day of its candidates; whether any is `misfiled`, `claimed` or `unproven`
dated       each article's `day`, and whether that is only `claimed`
paper       the records of the paper's file
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import duckdb
import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from autocast.common.releases import (
    CANDIDATE_SCHEMA,
    LEFT_OUT,
    NEWS_TEXT,
    PAPER_NEGATIONS,
    PAPER_QUESTIONS,
    POINTER_SCHEMA,
    POINTERS,
    SPLIT_SCHEMA,
    SPLITS,
    Release,
    public_folder,
    release_names,
    table_file,
)
from autocast.common.schemas import CROWD, INSTANT, VERSIONS
from autocast.release.checksums import CHECKSUMS, files_in

_DOCUMENTS = {"README.md", "release.json", "provenance.json", "audit.json", "croissant.json"}
_SCHEMAS = {
    "data": SPLIT_SCHEMA,
    "versions": VERSIONS.schema,
    "crowd": CROWD.schema,
    "candidates": CANDIDATE_SCHEMA,
}
_READ = {
    "crowd": ["question_id", "forecast_at"],
    "candidates": ["question_id", "day", "article_id", "text_hash"],
    "pointers": ["article_id", "text_hash", "crawled_at", "published_at", "modified_at"],
}

_TABLES = """
CREATE TABLE questions AS SELECT *,
    least(
        least(closed_at, scheduled_close_at, resolved_at)::DATE - 1,
        last_day,
        CASE WHEN split <> 'test' THEN getvariable('cutoff') - 1 END
    ) AS safe_day,
    status = 'resolved' OR resolved_at IS NOT NULL OR answer IS NOT NULL
        OR answer_value IS NOT NULL OR answer_outside IS NOT NULL AS shows_outcome
FROM all_data;

CREATE TABLE wordings AS
SELECT v.*, (fetched_at::DATE <= safe_day) IS TRUE AS was_seen
FROM all_versions v LEFT JOIN questions USING (question_id, split);

CREATE TABLE paper AS SELECT p.*, split FROM records p LEFT JOIN questions USING (question_id);

CREATE TABLE crowd AS
SELECT question_id, split, max(forecast_at)::DATE AS latest FROM all_crowd GROUP BY ALL
UNION SELECT question_id, split, latest::DATE FROM paper WHERE latest IS NOT NULL;

CREATE TABLE dated AS
SELECT article_id, text_hash, crawled_at IS NULL AS claimed,
    greatest(article_id[:10]::DATE, coalesce(crawled_at, greatest(published_at, modified_at))::DATE)
        AS day
FROM pointers;

CREATE TABLE news AS
SELECT question_id, split, max(greatest(c.day, dated.day)) AS latest, bool_or(claimed) AS claimed,
    bool_or(dated.day > c.day) AS misfiled, bool_or(dated.day IS NULL) AS unproven
FROM all_candidates c LEFT JOIN dated USING (article_id, text_hash) GROUP BY ALL;
"""


class _Point(msgspec.Struct):
    timestamp: str


class _Record(msgspec.Struct):
    id: str
    question: str | None
    background: str
    status: str
    answer: Any
    close_time: str | None
    # Decoded one question at a time, because there can be millions of points.
    crowd: msgspec.Raw


@contextmanager
def connect(release: Release) -> Iterator[duckdb.DuckDBPyConnection]:
    with duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1}) as tables:
        tables.execute("SET TimeZone = 'UTC'")
        # A stream's size is unknown, and DuckDB would hold the candidates in memory to join them.
        tables.execute("SET disabled_optimizers = 'join_order,build_side_probe_side'")
        for name, kind in (("cutoff", "DATE"), ("until", "DATE"), ("hold_back", "BOOLEAN")):
            tables.execute(f"SET VARIABLE {name} = ?::{kind}", [release.description[name]])
        for table, schema in _SCHEMAS.items():
            files = {split: table_file(table, split) for split in SPLITS}
            tables.register(f"all_{table}", _stream(release, files, schema, _READ.get(table)))
        pointers = _stream(release, {"": POINTERS}, POINTER_SCHEMA, _READ["pointers"])
        tables.register("pointers", pointers)
        tables.register("records", _paper_records(release))
        tables.register("tested_before", _tested_before(release))
        tables.execute(_TABLES)
        yield tables


def unchecked_data(release: Release) -> Iterator[str]:
    """The files and columns that a release with these options should not have."""
    schemas = {table_file(t, split): schema for t, schema in _SCHEMAS.items() for split in SPLITS}
    schemas[POINTERS] = POINTER_SCHEMA
    expected = {*schemas, PAPER_QUESTIONS, PAPER_NEGATIONS, CHECKSUMS, *_DOCUMENTS}
    if release.description["include_text"]:
        expected.add(NEWS_TEXT)
    if not release.description["hold_back"]:
        expected.add(LEFT_OUT)
    yield from files_in(release.store, public_folder(release.name)) - expected
    for file, schema in schemas.items():
        with release.store.open(release.path(file)) as opened:
            found = pq.read_schema(opened).names
        yield from (f"{file}: {name}" for name in found if name not in schema.names)


def _stream(
    release: Release, files: dict[str, str], schema: pa.Schema, columns: list[str] | None
) -> pa.RecordBatchReader:
    """The files' rows with their `split`. They can be read once, and need not fit in memory."""
    columns = columns or schema.names
    labelled = pa.schema([*map(schema.field, columns), ("split", pa.string())])

    def batches() -> Iterator[pa.RecordBatch]:
        for split, file in files.items():
            with release.store.open(release.path(file)) as opened:
                for rows in pq.ParquetFile(opened).iter_batches(columns=columns, use_threads=False):
                    yield rows.append_column("split", pa.repeat(split, len(rows))).cast(labelled)

    return pa.RecordBatchReader.from_batches(labelled, batches())


def _paper_records(release: Release) -> pa.Table:
    data = release.store.read_bytes(release.path(PAPER_QUESTIONS))
    records, points = msgspec.json.decode(data, type=list[_Record]), list[_Point]
    latest = [
        # Every time is written in UTC, so the order of the texts is that of the times.
        max((each.timestamp for each in msgspec.json.decode(r.crowd, type=points)), default=None)
        for r in records
    ]
    shows_outcome = [r.answer is not None or r.status == "Resolved" for r in records]
    return pa.table(
        {
            "question_id": pa.array([r.id for r in records], pa.string()),
            "text": pa.array([r.question for r in records], pa.string()),
            "background": pa.array([r.background for r in records], pa.string()),
            "shows_outcome": pa.array(shows_outcome, pa.bool_()),
            "has_close": pa.array([r.close_time is not None for r in records], pa.bool_()),
            "latest": pa.array(latest, pa.string()).cast(INSTANT),
        }
    )


def _tested_before(release: Release) -> pa.Table:
    """From those of the excluded releases that this store has."""
    excluded = release.description["excluded_releases"]
    others = [Release.open(release.store, n) for n in release_names(release.store) if n in excluded]
    parts = [other.questions("test") for other in others if other.digest == excluded[other.name]]
    return pa.concat_tables(t.select(["question_id"]) for t in [SPLIT_SCHEMA.empty_table(), *parts])
