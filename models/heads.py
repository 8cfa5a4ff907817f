"""What the trained models share at their output: the number head, and losses by type."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from autocast.common.errors import AutocastError
from autocast.models.cases import Forecast, Question, as_forecast
from autocast.models.runs import QUANTILE_LEVELS


@dataclass(frozen=True)
class Prediction:
    forecast: Forecast
    # 0-1 positions at `QUANTILE_LEVELS`, from a model that has bins.
    quantiles: list[float] | None = None

    def __post_init__(self) -> None:
        if not np.isfinite(self.forecast).all():
            raise AutocastError("The model's output is not a number. Lower learning_rate.")


def choice_prediction(question: Question, logits: torch.Tensor) -> Prediction:
    """`logits` are those of the choices that the question has."""
    return Prediction(as_forecast(question, logits.cpu().double().softmax(-1).tolist()))


class NumberHead(nn.Module):
    """A 0-1 position: through one sigmoid, or as a distribution over equal bins."""

    def __init__(self, width: int, bins: int) -> None:
        super().__init__()
        self.bins = bins
        self.linear = nn.Linear(width, bins or 1)
        nn.init.zeros_(self.linear.bias)

    def losses(self, states: torch.Tensor, positions: Sequence[float]) -> torch.Tensor:
        """Squared error, or its counterpart for a distribution: the ranked probability score."""
        logits: torch.Tensor = self.linear(states)
        targets = torch.tensor(positions, device=states.device)
        if not self.bins:
            return (logits[:, 0].sigmoid() - targets).square()
        edges = torch.arange(1, self.bins + 1, device=states.device) / self.bins
        target_below_edge = (targets[:, None] <= edges).float()
        return (logits.softmax(-1).cumsum(-1) - target_below_edge).square().mean(-1)

    def predict(self, state: torch.Tensor) -> Prediction:
        logits = self.linear(state).cpu().double()
        if not self.bins:
            return Prediction(logits.sigmoid().tolist())
        below_edge = [0.0, *logits.softmax(-1).cumsum(-1).tolist()]
        quantiles = np.interp(QUANTILE_LEVELS, below_edge, np.linspace(0, 1, self.bins + 1))
        # Numbers are scored by absolute error, which the median minimises.
        return Prediction([quantiles[QUANTILE_LEVELS.index(0.5)].item()], quantiles.tolist())
