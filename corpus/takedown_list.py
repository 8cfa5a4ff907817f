"""The durable list of pages and hosts whose text must not be stored."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from autocast.common.errors import AutocastError
from autocast.common.manifests import FORMAT_VERSION, check_format
from autocast.common.store import Store
from autocast.corpus.addresses import host_of, is_under, names_a_page, page_key, parse_host

_PATH = "corpus/takedowns.json"


@dataclass(frozen=True)
class Takedowns:
    """For each host or page key, the days whose partitions held it when it was taken down.

    None stands for a takedown that has not yet searched the store.
    """

    days: dict[str, list[str] | None] = field(default_factory=dict)

    @classmethod
    def read(cls, store: Store) -> Takedowns:
        try:
            document = json.loads(store.read_bytes(_PATH))
            check_format(document["format"], store.locate(_PATH))
            return cls(document["targets"])
        except FileNotFoundError:
            return cls()
        except (ValueError, KeyError, TypeError) as error:
            raise AutocastError(
                f"The takedown list {store.locate(_PATH)} is damaged ({error}). Restore it."
            ) from None

    def write(self, store: Store) -> None:
        document = {"format": FORMAT_VERSION, "targets": self.days}
        store.write_bytes(_PATH, json.dumps(document, indent=1, sort_keys=True).encode())

    def matching(self, url: str, host: str) -> list[str]:
        """The targets that cover a page."""
        if not is_under(host, self._sites):
            return []
        labels = ["www", *host.split(".")]
        names = [page_key(url), *(".".join(labels[start:]) for start in range(len(labels)))]
        return [name for name in names if name in self.days]

    def covers(self, rows: pa.Table) -> pa.Array:
        """For each row, by its `url` and `host`, whether it is taken down."""
        hosts = [
            host for host in pc.unique(rows["host"]).to_pylist() if is_under(host, self._sites)
        ]
        suspects = pc.is_in(rows["host"], pa.array(hosts, pa.string())).combine_chunks()
        pages = rows.select(["url", "host"]).filter(suspects).to_pylist()
        verdicts = pa.array([bool(self.matching(**page)) for page in pages], pa.bool_())
        return pc.replace_with_mask(suspects, suspects, verdicts)

    @cached_property
    def _sites(self) -> set[str]:
        return {target.partition("/")[0] for target in self.days}


def parse_target(address: str) -> str:
    """A page's key, which has a slash, or a host, which has none."""
    address = address.strip()
    try:
        target = page_key(address) if names_a_page(address) else parse_host(address)
        if "." not in host_of(target):
            raise ValueError("a host has a dot in it")
    except ValueError as error:
        raise AutocastError(
            f"{address!r} is neither a URL nor a host such as news.example ({error})."
        ) from None
    return target
