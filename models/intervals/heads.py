"""From the encoder's states to the 21 outputs."""

import math
import re
import statistics

import torch
from torch import Tensor, nn

from autocast.models.intervals.losses import OUTPUTS, outputs_for
from autocast.models.intervals.scales import Floats

_NUMBER = re.compile(r"\d{1,30}(?:,\d{3}){0,9}(?:\.\d+)?")
_SIZES = 5
# Each size is told to the head as whether it is above or below each of these.
_THRESHOLDS = torch.arange(0, 12, 0.5)
# New weights have much further to go than pretrained ones, and share their learning rate.
_GAIN = 4


def stated_sizes(question: str) -> list[float]:
    """On a log scale: how many numbers a question states, and its largest, second, least and mean.

    An encoder that sees numbers as word pieces is slow to learn their size.
    """
    logs = sorted(math.log1p(float(each.replace(",", ""))) for each in _NUMBER.findall(question))
    if not logs:
        return [-1.0] * _SIZES
    return [len(logs), logs[-1], logs[-2:][0], logs[0], statistics.fmean(logs)]


class PaperHead(nn.Module):
    """DeBERTa's stock head for sequences, on the first token."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        first, last = nn.Linear(width, width), nn.Linear(width, OUTPUTS)
        for layer in (first, last):
            nn.init.normal_(layer.weight, std=0.02)
            nn.init.zeros_(layer.bias)
        self.layers = nn.Sequential(first, nn.GELU(), nn.Dropout(dropout), last)

    def forward(self, states: Tensor, mask: Tensor, sizes: Tensor) -> Tensor:
        outputs: Tensor = self.layers(states[:, 0])
        return outputs


class QuantileHead(nn.Module):
    """Reads the mean of the states, and the sizes of the numbers in the question."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.text = nn.Linear(width, width)
        self.sizes = nn.Linear(_SIZES * len(_THRESHOLDS), width, bias=False)
        self.dropout = nn.Dropout(dropout)
        self.last = nn.Linear(width, OUTPUTS)

    @torch.no_grad()
    def start_from(self, quantiles: Floats) -> None:
        """Give these quantiles for every question, until training finds better."""
        self.last.weight.zero_()
        self.last.bias.copy_(outputs_for(torch.tensor(quantiles)) / _GAIN)

    def forward(self, states: Tensor, mask: Tensor, sizes: Tensor) -> Tensor:
        mean = (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
        steps = torch.sigmoid(2 * (sizes[..., None] - _THRESHOLDS.to(sizes.device))).flatten(1)
        hidden = nn.functional.gelu(self.text(mean) + _GAIN * self.sizes(steps))
        outputs: Tensor = _GAIN * self.last(self.dropout(hidden))
        return outputs
