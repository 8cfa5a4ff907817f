"""The dataset card. Its header tells Hugging Face's `datasets` which files make which split."""

from __future__ import annotations

from collections.abc import Mapping
from importlib.resources import files
from typing import Any

import pyarrow.parquet as pq
from jinja2 import Environment, StrictUndefined

from autocast.common.releases import NEWS_TEXT, POINTERS, SPLITS, Release, table_file
from autocast.release.findings import Finding

# A table's name, to its files by split.
Tables = Mapping[str, Mapping[str, str]]

_FOLDERS = {"questions": "data"} | {name: name for name in ("versions", "crowd", "candidates")}


def tables_with_rows(release: Release) -> Tables:
    """`datasets` refuses a whole table if one of its listed splits is empty."""
    tables = {
        name: {split: table_file(folder, split) for split in SPLITS}
        for name, folder in _FOLDERS.items()
    } | {"pointers": {"articles": POINTERS}, "text": {"articles": NEWS_TEXT}}
    filled = {
        name: {split: file for split, file in splits.items() if _has_rows(release, file)}
        for name, splits in tables.items()
    }
    return {name: splits for name, splits in filled.items() if splits}


def _has_rows(release: Release, file: str) -> bool:
    if file not in release.description["files"]:
        return False
    with release.store.open(release.path(file)) as opened:
        return bool(pq.read_metadata(opened).num_rows)


def dataset_card(
    release: Release, tables: Tables, provenance: Mapping[str, Any], findings: list[Finding]
) -> str:
    markdown = Environment(
        undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True
    )
    markdown.filters["count"] = "{:,}".format
    template = markdown.from_string((files(__package__) / "card.txt").read_text("utf-8"))
    return template.render(
        release.description,
        name=release.name,
        tables=tables,
        platforms=provenance["questions_by_platform"],
        findings=findings,
    )
