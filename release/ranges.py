"""Read single records out of a source's WARC files, without downloading the files."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import requests
from urllib3.exceptions import HTTPError
from urllib3.util import Retry

from autocast.common.errors import AutocastError
from autocast.common.http import open_session
from autocast.corpus.download import PASSING_STATUSES, AbsentError, is_http, open_folder, shown
from autocast.corpus.settings import CorpusSettings

# A file's path in the source, an offset and a length.
ReadRange = Callable[[str, int, int], bytes]

_LONGEST_PAUSE_FACTOR = 8
_RETRIES_WITHOUT_AN_ANSWER = 3
_SKIP_BYTES = 1 << 20


@contextmanager
def open_ranges(settings: CorpusSettings) -> Iterator[ReadRange]:
    if not is_http(settings.source):
        yield partial(_read_stored, settings.source)
        return
    retry = Retry(
        settings.download_retries,
        connect=_RETRIES_WITHOUT_AN_ANSWER,
        other=0,
        status_forcelist=PASSING_STATUSES,
        backoff_factor=settings.retry_pause_seconds,
        backoff_max=settings.retry_pause_seconds * _LONGEST_PAUSE_FACTOR,
        raise_on_status=False,
    )
    with open_session(retry) as session:
        yield partial(_read_http, session, settings)


def _read_stored(source: str, path: str, offset: int, length: int) -> bytes:
    filesystem, base = open_folder(source)
    try:
        with filesystem.open_input_file(f"{base}/{path}") as file:
            return bytes(file.read_at(length, offset)) if offset < file.size() else b""
    except FileNotFoundError:
        raise AbsentError(f"{shown(source)}/{path} does not exist") from None


def _read_http(
    session: requests.Session, settings: CorpusSettings, path: str, offset: int, length: int
) -> bytes:
    name, url = f"{shown(settings.source)}/{path}", f"{settings.source.rstrip('/')}/{path}"
    headers = {"Range": f"bytes={offset}-{offset + length - 1}", "Accept-Encoding": "identity"}
    try:
        with session.get(
            url, headers=headers, stream=True, timeout=settings.stall_seconds
        ) as reply:
            if reply.status_code == 404:
                raise AbsentError(f"{name} does not exist")
            if reply.status_code == 416:
                return b""
            if reply.status_code not in (200, 206):
                raise AutocastError(f"{name} answered HTTP {reply.status_code}; check the source")
            # A server may ignore the range and send the whole file.
            skip = offset if reply.status_code == 200 else 0
            while skip and (chunk := reply.raw.read(min(skip, _SKIP_BYTES))):
                skip -= len(chunk)
            return bytes(reply.raw.read(length))
    except (requests.RequestException, HTTPError) as error:
        # The error's own text holds the address, and that may hold a password.
        raise AutocastError(
            f"{name} could not be read ({type(error).__name__}); check the source and run it again"
        ) from None
