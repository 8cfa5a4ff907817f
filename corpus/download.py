"""Stream a file from a source: whole, or with an error. Nothing is written to disk."""

import random
import re
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from pathlib import Path
from queue import Empty, Queue

import pyarrow.fs as arrow_fs
import requests
from urllib3 import exceptions as http_errors
from urllib3.util import Retry

from autocast.common.errors import AutocastError
from autocast.common.http import open_session
from autocast.corpus.settings import CorpusSettings

# Common Crawl throttles with 403 as well as with 429 and 503.
PASSING_STATUSES = {403, 408, 429, 500, 502, 503, 504}
_HTTP_READ_BYTES = 256 << 10
# On S3 each read is a request of its own.
_FILE_READ_BYTES = 8 << 20
_READ_AHEAD_BYTES = 16 << 20
_LONGEST_PAUSE_FACTOR = 8
_LONGEST_RETRY_AFTER_SECONDS = 300
# A source that has never answered is more likely mistyped than busy.
_RETRIES_WITHOUT_AN_ANSWER = 3

Chunks = Generator[bytes, None, None]


class AbsentError(AutocastError):
    """The source says that it has no such file."""


class _Interruption(Exception):
    """A fault that may pass."""

    def __init__(self, cause: object, *, was_answered: bool = True, wait: float = 0) -> None:
        super().__init__(str(cause))
        self.was_answered = was_answered
        self.wait = min(wait, _LONGEST_RETRY_AFTER_SECONDS)


def is_http(source: str) -> bool:
    return source.lower().startswith(("http://", "https://"))


def shown(source: str) -> str:
    """The address without its password and options, for messages."""
    return re.sub(r"(?<=://)[^/]*@|\?.*", "", source).rstrip("/") if "://" in source else source


def open_folder(source: str) -> tuple[arrow_fs.FileSystem, str]:
    """The file system and base path of a source that is a folder or on S3."""
    if "://" not in source:
        return arrow_fs.LocalFileSystem(), str(Path(source).expanduser().resolve())
    if not source.startswith(("s3://", "file://")):
        raise AutocastError(f"The source {shown(source)} must be a folder, https:// or s3://.")
    filesystem, base = arrow_fs.FileSystem.from_uri(source)
    return filesystem, base.rstrip("/")


def download(settings: CorpusSettings, path: str) -> Chunks:
    """The file's bytes, fetched by a thread that keeps a bounded distance ahead of the reader."""
    file = (_HttpFile if is_http(settings.source) else _StoredFile)(settings, path)
    queue: Queue[bytes | Exception | None] = Queue(_READ_AHEAD_BYTES // file.read_bytes)
    abandoned = threading.Event()

    def fetch() -> None:
        try:
            with closing(_with_retries(file, settings)) as chunks:
                for chunk in chunks:
                    queue.put(chunk)
                    if abandoned.is_set():
                        return
            queue.put(None)
        except Exception as error:
            queue.put(error)

    threading.Thread(target=fetch, daemon=True).start()
    try:
        while (item := queue.get()) is not None:
            if isinstance(item, Exception):
                raise item
            yield item
    finally:
        abandoned.set()
        with suppress(Empty):
            queue.get_nowait()


def _with_retries(file: "_HttpFile | _StoredFile", settings: CorpusSettings) -> Chunks:
    position = failures = 0
    has_answered = False
    while True:
        try:
            for chunk in file.read_from(position):
                position, failures, has_answered = position + len(chunk), 0, True
                yield chunk
            return
        except _Interruption as fault:
            has_answered |= fault.was_answered
            if failures >= settings.download_retries or (
                not has_answered and failures >= _RETRIES_WITHOUT_AN_ANSWER
            ):
                raise AutocastError(
                    f"the download of {file.name} stopped at byte {position:,} after "
                    f"{failures + 1} tries ({fault}); check the source and run it again"
                ) from None
            # The jitter keeps workers that were throttled together from returning together.
            factor = min(2**failures, _LONGEST_PAUSE_FACTOR) * random.uniform(1, 1.25)
            time.sleep(max(settings.retry_pause_seconds * factor, fault.wait))
            failures += 1


class _StoredFile:
    read_bytes = _FILE_READ_BYTES

    def __init__(self, settings: CorpusSettings, path: str) -> None:
        self.name = f"{shown(settings.source)}/{path}"
        self._filesystem, base = open_folder(settings.source)
        self._path = f"{base}/{path}"

    def read_from(self, position: int) -> Iterator[bytes]:
        try:
            with self._filesystem.open_input_file(self._path) as file:
                file.seek(position)
                while chunk := file.read(self.read_bytes):
                    yield chunk
        except FileNotFoundError:
            raise AbsentError(f"{self.name} does not exist") from None
        except OSError as error:
            if isinstance(self._filesystem, arrow_fs.LocalFileSystem):
                raise AutocastError(f"{self.name} cannot be read: {error}") from None
            # pyarrow names the S3 error only in its message.
            is_busy = re.search("SLOW_DOWN|THROTTLING|UNAVAILABLE|INTERNAL_FAILURE", str(error))
            raise _Interruption(error, was_answered=bool(is_busy)) from None


class _HttpFile:
    read_bytes = _HTTP_READ_BYTES

    def __init__(self, settings: CorpusSettings, path: str) -> None:
        self.name = f"{shown(settings.source)}/{path}"
        self._url = f"{settings.source.rstrip('/')}/{path}"
        self._timeout = settings.stall_seconds
        self._version: tuple[str | None, int | None] = (None, None)

    def read_from(self, position: int) -> Iterator[bytes]:
        headers = {"Accept-Encoding": "identity"}
        if position:
            headers["Range"] = f"bytes={position}-"
        try:
            with (
                open_session(Retry(0, read=False, respect_retry_after_header=False)) as session,
                session.get(
                    self._url, headers=headers, stream=True, timeout=self._timeout
                ) as reply,
            ):
                yield from self._read_reply(reply, position)
        except requests.ConnectionError as error:
            cause = error.args[0]
            never_connected = isinstance(cause, http_errors.MaxRetryError)
            reason = cause.reason if never_connected else cause
            raise _Interruption(reason, was_answered=not never_connected) from None
        except (requests.Timeout, http_errors.HTTPError) as error:
            raise _Interruption(error) from None

    def _read_reply(self, reply: requests.Response, position: int) -> Iterator[bytes]:
        if reply.status_code == 416 and position and self._version[1] in (None, position):
            return
        self._check_status(reply)
        at, size = self._extent(reply, position)
        # Unlike `read`, `read1` hands over the bytes that arrived before a stall or a reset.
        while chunk := reply.raw.read1(self.read_bytes, decode_content=False):
            # A server may ignore the range and start again.
            if fresh := chunk[max(position - at, 0) :]:
                yield fresh
            at += len(chunk)
        if at < (position if size is None else size):
            raise _Interruption(f"the reply ended at byte {at:,}")
        if size is None and not reply.raw.chunked and at > position:
            # A closed connection does not prove the end. A reply with nothing new does.
            yield from self.read_from(at)

    def _check_status(self, reply: requests.Response) -> None:
        status = f"HTTP {reply.status_code} {reply.reason}"
        if reply.status_code in PASSING_STATUSES:
            wait = 0.0
            with suppress(http_errors.InvalidHeader):
                wait = Retry().get_retry_after(reply.raw) or 0
            raise _Interruption(status, wait=wait)
        if reply.status_code == 404:
            raise AbsentError(f"{self.name} does not exist ({status})")
        if reply.status_code not in (200, 206):
            raise AutocastError(f"{self.name} answered {status}; check the source")

    def _extent(self, reply: requests.Response, position: int) -> tuple[int, int | None]:
        """Where in the file the reply starts, and the file's size if the server tells it."""
        start, size = 0, reply.raw.length_remaining
        if reply.status_code == 206:
            match = re.match(r"bytes (\d+)-\d+/(\d+)?", reply.headers.get("Content-Range", ""))
            if not match or int(match[1]) > position:
                raise _Interruption("the server sent another range than was asked for")
            start, size = int(match[1]), int(match[2]) if match[2] else None
        version = (reply.headers.get("ETag"), size)
        if not position:
            self._version = version
        if any(old and new and old != new for old, new in zip(self._version, version, strict=True)):
            raise AutocastError(f"{self.name} changed during its download; run it again")
        return start, self._version[1] if size is None else size
