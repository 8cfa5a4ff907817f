"""The files of recovered text, one a day. Releases share them, and takedowns reach them."""

from contextlib import suppress
from dataclasses import replace
from datetime import date

import pyarrow as pa
import pyarrow.compute as pc

from autocast.common.articles import hydrated_days, hydrated_path
from autocast.common.manifests import Manifest, read_manifests, roll_up, write_manifest
from autocast.common.store import Store
from autocast.common.work import Report, Stage
from autocast.corpus.staging import TEXT_GROUP_ROWS
from autocast.corpus.takedown_list import Takedowns

HYDRATION = Stage("hydrate", batch=8)


def add_hydrated(store: Store, day: date, rows: pa.Table) -> str:
    """Add to what other releases have recovered of the day, and return the file's digest."""
    with suppress(FileNotFoundError):
        old = store.read_table(hydrated_path(day))
        are_replaced = pc.is_in(old["article_id"], rows["article_id"].combine_chunks())
        rows = pa.concat_tables([rows, old.filter(pc.invert(are_replaced))])
    return _write(store, day, rows)


def remove_hydrated(store: Store) -> Report:
    """Delete the recovered text that the store's takedowns cover. Hold the corpus's lock."""
    takedowns, manifests = Takedowns.read(store), read_manifests(store, HYDRATION.name)
    report = Report(HYDRATION.name, counts={"removed": 0})
    for day in hydrated_days(store):
        unit = str(day)
        try:
            removed = _remove(store, day, takedowns, manifests.get(unit, Manifest(unit)))
        except FileNotFoundError:
            continue
        except (OSError, ValueError):
            # It may hold the text, and all else in it can be recovered again.
            store.delete(hydrated_path(day))
            report.notes.append(f"{day} was damaged and is deleted. Hydrate its releases again.")
            continue
        if removed:
            report.built.append(unit)
            report.counts["removed"] += removed
        else:
            report.current += 1
    roll_up(store, HYDRATION.name)
    return report


def _remove(store: Store, day: date, takedowns: Takedowns, manifest: Manifest) -> int:
    path = hydrated_path(day)
    covered = takedowns.covers(store.read_table(path, ["url", "host"]))
    if covered.true_count:
        if manifest.built.outputs not in ({}, {path: store.digest(path)}):
            raise ValueError("a new digest would vouch for damaged rows")
        digest = _write(store, day, store.read_table(path).filter(pc.invert(covered)))
        built = replace(manifest.built, outputs={path: digest})
        write_manifest(store, HYDRATION.name, replace(manifest, built=built))
    return int(covered.true_count)


def _write(store: Store, day: date, rows: pa.Table) -> str:
    ordered = rows.sort_by("article_id")
    return store.write_table(hydrated_path(day), ordered, row_group_size=TEXT_GROUP_ROWS)
