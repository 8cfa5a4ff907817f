"""Stand-ins for forecasters, keyed so that a list of a site's members does not unmask them."""

import hmac
import secrets
from functools import cached_property

from autocast.common.digests import digest_bytes
from autocast.common.errors import AutocastError
from autocast.common.manifests import Built, Manifest, Recipe, read_manifests, write_manifest
from autocast.common.store import Store

STAGE = "pseudonyms"
KEY = "questions/pseudonyms.key"


class Pseudonyms:
    """A store's `Pseudonym` function. Its key is made when the first forecaster is met."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def __call__(self, platform: str, user: object) -> str:
        return f"f{hmac.digest(self._key, f'{platform} {user}'.encode(), 'sha256').hex()[:16]}"

    @cached_property
    def _key(self) -> bytes:
        store = self._store
        with store.lock(STAGE):
            recorded = read_manifests(store, STAGE).get("key")
            if recorded is None and not store.exists(KEY):
                store.write_bytes(KEY, secrets.token_hex().encode())
            key = store.read_bytes(KEY) if store.exists(KEY) else b""
            sound = Manifest("key", Recipe(1), Built({KEY: digest_bytes(key)}))
            if recorded and recorded.built != sound.built:
                raise AutocastError(
                    f"{store.locate(KEY)} is missing or has changed. Restore it: under another "
                    "key, the forecasters already stored would each count as two people. To accept "
                    f"that, delete {store.locate(f'manifests/{STAGE}')}."
                )
            if recorded is None:
                write_manifest(store, STAGE, sound)
        return key
