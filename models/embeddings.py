"""A frozen FiD Static's vectors, computed once and kept in the store for later epochs and runs."""

from __future__ import annotations

from collections.abc import Sequence

import torch

from autocast.common.digests import digest_value
from autocast.common.store import Store
from autocast.models.devices import chunks, device, is_main_process, track_on_main, wait_for_others
from autocast.models.evidence import Evidence, Reading
from autocast.models.static import FidStatic
from autocast.models.weights import load_tensors, save_tensors

# A killed run loses at most one file's work.
_READINGS_PER_FILE = 2048


class Embedder:
    """`folder` must be particular to the reader's weights. With None, nothing is stored."""

    def __init__(self, reader: FidStatic, store: Store, folder: str | None) -> None:
        self._reader, self._store, self._folder = reader, store, folder
        self.width = reader.t5.config.d_model
        self._vectors: dict[str, torch.Tensor] = {}
        for name in store.names(folder) if folder else ():
            tensors, record = load_tensors(store, f"{folder}/{name}")
            self._vectors.update(zip(record["keys"], tensors["vectors"], strict=True))
        # All processes must have seen the same files before any of them adds one.
        wait_for_others()

    def embed(self, readings: Sequence[Reading], evidence: Evidence) -> torch.Tensor:
        keys = {reading: digest_value(vars(reading)) for reading in set(readings)}
        if new := sorted(reading for reading, key in keys.items() if key not in self._vectors):
            self._reader.to(device())
            files = chunks(new, _READINGS_PER_FILE)
            for some in track_on_main(files, "embedding days", len(files)):
                vectors = self._reader.embed(some, evidence).to(torch.bfloat16)
                self._keep([keys[reading] for reading in some], vectors, evidence)
            # The device's memory is needed for training.
            self._reader.cpu()
        return torch.stack([self._vectors[keys[reading]] for reading in readings])

    def _keep(self, keys: list[str], vectors: torch.Tensor, evidence: Evidence) -> None:
        self._vectors.update(zip(keys, vectors, strict=True))
        # A vector made without its article must not stand in for it once the text is back.
        if self._folder and is_main_process() and not evidence.missing:
            path = f"{self._folder}/{digest_value(keys)}.safetensors"
            save_tensors(self._store, path, {"vectors": vectors}, {"keys": keys})
