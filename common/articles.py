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

HYDRATED_FOLDER = "corpus/hydrated"


def make_article_id(day: date, url: str, text_hash: str) -> str:
    """`text_hash` is `digest_text(text)`."""
    return f"{day}-{digest_text(f'{url} {text_hash}')[:16]}"


def day_of_article(article_id: str) -> date:
    return date.fromisoformat(article_id[:10])


def hydrated_path(day: date) -> str:
    """Articles recovered for a release, laid out as a partition. They are never searched."""
    return f"{HYDRATED_FOLDER}/day={day}/articles.parquet"


def hydrated_days(store: Store) -> list[date]:
    """The days that have a folder. Its file may have been deleted."""
    folders = (name for name in store.names(HYDRATED_FOLDER) if name.startswith("day="))
    return [date.fromisoformat(name.removeprefix("day=")) for name in folders]


def fetch_articles(store: Store, article_ids: Iterable[str], columns: list[str]) -> pa.Table:
    """`article_id` and `columns` of those articles that are in the corpus or hydrated, by id."""
    by_day = defaultdict(list)
    for article_id in sorted(set(article_ids)):
        by_day[day_of_article(article_id)].append(article_id)
    columns = ["article_id", *columns]
    parts = [part for day, ids in by_day.items() for part in _read_day(store, day, ids, columns)]
    return pa.concat_tables(parts or [ARTICLES.schema.empty_table().select(columns)])


def _read_day(store: Store, day: date, ids: list[str], columns: list[str]) -> list[pa.Table]:
    parts = _read_file(store, ARTICLES.path(day), ids, columns)
    if sum(map(len, parts)) == len(ids):
        return parts
    found = {each for part in parts for each in part["article_id"].to_pylist()}
    lacking = [each for each in ids if each not in found]
    hydrated = _read_file(store, hydrated_path(day), lacking, columns)
    return [pa.concat_tables(parts + hydrated).sort_by("article_id")] if hydrated else parts


def _read_file(store: Store, path: str, ids: list[str], columns: list[str]) -> list[pa.Table]:
    try:
        file = store.open(path)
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
