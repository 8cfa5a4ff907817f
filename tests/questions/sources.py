"""Synthetic files and responses in the formats that questions come in."""

import io
import json
import zipfile

from autocast.common import schemas
from autocast.common.work import raise_failures
from autocast.questions.captures import save_capture
from autocast.questions.formats import Capture
from autocast.questions.imports import import_questions
from tests.synthetic import at

FERRY = "Will the Port Ellery ferry sail before 1 March 2020?"
NO_FERRY = "Will the Port Ellery ferry not sail before 1 March 2020?"
TABLES = [
    each for each in schemas.TABLES if str(getattr(each, "path", "")).startswith("questions/")
]


def released(question_id="G1", **fields):
    """A full record of the Autocast release."""
    return {
        "id": question_id,
        "question": FERRY,
        "background": "The quay is being mended.",
        "qtype": "t/f",
        "choices": ["yes", "no"],
        "status": "Resolved",
        "answer": "yes",
        "publish_time": "2020-01-01 12:00:00+00:00",
        "close_time": "2020-02-10 08:00:00+00:00",
    } | fields


def held_out(question_id="G1", **fields):
    """A row of the release's test files, which state no status."""
    return {k: v for k, v in released(question_id, **fields).items() if k != "status"}


def points(*pairs):
    return [{"timestamp": f"{moment}+00:00", "forecast": value} for moment, value in pairs]


def history(*pairs):
    entries = [{"start_time": at(moment).timestamp(), "centers": row} for moment, row in pairs]
    return {"recency_weighted": {"history": entries, "latest": None}}


def post_question(**fields):
    return {
        "id": 30001,
        "title": FERRY,
        "type": "binary",
        "description": "The quay is being mended.",
        "status": "open",
        "open_time": "2020-01-01T12:00:00Z",
        "scheduled_close_time": "2020-03-01T00:00:00Z",
        "actual_close_time": "2020-03-01T00:00:00Z",
        "resolution": None,
    } | fields


def post(post_id=1, **fields):
    return {"id": post_id, "title": FERRY, "question": post_question(**fields)}


def legacy(question_id=1, **fields):
    return {
        "id": question_id,
        "title": FERRY,
        "possibilities": {"type": "binary"},
        "publish_time": "2020-01-01T12:00:00Z",
        "close_time": "2020-03-01T00:00:00Z",
        "resolve_time": "2020-02-10T08:00:00Z",
        "resolution": 1.0,
    } | fields


def export(**tables):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, text in tables.items():
            archive.writestr(f"{name}.csv", text)
    return packed.getvalue()


def write(folder, name, content):
    path = folder / name
    text = content if isinstance(content, str | bytes) else json.dumps(content)
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


def load(store, folder, *failing, **files):
    """Import files, named by the keywords, and return the questions by id."""
    paths = [write(folder, name, content) for name, content in files.items()]
    importing, *stages = import_questions(store, paths)
    raise_failures(stages)
    assert set(importing.failed) == {str(folder / name) for name in failing}, importing.failed
    return questions(store)


def fetch(store, moment, document):
    address = "https://forecasts.example/api/posts/1/"
    save_capture(
        store, Capture("metaculus_posts", address, json.dumps(document).encode(), at(moment))
    )


def questions(store):
    return {row["question_id"]: row for row in rows(store, schemas.QUESTIONS)}


def rows(store, table, question_id=None):
    return [
        row for row in table.read(store).to_pylist() if question_id in (None, row["question_id"])
    ]


def forecasts(store, question_id, table=schemas.CROWD):
    return [row["forecast"] for row in rows(store, table, question_id)]


def reasons(store):
    return [row["reason"] for row in rows(store, schemas.SET_ASIDE)]


def table_bytes(store):
    return {table.name: store.read_bytes(table.path) for table in TABLES}
