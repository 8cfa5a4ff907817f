"""The settings of a run, and the named presets that fill them in."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from datetime import date
from typing import Any

from autocast.common.errors import AutocastError

# A small backbone with random weights and a vocabulary taken from the training text.
RANDOM = "random"
MODELS = ("t5", "fid-static", "fid-temporal", "unifiedqa")
RANKINGS = ("rerank", "bm25")
DEFAULT_PRESET = "base"

# The last day on which each backbone's training text may have been written. T5 read the web
# crawl of April 2019; its instruction-tuned descendants are dated by their publication.
_TEXT_ENDS = {
    "google-t5/t5-": date(2019, 4, 30),
    "openai-community/gpt2": date(2017, 12, 31),
    "allenai/unifiedqa-v2-": date(2022, 2, 28),
    "google/flan-t5-": date(2022, 10, 31),
    RANDOM: date.min,
}
_AT_LEAST_ONE = ("batch_size", "micro_batch_size", "epochs", "passage_tokens", "steps")
# How FiD Static writes its passages. FiD Temporal has no say in that but through its reader.
_PASSAGE_SETTINGS = ("passages", "passage_tokens", "choose_passage", "article_dates")


@dataclass(frozen=True)
class LoopSettings:
    """What the training loop needs to know. The defaults are the paper's for FiD Static."""

    epochs: int = 10
    batch_size: int = 8
    # Examples that one process holds at once. Gradients accumulate up to `batch_size`.
    micro_batch_size: int = 8
    learning_rate: float = 5e-5
    warmup_steps: int = 100
    linear_decay: bool = True
    weight_decay: float = 0.01
    gradient_clip: float = 1.0
    gradient_checkpointing: bool = False
    # Used only where the device computes in it natively.
    bf16: bool = True
    seed: int = 0


@dataclass(frozen=True)
class BackboneSettings(LoopSettings):
    """What every model on a backbone has."""

    backbone: str = RANDOM
    dropout: float = 0.1

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            least = 1 if name in (*_AT_LEAST_ONE, "articles_per_day") else 0
            if isinstance(value, int | float) and not least <= value < math.inf:
                raise AutocastError(f"The setting {name} must be {least} or more, not {value}.")
        if self.dropout >= 1:
            raise AutocastError("The setting dropout must be less than 1.")


@dataclass(frozen=True)
class ModelSettings(BackboneSettings):
    # An ISO day, or "" if it is not known.
    backbone_text_ends: str = ""
    ranking: str = "rerank"
    passages: int = 10
    passage_tokens: int = 512
    # Read the part of each article that best covers the question, rather than its beginning.
    choose_passage: bool = False
    skip_missing_articles: bool = False

    # FiD Temporal only. `reader` names a FiD Static run; "" is that of the same preset and seed.
    reader: str = ""
    steps: int = 128
    articles_per_day: int = 1
    pretrained: bool = True

    # Beyond the paper. The first two are tried on validation, and kept only if they gain there.
    temperature_scaling: bool = True
    twins_sum_to_one: bool = True
    article_dates: bool = True
    number_bins: int = 0
    auxiliary_crowds: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.ranking not in RANKINGS:
            raise AutocastError(f"The setting ranking must be {' or '.join(RANKINGS)}.")
        if self.number_bins == 1:
            raise AutocastError("The setting number_bins must be 0, for none, or 2 or more.")
        try:
            date.fromisoformat(self.backbone_text_ends or str(date.min))
        except ValueError:
            raise AutocastError("Write the setting backbone_text_ends as YYYY-MM-DD.") from None


def _family(static: ModelSettings, zero_shot: str, **temporal: Any) -> dict[str, ModelSettings]:
    constant_rate = replace(static, epochs=5, warmup_steps=0, linear_decay=False)
    return {
        "t5": replace(static, passages=0, micro_batch_size=8, gradient_checkpointing=False),
        "fid-static": static,
        "fid-temporal": replace(constant_rate, micro_batch_size=8, **temporal),
        "unifiedqa": replace(static, backbone=zero_shot, passages=0, passage_tokens=512),
    }


def _paper(size: str, gpt2: str, micro_batch_size: int) -> dict[str, ModelSettings]:
    static = ModelSettings(
        backbone=f"google-t5/t5-{size}",
        micro_batch_size=micro_batch_size,
        gradient_checkpointing=True,
    )
    zero_shot = f"allenai/unifiedqa-v2-t5-{size}-1251000"
    return _family(static, zero_shot, backbone=f"openai-community/{gpt2}")


PRESETS = {
    "tiny": _family(
        ModelSettings(
            epochs=4,
            learning_rate=1.5e-3,
            warmup_steps=0,
            bf16=False,
            dropout=0.0,
            ranking="bm25",
            passages=2,
            passage_tokens=64,
        ),
        RANDOM,
        steps=8,
    ),
    "cpu": _family(
        ModelSettings(
            backbone="google-t5/t5-small",
            epochs=1,
            learning_rate=3e-4,
            warmup_steps=20,
            dropout=0.0,
            ranking="bm25",
            passages=3,
            passage_tokens=128,
            choose_passage=True,
        ),
        "google/flan-t5-small",
        backbone="openai-community/gpt2",
        epochs=1,
        learning_rate=5e-5,
        steps=16,
    ),
    "small": _paper("small", "gpt2", 8),
    "base": _paper("base", "gpt2-medium", 8),
    "large": _paper("large", "gpt2-large", 4),
    "3b": _paper("3b", "gpt2-xl", 1),
}


def resolve_settings(model: str, preset: str, changes: Mapping[str, Any]) -> ModelSettings:
    """A preset's settings for one model. Values in `changes` may be text, as typed."""
    if model not in MODELS:
        raise AutocastError(f"There is no model {model}. Choose from {', '.join(MODELS)}.")
    if preset not in PRESETS:
        raise AutocastError(f"There is no preset {preset}. Choose from {', '.join(PRESETS)}.")
    values = asdict(PRESETS[preset][model])
    values |= {name: convert_setting(name, value, values) for name, value in changes.items()}
    if values["reader"] and (fixed := [name for name in changes if name in _PASSAGE_SETTINGS]):
        raise AutocastError(f"The run named by reader decides {fixed[0]}. Set one or the other.")
    if model == "t5" and values["passages"]:
        raise AutocastError("The model t5 reads no passages. Train fid-static instead.")
    known = (day for name, day in _TEXT_ENDS.items() if values["backbone"].startswith(name))
    values["backbone_text_ends"] = values["backbone_text_ends"] or str(next(known, ""))
    return ModelSettings(**values)


def reader_changes(changes: Mapping[str, Any]) -> dict[str, Any]:
    """Those of FiD Temporal's changed settings that its FiD Static must be trained with."""
    shared = (*_PASSAGE_SETTINGS, "ranking", "skip_missing_articles")
    return {name: value for name, value in changes.items() if name in shared}


def convert_setting(name: str, value: object, defaults: Mapping[str, Any]) -> object:
    if name not in defaults:
        raise AutocastError(f"There is no setting {name}. Choose from {', '.join(defaults)}.")
    kind = type(defaults[name])
    try:
        if kind is bool:
            return {"true": True, "false": False}[str(value).lower()]
        return kind(str(value))
    except (KeyError, ValueError):
        wanted = {bool: "true or false", int: "a whole number", float: "a number"}[kind]
        raise AutocastError(f"The setting {name} takes {wanted}, not {value!r}.") from None
