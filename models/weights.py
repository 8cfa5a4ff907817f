"""Tensors in the store, as safetensors files that also carry a JSON record."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow.fs as arrow_fs
import torch
from safetensors import safe_open
from safetensors.torch import save_file

from autocast.common.store import Store

Tensors = dict[str, torch.Tensor]


def save_tensors(
    store: Store, path: str, tensors: Mapping[str, torch.Tensor], record: Mapping[str, Any]
) -> str:
    """Tied tensors are written once, and come back tied."""
    owners: dict[int, str] = {}
    tied = {
        name: owner
        for name, tensor in tensors.items()
        if (owner := owners.setdefault(tensor.data_ptr(), name)) != name
    }
    distinct = {name: tensors[name].detach().cpu().contiguous() for name in owners.values()}
    # One key, because the order of several changes from one write to the next.
    metadata = {"autocast": json.dumps({"record": record, "tied": tied}, sort_keys=True)}
    with store.draft(path) as draft:
        # safetensors would leave a file that only its owner can read.
        draft.file.touch()
        usual_mode = draft.file.stat().st_mode
        save_file(distinct, draft.file, metadata)
        draft.file.chmod(usual_mode)
    return draft.digest


def load_tensors(store: Store, path: str) -> tuple[Tensors, dict[str, Any]]:
    with _local_copy(store, path) as local, safe_open(local, "pt") as file:
        metadata = json.loads(file.metadata()["autocast"])
        tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    tensors |= {name: tensors[owner] for name, owner in metadata["tied"].items()}
    return tensors, metadata["record"]


@contextmanager
def _local_copy(store: Store, path: str) -> Iterator[str]:
    if store.is_local:
        yield store.locate(path)
        return
    with tempfile.TemporaryDirectory() as folder:
        local = str(Path(folder, "tensors"))
        arrow_fs.copy_files(store.locate(path), local, source_filesystem=store.filesystem)
        yield local
