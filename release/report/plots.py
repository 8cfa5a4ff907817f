"""Figures 2, 8 and 9 of the Autocast paper (Zou et al. 2022), for this store."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from math import ceil
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from autocast.common.figures import BLUE, GREY, ORANGE, embed_figure
from autocast.release.report.curves import Curve
from autocast.release.report.questions import HELD_BACK, Question
from autocast.release.report.tables import is_resolved

_MOST_BARS = 48
_MOST_LABELS = 5
# The most days in each bar but the last.
_DURATIONS = {"1 wk": 7, "1 mo": 31, "3 mo": 92, "6 mo": 183, "1 yr": 366, "2 yr": 731}
_CALIBRATION_BINS = 10


def draw_figures(questions: Sequence[Question], curves: Mapping[str, Curve]) -> dict[str, str]:
    """Those of `opened`, `duration` and `calibration` that have anything to show."""
    opened = [question for question in questions if question.row["opened_at"]]
    days = [(q.span[1] - q.span[0]).days + 1 for q in questions if q.span and q.has_ended]
    figures: dict[str, tuple[Callable[[Figure, Any], None], Any]] = {
        "opened": (_opened, opened),
        "duration": (_duration, days),
        "calibration": (_calibration, crowd_calibration(questions, curves)),
    }
    return {name: embed_figure(draw, data) for name, (draw, data) in figures.items() if data}


def crowd_calibration(
    questions: Sequence[Question], curves: Mapping[str, Curve]
) -> dict[str, list[tuple[float, float, int]]]:
    """For each tenth of the probability scale: the mean forecast, the share of yes, the count."""
    settled = [
        (curves[q.id], q.row["answer"] == "yes")
        for q in questions
        if q.row["qtype"] == "t/f" and is_resolved(q) and q.id in curves
    ]
    moments = {
        "Halfway": [(curve.halfway, yes) for curve, yes in settled if curve.halfway is not None],
        "Last day": [(curve.closing, yes) for curve, yes in settled],
    }
    return {name: _binned(*np.array(pairs).T) for name, pairs in moments.items() if pairs}


def _binned(forecasts: np.ndarray, outcomes: np.ndarray) -> list[tuple[float, float, int]]:
    bins = (forecasts * _CALIBRATION_BINS).astype(int).clip(max=_CALIBRATION_BINS - 1)
    members = (bins == number for number in np.unique(bins))
    return [(forecasts[m].mean(), outcomes[m].mean(), int(m.sum())) for m in members]


def _axes(figure: Figure) -> Axes:
    """Small enough to be read on a phone."""
    figure.set_size_inches(3.7, 2.9)
    figure.subplots_adjust(left=0.14, right=0.95, bottom=0.17, top=0.9)
    axes = figure.subplots()
    axes.spines["left"].set_visible(False)
    axes.spines["bottom"].set_color(GREY)
    axes.tick_params(length=0, pad=5, labelcolor="#56606b")
    axes.grid(axis="y", color="#e3e6ea")
    axes.set_axisbelow(True)
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.yaxis.set_major_formatter("{x:,.0f}")
    return axes


def _legend(axes: Axes) -> None:
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, borderpad=0, borderaxespad=0.4,
                handlelength=1, handletextpad=0.5, columnspacing=1)  # fmt: skip


def _opened(figure: Figure, questions: Sequence[Question]) -> None:
    days = np.array([question.row["opened_at"].date() for question in questions], "datetime64[D]")
    for unit, name in (("D", "Day"), ("M", "Month"), ("Y", "Year")):  # noqa: B007
        periods = days.astype(f"datetime64[{unit}]")
        if len(labels := np.arange(periods.min(), periods.max() + 1)) <= _MOST_BARS:
            break
    labels = labels[-_MOST_BARS:]
    places = (periods - labels[0]).astype(int).clip(0)
    kinds = np.array([2 if q.row["status"] == HELD_BACK else not is_resolved(q) for q in questions])
    axes, below = _axes(figure), np.zeros(len(labels))
    styles = (("Resolved", BLUE), ("Unresolved", GREY), ("Held back", ORANGE))
    for kind, (label, colour) in enumerate(styles):
        if (counts := np.bincount(places[kinds == kind], minlength=len(labels))).any():
            axes.bar(range(len(labels)), counts, bottom=below, color=colour, label=label)
            below = below + counts
    step = ceil(len(labels) / (_MOST_LABELS - 2 * (unit == "D")))
    axes.set_xticks(range(0, len(labels), step), labels[::step].astype(str))
    axes.set(xlabel=f"{name} opened", ylim=(0, below.max() * 1.05))
    _legend(axes)


def _duration(figure: Figure, days: Sequence[int]) -> None:
    labels = [*_DURATIONS, "more"]
    counts = np.bincount(np.searchsorted([*_DURATIONS.values()], days), minlength=len(labels))
    axes = _axes(figure)
    axes.bar(labels, counts, color=BLUE)
    axes.set_xlabel(f"Time open, up to (median {np.median(days):,.0f} days)")


def _calibration(figure: Figure, moments: Mapping[str, list[tuple[float, float, int]]]) -> None:
    axes = _axes(figure)
    axes.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=1)
    most = max(count for bins in moments.values() for *_, count in bins)
    for name, bins in moments.items():
        forecasts, outcomes, counts = np.array(bins).T
        colour = ORANGE if name == "Halfway" else BLUE
        axes.plot(forecasts, outcomes, color=colour, linewidth=1, label=name)
        axes.scatter(forecasts, outcomes, 6 + 70 * counts / most, colour, clip_on=False, zorder=3)
    ticks = np.linspace(0, 1, 5)
    axes.set(xlabel="Crowd's chance of yes", xticks=ticks, yticks=ticks)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    _legend(axes)
