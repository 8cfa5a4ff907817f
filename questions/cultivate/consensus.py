"""The consensus of a Cultivate Labs site, rebuilt from individual forecasts."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from itertools import islice

import numpy as np

from autocast.questions.records import Crowd, Forecast

MEAN_SINCE = datetime(2022, 8, 19, tzinfo=UTC)
_RECENT_PERCENT = 40


def rebuild_consensus(forecasts: Iterable[Forecast], labels: Sequence[str]) -> Crowd:
    """A point at each time that someone forecast, from what had been forecast by then.

    By Good Judgment Open's rule, each person's latest forecast stands and the newest 40% of those
    count: by their median until `MEAN_SINCE`, and by their mean from then on. `labels` are keys of
    `Forecast.probabilities`. One that a forecast lacks was not on offer, and counts as 0.
    """
    # Overlapping pages repeat forecasts. Neither their order nor the pseudonyms' key may show.
    ordered = sorted(
        {
            (each.forecast_at, tuple(each.probabilities.get(x, 0) for x in labels), each.forecaster)
            for each in forecasts
        }
    )
    rows = np.array([row for _, row, _ in ordered], np.float64)
    standing: dict[str, int] = {}
    points = {}
    for position, (moment, _, forecaster) in enumerate(ordered):
        standing.pop(forecaster, None)
        standing[forecaster] = position
        counted = -(-len(standing) * _RECENT_PERCENT // 100)
        recent = rows[list(islice(reversed(standing.values()), counted))]
        centre = np.median(recent, axis=0) if moment < MEAN_SINCE else recent.mean(axis=0)
        if len(labels) == 1:
            points[moment] = centre.tolist()
        elif total := centre.sum():
            # Medians need not add up to 1, and where no two people agree they are all 0.
            points[moment] = (centre / total).tolist()
    return Crowd.of("rebuilt", points.items(), labels, "newest 40%")
