"""The order of a day's `retrieved` rows, and how its manifest records it."""

from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from autocast.common.manifests import Built
from autocast.common.schemas import RETRIEVED
from autocast.common.store import Store


def write_ranked(store: Store, day: date, rows: pa.Table, reranker: str | None) -> Built:
    """Rank each question's rows by rerank score if all of them have one, else by BM25, and write.

    `reranker` names what gave the scores. The manifest's `order` is `bm25`, `rerank` or `mixed`.
    """
    if 0 < rows["rerank_score"].null_count < len(rows):
        unfinished = rows["question_id"].filter(rows["rerank_score"].is_null())
        scores = pc.if_else(pc.is_in(rows["question_id"], unfinished), None, rows["rerank_score"])
        rows = rows.drop_columns("rerank_score").append_column("rerank_score", scores)
    rows = rows.sort_by(
        [
            ("question_id", "ascending"),
            ("rerank_score", "descending"),
            ("bm25", "descending"),
            ("article_id", "ascending"),
        ]
    )
    questions = rows["question_id"].combine_chunks().dictionary_encode().indices.to_numpy()
    ranks = np.arange(1, len(rows) + 1) - np.searchsorted(questions, questions)
    columns = {name: rows[name] for name in RETRIEVED.schema.names if name != "rank"}
    table = pa.table(columns | {"rank": ranks}, RETRIEVED.schema)

    unscored = table["rerank_score"].null_count
    order = "bm25" if unscored == len(table) else "mixed" if unscored else "rerank"
    details = {"order": order, "reranker": None if order == "bm25" else reranker}
    path = RETRIEVED.path(day)
    return Built({path: store.write_table(path, table)}, {"rows": len(table)}, details)
