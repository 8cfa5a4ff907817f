"""Every table that stages share: where it lies and what its columns are."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date

import pyarrow as pa

from autocast.common.manifests import read_manifests
from autocast.common.store import Store

INSTANT = pa.timestamp("us", tz="UTC")
TEXTS = pa.list_(pa.string())


@dataclass(frozen=True)
class Table:
    """A table in one Parquet file."""

    name: str
    path: str
    schema: pa.Schema

    def read(self, store: Store, columns: list[str] | None = None) -> pa.Table:
        """The rows, or none if the table has not been written yet."""
        try:
            return store.read_table(self.path, columns)
        except FileNotFoundError:
            return self.schema.empty_table().select(columns or self.schema.names)


@dataclass(frozen=True)
class DailyTable:
    """A table with one Parquet file a day, written by the stage of the same unit name.

    As hive partitioning has it, `day` is in the folder's name and not in `schema`.
    """

    name: str
    folder: str
    stage: str
    schema: pa.Schema

    def path(self, day: date) -> str:
        return f"{self.folder}/day={day}/{self.name}.parquet"

    def digests(self, store: Store) -> dict[date, str]:
        """The digest of each day's file as of its last finished build, in day order."""
        digests = {}
        for unit, manifest in sorted(read_manifests(store, self.stage).items()):
            day = date.fromisoformat(unit)
            if digest := manifest.built.outputs.get(self.path(day)):
                digests[day] = digest
        return digests

    def read(self, store: Store, day: date, columns: list[str] | None = None) -> pa.Table:
        """One day's rows, with `day` as the first column."""
        rows = store.read_table(self.path(day), columns)
        return rows.add_column(0, "day", pa.repeat(pa.scalar(day, pa.date32()), rows.num_rows))


# Sorted by `article_id`, in small row groups.
ARTICLES = DailyTable(
    "articles",
    "corpus/articles",
    "partitions",
    pa.schema(
        [
            ("article_id", pa.string()),
            ("url", pa.string()),
            ("host", pa.string()),
            ("title", pa.string()),
            ("text", pa.string()),
            ("text_hash", pa.string()),
            ("language", pa.string()),
            # Null marks an article that is filed under the date it claims.
            ("crawled_at", INSTANT),
            ("published_at", INSTANT),
            ("modified_at", INSTANT),
            ("warc", pa.string()),
            ("offset", pa.int64()),
            ("length", pa.int64()),
        ]
    ),
)

# Sorted by `question_id`. `text` and `background` are the latest version's.
QUESTIONS = Table(
    "questions",
    "questions/questions.parquet",
    pa.schema(
        [
            ("question_id", pa.string()),
            # Never null: a question that stands alone shares a group only with its twin.
            ("group_id", pa.string()),
            ("platform", pa.string()),
            ("qtype", pa.string()),
            ("text", pa.string()),
            ("background", pa.string()),
            # ["yes", "no"], the options in letter order, or null for numbers.
            ("choices", TEXTS),
            # upcoming, open, closed, resolved, annulled or ambiguous.
            ("status", pa.string()),
            ("answer", pa.string()),
            ("answer_value", pa.float64()),
            # Bounds and values of date questions are in Unix seconds.
            ("range_min", pa.float64()),
            ("range_max", pa.float64()),
            ("deriv_ratio", pa.float64()),
            ("is_date", pa.bool_()),
            ("opened_at", INSTANT),
            ("scheduled_close_at", INSTANT),
            ("closed_at", INSTANT),
            ("resolved_at", INSTANT),
            ("category", pa.string()),
            ("negation_of", pa.string()),
            ("negation_method", pa.string()),
            ("negation_needs_review", pa.bool_()),
            # "below" or "above" where the outcome lies outside the range, and `answer` is clipped.
            ("answer_outside", pa.string()),
            ("open_lower_bound", pa.bool_()),
            ("open_upper_bound", pa.bool_()),
            # When the choices, or a number's range, last changed.
            ("choices_changed_at", INSTANT),
            ("subcategory", pa.string()),
            # Whether the category comes from "tags" or from words of the "text"; null if neither.
            ("category_source", pa.string()),
            ("tags", TEXTS),
            ("url", pa.string()),
            ("own_id", pa.string()),
            # These three are as last seen, so they may show what came after any forecast day.
            ("source_links", TEXTS),
            ("forecaster_count", pa.int64()),
            ("prediction_count", pa.int64()),
            # published, rebuilt, snapshot or withheld; null if no source was asked for it.
            ("crowd_status", pa.string()),
        ]
    ),
)

# At least one row for every question, twins too.
VERSIONS = Table(
    "question_versions",
    "questions/question_versions.parquet",
    pa.schema(
        [
            ("question_id", pa.string()),
            ("fetched_at", INSTANT),
            ("text", pa.string()),
            ("background", pa.string()),
        ]
    ),
)

# Sorted by `question_id` and `forecast_at`.
CROWD = Table(
    "crowd",
    "questions/crowd.parquet",
    pa.schema(
        [
            ("question_id", pa.string()),
            ("forecast_at", INSTANT),
            # [P(yes)], one probability per choice, or [0-1 position].
            ("forecast", pa.list_(pa.float64())),
        ]
    ),
)

# For each forecast day, the last crowd point made by its end.
DAILY_CROWD = Table(
    "daily_crowd",
    "questions/daily_crowd.parquet",
    CROWD.schema.insert(1, pa.field("day", pa.date32())),
)

# Individual forecasts on originals, laid out as in `crowd`. A forecaster is a pseudonym.
FORECASTS = Table(
    "forecasts",
    "questions/forecasts.parquet",
    CROWD.schema.insert(1, pa.field("forecaster", pa.string())),
)

# Records, or parts of them, that are in no other table. `origin` is a file's name or an address.
SET_ASIDE = Table(
    "set_aside",
    "questions/set_aside.parquet",
    pa.schema(
        [
            *((name, pa.string()) for name in ("origin", "place", "question_id", "reason")),
            # False for what nobody need correct: it is no question, or it waits for its question.
            ("is_fault", pa.bool_()),
        ]
    ),
)

# What each source says of a question on whose outcome they disagree.
CONFLICTS = Table(
    "conflicts",
    "questions/conflicts.parquet",
    pa.schema(
        [
            *((name, pa.string()) for name in ("question_id", "origin", "place", "outcome")),
            ("is_used", pa.bool_()),
        ]
    ),
)

# Sorted by `question_id` and `rank`, which starts at 1. Twins have rows of their own.
RETRIEVED = DailyTable(
    "retrieved",
    "index/retrieved",
    "retrieval",
    pa.schema(
        [
            ("question_id", pa.string()),
            ("rank", pa.int16()),
            ("article_id", pa.string()),
            ("bm25", pa.float32()),
            # Null until reranked. `rank` follows it where a question's day has it, else `bm25`.
            ("rerank_score", pa.float32()),
            # `bm25` over the most that the query could score that day: comparable across days.
            ("bm25_share", pa.float32()),
            # Near-copies agree in most characters. See `common.pooling`.
            ("signature", pa.string()),
            # Names the text that was searched for, which for a twin is its original's.
            ("query_hash", pa.string()),
        ]
    ),
)

TABLES: tuple[Table | DailyTable, ...] = (
    ARTICLES,
    QUESTIONS,
    VERSIONS,
    CROWD,
    DAILY_CROWD,
    FORECASTS,
    SET_ASIDE,
    CONFLICTS,
    RETRIEVED,
)
