"""Manifests: the store's only record of what is done.

A worker writes one small file per unit. `roll_up` folds a stage's small files into one, so that
reading 50,000 manifests opens one file. A small file is always newer than the roll-up.
"""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from autocast.common.errors import AutocastError
from autocast.common.store import Store

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Recipe:
    """All that decides a unit's output. Values must come back from JSON unchanged."""

    version: int
    settings: dict[str, Any] = field(default_factory=dict)
    inputs: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Built:
    """What a unit wrote: digests by store path, counts by name, and notes for later stages."""

    outputs: dict[str, str] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Manifest:
    """A unit's last finished build, and the error of a later attempt if that did not finish."""

    unit: str
    recipe: Recipe | None = None
    built: Built = field(default_factory=Built)
    error: str | None = None

    def is_current(self, recipe: Recipe) -> bool:
        return self.error is None and self.recipe == recipe


def check_format(found: int, what: str) -> None:
    if found > FORMAT_VERSION:
        raise AutocastError(
            f"{what} has format {found}, and this Autocast reads up to {FORMAT_VERSION}. "
            "Upgrade Autocast."
        )


def read_manifests(store: Store, stage: str) -> dict[str, Manifest]:
    """Every manifest of a stage, by unit."""
    # Small files first: one that a concurrent roll-up deletes is then in the file read next.
    recent = _read_files(store, _unit_paths(store, stage))
    return _read_files(store, [_roll_up_path(stage)]) | recent


def write_manifest(store: Store, stage: str, manifest: Manifest) -> None:
    path = f"manifests/{stage}/{quote(manifest.unit, safe='')}.json"
    store.write_bytes(path, _encode({manifest.unit: manifest}))


def roll_up(store: Store, stage: str) -> None:
    """Fold the small files into the roll-up. The caller holds the stage's lock."""
    if paths := _unit_paths(store, stage):
        manifests = _read_files(store, [_roll_up_path(stage), *paths])
        store.write_bytes(_roll_up_path(stage), _encode(manifests))
        for path in paths:
            store.delete(path)


def _roll_up_path(stage: str) -> str:
    return f"manifests/{stage}.json"


def _unit_paths(store: Store, stage: str) -> list[str]:
    names = store.names(f"manifests/{stage}")
    return [f"manifests/{stage}/{name}" for name in names if name.endswith(".json")]


def _read_files(store: Store, paths: list[str]) -> dict[str, Manifest]:
    manifests: dict[str, Manifest] = {}
    for path in paths:
        try:
            with suppress(FileNotFoundError):
                manifests |= _decode(store.read_bytes(path), store.locate(path))
        except (ValueError, KeyError, TypeError) as error:
            raise AutocastError(
                f"The manifest {store.locate(path)} is damaged ({error}). "
                "Restore it, or delete it to have its work done again."
            ) from error
    return manifests


def _encode(manifests: dict[str, Manifest]) -> bytes:
    units = {
        unit: {
            "recipe": manifest.recipe and vars(manifest.recipe),
            "built": vars(manifest.built),
            "error": manifest.error,
        }
        for unit, manifest in manifests.items()
    }
    return json.dumps({"format": FORMAT_VERSION, "units": units}, sort_keys=True).encode()


def _decode(data: bytes, where: str) -> dict[str, Manifest]:
    document = json.loads(data)
    check_format(document["format"], where)
    return {
        unit: Manifest(
            unit,
            entry["recipe"] and Recipe(**entry["recipe"]),
            Built(**entry["built"]),
            entry["error"],
        )
        for unit, entry in document["units"].items()
    }
