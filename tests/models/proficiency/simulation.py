"""Synthetic studies drawn from the model, with their true parameters."""

import csv
from dataclasses import dataclass

import numpy as np

from autocast.models.proficiency.forecasts import Forecasts
from autocast.models.proficiency.likelihood import offsets
from autocast.models.proficiency.scoring import forecast_rows
from autocast.models.proficiency.study import Item, Study

LEVELS = (0.05, 0.25, 0.5, 0.75, 0.95)


@dataclass
class Simulation:
    study: Study
    parameters: np.ndarray
    theta: np.ndarray


def simulate(
    people=200, items=8, each=None, df=3.0, levels=LEVELS, waves=1, shared=0.0, lead=0.0, seed=0
):
    """`shared` is the chance that an answer's quantiles have one error between them.

    Every fourth person is in the group "keen", whose mean theta is `lead`.
    """
    random, each = np.random.default_rng(seed), each or items
    centres, spreads = (
        [[0], [-0.5], [-0.5], [-0.3], [np.log(df)]],
        [[1], [0.3], [0.4], [0.2], [0.1]],
    )
    parameters = random.normal(centres, spreads, (5, items))
    is_keen = np.arange(people) % 4 == 0
    theta = random.normal(lead * is_keen)
    answered = np.argsort(random.random((people, items)))[:, :each]
    order = np.argsort(answered)
    item = np.take_along_axis(answered, order, axis=1).reshape(-1, 1)
    wave, person = order.reshape(-1, 1) % waves, np.arange(people).repeat(each)[:, None]
    b, (d, sigma, a, nu) = parameters[0, item], np.exp(parameters[1:, item])
    errors = random.standard_t(nu, (len(item), len(levels)))
    errors = np.where(random.random(item.shape) < shared, errors[:, :1], errors)
    y = b + offsets(np.array(levels)) * d + sigma * np.exp(-a * theta[person]) * errors
    columns = np.broadcast_arrays(person, item, wave, np.array(levels), 10 * item + (item + 1) * y)
    names = [f"p{n}" for n in range(people)], [f"i{n}" for n in range(items)]
    wave_names = [str(n + 1) for n in range(waves)]
    forecasts = Forecasts(*names, wave_names, *(column.ravel() for column in columns))
    described = {name: Item(10.0 * n, 10.0 * n, n + 1.0) for n, name in enumerate(names[1])}
    groups = dict(zip(names[0], np.where(is_keen, "keen", "rest").tolist(), strict=True))
    return Simulation(Study(forecasts, described, groups if lead else {}), parameters, theta)


def write_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return path


def read_csv(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def write_study(study, folder):
    """The paths of the forecasts and of the items."""
    items = [
        {"item": name, "resolution": item.resolution, "hist_sd": item.hist_sd}
        for name, item in study.items.items()
    ]
    forecasts = write_csv(folder / "forecasts.csv", forecast_rows(study.forecasts))
    return forecasts, write_csv(folder / "items.csv", items)
