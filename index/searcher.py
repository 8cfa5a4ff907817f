"""BM25 over one shard or several, with the statistics of exactly those shards."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from autocast.common.pooling import best_stories, signature_matrix
from autocast.common.store import Store
from autocast.index.cache import local_folder
from autocast.index.jvm import java, lucene, open_directory
from autocast.index.queries import Query, lucene_term
from autocast.index.settings import RetrievalSettings
from autocast.index.shards import Shard
from autocast.index.writer import CONTENTS, DOCUMENTS_FILE

HITS = pa.schema([("query", pa.int64()), ("document", pa.int64()), ("bm25", pa.float32())])


@contextmanager
def open_searcher(
    store: Store, shards: Sequence[Shard], settings: RetrievalSettings
) -> Iterator[Searcher]:
    with ExitStack() as stack:
        readers, documents = [], []
        for shard in shards:
            with local_folder(store, shard) as folder:
                readers.append(lucene("index.DirectoryReader").open(open_directory(folder)))
                stack.callback(readers[-1].close)
                documents.append(pq.ParquetFile(folder / DOCUMENTS_FILE).read(use_threads=False))
        signature = "([Lorg/apache/lucene/index/IndexReader;Z)V"
        reader = lucene("index.MultiReader")(readers, False, signature=signature)
        stack.callback(reader.close)
        yield Searcher(reader, pa.concat_tables(documents).combine_chunks(), settings)


@cache
def _json_writer() -> Any:
    return java("com.fasterxml.jackson.databind.ObjectMapper")().writer()


class Searcher:
    def __init__(self, reader: Any, documents: pa.Table, settings: RetrievalSettings) -> None:
        self._reader = reader
        self._documents = documents
        self._collapse = settings.collapse_copies
        self._searcher = lucene("search.IndexSearcher")(reader.getContext())
        similarity = lucene("search.similarities.BM25Similarity")
        self._searcher.setSimilarity(similarity(settings.bm25_k1, settings.bm25_b))

    def find(self, queries: Sequence[Query], k: int) -> pa.Table:
        """The best `k` articles for each query, by `query` (its position) and then best first."""
        numbers = list(range(len(queries)))
        if self._collapse:
            hits = self._stories(queries, numbers, k, 2 * k)
        else:
            hits = self._top(queries, numbers, k)
        hits = hits.sort_by(
            [("query", "ascending"), ("bm25", "descending"), ("document", "ascending")]
        )
        found = self._documents.take(hits["document"])
        shares = hits["bm25"].to_numpy() / self._ceilings(queries)[hits["query"].to_numpy()]
        return pa.table(
            {
                "query": hits["query"],
                "article_id": found["article_id"],
                "bm25": hits["bm25"],
                "bm25_share": pa.array(shares, pa.float32()),
                "signature": found["signature"],
            }
        )

    def _stories(
        self, queries: Sequence[Query], numbers: list[int], k: int, depth: int
    ) -> pa.Table:
        hits = self._top(queries, numbers, depth)
        owners = hits["query"].to_numpy()
        found = self._documents.take(hits["document"])
        arrival = found["crawled_at"].cast(pa.int64()).fill_null(0).to_numpy()
        earliest = best_stories(owners, signature_matrix(found["signature"]), arrival, k)[1]
        short = np.bincount(owners[earliest], minlength=len(queries)) < k
        short &= np.bincount(owners, minlength=len(queries)) == depth
        stories = hits.take(earliest[~short[owners[earliest]]])
        if not short.any():
            return stories
        deeper = self._stories(queries, np.flatnonzero(short).tolist(), k, 4 * depth)
        return pa.concat_tables([stories, deeper])

    def _top(self, queries: Sequence[Query], numbers: list[int], depth: int) -> pa.Table:
        rows = []
        for number in numbers:
            top = self._searcher.search(queries[number].lucene, depth)
            for hit in json.loads(_json_writer().writeValueAsString(top))["scoreDocs"]:
                rows.append({"query": number, "document": hit["doc"], "bm25": hit["score"]})
        return pa.Table.from_pylist(rows, HITS)

    def _ceilings(self, queries: Sequence[Query]) -> Any:
        """The score that an article would approach by repeating all of a query's words."""
        total = self._reader.getDocCount(CONTENTS)
        idf = {
            word: math.log((total + 1) / (self._reader.docFreq(lucene_term(word)) + 0.5))
            for word in {word for query in queries for word in query.counts}
        }
        return np.array([sum(idf[w] * n for w, n in q.counts.items()) for q in queries])
