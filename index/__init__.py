"""Lucene shards, search, daily retrieval and reranking."""
