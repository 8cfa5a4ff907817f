"""Text to Lucene queries. Text is only ever analysed into words, never parsed as query syntax."""

from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from autocast.index.jvm import english_analyzer, java, java_string, lucene
from autocast.index.writer import CONTENTS

_QUERIES_KEPT = 20_000


@dataclass(frozen=True)
class Query:
    """A bag of words: how often each stem occurs, and the same for Lucene."""

    counts: dict[str, int]
    lucene: Any


@lru_cache(_QUERIES_KEPT)
def parse_query(text: str) -> Query:
    analyze = java("io.anserini.analysis.AnalyzerUtils").analyze
    words = analyze(english_analyzer(), java_string(text.encode(errors="replace"))).toArray()
    counts = Counter(words)
    lucene("search.IndexSearcher").setMaxClauseCount(2**31 - 1)
    builder = lucene("search.BooleanQuery$Builder")()
    should = lucene("search.BooleanClause$Occur").SHOULD
    for word, count in counts.items():
        query = lucene("search.TermQuery")(lucene_term(word))
        builder.add(lucene("search.BoostQuery")(query, float(count)), should)
    return Query(counts, builder.build())


@lru_cache(10 * _QUERIES_KEPT)
def lucene_term(word: str) -> Any:
    return lucene("index.Term")(CONTENTS, lucene("util.BytesRef")(word.encode()))
