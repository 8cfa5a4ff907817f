"""Settings of retrieval, reranking and the shard cache."""

import os
import re
from pathlib import Path

from pydantic import Field, PositiveFloat

from autocast.common.digests import digest_value
from autocast.common.settings import Settings


def _default_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "autocast")


class RetrievalSettings(Settings):
    """All that decides which articles are found. The BM25 defaults are Pyserini's."""

    bm25_k1: float = Field(0.9, ge=0, le=100)
    bm25_b: float = Field(0.4, ge=0, le=1)
    hits_per_day: int = Field(10, ge=1, le=1000)
    collapse_copies: bool = True


class RerankSettings(Settings):
    """All that decides a pair's score. The defaults are the paper's."""

    reranker: str = Field("cross-encoder/ms-marco-electra-base", min_length=1)
    rerank_tokens: int = Field(512, ge=32)
    rerank_best_passage: bool = False

    @property
    def name(self) -> str:
        """Names the scores in manifests, and their folder in the cache."""
        model = re.sub(r"[^A-Za-z0-9]+", "-", self.reranker)[-60:].strip("-")
        return f"{model}-{digest_value(self.model_dump())[:12]}"


class CacheSettings(Settings):
    cache_folder: Path = Field(default_factory=_default_cache)
    shard_cache_gb: PositiveFloat = 10
