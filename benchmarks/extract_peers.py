"""The other extractors, each from a WARC file's bytes to rows of url, date, title and text."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import trafilatura
from resiliparse.extract.html2text import extract_plain_text
from resiliparse.parse.encoding import bytes_to_str, detect_encoding
from warcio import ArchiveIterator

Row = dict[str, Any]


def with_trafilatura(path: Path) -> Iterator[Row]:
    for url, body, crawl_day in _responses(path):
        found = trafilatura.bare_extraction(
            body,
            url=url,
            fast=True,
            with_metadata=True,
            include_comments=False,
            date_extraction_params={
                "original_date": True,
                "extensive_search": True,
                "max_date": crawl_day,
            },
        )
        if found is not None:
            yield {"url": url, "date": found.date, "title": found.title, "text": found.text}


def with_resiliparse(path: Path) -> Iterator[Row]:
    for url, body, _ in _responses(path):
        html = bytes_to_str(body, detect_encoding(body))
        yield {"url": url, "text": extract_plain_text(html, main_content=True, alt_texts=False)}


def _responses(path: Path) -> Iterator[tuple[str, bytes, str]]:
    with path.open("rb") as file:
        for record in ArchiveIterator(file):
            if record.rec_type == "response":
                headers = record.rec_headers
                body = record.content_stream().read()
                yield headers["WARC-Target-URI"], body, headers["WARC-Date"][:10]
