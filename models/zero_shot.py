"""Zero-shot UnifiedQA: each choice is scored by the likelihood of its text as the answer."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count

import torch
from tokenizers import Tokenizer
from torch import nn
from torch.nn.utils.rnn import pad_sequence
from transformers import T5ForConditionalGeneration

from autocast.models.cases import Case
from autocast.models.devices import map_batches, precision
from autocast.models.evidence import Evidence
from autocast.models.heads import Prediction, choice_prediction
from autocast.models.presets import ModelSettings
from autocast.models.prompts import TRUE_FALSE_LABELS
from autocast.models.static import pad

_QUESTIONS_AT_ONCE = 8
_IGNORED = -100


def choice_texts(case: Case) -> list[str]:
    choices = TRUE_FALSE_LABELS if case.qtype == "t/f" else case.question["choices"]
    return [choice.lower() for choice in choices]


def unifiedqa_prompt(case: Case) -> str:
    """UnifiedQA was trained on lower case, with a literal backslash and n before the choices."""
    lettered = (f"({chr(code)}) {text}" for code, text in zip(count(ord("a")), choice_texts(case)))
    return f"{case.text.lower()} \\n {' '.join(lettered)}"


class ZeroShot(nn.Module):
    def __init__(
        self, t5: T5ForConditionalGeneration, tokenizer: Tokenizer, settings: ModelSettings
    ) -> None:
        super().__init__()
        self.t5, self.tokenizer, self.settings = t5, tokenizer, settings
        tokenizer.enable_truncation(settings.passage_tokens)

    def predict(self, cases: Sequence[Case], evidence: Evidence) -> list[Prediction]:
        """It has no answer to a numeric question: that forecast is empty, and scored as Random."""
        asked = {unifiedqa_prompt(case): case for case in cases if case.qtype != "num"}
        lengths = [len(prompt) for prompt in asked]
        answers = map_batches(self._ask, [*asked.values()], lengths, _QUESTIONS_AT_ONCE, "asking")
        by_prompt = dict(zip(asked, answers, strict=True))
        return [
            Prediction([]) if case.qtype == "num" else by_prompt[unifiedqa_prompt(case)]
            for case in cases
        ]

    def sources(self, case: Case, evidence: Evidence) -> list[str]:
        return []

    def _ask(self, cases: Sequence[Case]) -> list[Prediction]:
        choices = [choice_texts(case) for case in cases]
        counts = [len(texts) for texts in choices]
        owners = [row for row, number in enumerate(counts) for _ in range(number)]
        tokens, mask = pad(self._tokens([unifiedqa_prompt(case) for case in cases]))
        answers = self._tokens([text for texts in choices for text in texts])
        labels = pad_sequence(answers, batch_first=True, padding_value=_IGNORED)
        with precision(self.settings.bf16):
            states = self.t5.encoder(input_ids=tokens, attention_mask=mask).last_hidden_state
            logits = self.t5(
                encoder_outputs=(states[owners],),
                attention_mask=None if mask is None else mask[owners],
                decoder_input_ids=self.t5.prepare_decoder_input_ids_from_labels(labels),
                use_cache=False,
            ).logits
        surprises = nn.functional.cross_entropy(
            logits.float().flatten(0, 1), labels.flatten(), reduction="none"
        )
        likelihoods = -surprises.view_as(labels).sum(-1)
        return [
            choice_prediction(case.question, own)
            for case, own in zip(cases, likelihoods.split_with_sizes(counts), strict=True)
        ]

    def _tokens(self, texts: list[str]) -> list[torch.Tensor]:
        encoded = self.tokenizer.encode_batch_fast(texts)
        return [torch.tensor(each.ids, device=self.t5.device) for each in encoded]
