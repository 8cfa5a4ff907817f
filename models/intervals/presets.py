"""The settings of an interval model, and the named presets that fill them in."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from autocast.common.errors import AutocastError
from autocast.models.presets import BackboneSettings, convert_setting

DEFAULT_DATASET = "intervalqa"
DEFAULT_HELD_OUT = 0.2
LOSSES = ("quantile", "paper")
CALIBRATIONS = ("overall", "magnitude", "none")
# The five that people are asked for in the proficiency test.
USUAL_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)


@dataclass(frozen=True)
class IntervalSettings(BackboneSettings):
    """The defaults are the paper's, but for the loss, the scale and the head's rate."""

    epochs: int = 5
    batch_size: int = 100
    micro_batch_size: int = 100
    learning_rate: float = 2e-5
    # New weights have much further to go than pretrained ones. 0 for `learning_rate`.
    head_learning_rate: float = 2e-3
    warmup_steps: int = 0
    weight_decay: float = 0.0
    gradient_clip: float = 0.0
    loss: str = "quantile"
    # Learn sign(x) ln(1 + |x|), or else ln(x) from the positive answers alone.
    signed: bool = True
    question_tokens: int = 128
    # Train on no more questions than this; 0 for all.
    examples: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.loss not in LOSSES:
            raise AutocastError(f"The loss must be {' or '.join(LOSSES)}, not {self.loss}.")
        if not 3 <= self.question_tokens <= 512:
            raise AutocastError("The setting question_tokens must be from 3 to 512.")


PRESETS = {
    "tiny": IntervalSettings(
        epochs=4,
        batch_size=20,
        learning_rate=6e-3,
        head_learning_rate=2e-2,
        bf16=False,
        dropout=0.0,
    ),
    "cpu": IntervalSettings(
        backbone="cross-encoder/nli-deberta-v3-xsmall",
        epochs=1,
        batch_size=32,
        learning_rate=1.5e-4,
        warmup_steps=15,
        gradient_clip=1.0,
        dropout=0.0,
    ),
    **{
        size: IntervalSettings(backbone=f"microsoft/deberta-v3-{size}")
        for size in ("xsmall", "small", "base", "large")
    },
}
# The forecasters have a preset 3b, and DeBERTa-v3 has no size above large.
PRESETS["3b"] = PRESETS["large"]


def resolve_settings(loss: str, preset: str, changes: Mapping[str, Any]) -> IntervalSettings:
    """A preset's settings for one loss. Values in `changes` may be text, as typed."""
    if preset not in PRESETS:
        raise AutocastError(f"There is no preset {preset}. Choose from {', '.join(PRESETS)}.")
    usual = replace(PRESETS[preset], loss=loss)
    if loss == "paper":
        usual = replace(usual, signed=False, head_learning_rate=0.0)
    defaults = {name: value for name, value in asdict(usual).items() if name != "loss"}
    values: dict[str, Any] = {k: convert_setting(k, v, defaults) for k, v in changes.items()}
    return replace(usual, **values)
