"""Settings of retrieval and search."""

import os
from pathlib import Path

from pydantic import Field, PositiveFloat

from autocast.common.settings import Settings


def _default_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "autocast")


class RetrievalSettings(Settings):
    """All that decides which articles are found. The BM25 defaults are Pyserini's."""

    bm25_k1: float = Field(0.9, ge=0, le=100)
    bm25_b: float = Field(0.4, ge=0, le=1)
    hits_per_day: int = Field(10, ge=1, le=1000)
    collapse_copies: bool = True


class CacheSettings(Settings):
    cache_folder: Path = Field(default_factory=_default_cache)
    shard_cache_gb: PositiveFloat = 10
