"""Each search engine's work, run in a process of its own by `index_processes`.

`python -m benchmarks.index_engines FUNCTION ARGUMENT...` prints the function's result as JSON.
Imports are local so that an engine pays only for its own.
"""

import json
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

K = 10
# The JVM needs thousands of queries to warm up, and numba compiles in the first round.
_WARM_ROUNDS, _TIMED_ROUNDS = 8, 3


def _articles(partition: str) -> Iterator[tuple[str, str]]:
    import pyarrow.parquet as pq

    columns = ["article_id", "title", "text"]
    for rows in pq.ParquetFile(partition, pre_buffer=False).iter_batches(
        1000, columns=columns, use_threads=False
    ):
        for article_id, title, text in zip(*rows.to_pydict().values(), strict=True):
            yield article_id, f"{title or ''} {text}"


def write_json_lines(partition: str, folder: str) -> None:
    with Path(folder, "articles.jsonl").open("w") as file:
        for article_id, contents in _articles(partition):
            file.write(json.dumps({"id": article_id, "contents": contents}) + "\n")


def index_tantivy(partition: str, folder: str) -> int:
    import tantivy

    schema = tantivy.SchemaBuilder()
    schema.add_text_field("id", stored=True, tokenizer_name="raw")
    schema.add_text_field("contents", tokenizer_name="english", index_option="freq")
    index = tantivy.Index(schema.build(), folder)
    index.register_tokenizer("english", _tantivy_analyzer())
    writer = index.writer(heap_size=500_000_000, num_threads=1)
    for article_id, contents in _articles(partition):
        writer.add_document(tantivy.Document(id=article_id, contents=contents))
    writer.commit()
    writer.wait_merging_threads()
    index.reload()
    return index.searcher().num_docs


def _tantivy_analyzer() -> Any:
    from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

    words = TextAnalyzerBuilder(Tokenizer.simple()).filter(Filter.lowercase())
    return words.filter(Filter.stopword("english")).filter(Filter.stemmer("english")).build()


def index_bm25s(partition: str, folder: str) -> int:
    import bm25s

    engine = bm25s.BM25(k1=0.9, b=0.4)
    engine.index(_bm25s_tokens([text for _, text in _articles(partition)]), show_progress=False)
    engine.save(folder)
    return engine.scores["num_docs"]


def _bm25s_tokens(texts: list[str]) -> Any:
    import bm25s
    import Stemmer

    return bm25s.tokenize(texts, stemmer=Stemmer.Stemmer("english"), show_progress=False)


def _warm_seconds(search: Callable[[], Any]) -> tuple[float, Any]:
    """The median CPU-seconds of a round once warm, and its result."""
    seconds = []
    for _ in range(_WARM_ROUNDS + _TIMED_ROUNDS):
        started = time.process_time()
        result = search()
        seconds.append(time.process_time() - started)
    return sorted(seconds[_WARM_ROUNDS:])[_TIMED_ROUNDS // 2], result


def search_pyserini(folder: str, *texts: str) -> tuple[float, list[list[tuple[str, float]]]]:
    from pyserini.search.lucene import LuceneSearcher

    searcher, ids = LuceneSearcher(folder), [str(number) for number in range(len(texts))]
    seconds, hits = _warm_seconds(lambda: searcher.batch_search(list(texts), ids, K, threads=1))
    return seconds, [[(hit.docid, hit.score) for hit in hits[each]] for each in ids]


def search_autocast(root: str, *texts: str) -> tuple[float, list[list[tuple[str, float]]]]:
    from autocast.common.schemas import RETRIEVED
    from autocast.common.store import Store
    from autocast.common.work import raise_failures
    from autocast.index.retrieval import retrieve
    from benchmarks.index_data import DAY, ask, forget

    store = Store(root)
    ask(store, texts)

    def search() -> None:
        forget(store, RETRIEVED.stage)
        raise_failures([retrieve(store)])

    seconds, _ = _warm_seconds(search)
    hits: list[list[tuple[str, float]]] = [[] for _ in texts]
    for row in RETRIEVED.read(store, DAY).to_pylist():
        hits[int(row["question_id"])].append((row["article_id"], row["bm25"]))
    return seconds, hits


def search_tantivy(folder: str, *texts: str) -> tuple[float, list[Any]]:
    from tantivy import Index, Occur, Query

    index, analyzer = Index.open(folder), _tantivy_analyzer()
    searcher, schema = index.searcher(), index.schema
    queries = [
        Query.boolean_query(
            [(Occur.Should, Query.term_query(schema, "contents", term, "freq")) for term in terms]
        )
        for terms in map(analyzer.analyze, texts)
    ]
    seconds, hits = _warm_seconds(lambda: [searcher.search(q, K, count=False) for q in queries])
    return seconds, [[score for score, _ in each.hits] for each in hits]


def search_bm25s(folder: str, *texts: str) -> tuple[float, list[Any]]:
    import bm25s

    engine, tokens = bm25s.BM25.load(folder), _bm25s_tokens(list(texts))
    engine.backend = "numba"
    options = {"k": K, "n_threads": 1, "show_progress": False, "backend_selection": "numba"}
    seconds, hits = _warm_seconds(lambda: engine.retrieve(tokens, **options))
    return seconds, hits.scores.tolist()


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
