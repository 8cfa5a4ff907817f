"""The reports' plots, each drawn for `embed_figure`."""

from __future__ import annotations

from collections.abc import Sequence
from math import ceil

import numpy as np
from matplotlib.figure import Figure

from autocast.common.figures import BLUE, GREY, ORANGE
from autocast.models.proficiency import validation
from autocast.models.proficiency.fitting import Fit
from autocast.models.proficiency.forecasts import Indices
from autocast.models.proficiency.information import authors_information, fisher_information
from autocast.models.proficiency.likelihood import (
    PARAMETERS,
    ItemValues,
    Likelihood,
    offsets,
)

MOST_ITEMS = 60
_SHOWN_Y = 9


def item_parameters(figure: Figure, fit: Fit) -> None:
    rows = sorted(fit.item_rows(), key=lambda row: -row["fisher_information"])[:MOST_ITEMS]
    height = 0.8 + 0.17 * len(rows)
    figure.set_figheight(height)
    figure.subplots_adjust(left=0.13, bottom=0.35 / height, top=1 - 0.35 / height)
    titles = "bias b", "log distance d", "log difficulty sigma", "log discrimination a", "log df"
    panels = figure.subplots(1, len(PARAMETERS))
    for axes, name, title in zip(panels, PARAMETERS, titles, strict=True):
        estimates, errors = np.array([(row[name], row[f"{name}_se"]) for row in rows]).T
        axes.errorbar(estimates, range(len(rows)), xerr=1.96 * errors, fmt=".", color=BLUE)
        axes.hlines(
            range(len(rows)), 0, 1, "#eceef0", transform=axes.get_yaxis_transform(), zorder=0
        )
        axes.set(ylim=(len(rows) - 0.5, -0.5), yticks=[], title=title)
    panels[0].set_yticks(range(len(rows)), [_label(row["item"]) for row in rows])


def theta_distribution(figure: Figure, fit: Fit) -> None:
    theta = fit.scores.abilities.theta
    histogram, scatter = figure.subplots(1, 2)
    histogram.hist(theta, bins=min(40, 5 + len(theta) // 10), color=BLUE)
    histogram.set(xlabel="theta", ylabel="forecasters")
    scatter.plot(theta, fit.scores.mean_z, ".", color=BLUE, alpha=0.4, rasterized=True)
    scatter.set(xlabel="theta", ylabel="mean standardised S-score")


def example_forecasters(figure: Figure, fit: Fit) -> None:
    figure.set_figheight(6)
    figure.subplots_adjust(bottom=0.08, top=0.95, hspace=0.3)
    forecasts, y = fit.scores.study.forecasts, fit.scores.study.scaled()
    items = ItemValues(fit.scale.parameters(forecasts.items))
    expected = items.b[forecasts.item] + offsets(forecasts.level) * items.d[forecasts.item]
    panels = figure.subplots(2, 2).ravel()
    for axes, person in zip(panels, _examples(fit), strict=True):
        rows = forecasts.forecaster == person
        column = forecasts.answer[rows] - forecasts.answer[rows][0] + 1
        axes.axhline(0, color=GREY, linewidth=0.8)
        axes.plot(column - 0.15, expected[rows], "_", color=ORANGE, label="expected")
        axes.plot(column + 0.15, y[rows], ".", color=BLUE, markersize=4, label="given")
        outside = int((np.abs(y[rows]) > _SHOWN_Y).sum())
        title = f"{_who(fit, person)}; {outside} out of view"
        axes.set(ylim=(-_SHOWN_Y, _SHOWN_Y), xticks=[], xlabel="answers", ylabel="Y", title=title)
    panels[-1].legend(loc="lower right", ncols=2)


def theta_likelihoods(figure: Figure, fit: Fit) -> None:
    study, axes = fit.scores.study, figure.subplots()
    thetas = fit.scores.abilities.theta
    grid = np.linspace(thetas.min() - 1.5, thetas.max() + 1.5, 200)
    for person in _examples(fit):
        own = study.forecasts.where(study.forecasts.forecaster == person)
        (block,) = fit.scale.blocks(study.using(own))
        items = ItemValues(fit.scale.parameters(own.items))
        loss = -Likelihood(block, items, grid[:, None]).log_density.sum(axis=1)
        axes.plot(grid, loss - loss.min(), label=_who(fit, person))
    axes.set(xlabel="theta", ylabel="negative log-likelihood, less its least")
    axes.legend()


def item_information(figure: Figure, fit: Fit) -> None:
    names, grid = [*fit.scale.items], np.linspace(-4, 4, 81)
    curves, fisher = authors_information(fit.scale, grid), fisher_information(fit.scale)
    best = np.argsort(-fisher)[:MOST_ITEMS]
    integral, bars = figure.subplots(1, 2)
    integral.plot(grid, curves[best].T, color=GREY, linewidth=0.6)
    lines = integral.plot(grid, curves[best[:5]].T)
    integral.set(xlabel="theta", title="The authors' integral over Y from -10 to 10")
    colours = [line.get_color() for line in lines] + [GREY] * (len(best) - len(lines))
    patches = bars.bar(range(1, len(best) + 1), fisher[best], color=colours)
    bars.legend(patches[:5], [_label(names[each]) for each in best[:5]], ncols=2)
    bars.set(xlabel="items, by rank", title="Fisher information, the same at every theta")
    bars.margins(y=0.3)


def correlations(figure: Figure, figures: Sequence[validation.Figure]) -> None:
    rows = ceil(len(figures) / 5)
    figure.set_figheight(2.3 * rows)
    figure.subplots_adjust(
        left=0.06, bottom=0.19 / rows, top=1 - 0.2 / rows, wspace=0.35, hspace=0.6
    )
    for number, each in enumerate(figures, 1):
        axes = figure.add_subplot(rows, 5, number)
        if each.points is not None:
            alpha = 1 if each.n < 100 else 0.3
            axes.plot(*each.points, ".", color=BLUE, alpha=alpha, markersize=4, rasterized=True)
        axes.set_title(f"{each.name}\nr = {each.value:.3f}", fontsize=9)


def _examples(fit: Fit) -> Indices:
    order = np.argsort(fit.scores.abilities.theta)
    return order[[int(share * len(order)) for share in (0.02, 0.25, 0.75, 0.98)]]


def _who(fit: Fit, person: int) -> str:
    name = _label(fit.scores.study.forecasts.forecasters[person])
    return f"Forecaster {name}: theta {fit.scores.abilities.theta[person]:.2f}"


def _label(name: str) -> str:
    """SVG cannot hold control characters."""
    printable = "".join(each if each.isprintable() else " " for each in name)
    return printable if len(printable) <= 16 else f"{printable[:15]}…"
