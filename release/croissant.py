"""Croissant 1.0 metadata: each file with its checksum, and each table's columns by split."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from autocast.common.releases import Release
from autocast.release.card import Tables

# Readers warn unless every term of the standard's context is there, used or not.
_TERMS = (
    *("citeAs", "column", "equivalentProperty", "extract", "field", "fileProperty", "fileObject"),
    *("fileSet", "format", "includes", "isLiveDataset", "jsonPath", "key", "md5", "parentField"),
    *("path", "recordSet", "references", "regex", "repeated", "replace", "samplingRate"),
    *("separator", "source", "subField", "transform"),
)
_CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    **{term: {"@id": f"cr:{term}", "@type": "@json"} for term in ("data", "examples")},
    **{term: f"cr:{term}" for term in _TERMS},
}
_FORMATS = {"parquet": "application/x-parquet", "json": "application/json"}
_TYPES = {
    pa.types.is_string: "sc:Text",
    pa.types.is_boolean: "sc:Boolean",
    pa.types.is_integer: "sc:Integer",
    pa.types.is_floating: "sc:Float",
    pa.types.is_date: "sc:Date",
    pa.types.is_timestamp: "sc:DateTime",
}


def croissant(release: Release, tables: Tables, sums: Mapping[str, str]) -> dict[str, Any]:
    return {
        "@context": _CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": f"autocast-{release.name}",
        "description": (
            "Forecasting questions with crowd forecasts and pointers to dated news, split at "
            f"{release.cutoff}."
        ),
        "license": "Each source's own terms, which README.md states.",
        "identifier": release.digest,
        # A release never changes.
        "version": "1.0.0",
        "distribution": [
            {
                "@type": "cr:FileObject",
                "@id": file,
                "name": file,
                "contentUrl": file,
                "encodingFormat": _FORMATS[file.rpartition(".")[2]],
                "sha256": sums[file],
            }
            for file in release.description["files"]
        ],
        "recordSet": [
            _record_set(release, f"{table}_{split}", file)
            for table, files in tables.items()
            for split, file in files.items()
        ],
    }


def _record_set(release: Release, name: str, file: str) -> dict[str, Any]:
    with release.store.open(release.path(file)) as opened:
        fields = [_field(name, file, column) for column in pq.read_schema(opened)]
    return {"@type": "cr:RecordSet", "@id": name, "name": name, "field": fields}


def _field(record_set: str, file: str, column: pa.Field) -> dict[str, Any]:
    is_list = pa.types.is_list(column.type)
    kind = column.type.value_type if is_list else column.type
    return {
        "@type": "cr:Field",
        "@id": f"{record_set}/{column.name}",
        "name": column.name,
        "dataType": next(name for fits, name in _TYPES.items() if fits(kind)),
        "source": {"fileObject": {"@id": file}, "extract": {"column": column.name}},
    } | ({"repeated": True} if is_list else {})
