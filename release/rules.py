"""What a release's maker chooses. With the store's tables, it decides every byte."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from datetime import date
from typing import Any

from autocast.common.errors import AutocastError


@dataclass(frozen=True)
class Rules:
    """The cut-off is the first instant of its day; `until` includes its whole day."""

    cutoff: date
    until: date | None = None
    assume_resolved_after: int | None = None
    hold_back: bool = False
    include_text: bool = False
    keep_near_identical: bool = False
    exclude_tests_of: tuple[str, ...] = ()
    exclude_earlier_tests: bool = False

    def __post_init__(self) -> None:
        if self.until is not None and self.until < self.cutoff:
            raise AutocastError(f"--until {self.until} is before --cutoff {self.cutoff}.")
        if not 0 <= (self.assume_resolved_after or 0) <= 36_500:
            raise AutocastError("--assume-resolved-after takes from 0 to 36,500 days.")

    def is_past_until(self, day: date) -> bool:
        return self.until is not None and day > self.until

    def admits_news_of(self, day: date) -> bool:
        """With answers held back, one test question's later news would report how another ended."""
        return day < self.cutoff if self.hold_back else not self.is_past_until(day)

    def as_json(self) -> dict[str, Any]:
        values = asdict(self) | {"exclude_tests_of": sorted(set(self.exclude_tests_of))}
        return {name: str(v) if isinstance(v, date) else v for name, v in values.items()}
