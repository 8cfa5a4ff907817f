"""Import articles that were extracted elsewhere."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from autocast.common.digests import digest_file
from autocast.common.errors import AutocastError
from autocast.common.files import naming_faults
from autocast.common.manifests import (
    Built,
    Manifest,
    Recipe,
    read_manifests,
    roll_up,
    write_manifest,
)
from autocast.common.store import Store
from autocast.common.work import Job, Report, Runner, Stage, run_here, run_stage
from autocast.corpus.import_rows import ArticleFile
from autocast.corpus.partitions import update_partitions
from autocast.corpus.settings import CorpusSettings
from autocast.corpus.sightings import IMPORTS
from autocast.corpus.staging import stage_articles
from autocast.corpus.takedown import finish_takedowns

_VERSION = 1
_BAD_ROWS_SHOWN = 10
_TABLE_SUFFIXES = {".parquet", ".pq", ".arrow", ".feather", ".jsonl", ".ndjson", ".json"}
_TABLE_SUFFIXES |= {".csv", ".tsv", ".xlsx", ".xls", ".ods"}
_HUGGING_FACE_METADATA = {"dataset_dict.json", "dataset_info.json", "dataset_infos.json"}


def import_articles(
    store: Store,
    paths: Iterable[str | os.PathLike[str]],
    *,
    trust_claimed_dates: bool = False,
    encoding: str = "utf-8",
    day_first: bool | None = None,
    settings: CorpusSettings | None = None,
    runner: Runner = run_here,
) -> list[Report]:
    """Import tables, or folders of them. A file is known by its content, so a repeat is no work.

    A row is filed by its crawl time. One without is taken only with `trust_claimed_dates`.
    A file with bad rows is among the report's failures, though its other rows are imported.
    """
    settings = settings or CorpusSettings.load()
    passed_over: list[Path] = []
    found = [file for path in paths for file in _find_tables(Path(path), passed_over)]
    files = {f"import-{digest_file(file)}": file for file in reversed(found)}
    options = {"trust": trust_claimed_dates, "encoding": encoding, "day_first": day_first}
    recipe = Recipe(_VERSION, settings.filters() | options)
    jobs = []
    for unit, file in reversed(files.items()):
        table = ArticleFile(file.absolute(), settings, trust_claimed_dates, encoding, day_first)
        jobs.append(Job(unit, recipe, partial(_import_file, store, unit, table)))

    with store.lock("corpus"):
        finish_takedowns(store)
        before = read_manifests(store, IMPORTS)
        report = run_stage(store, Stage(IMPORTS), jobs, runner)
        # A mended file is another unit, so the record of a refusal would stay for ever.
        for unit in report.failed:
            write_manifest(store, IMPORTS, before.get(unit, Manifest(unit)))
        roll_up(store, IMPORTS)
        manifests = read_manifests(store, IMPORTS)
        partitions = update_partitions(store, runner)

    for unit in sorted(files.keys() - report.failed.keys(), key=files.__getitem__):
        if manifests[unit].built.details["bad_rows"]:
            report.failed[unit] = _describe_bad_rows(store, manifests[unit])
    if passed_over:
        names = ", ".join(map(str, passed_over[:_BAD_ROWS_SHOWN]))
        report.notes.append(f"Passed over {len(passed_over):,} not named like a table: {names}")
    report.built = sorted(str(files[unit]) for unit in report.built)
    report.failed = {str(files[unit]): error for unit, error in report.failed.items()}
    return [report, partitions]


def _find_tables(path: Path, passed_over: list[Path]) -> list[Path]:
    if not path.exists():
        raise AutocastError(f"{path} does not exist.")
    if not (tables := list(_walk(path, passed_over)) if path.is_dir() else [path]):
        raise AutocastError(f"{path} holds no Parquet, Arrow, JSON Lines, CSV or spreadsheet file.")
    return tables


def _walk(folder: Path, passed_over: list[Path]) -> Iterator[Path]:
    state = folder / "state.json"
    if state.exists() and (folder / "dataset_info.json").exists():
        # `save_to_disk` lists its shards. Other Arrow files here are caches of the same rows.
        with naming_faults(state):
            shards = json.loads(state.read_bytes()).get("_data_files", [])
        for shard in shards:
            yield from _find_tables(folder / Path(shard["filename"]).name, passed_over)
        return
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "_", "~$")) or path.name in _HUGGING_FACE_METADATA:
            continue
        if path.is_dir():
            yield from _walk(path, passed_over)
        elif Path(path.name.lower().removesuffix(".gz")).suffix in _TABLE_SUFFIXES:
            yield path
        else:
            passed_over.append(path)


def _rejected_path(unit: str) -> str:
    return f"corpus/rejected/{unit}.txt"


def _import_file(store: Store, unit: str, table: ArticleFile) -> Built:
    counts: Counter[str] = Counter()
    shown: list[str] = []
    with store.draft(_rejected_path(unit)) as draft, draft.file.open("w", encoding="utf-8") as log:

        def reject(fault: str) -> None:
            print(fault, file=log)
            if len(shown) < _BAD_ROWS_SHOWN:
                shown.append(fault[:300])

        def articles() -> Iterator[dict[str, object]]:
            yield from table.articles(counts, reject)
            if shown and counts.keys() == {"bad_rows"}:
                raise AutocastError(f"none of its rows is an article; {shown[0]}")

        built = stage_articles(store, unit, articles())
    if not shown:
        store.delete(_rejected_path(unit))
    details = built.details | {"file": table.path.name, "bad_rows": shown}
    return Built(built.outputs, dict(counts), details)


def _describe_bad_rows(store: Store, manifest: Manifest) -> str:
    count, shown = manifest.built.counts["bad_rows"], manifest.built.details["bad_rows"]
    lines = [f"all but {count:,} of its rows were read. Mend or remove these, and import it again:"]
    lines += shown
    if count > len(shown):
        lines.append(f"They are all in {store.locate(_rejected_path(manifest.unit))}")
    return "\n    ".join(lines)
