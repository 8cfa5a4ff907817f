"""Sightings: the text-free record of each article that a WARC or an imported file held."""

import hashlib
import unicodedata
from collections.abc import Iterator
from datetime import date

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from autocast.common.digests import digest_chunks
from autocast.common.schemas import ARTICLES
from autocast.common.store import Store

# The stages whose units have sightings.
WARCS, IMPORTS = "warcs", "imports"

SIGHTINGS_FOLDER = "corpus/sightings"
SIGHTINGS = pa.schema(
    [
        *(column for column in ARTICLES.schema if column.name not in ("title", "text")),
        ("fingerprint", pa.int64()),
        ("content_hash", pa.string()),
    ]
)

_PLAIN_MARKS = {
    "‘": "'",
    "’": "'",
    "“": '"',
    "”": '"',
    "–": "-",
    "—": "-",
    "\xad": "",
    "\u200b": "",
}


def sightings_path(unit: str) -> str:
    return f"{SIGHTINGS_FOLDER}/{unit}.parquet"


def well_formed(text: str) -> str:
    """JSON can hold half of a surrogate pair, which UTF-8 cannot."""
    return text.encode(errors="replace").decode()


def fingerprint(text: str) -> int:
    """Equal for texts that differ only in case, spacing, Unicode form, or quote and dash style.

    Other punctuation counts, because 1.5 is not 15. At 64 bits, two different texts collide on
    about one full day in seven million.
    """
    if not text.isascii():
        for mark, plain in _PLAIN_MARKS.items():
            text = text.replace(mark, plain)
        text = unicodedata.normalize("NFKC", text)
    normalised = b" ".join(text.casefold().encode().split())
    return int.from_bytes(hashlib.sha256(normalised).digest()[:8], signed=True)


def content_hash(title: bytes, text: bytes) -> str:
    return digest_chunks([title, b"\0", text])


def read_days(
    store: Store, path: str, first: date, last: date, columns: list[str]
) -> Iterator[pa.Table]:
    """Stream those rows of a file whose `article_id`, its first column, is of these days.

    The file is closed between row groups, so any number of these can be merged.
    """
    low, high = first.isoformat(), f"{last}~"
    with store.open(path) as file:
        metadata = pq.read_metadata(file)
    for group in range(metadata.num_row_groups):
        ids = metadata.row_group(group).column(0).statistics
        if ids is None or ids.max < low or ids.min > high:
            continue
        is_inside = low <= ids.min and ids.max <= high
        wanted = columns if is_inside or "article_id" in columns else ["article_id", *columns]
        with store.open(path) as file:
            reader = pq.ParquetFile(file, metadata=metadata, pre_buffer=not store.is_local)
            rows = reader.read_row_group(group, wanted, use_threads=False)
        if not is_inside:
            found = rows["article_id"]
            rows = rows.filter(pc.and_(pc.greater_equal(found, low), pc.less(found, high)))
        yield rows.select(columns)
