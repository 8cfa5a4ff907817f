"""The two losses. Each is summed over the examples given, so that parts of a batch add up."""

import torch
from torch import Tensor
from torch.nn.functional import softplus

from autocast.models.intervals.scales import LEVELS, POINT, QUANTILES

_LENGTH_WEIGHT = 0.01


def increments(outputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Ten lower increments, ten upper increments and the point, in the paper's order."""
    return softplus(outputs[:, :POINT]), softplus(outputs[:, POINT:-1]), outputs[:, -1:]


def paper_quantiles(outputs: Tensor) -> Tensor:
    below, above, point = increments(outputs)
    return torch.cat([point - below.cumsum(1).flip(1), point, point + above.cumsum(1)], dim=1)


def quantile_loss(quantiles: Tensor, labels: Tensor) -> Tensor:
    """The pinball loss, weighted as in the interval score, with the point as an 11th interval."""
    levels = quantiles.new_tensor(QUANTILES)
    error = labels[:, None] - quantiles
    pinball = torch.maximum(levels * error, (levels - 1) * error)
    return (pinball / torch.minimum(levels, 1 - levels)).sum() / len(LEVELS)


def hits(outputs: Tensor, labels: Tensor) -> Tensor:
    """For each level, how many of the labels its interval holds."""
    lower, upper = _paper_bounds(*increments(outputs.detach()))
    return ((lower <= labels[:, None]) & (labels[:, None] <= upper)).sum(0)


def paper_loss(outputs: Tensor, labels: Tensor, batch_hits: Tensor, batch_size: int) -> Tensor:
    """The paper's Figure 7. `batch_hits` are the `hits` of the whole batch."""
    # In whole percentages, because 55 of 100 must not fall short of 0.55 by rounding.
    is_short = 100 * batch_hits < batch_hits.new_tensor((100 * LEVELS).round()) * batch_size
    below, above, point = increments(outputs)
    lower, upper = _paper_bounds(below, above, point)
    truth = labels[:, None]
    boundary = (lower - truth).relu() ** 2 + (truth - upper).relu() ** 2
    by_level = torch.where(is_short, boundary, _LENGTH_WEIGHT * (below + above) ** 2)
    loss = (point - truth) ** 2 + by_level.mean(1, keepdim=True)
    return (loss / (1 + truth.abs())).sum()


def _paper_bounds(below: Tensor, above: Tensor, point: Tensor) -> tuple[Tensor, Tensor]:
    """Earlier increments lend a bound their value, and only its own takes the gradient."""
    down, up = (each.detach().cumsum(1) + (each - each.detach()) for each in (below, above))
    return point - down, point + up
