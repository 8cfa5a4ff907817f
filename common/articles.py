"""Article ids, and fetching articles by id without reading their whole day."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from datetime import date

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from autocast.common.digests import digest_text
from autocast.common.schemas import ARTICLES
from autocast.common.store import Store


def make_article_id(day: date, url: str, text_hash: str) -> str:
    """`text_hash` is `digest_text(text)`."""
    return f"{day}-{digest_text(f'{url} {text_hash}')[:16]}"


def day_of_article(article_id: str) -> date:
    return date.fromisoformat(article_id[:10])


def fetch_articles(store: Store, article_ids: Iterable[str], columns: list[str]) -> pa.Table:
    """`article_id` and `columns` of those articles that are in the store, in id order."""
    by_day = defaultdict(list)
    for article_id in sorted(set(article_ids)):
        by_day[day_of_article(article_id)].append(article_id)
    columns = ["article_id", *columns]
    parts = [part for day, ids in by_day.items() for part in _read_day(store, day, ids, columns)]
    return pa.concat_tables(parts or [ARTICLES.schema.empty_table().select(columns)])


def _read_day(store: Store, day: date, ids: list[str], columns: list[str]) -> list[pa.Table]:
    try:
        file = store.open(ARTICLES.path(day))
    except FileNotFoundError:
        return []
    parts = []
    with file:
        partition = pq.ParquetFile(file)
        for group in range(partition.num_row_groups):
            bounds = partition.metadata.row_group(group).column(0).statistics
            if bounds is None:
                continue
            start = bisect_left(ids, bounds.min)
            if wanted := ids[start : bisect_left(ids, bounds.max + "\0", start)]:
                rows = partition.read_row_group(group, columns, use_threads=False)
                parts.append(rows.filter(pc.is_in(rows["article_id"], pa.array(wanted))))
    return parts
