"""Check every file against the digest that its manifest or release recorded."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace
from functools import partial

from autocast.common import rerank_scores
from autocast.common.errors import AutocastError
from autocast.common.manifests import (
    Manifest,
    read_manifests,
    roll_up,
    stage_names,
    write_manifest,
)
from autocast.common.progress import track
from autocast.common.releases import release_names
from autocast.common.store import Store
from autocast.common.work import Report
from autocast.questions import pseudonyms
from autocast.release.checksums import CHECKSUMS, verify_release
from autocast.release.hydrated import HYDRATION

_FILES_AT_ONCE = 8
# Every other stage locks the top folder that it writes in.
_LOCKS = {rerank_scores.STAGE: "rerank", HYDRATION.name: "corpus", "interval-runs": "intervals"}
_MARKED = "`autocast verify` found it damaged, and the next run of its stage rebuilds it"
_UNSEALED = "it is missing; restore it, or create the release again if that was interrupted"


def verify(store: Store, mark: bool = False) -> list[Report]:
    """A report for each stage and release. `current` counts what is sound; `failed` is damaged.

    With `mark`, damaged units become undone. Releases never change, so they are only checked.
    """
    stages = [_verify_stage(store, stage, mark) for stage in stage_names(store)]
    names = release_names(store)
    releases = [_verify_release(store, name) for name in names]
    releases += [
        Report(f"release {name}", failed={"release.json": _UNSEALED})
        for name in store.names("releases")
        if name not in names and store.exists(f"releases/{name}/{CHECKSUMS}")
    ]
    return [each for each in stages + releases if each.current or each.failed]


def _verify_stage(store: Store, stage: str, mark: bool) -> Report:
    report = Report(stage)
    try:
        manifests = read_manifests(store, stage)
    except AutocastError as error:
        return replace(report, failed={"manifests": str(error)})
    report.failed = {unit: _MARKED for unit, each in manifests.items() if each.error == _MARKED}
    # An unfinished unit vouches for nothing, and `status` shows it.
    finished = [each for each in manifests.values() if each.error is None and each.built.outputs]
    threads = ThreadPoolExecutor(_FILES_AT_ONCE)
    try:
        faults = track(threads.map(partial(_faults, store), finished), stage, len(finished))
        suspects = [manifest for found, manifest in zip(faults, finished, strict=True) if found]
    finally:
        threads.shutdown(cancel_futures=True)
    damaged = _confirm(store, stage, suspects, mark) if suspects else {}
    report.current = len(finished) - len(damaged)
    report.failed |= damaged
    return report


def _faults(store: Store, manifest: Manifest) -> dict[str, str]:
    """By path. An error of the disk or the network is raised, because it is not damage."""
    faults = {}
    for path, digest in manifest.built.outputs.items():
        try:
            if store.digest(path) != digest:
                faults[path] = "has changed"
        except FileNotFoundError:
            faults[path] = "is missing"
    return faults


def _confirm(store: Store, stage: str, suspects: list[Manifest], mark: bool) -> dict[str, str]:
    """Look again, because a run may have been replacing the files while they were read."""
    damaged = {}
    remedy = "marked for rebuilding" if mark else "run `autocast verify --mark`"
    if stage == pseudonyms.STAGE:
        # No build makes the key again, so none would take the mark off.
        mark, remedy = False, "restore it from a copy"
    lock = _LOCKS.get(stage) or min(suspects[0].built.outputs).partition("/")[0]
    with store.lock(lock) if mark else nullcontext():
        manifests = read_manifests(store, stage)
        for manifest in suspects:
            if manifests.get(manifest.unit) == manifest and (faults := _faults(store, manifest)):
                found = ", ".join(f"{path} {fault}" for path, fault in faults.items())
                damaged[manifest.unit] = f"{found}; {remedy}"
                if mark:
                    _mark(store, stage, manifest, list(faults))
        if mark:
            roll_up(store, stage)
    return damaged


def _mark(store: Store, stage: str, manifest: Manifest, paths: list[str]) -> None:
    for path in paths:
        # Training and hydration resume from the files that they find. Others stay, because a
        # damaged partition may hold the only copy of its sound rows.
        if path.startswith("runs/") or stage == HYDRATION.name:
            store.delete(path)
    write_manifest(store, stage, replace(manifest, error=_MARKED))


def _verify_release(store: Store, name: str) -> Report:
    try:
        return replace(verify_release(store, name), stage=f"release {name}")
    except AutocastError as error:
        return Report(f"release {name}", failed={"release.json": str(error)})
