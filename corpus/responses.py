"""From a WARC response record to the page in it.

CC-NEWS stores bodies de-chunked and inflated, yet its older files keep the headers that say
otherwise. So a header is believed only when the bytes agree.
"""

import re
import zlib
from contextlib import suppress
from datetime import datetime
from io import BytesIO

import pyarrow as pa
from warcio.bufferedreaders import ChunkedDataReader

from autocast.common.days import as_utc
from autocast.corpus.extraction.pages import Page
from autocast.corpus.members import GZIP_MAGIC
from autocast.corpus.records import MAX_RECORD_BYTES, Record, parse_headers

# An earlier time is a crawler's unset clock, and would file the page before it existed.
_FIRST_CRAWL_YEAR = 1991
_MARKUP = re.compile(rb"(\xef\xbb\xbf)?\s*<")
_HTML = re.compile(rb"<(!doctype html|html)", re.IGNORECASE)
_CHUNK_SIZE = re.compile(rb"[0-9a-fA-F]{1,8}(;[^\r\n]*)?\r\n")
_ARROW_CODECS = {"br": "brotli", "zstd": "zstd"}


def target_url(record: Record) -> str:
    # Wget 1.19 put the address in angle brackets.
    return record.headers.get("warc-target-uri", "").strip("<>").replace(" ", "%20")


def read_page(record: Record) -> Page | str:
    """The page, or the reason for dropping the record."""
    if (crawled_at := _crawl_time(record)) is None:
        return "bad_crawl_time"
    if not record.block.startswith(b"HTTP/"):
        return "not_http"
    status, headers, size = parse_headers(record.block)
    if not status.startswith("200"):
        return "http_status"
    body = _unpack(record.block[size:], headers)
    if len(body) > MAX_RECORD_BYTES:
        return "too_large"
    content_type = headers.get("content-type")
    if "html" not in (content_type or "html").lower() and not _is_html(body):
        return "not_html"
    return Page(target_url(record), body, content_type, crawled_at)


def _crawl_time(record: Record) -> datetime | None:
    try:
        moment = as_utc(datetime.fromisoformat(record.headers.get("warc-date", "")))
    except (ValueError, OverflowError):
        return None
    return moment if moment.year >= _FIRST_CRAWL_YEAR else None


def _is_html(body: bytes) -> bool:
    """Feeds quote whole pages, so only a body that opens as HTML overrules its header."""
    opening = re.sub(rb"^(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?", b"", body[:1024])
    return bool(_HTML.match(opening))


def _unpack(body: bytes, headers: dict[str, str]) -> bytes:
    if "chunked" in headers.get("transfer-encoding", "").lower() and _CHUNK_SIZE.match(body):
        body = ChunkedDataReader(BytesIO(body)).read()
    if _MARKUP.match(body):
        return body
    encoding = (
        "gzip" if body.startswith(GZIP_MAGIC) else headers.get("content-encoding", "").lower()
    )
    limit = MAX_RECORD_BYTES + 1
    if encoding in _ARROW_CODECS:
        with suppress(OSError):
            stream = pa.CompressedInputStream(pa.BufferReader(body), _ARROW_CODECS[encoding])
            return bytes(stream.read(limit))
    elif encoding in ("gzip", "deflate"):
        # 47 takes a gzip or a zlib wrapper. Some servers send "deflate" with neither.
        for window_bits in (47, -15) if encoding == "deflate" else (47,):
            with suppress(zlib.error):
                return zlib.decompressobj(window_bits).decompress(body, limit) or body
    return body
