"""Whether each of the paper's presets trains within one GPU's memory, and how fast.

Backbones have their published shapes and random weights, and inputs are random tokens of the
greatest length, so nothing is downloaded or read. The first step warms up and is not timed.
"""

import gc
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
import transformers

from autocast.cli.output import print_rows
from autocast.models.backbones import word_tokenizer
from autocast.models.devices import attention_kind, device
from autocast.models.intervals import presets as interval_presets
from autocast.models.intervals.encoder import V3_ATTENTION
from autocast.models.intervals.network import IntervalNetwork
from autocast.models.loop import fit
from autocast.models.presets import PRESETS, LoopSettings
from autocast.models.static import FidStatic, StaticExample
from autocast.models.temporal import FidTemporal, TemporalExample
from benchmarks.targets import Target

# Width, feed-forward width, layers, heads, and the width of a head.
T5 = {
    "small": (512, 2048, 6, 8, 64),
    "base": (768, 3072, 12, 12, 64),
    "large": (1024, 4096, 24, 16, 64),
    "3b": (1024, 16384, 24, 32, 128),
}
# Width, layers and heads. A feed-forward layer is four times as wide.
GPT2 = {
    "small": (768, 12, 12),
    "base": (1024, 24, 16),
    "large": (1280, 36, 20),
    "3b": (1600, 48, 25),
}
DEBERTA = {
    "xsmall": (384, 12, 6),
    "small": (768, 6, 12),
    "base": (768, 12, 12),
    "large": (1024, 24, 16),
}
_STEPS = 3
_MOST_GB = 80
_QUESTION = {"qtype": "t/f", "choices": ["yes", "no"]}

# A model, one example for it, and its settings.
Trial = tuple[torch.nn.Module, Any, LoopSettings]


def run(data: Path) -> list[Target]:
    if device().type != "cuda":
        raise SystemExit("This benchmark needs an NVIDIA GPU.")
    trials: dict[Callable[[str], Trial], Sequence[str]]
    trials = {fid_static: [*T5], fid_temporal: [*GPT2], intervals: [*DEBERTA]}
    rows, targets = [], []
    for make, presets in trials.items():
        for preset in presets:
            gc.collect()
            torch.cuda.empty_cache()
            torch.cuda.reset_peak_memory_stats()
            rate, name = examples_a_second(*make(preset)), f"{make.__name__} {preset}"
            rows.append({"model": name, "examples a second": f"{rate:.1f}"})
            peak = torch.cuda.max_memory_reserved() / 1e9
            targets.append(Target(f"{name}: peak GB", peak, at_most=_MOST_GB))
    print_rows(rows, False, torch.cuda.get_device_name())
    return targets


def examples_a_second(model: torch.nn.Module, example: Any, settings: LoopSettings) -> float:
    examples, ends = [example] * settings.batch_size, []

    def note_the_time() -> float:
        # Reading the loss has already waited for the device. No epoch beats this score.
        ends.append(time.perf_counter())
        return float("inf")

    fit(model, examples, [0] * len(examples), replace(settings, epochs=_STEPS), note_the_time)
    return (_STEPS - 1) * len(examples) / (ends[-1] - ends[0])


def fid_static(preset: str) -> Trial:
    settings = PRESETS[preset]["fid-static"]
    shape = dict(
        zip(("d_model", "d_ff", "num_layers", "num_heads", "d_kv"), T5[preset], strict=True)
    )
    options: dict[str, Any] = {"decoder_start_token_id": 0, "attn_implementation": attention_kind()}
    with device():
        t5 = transformers.T5ForConditionalGeneration(transformers.T5Config(**shape, **options))
        model = FidStatic(t5, word_tokenizer(()), settings)
    t5.activation_checkpointing_enable()
    passages = torch.randint(t5.config.vocab_size, (settings.passages, settings.passage_tokens))
    return model, StaticExample(_QUESTION, passages.unbind(), [1.0]), settings


def fid_temporal(preset: str) -> Trial:
    """Its reader is left out: the vectors are made first, and it then leaves the device."""
    settings, (width, layers, heads) = PRESETS[preset]["fid-temporal"], GPT2[preset]
    embedder: Any = SimpleNamespace(width=T5[preset][0])
    with device():
        config = transformers.GPT2Config(n_embd=width, n_layer=layers, n_head=heads)
        model = FidTemporal(transformers.GPT2Model(config), embedder, settings)
    model.gpt2.activation_checkpointing_enable()
    steps = torch.randn(settings.steps, embedder.width)
    return model, TemporalExample(_QUESTION, steps, [[1.0]] * settings.steps), settings


def intervals(preset: str) -> Trial:
    settings, (width, layers, heads) = interval_presets.PRESETS[preset], DEBERTA[preset]
    config = transformers.DebertaV2Config(
        hidden_size=width,
        intermediate_size=4 * width,
        num_hidden_layers=layers,
        num_attention_heads=heads,
        **V3_ATTENTION,
    )
    text = "Is it 12 or 30 ? " * settings.question_tokens
    with device():
        model = IntervalNetwork(
            transformers.DebertaV2Model(config), word_tokenizer([text]), settings
        )
    return model, model.examples([text])[0], settings
