"""Score pairs of question and article with a cross-encoder. The only module here to need torch."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import scaled_dot_product_attention
from transformers import AutoModelForSequenceClassification, AutoTokenizer
from transformers.utils import logging as transformers_logging

from autocast.common.errors import AutocastError

# These share BERT's layers, and score from the first token alone.
_BERT_LIKE = ("bert", "electra", "roberta", "xlm-roberta")
# On a processor a batch should fit the cache; a GPU needs enough to stay busy.
_BATCH_TOKENS = {"cpu": 1024, "cuda": 65_536}
_PAIRS_TOKENISED_AT_ONCE = 4096
_HEADS_AT_ONCE = 2


class CrossEncoder:
    def __init__(self, name: str, tokens: int) -> None:
        transformers_logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        try:
            self._tokenizer = AutoTokenizer.from_pretrained(name)
            model, loading = AutoModelForSequenceClassification.from_pretrained(
                name, dtype=torch.float32, output_loading_info=True
            )
        except (OSError, ValueError) as error:
            raise AutocastError(
                f"The reranker {name} did not load. Give a Hugging Face model's name or a folder "
                f"with --model or AUTOCAST_RERANKER. The cause: {error}"
            ) from error
        if model.config.num_labels != 1 or loading["missing_keys"]:
            raise AutocastError(f"{name} is not a cross-encoder that gives one relevance score.")
        self._tokens = min(tokens, self._tokenizer.model_max_length)
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        self._model = model.to(self._device).eval()
        self._is_bert_like = model.config.model_type in _BERT_LIKE
        if self._is_bert_like:
            # The last layer and the head stay in full precision, so that scores do not tie.
            model.base_model.encoder.layer[:-1].to(_quick_dtype(self._device))

    @torch.inference_mode()
    def score(self, questions: Sequence[str], passages: Sequence[str]) -> NDArray[np.float32]:
        """The logit of each pair."""
        scores = np.empty(len(questions), np.float32)
        for start in range(0, len(scores), _PAIRS_TOKENISED_AT_ONCE):
            part = slice(start, start + _PAIRS_TOKENISED_AT_ONCE)
            encoded = self._tokenizer(
                list(questions[part]),
                list(passages[part]),
                truncation=True,
                max_length=self._tokens,
            )
            batches = list(self._batches([len(ids) for ids in encoded["input_ids"]]))
            logits = torch.cat([self._forward(encoded, batch) for batch in batches])
            scores[part][np.concatenate(batches)] = logits.cpu().numpy()
        return scores

    def _batches(self, lengths: list[int]) -> Iterator[list[int]]:
        """Pairs of like length. On a processor they are equal, so that nothing is padded."""
        batch: list[int] = []
        for pair in sorted(range(len(lengths)), key=lambda pair: -lengths[pair]):
            width = lengths[batch[0]] if batch else 0
            is_full = (len(batch) + 1) * width > _BATCH_TOKENS[self._device]
            if batch and (is_full or (self._device == "cpu" and lengths[pair] < width)):
                yield batch
                batch = []
            batch.append(pair)
        yield batch

    def _forward(self, encoded: Any, batch: list[int]) -> torch.Tensor:
        rows = {name: [column[pair] for pair in batch] for name, column in encoded.items()}
        padded = self._tokenizer.pad(rows, return_tensors="np")
        is_padded = not padded["attention_mask"].all()
        inputs = {name: torch.from_numpy(array).to(self._device) for name, array in padded.items()}
        if not self._is_bert_like:
            return torch.as_tensor(self._model(**inputs).logits[:, 0])
        mask = inputs.pop("attention_mask").bool()[:, None, None] if is_padded else None
        inputs.pop("attention_mask", None)
        return _bert_logits(self._model, inputs, mask)


@lru_cache(1)
def load_cross_encoder(name: str, tokens: int) -> CrossEncoder:
    return CrossEncoder(name, tokens)


def _quick_dtype(device: str) -> torch.dtype:
    if device == "cuda":
        return torch.float16
    # Without these instructions bfloat16 is emulated, and slower than float32.
    features = torch.cpu.get_capabilities()
    return (
        torch.bfloat16 if features.get("avx512_bf16") or features.get("amx_bf16") else torch.float32
    )


def _bert_logits(
    model: Any, inputs: dict[str, torch.Tensor], mask: torch.Tensor | None
) -> torch.Tensor:
    """The model's own result, but with the last layer computed for the first token alone."""
    base = model.base_model
    hidden = base.embeddings(**inputs)
    if hasattr(base, "embeddings_project"):
        hidden = base.embeddings_project(hidden)
    *layers, last = base.encoder.layer
    for layer in layers:
        hidden = hidden.to(layer.output.dense.weight.dtype)
        hidden = _feed_forward(layer, _attend(layer.attention.self, hidden, mask), hidden)
    hidden = hidden.float()
    first = _feed_forward(
        last, _attend_from_first(last.attention.self, hidden, mask), hidden[:, :1]
    )
    pooler = getattr(base, "pooler", None)
    return torch.as_tensor(model.classifier(pooler(first) if pooler else first)[:, 0])


def _attend(attention: Any, hidden: torch.Tensor, mask: torch.Tensor | None) -> torch.Tensor:
    queries, keys, values = (
        project(hidden).unflatten(-1, (attention.num_attention_heads, -1)).transpose(1, 2)
        for project in (attention.query, attention.key, attention.value)
    )
    if hidden.is_cuda or mask is not None or torch.get_num_threads() > _HEADS_AT_ONCE:
        mixed = scaled_dot_product_attention(queries, keys, values, mask)
    else:
        # On a core or two, plain products that fit the cache beat torch's fused kernel.
        scaled = queries * queries.shape[-1] ** -0.5
        groups = (
            each.flatten(0, 1).contiguous().split(_HEADS_AT_ONCE) for each in (scaled, keys, values)
        )
        parts = [(q @ k.mT).softmax(-1) @ v for q, k, v in zip(*groups, strict=True)]
        mixed = torch.cat(parts).view(queries.shape)
    return mixed.transpose(1, 2).flatten(2)


def _attend_from_first(
    attention: Any, hidden: torch.Tensor, mask: torch.Tensor | None
) -> torch.Tensor:
    """With one query, it is far cheaper to project that than to project every key and value.

    The keys' bias adds the same to every token's weight, so the softmax cancels it.
    """
    by_head = (attention.num_attention_heads, -1)
    query = attention.query(hidden[:, 0]).unflatten(-1, by_head)
    probes = torch.einsum("bhs,hsd->bhd", query, attention.key.weight.unflatten(0, by_head))
    states = hidden[:, None]
    mixed = scaled_dot_product_attention(
        probes[:, None], states, states, mask, scale=query.shape[-1] ** -0.5
    )
    values = torch.einsum("bhd,hsd->bhs", mixed[:, 0], attention.value.weight.unflatten(0, by_head))
    return torch.as_tensor(values.flatten(1) + attention.value.bias)[:, None]


def _feed_forward(layer: Any, attended: torch.Tensor, hidden: torch.Tensor) -> torch.Tensor:
    hidden = layer.attention.output(attended, hidden)
    return torch.as_tensor(layer.output(layer.intermediate(hidden), hidden))
