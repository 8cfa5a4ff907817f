"""How much each item tells about theta, and the short form that tells most."""

from __future__ import annotations

from typing import Any

import numpy as np

from autocast.common.errors import AutocastError
from autocast.models.proficiency.forecasts import Floats
from autocast.models.proficiency.likelihood import ItemValues, offsets
from autocast.models.proficiency.scale import Scale
from autocast.models.proficiency.scoring import as_rows

_AUTHORS_RANGE = np.array([-10.0, 10.0])


def fisher_information(scale: Scale) -> Floats:
    """Of a whole answer to each item. It depends on neither theta nor sigma."""
    items = ItemValues(scale.parameters([*scale.items]))
    return np.asarray(_level_counts(scale) * 2 * items.a**2 * items.df / (items.df + 3))


def authors_information(scale: Scale, theta: Floats) -> Floats:
    """Items by thetas: the curvature integrated over Y from -10 to 10, each Y weighted alike."""
    items = ItemValues(scale.parameters([*scale.items]))
    curves = []
    for i, fitted in enumerate(scale.items.values()):
        a, df = items.a[i], items.df[i]
        spread = np.exp(items.log_sigma[i] - a * theta)
        location = items.b[i] + offsets(np.array(fitted.levels)) * items.d[i]
        z = (_AUTHORS_RANGE[:, None, None] - location[:, None]) / spread
        low, high = np.arctan(z / np.sqrt(df)) / np.sqrt(df) - z / (df + z**2)
        curves.append(a**2 * df * (df + 1) * spread * (high - low).sum(axis=0))
    return np.array(curves)


def short_form(scale: Scale, length: int | None = None, theta: float = 0.0) -> list[dict[str, Any]]:
    """The most informative items, best first, with theta's expected error on the form so far."""
    if length is not None and not 0 < length <= len(scale.items):
        raise AutocastError(f"A short form of this scale has 1 to {len(scale.items)} items.")
    fisher = fisher_information(scale)
    inflation = 1 + (_level_counts(scale) - 1) * scale.dependence
    best = np.argsort(-fisher / inflation, kind="stable")[:length]
    variance = (1 + np.cumsum((fisher * inflation)[best])) / (1 + np.cumsum(fisher[best])) ** 2
    names = [*scale.items]
    columns = {
        "item": [names[each] for each in best],
        "fisher_information": fisher[best],
        "authors_information": authors_information(scale, np.array([theta]))[best, 0],
        "se_so_far": np.sqrt(variance),
    }
    return as_rows(columns)


def _level_counts(scale: Scale) -> Floats:
    return np.array([len(fitted.levels) for fitted in scale.items.values()], dtype=float)
