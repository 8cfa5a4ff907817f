"""Synthetic news for the tests of indexing and retrieval."""

import random

import pyarrow as pa
from hypothesis import strategies as st

from autocast.common.schemas import RETRIEVED
from autocast.common.work import raise_failures
from autocast.index.retrieval import retrieve
from autocast.index.shards import build_shards
from tests.synthetic import on

TOPICS = ["harbour", "strike", "ferry", "election", "drought", "bridge", "tariff", "comet"]

texts = st.lists(st.sampled_from(TOPICS), min_size=1, max_size=8).map(" ".join)


def day(number):
    return on(f"2020-01-{number:02}")


def story(words, seed=0, length=120):
    """`words`, then filler that only stories of the same seed share."""
    filler = random.Random(seed)
    return " ".join([words, *(f"w{filler.randrange(10**6)}" for _ in range(length))])


def update(store):
    """Index and retrieve, and return retrieval's report."""
    reports = [build_shards(store), retrieve(store)]
    raise_failures(reports)
    return reports[1]


def retrieved(store, question_id=None):
    days = [RETRIEVED.read(store, each) for each in RETRIEVED.digests(store)]
    rows = pa.concat_tables(days).to_pylist() if days else []
    return [row for row in rows if question_id in (None, row["question_id"])]


def found(store, question_id):
    return [row["article_id"] for row in retrieved(store, question_id)]
