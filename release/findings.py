"""What an audit finds."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from autocast.common.errors import AutocastError

_ITEMS_SHOWN = 5


@dataclass(frozen=True)
class Finding:
    """The result of one check. One that `blocks` is a leak as soon as it has `items`."""

    check: str
    meaning: str
    blocks: bool
    count: int
    items: list[str]
    detail: str = ""

    @classmethod
    def of(cls, check: str, meaning: str, blocks: bool, items: Iterable[str]) -> Finding:
        ordered = sorted(set(items))
        return cls(check, meaning, blocks, len(ordered), ordered)

    @property
    def is_leak(self) -> bool:
        return self.blocks and self.count > 0

    @property
    def result(self) -> str:
        return "LEAK" if self.is_leak else "note" if self.count else "ok"

    @property
    def summary(self) -> str:
        shown = self.detail or ", ".join(self.items[:_ITEMS_SHOWN])
        more = ", …" if len(self.items) > _ITEMS_SHOWN else ""
        return f"{self.meaning}: {shown}{more}" if shown else self.meaning if self.count else ""


def raise_leaks(findings: Iterable[Finding], verdict: str) -> None:
    if leaks := [f"{f.check} ({f.count:,}): {f.summary}" for f in findings if f.is_leak]:
        raise AutocastError("\n  ".join([verdict, *leaks]))
