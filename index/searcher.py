"""Search one shard or several, with the statistics of exactly those shards."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from autocast.common.errors import AutocastError
from autocast.common.pooling import best_stories, signature_matrix
from autocast.common.store import Store
from autocast.index.cache import local_folder
from autocast.index.jvm import java_error, lucene, open_directory
from autocast.index.postings import Segment, segments_of
from autocast.index.queries import Query
from autocast.index.scoring import Bm25, contenders
from autocast.index.settings import RetrievalSettings
from autocast.index.shards import Shard
from autocast.index.writer import DOCUMENTS_FILE

FOUND = pa.schema(
    [
        ("query", pa.int64()),
        ("article_id", pa.string()),
        ("bm25", pa.float32()),
        ("bm25_share", pa.float32()),
        ("signature", pa.string()),
    ]
)

# Multiples of k: how many hits are looked at, in turn, to find k that are not near-copies.
_DEPTHS = (2, 16, 128)
# Shards stay open between passes up to this many articles, and later ones are opened again.
_ARTICLES_KEPT_OPEN = 2_000_000
_DAY = 86_400_000_000  # microseconds
_BEST_FIRST = [("query", "ascending"), ("bm25", "descending"), ("document", "ascending")]


@contextmanager
def open_searcher(
    store: Store, shards: Sequence[Shard], settings: RetrievalSettings
) -> Iterator[Searcher]:
    with ExitStack() as readers:
        yield Searcher(store, shards, settings, readers)


class Searcher:
    """Shards, in day order, as one run of document numbers."""

    def __init__(
        self, store: Store, shards: Sequence[Shard], settings: RetrievalSettings, readers: ExitStack
    ) -> None:
        self._store, self._shards, self._settings, self._readers = store, shards, settings, readers
        self._starts = [0, *accumulate(shard.articles for shard in shards)]
        self._open: dict[int, list[Segment]] = {}

    def find(self, queries: Sequence[Query], k: int) -> pa.Table:
        """Each query's best `k` articles, by `query` (its position) and then best first."""
        terms = sorted(set().union(*queries))
        if not terms or (bm25 := self._statistics(terms)) is None:
            return FOUND.empty_table()
        places = {term: place for place, term in enumerate(terms)}
        numbered = [[places[term] for term in query] for query in queries]
        choose = self._stories if self._settings.collapse_copies else self._top
        hits = choose(bm25, numbered, k)
        # What an article would approach by repeating all of a query's terms.
        idf = bm25.idf.tolist()
        ceilings = np.array([sum(map(idf.__getitem__, query)) for query in numbered])
        shares = hits["bm25"].to_numpy() / ceilings[hits["query"].to_numpy()]
        return hits.append_column("bm25_share", pa.array(shares, pa.float32())).select(FOUND.names)

    def _stories(self, bm25: Bm25, queries: list[list[int]], k: int) -> pa.Table:
        """The earliest copy of each of the best `k` stories."""
        parts, pending = [], np.arange(len(queries))
        for multiple in _DEPTHS:
            hits = self._top(bm25, [queries[number] for number in pending], multiple * k)
            owners, arrival = hits["query"].to_numpy(), hits["arrival"].to_numpy()
            earliest = best_stories(owners, signature_matrix(hits["signature"]), arrival, k)[1]
            has_more = np.bincount(owners, minlength=len(pending)) == multiple * k
            wants_more = np.bincount(owners[earliest], minlength=len(pending)) < k
            again = has_more & wants_more & (multiple != _DEPTHS[-1])
            settled = earliest[~again[owners[earliest]]]
            numbers = pa.array(pending[owners[settled]])
            parts.append(hits.take(settled).set_column(0, "query", numbers))
            if not len(pending := pending[again]):
                break
        return pa.concat_tables(parts).sort_by(_BEST_FIRST)

    def _statistics(self, terms: list[str]) -> Bm25 | None:
        articles, length, frequencies = 0, 0, np.zeros(len(terms))
        for _, segment in self._segments():
            articles += segment.articles_with_terms
            length += segment.total_length
            frequencies += segment.document_frequencies(terms)
        if not frequencies.any():
            return None
        idf = np.log((articles + 1) / (frequencies + 0.5)).astype(np.float32)
        return Bm25(self._settings.bm25_k1, self._settings.bm25_b, length / articles, terms, idf)

    def _top(self, bm25: Bm25, queries: list[list[int]], depth: int) -> pa.Table:
        floors = np.full(len(queries), np.finfo(np.float32).tiny)
        parts = [
            (owners, documents + start, scores)
            for start, segment in self._segments()
            for owners, documents, scores in contenders(segment, bm25, queries, depth, floors)
        ]
        owners, documents, scores = map(np.concatenate, zip(*parts, strict=True))
        kept = np.flatnonzero(scores >= floors[owners])
        # Positive floats sort as their bits do, and ties stay in the order of the documents.
        kept = kept[np.argsort((owners[kept] << 32) - scores[kept].view(np.int32), kind="stable")]
        kept = kept[np.arange(len(kept)) - np.searchsorted(owners[kept], owners[kept]) < depth]
        hits = {"query": owners[kept], "document": documents[kept], "bm25": scores[kept]}
        return pa.table(hits | self._describe(documents[kept]))

    def _describe(self, documents: np.ndarray) -> dict[str, pa.Array]:
        homes = np.searchsorted(self._starts, documents, "right") - 1
        order = np.argsort(homes, kind="stable")
        parts = []
        for home in np.unique(homes).tolist() or [0]:
            with local_folder(self._store, self._shards[home]) as folder:
                rows = pq.ParquetFile(folder / DOCUMENTS_FILE).read(use_threads=False)
            parts.append(rows.take(documents[homes == home] - self._starts[home]))
        rows = pa.concat_tables(parts).take(np.argsort(order))
        # Within a day, an article that has only a claimed date counts as the last to arrive.
        times = rows["crawled_at"].cast(pa.int64()).fill_null(_DAY - 1).to_numpy() % _DAY
        return {
            "article_id": rows["article_id"],
            "signature": rows["signature"],
            "arrival": homes * _DAY + times,
        }

    def _segments(self) -> Iterator[tuple[int, Segment]]:
        """Every segment, with the number of its first document."""
        for number, shard in enumerate(self._shards):
            with ExitStack() as briefly:
                if (segments := self._open.get(number)) is None:
                    reader = self._open_reader(shard)
                    keep = number == 0 or self._starts[number + 1] <= _ARTICLES_KEPT_OPEN
                    (self._readers if keep else briefly).enter_context(closing(reader))
                    segments = segments_of(reader)
                    if keep:
                        self._open[number] = segments
                for segment in segments:
                    yield self._starts[number] + segment.start, segment

    def _open_reader(self, shard: Shard) -> Any:
        with local_folder(self._store, shard) as folder:
            try:
                return lucene("index.DirectoryReader").open(open_directory(folder))
            except java_error() as error:
                raise AutocastError(
                    f"The shard of {shard.day} does not open. If the index was being built, run "
                    "this again; otherwise run `autocast verify`."
                ) from error
