"""Queries. Text is only ever analysed into terms, never parsed as query syntax."""

from collections.abc import Sequence
from itertools import pairwise

import pyarrow as pa

from autocast.index.analysis import analyse

# Terms, with repeats.
Query = list[str]


def parse_query(text: str) -> Query:
    return parse_queries([text])[0]


def parse_queries(texts: Sequence[str]) -> list[Query]:
    # A command line can hold bytes that are no characters.
    utf8 = pa.array([text.encode(errors="replace") for text in texts], pa.binary())
    analysed = analyse(utf8)
    terms = analysed.vocabulary.take(analysed.terms).to_pylist()
    return [terms[start:end] for start, end in pairwise(analysed.starts[: len(texts) + 1].tolist())]
