"""A measured figure beside the bound that it must keep."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from autocast.cli.output import print_rows


@dataclass(frozen=True)
class Target:
    name: str
    measured: float
    at_least: float = -math.inf
    at_most: float = math.inf

    @property
    def is_met(self) -> bool:
        return self.at_least <= self.measured <= self.at_most


def print_targets(targets: Sequence[Target]) -> None:
    rows = [
        {
            "figure": target.name,
            "measured": f"{target.measured:,.3f}",
            "target": (
                f"at least {target.at_least:g}"
                if math.isfinite(target.at_least)
                else f"at most {target.at_most:g}"
            ),
            "result": "met" if target.is_met else "MISSED",
        }
        for target in targets
    ]
    print_rows(rows, as_json=False)
