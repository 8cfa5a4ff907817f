"""Lucene's BM25 for many queries at once.

Lucene's searcher decodes and weighs a term's postings again for every query that has it.
Questions share most of their words, so here each term is weighed once and then only added.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from autocast.index.postings import Segment

Floats = NDArray[np.float32]
Indexes = NDArray[np.intp]

# A term in at least this share of the documents is quicker to add as a full row.
_COMMON = 1 / 12
# Scores of this many pairs of query and document fit the processor's cache.
_SCORES_AT_ONCE = 1 << 17
_WIDEST_FOLD = 64


@dataclass(frozen=True)
class Bm25:
    """Settings, and the statistics of all that is searched. `idf` is by place in `terms`."""

    k1: float
    b: float
    mean_length: float
    terms: Sequence[str]
    idf: Floats


def contenders(
    segment: Segment, bm25: Bm25, queries: Sequence[list[int]], depth: int, floors: Floats
) -> Iterator[tuple[Indexes, Indexes, Floats]]:
    """Queries, documents and scores that include each query's best `depth` in the segment.

    A query lists places in `bm25.terms`. Scores below its floor are left out, and its floor is
    raised to a score that `depth` documents are known to reach.
    """
    width = -(-segment.size // _WIDEST_FOLD) * _WIDEST_FOLD
    common, rare = _weigh(segment, bm25, sorted(set().union(*queries)), width)
    block = np.empty((max(1, _SCORES_AT_ONCE // width), width), np.float32)
    for first in range(0, len(queries), len(block)):
        scores = block[: len(queries) - first]
        scores.fill(0)
        for row, query in zip(scores, queries[first : first + len(block)], strict=True):
            for term in query:
                if term in common:
                    row += common[term]
                elif term in rare:
                    np.add.at(row, *rare[term])
        floor = floors[first : first + len(block)]
        np.maximum(floor, _reached_by(scores, depth), out=floor)
        found = np.flatnonzero(scores >= floor[:, None])
        rows, documents = np.divmod(found, width)
        yield rows + first, documents, scores.take(found)


def _weigh(
    segment: Segment, bm25: Bm25, places: list[int], width: int
) -> tuple[dict[int, Floats], dict[int, tuple[Indexes, Floats]]]:
    """What each term adds to each document's score: whole rows, or documents and amounts."""
    frequencies = segment.document_frequencies([bm25.terms[place] for place in places])
    present = np.array(places, np.intp)[frequencies > 0]
    frequencies = frequencies[frequencies > 0]
    damping = bm25.k1 * (1 - bm25.b + bm25.b * segment.lengths() / bm25.mean_length)
    rows = iter(np.zeros((np.count_nonzero(frequencies >= _COMMON * width), width), np.float32))
    common, rare = {}, {}
    terms = [bm25.terms[place] for place in present.tolist()]
    for part, numbers, counts in segment.postings(terms, frequencies):
        documents, weights = numbers.astype(np.intp), counts.astype(np.float32)
        weights /= weights + damping.take(documents)
        weights *= np.repeat(bm25.idf[present[part]], frequencies[part])
        bounds = pairwise([0, *np.cumsum(frequencies[part]).tolist()])
        for term, (start, end) in zip(present[part].tolist(), bounds, strict=True):
            if end - start >= _COMMON * width:
                common[term] = next(rows)
                common[term][documents[start:end]] = weights[start:end]
            else:
                rare[term] = documents[start:end].copy(), weights[start:end].copy()
    return common, rare


def _reached_by(scores: Floats, depth: int) -> Floats:
    """For each row, a score that `depth` of its documents reach, and not many more."""
    fold = _WIDEST_FOLD
    while fold > 1 and scores.shape[1] < 8 * depth * fold:
        fold //= 2
    # The best of each group of documents is far quicker to find than the best few of all.
    best = scores.reshape(len(scores), fold, -1).max(axis=1)
    if best.shape[1] <= depth:
        return np.zeros(len(scores), np.float32)
    return np.asarray(np.partition(best, -depth, axis=1)[:, -depth])
