"""A fitted scale: all that is needed to place new forecasters, stored as `scale.json`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from autocast.common.errors import AutocastError
from autocast.models.proficiency.forecasts import Floats
from autocast.models.proficiency.likelihood import PARAMETERS, Block, make_blocks
from autocast.models.proficiency.sscores import Combination
from autocast.models.proficiency.study import Item, Study

SCALE_FILE = "scale.json"
_FORMAT = 1


@dataclass(frozen=True)
class FittedItem:
    """S-scores sum over `levels`, and are standardised by `s_centre` and `s_spread`."""

    item: Item
    levels: list[float]
    blur: float
    estimates: dict[str, float]
    errors: dict[str, float]
    s_centre: float | None
    s_spread: float | None


@dataclass(frozen=True)
class Scale:
    """`group_means` has the reference group first. `thetas` are the fitted forecasters'."""

    items: dict[str, FittedItem]
    group_means: dict[str, float]
    dependence: float
    combination: Combination
    thetas: dict[str, float]
    format: int = _FORMAT

    def parameters(self, names: Sequence[str]) -> Floats:
        return np.array([[self.items[name].estimates[p] for name in names] for p in PARAMETERS])

    def blocks(self, study: Study) -> list[Block]:
        blur = np.array([self.items[name].blur for name in study.forecasts.items])
        return make_blocks(study.forecasts, study.scaled(), blur)

    def save(self, folder: Path) -> None:
        (folder / SCALE_FILE).write_bytes(msgspec.json.format(msgspec.json.encode(self)))

    @classmethod
    def load(cls, folder: Path) -> Scale:
        path = folder / SCALE_FILE
        if not path.is_file():
            raise AutocastError(f"{folder} has no {SCALE_FILE}. Name the --out folder of a fit.")
        try:
            stored = msgspec.json.decode(path.read_bytes(), type=dict)
            if stored.get("format") != _FORMAT:
                raise AutocastError(f"{path} is in a format that needs a later Autocast.")
            return msgspec.convert(stored, cls)
        except msgspec.DecodeError as error:
            raise AutocastError(f"{path} is damaged ({error}). Fit again.") from None
