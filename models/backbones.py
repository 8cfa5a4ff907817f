"""Stock transformers backbones: from the hub or a folder, or small and random."""

from __future__ import annotations

from collections.abc import Iterable
from logging import ERROR
from typing import Any

import torch
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers
from transformers import (
    AutoConfig,
    AutoTokenizer,
    GPT2Config,
    GPT2Model,
    T5Config,
    T5ForConditionalGeneration,
)
from transformers.utils import logging

from autocast.common.errors import AutocastError
from autocast.models.devices import attention_kind
from autocast.models.presets import RANDOM, BackboneSettings, ModelSettings
from autocast.models.prompts import CHOICE_LABELS, TRUE_FALSE_LABELS

_RANDOM_WIDTH = 48
_RANDOM_VOCABULARY = 2000
_GPT2_DROPOUTS = ("resid_pdrop", "embd_pdrop", "attn_pdrop")

logging.disable_progress_bar()  # type: ignore[no-untyped-call]


def load_t5(
    settings: ModelSettings, training_text: Iterable[str]
) -> tuple[T5ForConditionalGeneration, Tokenizer]:
    """Only the random backbone reads `training_text`, for its vocabulary."""
    options: dict[str, Any] = {"dropout_rate": settings.dropout}
    options["attn_implementation"] = attention_kind()
    if settings.backbone != RANDOM:
        check_architecture(settings, "t5")
        t5 = load_pretrained(T5ForConditionalGeneration, settings, dtype=torch.float32, **options)
        return t5, load_pretrained(AutoTokenizer, settings).backend_tokenizer
    tokenizer = word_tokenizer(training_text)
    options |= {"vocab_size": tokenizer.get_vocab_size(), "decoder_start_token_id": 0}
    config = T5Config(d_model=_RANDOM_WIDTH, d_kv=12, num_heads=4, d_ff=96, num_layers=1, **options)
    return T5ForConditionalGeneration(config), tokenizer


def load_gpt2(settings: ModelSettings) -> GPT2Model:
    options: dict[str, Any] = dict.fromkeys(_GPT2_DROPOUTS, settings.dropout)
    if settings.backbone == RANDOM:
        options |= {"vocab_size": 1, "bos_token_id": 0, "eos_token_id": 0}
        config = GPT2Config(n_embd=_RANDOM_WIDTH, n_head=4, n_layer=1, **options)
    else:
        check_architecture(settings, "gpt2")
        config = load_pretrained(GPT2Config, settings, **options)
    if settings.steps > config.n_positions:
        raise AutocastError(f"{settings.backbone} takes at most {config.n_positions} steps.")
    if settings.backbone == RANDOM or not settings.pretrained:
        return GPT2Model(config)
    gpt2: GPT2Model = load_pretrained(GPT2Model, settings, config=config, dtype=torch.float32)
    return gpt2


def check_architecture(settings: BackboneSettings, wanted: str) -> None:
    """Given another, transformers would only warn and start from random weights."""
    if (found := load_pretrained(AutoConfig, settings).model_type) != wanted:
        raise AutocastError(f"The backbone {settings.backbone} is a {found}, not a {wanted}.")


def load_pretrained(kind: Any, settings: BackboneSettings, **options: Any) -> Any:
    verbosity = logging.get_verbosity()
    # Transformers would warn that a backbone's own head goes unused, or is not tied.
    logging.set_verbosity(ERROR)
    try:
        return kind.from_pretrained(settings.backbone, **options)
    except (OSError, ValueError) as error:
        raise AutocastError(
            f"The backbone {settings.backbone} cannot be loaded: {str(error).splitlines()[0]} "
            "Name another, or a folder that holds it, with --set backbone=NAME."
        ) from error
    finally:
        logging.set_verbosity(verbosity)


def word_tokenizer(texts: Iterable[str]) -> Tokenizer:
    tokenizer = Tokenizer(models.WordLevel(unk_token="<unk>"))
    tokenizer.normalizer = normalizers.NFKC()
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    # The padding and end tokens get T5's ids.
    trainer = trainers.WordLevelTrainer(
        vocab_size=_RANDOM_VOCABULARY,
        special_tokens=["<pad>", "</s>", "<unk>"],
        show_progress=False,
    )
    tokenizer.train_from_iterator(list(texts), trainer)
    words = tokenizer.get_vocab()
    for label in (*TRUE_FALSE_LABELS, *CHOICE_LABELS):
        words.setdefault(label, len(words))
    tokenizer.model = models.WordLevel(words, unk_token="<unk>")
    tokenizer.add_tokens([label for label in CHOICE_LABELS if len(label) > 1])
    tokenizer.post_processor = processors.TemplateProcessing(
        "$A </s>", special_tokens=[("</s>", 1)]
    )
    return tokenizer
