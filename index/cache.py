"""Lucene reads only local files, so shards in S3 pass through a cache of bounded size."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from autocast.common.digests import digest_file, digest_value
from autocast.common.errors import AutocastError
from autocast.common.store import Store
from autocast.index.settings import CacheSettings
from autocast.index.shards import Shard, shard_folder


@contextmanager
def local_folder(store: Store, shard: Shard) -> Iterator[Path]:
    """A folder that holds the shard. Open its files inside the block: later it may be evicted."""
    if store.is_local:
        yield Path(store.locate(shard_folder(shard.day)))
        return
    from filelock import FileLock

    settings = CacheSettings.load()
    cache = settings.cache_folder.expanduser() / "shards"
    cache.mkdir(parents=True, exist_ok=True)
    # Named by content, so a rebuilt shard never meets its old copy.
    folder = cache / digest_value(shard.files)
    with FileLock(cache.with_suffix(".lock")):
        if not folder.exists():
            _download(store, shard, cache / "incoming").rename(folder)
            _evict(cache, settings.shard_cache_gb * 1e9, keep=folder)
        os.utime(folder)
        yield folder


def _download(store: Store, shard: Shard, folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for path, digest in shard.files.items():
        file = folder / Path(path).name
        with store.open(path) as source, file.open("wb") as target:
            shutil.copyfileobj(source, target, 8 << 20)
        if digest_file(file) != digest:
            raise AutocastError(
                f"{store.locate(path)} is not the file that was indexed. If the index was being "
                "built, run this again; otherwise run `autocast verify`."
            )
    return folder


def _evict(cache: Path, limit: float, keep: Path) -> None:
    """Remove the least recently used shards until the rest fit."""
    sizes = {each: sum(file.stat().st_size for file in each.iterdir()) for each in cache.iterdir()}
    excess = sum(sizes.values()) - limit
    for folder in sorted(sizes.keys() - {keep}, key=lambda folder: folder.stat().st_mtime):
        if excess <= 0:
            return
        # Renamed first, so that a crash cannot leave half a shard under a valid name.
        shutil.rmtree(folder.rename(cache / "incoming"))
        excess -= sizes[folder]
