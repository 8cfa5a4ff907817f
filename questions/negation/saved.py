"""What the store remembers about negations: reviewed overrides and the endpoint's answers.

Each file is JSON, `{"format": 1, "entries": {original: entry}}`. No build rewrites them.
"""

import json
import unicodedata
from collections.abc import Mapping
from typing import Any

from autocast.common.errors import AutocastError
from autocast.common.manifests import FORMAT_VERSION, check_format
from autocast.common.store import Store

# An entry is {"negated": text}.
OVERRIDES = "questions/negations/overrides.json"
# An entry is {"model": name, "negated": text}, with null for an answer that failed its check.
ANSWERS = "questions/negations/endpoint.json"

Entries = dict[str, dict[str, Any]]


def key_of(text: str) -> str:
    """Spreadsheets do not keep runs of spaces or line ends."""
    return unicodedata.normalize("NFC", " ".join(text.split()))


def read_entries(store: Store, path: str) -> Entries:
    try:
        document = json.loads(store.read_bytes(path))
        check_format(document["format"], store.locate(path))
        return {text: dict(entry) for text, entry in document["entries"].items()}
    except FileNotFoundError:
        return {}
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise AutocastError(
            f"{store.locate(path)} is damaged ({error}). Restore it, or delete it to do without."
        ) from error


def read_negations(store: Store, path: str) -> dict[str, str]:
    entries = read_entries(store, path)
    return {text: entry["negated"] for text, entry in entries.items() if entry.get("negated")}


def update_entries(store: Store, path: str, changes: Mapping[str, dict[str, Any] | None]) -> None:
    """Set each entry, or remove it where the change is None."""
    with store.lock("questions"):
        old = read_entries(store, path)
        new = {text: entry for text, entry in {**old, **changes}.items() if entry is not None}
        if new != old:
            document = {"format": FORMAT_VERSION, "entries": new}
            store.write_bytes(path, json.dumps(document, indent=1, sort_keys=True).encode())
