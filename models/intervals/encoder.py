"""The stock DeBERTa-v3 encoder, with two savings that leave its results as they are."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from tokenizers import Tokenizer, processors
from torch import Tensor, nn
from transformers import AutoTokenizer, DebertaV2Config, DebertaV2Model
from transformers.models.deberta_v2.modeling_deberta_v2 import DisentangledSelfAttention

from autocast.models.backbones import check_architecture, load_pretrained, word_tokenizer
from autocast.models.intervals.presets import IntervalSettings
from autocast.models.presets import RANDOM

V3_ATTENTION: dict[str, Any] = {
    "relative_attention": True,
    "position_buckets": 256,
    "pos_att_type": ["p2c", "c2p"],
    "position_biased_input": False,
    "share_att_key": True,
}
_RANDOM_SHAPE: dict[str, Any] = V3_ATTENTION | {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_attention_heads": 2,
    "num_hidden_layers": 1,
}


def load_encoder(
    settings: IntervalSettings, training_text: Iterable[str]
) -> tuple[DebertaV2Model, Tokenizer]:
    """Only the random backbone reads `training_text`, for its vocabulary."""
    options: dict[str, Any] = dict.fromkeys(
        ("hidden_dropout_prob", "attention_probs_dropout_prob"), settings.dropout
    )
    if settings.backbone == RANDOM:
        tokenizer = word_tokenizer(training_text)
        tokenizer.post_processor = processors.TemplateProcessing(
            "</s> $A", special_tokens=[("</s>", 1)]
        )
        config = DebertaV2Config(vocab_size=tokenizer.get_vocab_size(), **_RANDOM_SHAPE, **options)
        return DebertaV2Model(config), tokenizer
    check_architecture(settings, "deberta-v2")
    encoder = load_pretrained(DebertaV2Model, settings, dtype=torch.float32, **options)
    return encoder, load_pretrained(AutoTokenizer, settings).backend_tokenizer


def skip_unreachable_positions(encoder: DebertaV2Model) -> None:
    """Each token is scored against 512 relative positions, though n tokens can reach only 2n."""
    for module in encoder.modules():
        if isinstance(module, DisentangledSelfAttention) and module.relative_attention:
            module.register_forward_pre_hook(_narrow_positions, with_kwargs=True)


def _narrow_positions(
    attention: Any, arguments: tuple[Any, ...], options: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    table = options["rel_embeddings"]
    middle = len(table) // 2
    attention.pos_ebd_size = reach = min(arguments[0].size(1), middle)
    return arguments, options | {"rel_embeddings": table[middle - reach : middle + reach]}


class _SomeRows(nn.Embedding):
    """The rows of an embedding matrix for some sorted tokens."""

    tokens: Tensor

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(torch.searchsorted(self.tokens, input))


@contextmanager
def only_embeddings_of(encoder: DebertaV2Model, tokens: Iterable[int]) -> Iterator[None]:
    """Hide all other rows from the optimiser: of 128,100, about a tenth ever get a gradient."""
    whole = encoder.embeddings.word_embeddings
    rows = torch.tensor(sorted({0, *tokens}), device=whole.weight.device)
    some = _SomeRows(len(rows), whole.embedding_dim, _weight=whole.weight.detach()[rows])
    some.tokens = rows
    encoder.embeddings.word_embeddings = some
    try:
        yield
    finally:
        whole.weight.detach()[rows] = some.weight.detach()
        encoder.embeddings.word_embeddings = whole
