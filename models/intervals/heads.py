"""From the encoder's states to 21 rising quantiles on a log scale, in two ways.

A head is given the states of every layer, the mask, and each token's `stated_sizes`.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from autocast.models.intervals import losses
from autocast.models.intervals.scales import QUANTILES

# The share of training answers below each edge of the bins, which are finer in the tails.
_EDGE_LEVELS = torch.linspace(-6, 6, 49).sigmoid()
# On the log scale: the least width of a bin, and how far an answer is spread over its neighbours.
_NARROWEST_BIN, _SPREAD = 1e-3, 0.1
_ENTROPY_WEIGHT = 3
# What is asked for usually comes last.
_CLOSING_TOKENS = 12
# A size is told to the head as whether it is above or below each of these.
_THRESHOLDS = torch.arange(0, 12, 0.5)
_NUMBER_WIDTH = 128


class PaperHead(nn.Module):
    """DeBERTa's stock head for sequences, on the first token."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        first, last = nn.Linear(width, width), nn.Linear(width, len(QUANTILES))
        for layer in (first, last):
            nn.init.normal_(layer.weight, std=0.02)
            nn.init.zeros_(layer.bias)
        self.layers = nn.Sequential(first, nn.GELU(), nn.Dropout(dropout), last)

    def forward(self, layers: Sequence[Tensor], mask: Tensor, sizes: Tensor) -> Tensor:
        outputs: Tensor = self.layers(layers[-1][:, 0].float())
        return outputs

    def quantiles(self, outputs: Tensor) -> Tensor:
        return losses.paper_quantiles(outputs)


class QuantileHead(nn.Module):
    """Gives a distribution over bins of the answer, from which the quantiles are read.

    Quantiles that are output directly move too slowly to gather on a narrow peak, such as years.
    """

    edges: Tensor
    centre: Tensor
    spread: Tensor

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.number = nn.Linear(width + 3 * len(_THRESHOLDS), _NUMBER_WIDTH)
        self.hidden = nn.Linear(2 * width + _NUMBER_WIDTH, width)
        self.dropout = nn.Dropout(dropout)
        self.last = nn.Linear(width, len(_EDGE_LEVELS) - 1)
        self.register_buffer("edges", torch.zeros(len(_EDGE_LEVELS)))
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("spread", torch.ones(width))

    @torch.no_grad()
    def start_from(self, labels: Tensor, layers: Sequence[Tensor], mask: Tensor) -> None:
        """Give the quantiles of `labels` for every question, and standardise states like these."""
        levels = _EDGE_LEVELS.to(labels)
        self.edges.copy_(labels.quantile(levels) + _NARROWEST_BIN * levels.argsort())
        self.last.weight.zero_()
        self.last.bias.copy_(levels.diff().log())
        states = _mean_of(layers)[mask.bool()]
        self.centre.copy_(states.mean(0))
        self.spread.copy_(states.std(0))

    def forward(self, layers: Sequence[Tensor], mask: Tensor, sizes: Tensor) -> Tensor:
        states = (_mean_of(layers) - self.centre) / self.spread
        is_closing = mask * (mask.flip(1).cumsum(1).flip(1) <= _CLOSING_TOKENS)
        parts = [_sum_over(states, each) / each.sum(1, keepdim=True) for each in (mask, is_closing)]
        hidden = self.hidden(torch.cat([*parts, self._numbers(states, sizes)], dim=1))
        logits: Tensor = self.last(self.dropout(functional.gelu(hidden)))
        return logits

    def quantiles(self, logits: Tensor) -> Tensor:
        """Probability is even within a bin."""
        shares, edges = logits.softmax(1), self.edges.to(logits)
        below = shares.cumsum(1) - shares
        levels = logits.new_tensor(QUANTILES).repeat(len(logits), 1)
        bins = torch.searchsorted(below.detach(), levels) - 1
        # Without the floor, a level that falls in an almost empty bin would swamp the gradient.
        inside = (levels - below.gather(1, bins)) / shares.gather(1, bins).clamp(min=1e-4)
        return edges[bins] + inside * edges.diff()[bins]

    def loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        """Summed over examples. Cross-entropy teaches the bins that hold no quantile yet."""
        below = torch.sigmoid((self.edges[1:-1] - labels[:, None]) / _SPREAD)
        ends = torch.ones_like(labels[:, None])
        targets = below.diff(dim=1, prepend=0 * ends, append=ends)
        entropy = functional.cross_entropy(logits, targets, reduction="sum")
        return losses.quantile_loss(self.quantiles(logits), labels) + _ENTROPY_WEIGHT * entropy

    def _numbers(self, states: Tensor, sizes: Tensor) -> Tensor:
        """Each number in its context: its size, how far below the largest, and among how many."""
        is_number = sizes >= 0
        count = is_number.sum(1, keepdim=True)
        below_largest = sizes.amax(1, keepdim=True) - sizes
        told = torch.stack([sizes, 2 * below_largest, count.expand_as(sizes)], dim=2)
        steps = torch.sigmoid(2 * (told[..., None] - _THRESHOLDS.to(told))).flatten(2)
        read = functional.gelu(self.number(torch.cat([states, steps], dim=2)))
        return _sum_over(read, is_number) / (count + 1).sqrt()


def _mean_of(layers: Sequence[Tensor]) -> Tensor:
    """The last layer alone is suited to the backbone's first task, and says less about sizes."""
    return torch.stack([layer.float() for layer in layers]).mean(0)


def _sum_over(states: Tensor, chosen: Tensor) -> Tensor:
    return (states * chosen[..., None]).sum(1)
