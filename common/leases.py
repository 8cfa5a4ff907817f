"""One writer at a time in an S3 store, whichever machine it is on.

A lease is a small object that names its holder. It is taken, renewed and given back only by
conditional writes, and its age is read from the server's clock alone.
"""

from __future__ import annotations

import json
import logging
import random
import socket
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from botocore.session import get_session

from autocast.common.errors import AutocastError

logger = logging.getLogger(__name__)

LEASE_SECONDS = 60.0
_RENEWALS_PER_LEASE = 12
# Another writer came first. AWS answers 409 to a close race, and 404 if the object was deleted.
_LOST_RACE = (404, 409, 412)


@dataclass(frozen=True)
class _State:
    etag: str | None = None
    holder: str | None = None
    # The share of its term that has passed since the lease was renewed.
    spent: float = 0


@dataclass(frozen=True)
class Lease:
    """One holder's claim. It pickles, so that the holder's workers can check it too."""

    root: str
    name: str
    holder: str

    def confirm(self) -> None:
        """Call before each write. Half of the term is then left for the write to land."""
        state = self._read()
        if state.holder != self.holder or state.spent > 0.5:
            raise AutocastError(
                f"This run no longer holds the lock on {self.name} in {self.root}, so it has "
                "stopped writing. Run it again."
            )

    def _take(self) -> bool:
        state = self._read()
        # It is already ours if the answer to an earlier try was lost.
        is_free = state.holder in (None, self.holder) or state.spent > 1
        return is_free and self._write(state, self.holder)

    def _pass_to(self, holder: str | None) -> None:
        if (state := self._read()).holder == self.holder:
            self._write(state, holder)

    def _read(self) -> _State:
        if (reply := self._call("get_object", (404,))) is None:
            return _State()
        now = parsedate_to_datetime(reply["ResponseMetadata"]["HTTPHeaders"]["date"])
        notes = reply["Metadata"]
        reply["Body"].close()
        age = (now - reply["LastModified"]).total_seconds()
        return _State(reply["ETag"], notes.get("holder"), age / float(notes.get("seconds", 1)))

    def _write(self, seen: _State, holder: str | None) -> bool:
        notes = {"holder": holder, "seconds": str(LEASE_SECONDS)} if holder else {}
        # An ETag is a hash of the body, and no two writes may share one.
        body = json.dumps(notes | {"write": uuid.uuid4().hex}).encode()
        condition = {"IfMatch": seen.etag} if seen.etag else {"IfNoneMatch": "*"}
        return bool(self._call("put_object", _LOST_RACE, Body=body, Metadata=notes, **condition))

    def _call(self, method: str, harmless: tuple[int, ...], **arguments: Any) -> Any:
        address = urlsplit(self.root)
        key = f"{unquote(address.path).rstrip('/')}/locks/{self.name}.json".lstrip("/")
        try:
            return getattr(_client(address.query), method)(
                Bucket=address.netloc, Key=key, **arguments
            )
        except (BotoCoreError, ClientError) as error:
            if isinstance(error, ClientError):
                status = error.response["ResponseMetadata"]["HTTPStatusCode"]
                if status in harmless and error.response["Error"].get("Code") != "NoSuchBucket":
                    return None
            raise OSError(f"The lock on {self.name} in {self.root} failed: {error}") from None


@contextmanager
def hold_lease(root: str, name: str, on_wait: Callable[[], None]) -> Iterator[Lease]:
    """Wait for the lease, and renew it from a thread until the block ends."""
    host = socket.gethostname().encode("ascii", "replace").decode()
    lease = Lease(root, name, f"{host}-{uuid.uuid4().hex}")
    pause, ended = LEASE_SECONDS / _RENEWALS_PER_LEASE, threading.Event()

    def renew() -> None:
        while not ended.wait(pause):
            # If an outage lasts, `confirm` stops the writes.
            with suppress(OSError):
                lease._pass_to(lease.holder)

    if not lease._take():
        on_wait()
        while not lease._take():
            time.sleep(random.uniform(0, pause))
    renewing = threading.Thread(target=renew, daemon=True)
    renewing.start()
    try:
        yield lease
    finally:
        ended.set()
        renewing.join()
        try:
            lease._pass_to(None)
        except OSError as error:
            logger.warning("%s It is free again within %.0f seconds.", error, LEASE_SECONDS)


@cache
def _client(query: str) -> Any:
    """A client for the server that Arrow reaches with the same options."""
    options = dict(parse_qsl(query))
    endpoint = options.get("endpoint_override")
    if endpoint and "://" not in endpoint:
        endpoint = f"{options.get('scheme', 'https')}://{endpoint}"
    config = Config(
        connect_timeout=5,
        read_timeout=10,
        retries={"mode": "standard"},
        # Other servers than Amazon's often lack the newer checksums.
        request_checksum_calculation="when_required",
    )
    return get_session().create_client(
        "s3", region_name=options.get("region"), endpoint_url=endpoint, config=config
    )
