"""Manifests: the store's only record of what is done.

A worker writes one small file per unit. `roll_up` folds a stage's small files into one, so that
reading 50,000 manifests opens one file. A small file is always newer than the roll-up.
"""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from urllib.parse import quote

from autocast.common.collector import collector_paused
from autocast.common.errors import AutocastError
from autocast.common.store import Store

FORMAT_VERSION = 1
_STORE_FORMAT = "format.json"

# The content of the last roll-up read of each stage, and its manifests. One command reads a
# stage many times, and 50,000 manifests take half a second to decode.
_decoded: dict[str, tuple[bytes, dict[str, Manifest]]] = {}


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
        if self.recipe is not None and self.recipe.version > recipe.version:
            raise AutocastError(
                f"{self.unit} was built by a later Autocast: its stage has version "
                f"{self.recipe.version} there and {recipe.version} here. Upgrade Autocast."
            )
        return self.error is None and self.recipe == recipe


def check_format(found: int, what: str) -> None:
    if found > FORMAT_VERSION:
        raise AutocastError(
            f"{what} has format {found}, and this Autocast reads up to {FORMAT_VERSION}. "
            "Upgrade Autocast."
        )


def check_store(store: Store) -> int:
    """Refuse a store that a later format has been written to. It covers the files that have no
    version of their own, such as tables. Returns the format, which is 0 in a new store.
    """
    if (data := _read(store, _STORE_FORMAT)) is None:
        return 0
    try:
        found = int(json.loads(data)["format"])
    except (ValueError, KeyError, TypeError) as error:
        raise AutocastError(
            f"{store.locate(_STORE_FORMAT)} is damaged ({error}). Restore it."
        ) from None
    check_format(found, f"The store {store.root}")
    return found


def claim_format(store: Store) -> None:
    """Call before writing, so that no earlier Autocast opens what is written."""
    if check_store(store) < FORMAT_VERSION:
        store.write_bytes(_STORE_FORMAT, json.dumps({"format": FORMAT_VERSION}).encode())


def read_manifests(store: Store, stage: str) -> dict[str, Manifest]:
    """Every manifest of a stage, by unit. Callers share the manifests, so change none."""
    # Small files first: one that a concurrent roll-up deletes is then in the file read next.
    recent = _read_files(store, _unit_paths(store, stage))
    return _read_roll_up(store, stage) | recent


def stage_names(store: Store) -> list[str]:
    """The stages that have left manifests."""
    names = (name for name in store.names("manifests") if not name.startswith("."))
    return sorted({name.removesuffix(".json") for name in names})


def write_manifest(store: Store, stage: str, manifest: Manifest) -> None:
    path = f"manifests/{stage}/{quote(manifest.unit, safe='')}.json"
    store.write_bytes(path, _encode({manifest.unit: manifest}))


def roll_up(store: Store, stage: str) -> None:
    """Fold the small files into the roll-up. The caller holds the stage's lock."""
    if paths := _unit_paths(store, stage):
        manifests = _read_roll_up(store, stage) | _read_files(store, paths)
        store.write_bytes(_roll_up_path(stage), _encode(manifests))
        store.each(store.delete, paths)


def read_memo(store: Store, stage: str, unit: str) -> dict[str, Any]:
    """The details that `write_memo` left, if any."""
    manifest = read_manifests(store, stage).get(unit)
    return dict(manifest.built.details) if manifest else {}


def write_memo(store: Store, stage: str, unit: str, details: dict[str, Any]) -> None:
    """A manifest with no outputs, which only remembers something. The caller holds the lock."""
    write_manifest(store, stage, Manifest(unit, Recipe(1), Built(details=details)))
    roll_up(store, stage)


def _roll_up_path(stage: str) -> str:
    return f"manifests/{stage}.json"


def _unit_paths(store: Store, stage: str) -> list[str]:
    names = store.names(f"manifests/{stage}")
    return [f"manifests/{stage}/{name}" for name in names if name.endswith(".json")]


def _read_roll_up(store: Store, stage: str) -> dict[str, Manifest]:
    path = _roll_up_path(stage)
    if (data := _read(store, path)) is None:
        return {}
    known = _decoded.get(stage)
    if known is None or known[0] != data:
        known = _decoded[stage] = data, _decode(data, store.locate(path))
    return known[1]


def _read_files(store: Store, paths: list[str]) -> dict[str, Manifest]:
    manifests: dict[str, Manifest] = {}
    for path, data in zip(paths, store.each(partial(_read, store), paths), strict=True):
        if data is not None:
            manifests |= _decode(data, store.locate(path))
    return manifests


def _read(store: Store, path: str) -> bytes | None:
    try:
        return store.read_bytes(path)
    except FileNotFoundError:
        return None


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


@collector_paused()
def _decode(data: bytes, where: str) -> dict[str, Manifest]:
    try:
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
    except (ValueError, KeyError, TypeError) as error:
        raise AutocastError(
            f"The manifest {where} is damaged ({error}). "
            "Restore it, or delete it to have its work done again."
        ) from error
