"""Join the crowd points of a question's records into one series."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date

import numpy as np
from numpy.typing import NDArray

from autocast.questions.cultivate.consensus import rebuild_consensus
from autocast.questions.layout import Layout
from autocast.questions.records import WITHHELD, Crowd, Forecast, Record
from autocast.questions.scales import Scale

_BEST_FIRST = ("published", "rebuilt", "snapshot")
_DAY = 86_400_000_000
# A series that stopped longer than this before the close no longer shows what the crowd believed.
_DAYS_CARRIED = 366
# Sources round probabilities to whole percents.
_ROUNDING = 0.02

SetAsideFor = Callable[[Record, str], None]


def merge_forecasts(
    records: Sequence[Record], layout: Layout, set_aside: SetAsideFor
) -> list[Forecast]:
    """Each individual forecast once, in time order, with the stored columns as its keys."""
    merged = {}
    columns = [str(index) for index in range(layout.width)]
    for record in reversed(records):
        alike: dict[tuple[str, ...], list[Forecast]] = defaultdict(list)
        for forecast in record.forecasts:
            shares = forecast.probabilities
            if shares and all(0 <= share <= 1 for share in shares.values()):
                alike[tuple(shares)].append(forecast)
            else:
                set_aside(record, "an individual forecast is not between 0 and 1")
        for labels, listed in alike.items():
            values = np.array([list(each.probabilities.values()) for each in listed], np.float64)
            try:
                rows = np.nan_to_num(_in_stored_order(values, labels, record, layout)).tolist()
            except ValueError as error:
                set_aside(record, f"individual forecasts are left out: {error}")
                continue
            for each, row in zip(listed, rows, strict=True):
                moment, forecaster = each.forecast_at, each.forecaster
                merged[moment, forecaster] = Forecast(
                    forecaster, moment, dict(zip(columns, row, strict=True))
                )
    return [merged[key] for key in sorted(merged)]


def merge_crowds(
    records: Sequence[Record], forecasts: Sequence[Forecast], layout: Layout, set_aside: SetAsideFor
) -> Crowd | None:
    """One series in time order, from records best first. `forecasts` may stand in for one.

    Methods differ, so a series that wove them together would zigzag. The fullest is kept whole, and
    the others add only what lies before or after it.
    """
    methods: dict[str, list[Crowd]] = defaultdict(list)
    for record in records:
        if record.crowd and len(record.crowd.times):
            try:
                aligned = _aligned(record.crowd, record, layout, set_aside)
            except ValueError as error:
                set_aside(record, f"its crowd is left out: {error}")
            else:
                methods[aligned.method].append(aligned)
    series = [_completed(join_points(parts), layout) for parts in methods.values()]
    if forecasts and not any(each.status == "published" and len(each.times) for each in series):
        series.append(rebuild_consensus(forecasts, list(forecasts[0].probabilities)))
    series = [each for each in series if len(each.times)]
    if not series:
        return WITHHELD if any(record.crowd for record in records) else None
    merged, *others = sorted(
        series, key=lambda each: (_BEST_FIRST.index(each.status), -len(each.times))
    )
    for other in others:
        outside = (other.times < merged.times[0]) | (other.times > merged.times[-1])
        merged = join_points([merged, _chosen(other, outside)])
    return merged


def join_points(parts: Sequence[Crowd]) -> Crowd:
    """Series with the same columns as one, in time order. The earlier part wins a tie."""
    # Within a part, the last word on a moment stands.
    times = np.concatenate([part.times[::-1] for part in parts])
    values = np.concatenate([part.values[::-1] for part in parts])
    moments, first, which = np.unique(times, return_index=True, return_inverse=True)
    joined = values[first]
    if len(moments) < len(times) and np.isnan(joined).any():
        # One moment's choices may be spread over two pages.
        rows, columns = np.nonzero(~np.isnan(values))
        joined[which[rows][::-1], columns[::-1]] = values[rows[::-1], columns[::-1]]
    status = min((part.status for part in parts), key=_BEST_FIRST.index)
    return replace(parts[0], status=status, times=moments, values=joined)


def daily_points(
    crowd: Crowd, span: tuple[date, date], has_ended: bool
) -> tuple[NDArray[np.int64], NDArray[np.intp]]:
    """Days since 1970, and for each the index of the last point made by its end.

    The series of a question that is still open stops with its last point.
    """
    first, last = ((day - date(1970, 1, 1)).days for day in span)
    point_days = crowd.times // _DAY
    stop = min(last, point_days[-1] + (_DAYS_CARRIED if has_ended else 0))
    days = np.arange(max(first, point_days[0]), stop + 1)
    return days, np.searchsorted(point_days, days, side="right") - 1


def _chosen(crowd: Crowd, is_chosen: NDArray[np.bool_] | np.bool_) -> Crowd:
    return replace(crowd, times=crowd.times[is_chosen], values=crowd.values[is_chosen])


def _aligned(crowd: Crowd, record: Record, layout: Layout, set_aside: SetAsideFor) -> Crowd:
    values = crowd.values
    if layout.qtype == "num" and values.shape[1] == 1:
        own = Scale.of(record)
        if own and layout.scale and own != layout.scale:
            values = layout.scale.positions(own.values(np.clip(values, 0, 1)))
        return replace(crowd, values=np.clip(values, 0, 1), labels=())
    unlabelled = (record.choices or layout.choices) if layout.qtype == "mc" else layout.choices[:1]
    is_valid = ~((values < 0) | (values > 1 + 1e-9)).any(axis=1)
    values = _in_stored_order(values, crowd.labels or unlabelled, record, layout)
    aligned = replace(crowd, values=np.minimum(values, 1), labels=())
    if is_valid.all():
        return aligned
    set_aside(record, f"{(~is_valid).sum():,} of its crowd points are not between 0 and 1")
    return _chosen(aligned, is_valid)


def _in_stored_order(
    values: NDArray[np.float64], labels: Sequence[str], record: Record, layout: Layout
) -> NDArray[np.float64]:
    if values.shape[1] != len(labels):
        raise ValueError(f"it has {values.shape[1]} numbers a point, not {len(labels) or 1}")
    if tuple(labels) == layout.choices[: layout.width]:
        return values
    ordered = np.full((len(values), len(layout.choices) or 1), np.nan)
    among = record.choices if set(labels) <= set(record.choices or ()) else labels
    ordered[:, [layout.index_of(label, among) for label in labels]] = values
    if layout.qtype == "t/f":
        return np.where(np.isnan(ordered[:, :1]), 1 - ordered[:, 1:], ordered[:, :1])
    return ordered


def _completed(crowd: Crowd, layout: Layout) -> Crowd:
    """An unstated choice is 0 if the rest add up to 1. Otherwise its last value stands."""
    is_unstated = np.isnan(crowd.values)
    if not is_unstated.any():
        return crowd
    values = crowd.values
    if layout.qtype == "mc":
        is_whole = np.nansum(values, axis=1, keepdims=True) >= 1 - _ROUNDING
        values = np.where(is_unstated & is_whole, 0, values)
        stated_rows = np.where(np.isnan(values), 0, np.arange(len(values))[:, None])
        values = np.take_along_axis(values, np.maximum.accumulate(stated_rows), axis=0)
    return _chosen(replace(crowd, values=values), ~np.isnan(values).any(axis=1))
