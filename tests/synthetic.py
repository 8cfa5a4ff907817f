"""Synthetic rows written straight into a store, so that one stage can be tested alone."""

from datetime import UTC, date, datetime

import pyarrow as pa

from autocast.common.articles import make_article_id
from autocast.common.days import start_of
from autocast.common.digests import digest_text
from autocast.common.manifests import Built, Manifest, Recipe, write_manifest
from autocast.common.schemas import ARTICLES, CROWD, QUESTIONS, VERSIONS
from autocast.release.create import seal_release
from autocast.release.rules import Rules


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def on(text):
    return date.fromisoformat(text)


def put_day(store, table, day, rows):
    path = table.path(day)
    digest = store.write_table(path, pa.Table.from_pylist(rows, table.schema), row_group_size=4)
    write_manifest(store, table.stage, Manifest(str(day), Recipe(0), Built({path: digest})))


def put_articles(store, day, articles):
    """Replace a day's partition. Each article needs a `text`. Returns ids in the given order."""
    rows = []
    for article in articles:
        text_hash = digest_text(article["text"])
        row = {
            "url": f"https://news.example/{text_hash}",
            "host": "news.example",
            "title": "",
            "text_hash": text_hash,
            "language": "en",
            "crawled_at": start_of(day),
        } | article
        rows.append(row | {"article_id": make_article_id(day, row["url"], text_hash)})
    put_day(store, ARTICLES, day, sorted(rows, key=lambda row: row["article_id"]))
    return [row["article_id"] for row in rows]


def question(question_id, **columns):
    """A row of `questions`: true/false, open through January 2020 and resolved yes."""
    return (
        dict.fromkeys(QUESTIONS.schema.names)
        | {
            "question_id": question_id,
            "group_id": question_id.removesuffix("-not"),
            "platform": "metaculus",
            "qtype": "t/f",
            "text": f"Will synthetic event {question_id} happen?",
            "choices": ["yes", "no"],
            "status": "resolved",
            "answer": "yes",
            "opened_at": at("2020-01-01"),
            "closed_at": at("2020-02-01"),
            "resolved_at": at("2020-02-01"),
        }
        | columns
    )


def put_questions(store, questions, crowd=(), versions=()):
    """Write the question tables. A question without `versions` gets one with no fetch time."""
    versioned = {version["question_id"] for version in versions}
    versions = [*versions, *(row for row in questions if row["question_id"] not in versioned)]
    for table, rows in ((QUESTIONS, questions), (CROWD, crowd), (VERSIONS, versions)):
        ordered = sorted(rows, key=lambda row: row["question_id"])
        store.write_table(table.path, pa.Table.from_pylist(ordered, table.schema))


def put_release(store, name, *days, **options):
    """Release the tables as they stand. Synthetic questions repeat their wording, and all stay."""
    return seal_release(store, name, Rules(*days, **options, keep_near_identical=True))
