"""Self-contained HTML reports of a fit and of its validation."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

from autocast.common.figures import embed_figure
from autocast.common.pages import render_page
from autocast.models.proficiency import plots
from autocast.models.proficiency.fitting import Fit
from autocast.models.proficiency.information import short_form
from autocast.models.proficiency.scoring import as_rows
from autocast.models.proficiency.validation import Validation

_MOST_FORECASTERS = 200
_CHECKS = {
    "predictor": "Theta (across) and the mean standardised S-score (up), on the same waves.",
    "predicts": "Each score from the predictor waves (across), and the mean standardised S-score "
    "on new items in this wave (up). Higher theta is better; for the others, lower is better.",
    "retest": "The earlier wave (across) and the later (up), fitted separately with a = 1.",
    "split": "Gaps between thetas from random halves of each person's answers, over the gaps "
    "that the standard errors predict. An honest error gives 1.",
    "crowd's": "On items left out of the fit that gave the weights. Lower is better.",
}


@dataclass(frozen=True)
class _Section:
    title: str
    text: str
    plot: str = ""
    rows: Sequence[Mapping[str, Any]] = ()


def fit_report(fit: Fit) -> str:
    ranked = sorted(fit.scores.forecaster_rows(), key=lambda row: -row["theta"])
    sections = [
        _Section(
            "Forecasters",
            "Theta, where higher is better, measures closeness to the expected forecast. The "
            "S-score, where lower is better, measures accuracy against the outcome, and the "
            f"combined score uses both. The table has up to {_MOST_FORECASTERS} forecasters, "
            "by theta; theta.csv has them all.",
            embed_figure(plots.theta_distribution, fit),
            ranked[:_MOST_FORECASTERS],
        ),
        _Section(
            "Item parameters",
            f"Up to {plots.MOST_ITEMS} items, the most informative first. The 95% intervals take "
            "an answer's quantiles to be independent, so they are too narrow where they are not.",
            embed_figure(plots.item_parameters, fit),
        ),
        _Section(
            "Who gets a high theta",
            "Forecasters at the 2nd, 25th, 75th and 98th percentiles. Y is the distance from the "
            "resolution, in historical SDs.",
            embed_figure(plots.example_forecasters, fit),
        ),
        _Section(
            "The likelihood of theta",
            "For the same forecasters, given the item parameters.",
            embed_figure(plots.theta_likelihoods, fit),
        ),
        _Section(
            "Item information",
            "The authors' integral weights every Y alike; in the table it is taken at theta 0. "
            "Fisher information weights each Y by its probability, and ranks the items. The first "
            "n rows are the best short form of n items.",
            embed_figure(plots.item_information, fit),
            short_form(fit.scale),
        ),
    ]
    if len(fit.scale.items) > 2:
        natural = fit.natural_parameters()
        # A fixed a correlates with nothing.
        with np.errstate(invalid="ignore"):
            matrix = np.asarray(np.corrcoef([*natural.values()]))
        rows = as_rows({"": [*natural], **dict(zip(natural, matrix, strict=True))})
        sections.append(_Section("Correlations of item parameters", "Across items.", rows=rows))
    return _page("Forecaster proficiency", fit.describe(), sections)


def validation_report(validation: Validation) -> str:
    sections = []
    for check, grouped in groupby(validation.figures, lambda figure: figure.check):
        figures = list(grouped)
        drawn = [figure for figure in figures if figure.points is not None]
        plot = embed_figure(plots.correlations, drawn) if drawn else ""
        rows = [{k: v for k, v in figure.row().items() if k != "check"} for figure in figures]
        sections.append(
            _Section(check[0].upper() + check[1:], _CHECKS[check.split()[0]], plot, rows)
        )
    return _page("Validation of forecaster proficiency", validation.notes, sections)


def _page(title: str, notes: Sequence[str], sections: Sequence[_Section]) -> str:
    return render_page(__package__, "report.html", title=title, notes=notes, sections=sections)
