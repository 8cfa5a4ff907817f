"""SQL over the store's tables."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.dataset as ds

from autocast.common.errors import AutocastError
from autocast.common.manifests import check_store
from autocast.common.schemas import TABLES, DailyTable, Table
from autocast.common.store import Store

_DAY = pa.field("day", pa.date32())


def connect(store: Store) -> duckdb.DuckDBPyConnection:
    """A DuckDB connection, in UTC, on which every table of the store is a view."""
    check_store(store)
    # Arrow does the reading, because DuckDB would download an extension to reach S3.
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    connection.execute("SET TimeZone = 'UTC'")
    for table in TABLES:
        connection.register(table.name, _dataset(store, table))
    return connection


def query(store: Store, sql: str) -> Iterator[dict[str, Any]]:
    """Stream the rows of a query."""
    with connect(store) as connection, _explaining():
        if (result := connection.sql(sql)) is not None:
            # Selecting again gives repeated column names a suffix, which keeps them apart.
            for batch in result.select("*").to_arrow_reader(10_000):
                yield from batch.to_pylist()


@contextmanager
def _explaining() -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        tables = ", ".join(table.name for table in TABLES)
        raise AutocastError(f"{error}\nThe tables are {tables}.") from None
    except (OSError, OverflowError) as error:
        # Once rows are flowing, DuckDB's errors come through Arrow.
        raise AutocastError(f"The query failed: {error}") from None


def _dataset(store: Store, table: Table | DailyTable) -> ds.Dataset:
    if isinstance(table, Table):
        paths = [store.locate(table.path)] if store.exists(table.path) else []
        return ds.dataset(paths, table.schema, "parquet", store.filesystem)
    schema = table.schema.insert(1, _DAY)
    source = store.locate(table.folder) if store.exists(table.folder) else []
    days = ds.partitioning(pa.schema([_DAY]), flavor="hive")
    return ds.dataset(source, schema, "parquet", store.filesystem, days)
