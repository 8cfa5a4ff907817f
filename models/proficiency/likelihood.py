"""The model's likelihood and its derivatives, shared by the fit, the sampler and scoring.

    Y ~ StudentT(df, location b + Q·d, scale sigma·exp(-a·theta))

Item parameters are an array with a column an item, and rows in the order of `PARAMETERS`.
An item's `blur`, usually 0, is added in quadrature to its residuals, to allow for rounding.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.special import digamma, gammaln, ndtri, zeta

from autocast.models.proficiency.forecasts import Floats, Forecasts, Indices, run_starts

PARAMETERS = ("b", "log_d", "log_sigma", "log_a", "log_df")
B, LOG_D, LOG_SIGMA, LOG_A, LOG_DF = range(5)
PRIOR_SD = np.array([5.0, 2.0, 2.0, 0.5, 1.0])
GROUP_PRIOR_SD = 1.0
# A block of this size fits the processor's cache, and bounds the memory in use.
_BLOCK_VALUES = 32_000


def offsets(levels: Floats) -> Floats:
    """Q: -2 to 2 at the levels .05, .25, .5, .75, .95, and linear in the probit elsewhere."""
    probit, quartile, tail = ndtri(levels), ndtri(0.75), ndtri(0.95)
    size = np.abs(probit)
    outer = 1 + (size - quartile) / (tail - quartile)
    return np.asarray(np.sign(probit) * np.where(size <= quartile, size / quartile, outer))


@dataclass(frozen=True)
class Block:
    """All the answers of some consecutive forecasters, as levels by answers arrays.

    `present` is 0 where a short answer is padded. `person` counts from the block's first.
    """

    people: slice
    starts: Indices
    person: Indices
    item: Indices
    count: Floats
    y: Floats
    offset: Floats
    present: Floats
    squared_blur: Floats

    def by_person(self, of_answers: Floats) -> Floats:
        return np.add.reduceat(of_answers, self.starts, axis=-1)


def make_blocks(forecasts: Forecasts, y: Floats, blur: Floats) -> list[Block]:
    person_starts = run_starts(forecasts.forecaster)
    edges = [*person_starts[run_starts(person_starts // _BLOCK_VALUES)], len(y)]
    blocks = []
    for first, end in pairwise(edges):
        answer = forecasts.answer[first:end]
        starts = forecasts.starts[answer[0] : answer[-1] + 1]
        column = answer - answer[0]
        row = np.arange(first, end) - starts[column]
        own = slice(first, end)
        padded = np.zeros((4, row.max() + 1, len(starts)))
        present, squared_blur = np.ones(len(row)), blur[forecasts.item[own]] ** 2
        padded[:, row, column] = y[own], offsets(forecasts.level[own]), present, squared_blur
        person = forecasts.forecaster[starts]
        people = slice(person[0], person[-1] + 1)
        item, count = forecasts.item[starts], padded[2].sum(axis=0)
        blocks.append(Block(people, run_starts(person), person - person[0], item, count, *padded))
    return blocks


class ItemValues:
    """What depends on the items alone, worked out once for all blocks."""

    def __init__(self, parameters: Floats) -> None:
        self.b, self.log_sigma = parameters[B], parameters[LOG_SIGMA]
        self.d, self.a, self.df = np.exp(parameters[[LOG_D, LOG_A, LOG_DF]])
        half = self.df / 2
        # The density's constant, and its two derivatives by log df.
        self.constant = gammaln(half + 0.5) - gammaln(half) - np.log(np.pi * self.df) / 2
        gap = half * (digamma(half + 0.5) - digamma(half))
        self.constant_slope = gap - 0.5
        self.constant_curvature = gap + half**2 * (zeta(2, half + 0.5) - zeta(2, half))


class Likelihood:
    """Of each answer in a block, at `theta`: one for each person, or nodes by people.

    Results end in an axis of answers, and are worked out only when asked for.
    """

    def __init__(self, block: Block, items: ItemValues, theta: Floats) -> None:
        self._block, self._items = block, items
        item = block.item
        self._a, self._d, self._df = items.a[item], items.d[item], items.df[item]
        self._sharpening = self._a * theta.take(block.person, axis=-1)
        self._log_scale = items.log_sigma[item] - self._sharpening
        self._precision = np.exp(-2 * self._log_scale) / self._df
        self._residual = block.y - items.b[item]
        self._residual -= block.offset * self._d
        self._residual *= block.present
        # The density's kernel, 1 + z²/df, is 1 where padded and so adds nothing.
        squared = np.square(self._residual)
        squared += block.squared_blur
        self._kernel = squared * self._precision[..., None, :]
        self._kernel += 1

    @cached_property
    def log_density(self) -> Floats:
        constant = self._items.constant[self._block.item] - self._log_scale
        return np.asarray(self._block.count * constant - (self._df + 1) / 2 * self._log_kernel)

    @cached_property
    def theta_slope(self) -> Floats:
        return np.asarray(-self._a * self._scale_slope)

    @cached_property
    def theta_information(self) -> Floats:
        """Minus the second derivative. It is never negative, so theta has one mode."""
        return np.asarray(2 * self._a**2 * (self._df + 1) * self._outlying_spread)

    @cached_property
    def gradient(self) -> Floats:
        """By the answer's item's five parameters, along the first axis."""
        block, df = self._block, self._df
        pull, offset_pull = self._moments(self._weighted_residual, 2)
        strength = (df + 1) * self._precision
        df_slope = block.count * self._items.constant_slope[block.item]
        df_slope = df_slope + ((df + 1) * self._outlying - df * self._log_kernel) / 2
        return np.stack(
            [
                strength * pull,
                strength * self._d * offset_pull,
                self._scale_slope,
                -self._sharpening * self._scale_slope,
                df_slope,
            ]
        )

    def hessian(self) -> dict[tuple[int, int], Floats]:
        """The upper triangle of the second derivatives by the item's parameters."""
        block, df, d, gradient = self._block, self._df, self._d, self.gradient
        strength = (df + 1) * self._precision
        flattening = 2 * self._precision[..., None, :] * self._weighted_residual**2
        bend = self._moments(flattening - self._weight * block.present, 3)
        twist = self._moments(self._weighted_residual * self._weight, 2)
        spread = (df + 1) * self._outlying_spread
        second = {
            (B, B): strength * bend[0],
            (B, LOG_D): strength * d * bend[1],
            (LOG_D, LOG_D): strength * d**2 * bend[2] + gradient[LOG_D],
            (LOG_SIGMA, LOG_SIGMA): -2 * spread,
            (LOG_SIGMA, LOG_DF): df * self._outlying - spread,
            (LOG_DF, LOG_DF): block.count * self._items.constant_curvature[block.item]
            + df * (self._outlying - self._log_kernel / 2)
            - spread / 2,
        }
        for location, turn in ((B, strength * twist[0]), (LOG_D, strength * d * twist[1])):
            second[location, LOG_SIGMA] = -2 * turn
            second[location, LOG_DF] = df / (df + 1) * gradient[location] - turn
        # log a acts only through the log scale.
        for other in (B, LOG_D, LOG_SIGMA):
            second[other, LOG_A] = -self._sharpening * second[other, LOG_SIGMA]
        second[LOG_A, LOG_A] = gradient[LOG_A] - self._sharpening * second[LOG_SIGMA, LOG_A]
        second[LOG_A, LOG_DF] = -self._sharpening * second[LOG_SIGMA, LOG_DF]
        return second

    def _moments(self, terms: Floats, count: int) -> list[Floats]:
        """Sums over levels of the terms, of the terms times Q, and so on."""
        sums = [terms.sum(axis=-2)]
        for _ in range(1, count):
            terms = terms * self._block.offset
            sums.append(terms.sum(axis=-2))
        return sums

    @cached_property
    def _log_kernel(self) -> Floats:
        return np.asarray(np.log(self._kernel).sum(axis=-2))

    @cached_property
    def _weight(self) -> Floats:
        return np.asarray(1 / self._kernel)

    @cached_property
    def _weighted_residual(self) -> Floats:
        return np.asarray(self._weight * self._residual)

    @cached_property
    def _outlying(self) -> Floats:
        """The sum of 1 - weight, which runs from 0 at the location to 1 far from it."""
        return np.asarray(len(self._block.y) - self._weight.sum(axis=-2))

    @cached_property
    def _outlying_spread(self) -> Floats:
        return np.asarray((self._weight * (1 - self._weight)).sum(axis=-2))

    @cached_property
    def _scale_slope(self) -> Floats:
        return np.asarray((self._df + 1) * self._outlying - self._block.count)
