"""A release's rerank scores, as the models read them. `index.rerank` writes them."""

from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from autocast.common.manifests import read_manifests
from autocast.common.releases import Release, check_name

STAGE = "release-scores"
SCORES = pa.schema(
    [("query_hash", pa.string()), ("article_id", pa.string()), ("rerank_score", pa.float32())]
)


@dataclass(frozen=True)
class Reranking:
    """`settings` name the reranker and what it read. `digest` changes with any score."""

    settings: dict[str, Any]
    digest: str


def scores_path(name: str) -> str:
    return f"runs/rerank/releases/{check_name(name)}.parquet"


def release_reranking(release: Release) -> Reranking | None:
    """The last finished reranking of this release, if there is one."""
    manifest = read_manifests(release.store, STAGE).get(release.name)
    if manifest is None or manifest.error or manifest.recipe is None:
        return None
    if manifest.recipe.inputs["release"] != release.digest:
        return None
    return Reranking(manifest.recipe.settings, manifest.built.outputs[scores_path(release.name)])


def attach_scores(release: Release, candidates: pa.Table) -> pa.Table:
    """The candidates with the release's scores in `rerank_score`; unchanged if it has none.

    They need `query_hash` and `article_id`. An article whose text was gone when the release was
    reranked has no score and is left out. `rank` stays as pinned; `common.pooling` sorts by score.
    """
    if release_reranking(release) is None:
        return candidates
    scored = with_scores(candidates, release.store.read_table(scores_path(release.name)))
    return scored.filter(scored["rerank_score"].is_valid())


def with_scores(rows: pa.Table, scores: pa.Table) -> pa.Table:
    """The rows in their order, with `rerank_score` from `scores`, and null where it has none."""
    column = scores["rerank_score"].take(pc.index_in(pair_keys(rows), pair_keys(scores)))
    if "rerank_score" not in rows.column_names:
        return rows.append_column("rerank_score", column)
    return rows.set_column(rows.column_names.index("rerank_score"), "rerank_score", column)


def pair_keys(rows: pa.Table) -> pa.ChunkedArray:
    return pc.binary_join_element_wise(rows["query_hash"], rows["article_id"], " ")
