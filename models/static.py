"""FiD Static: T5 encodes each passage alone and decodes once over them all.

With no articles it is the T5 baseline, whose only passage is the question.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import nn
from torch.nn.utils.rnn import pad_sequence
from transformers import T5ForConditionalGeneration

from autocast.models.cases import Case, Crowd, Forecast, Question, outcome, per_choice
from autocast.models.devices import chunks, map_batches, precision
from autocast.models.evidence import Evidence, Reading
from autocast.models.heads import NumberHead, Prediction, choice_prediction
from autocast.models.presets import ModelSettings
from autocast.models.prompts import CHOICE_LABELS, TRUE_FALSE_LABELS, answer_labels

# The token ids of each passage.
Passages = Sequence[torch.Tensor]

# On a CPU, more tokens at once fall out of the cache and run slower.
_TOKENS_AT_ONCE = {"cpu": 2048}
_GPU_TOKENS_AT_ONCE = 65_536


@dataclass(frozen=True)
class StaticExample:
    question: Question
    passages: Passages
    target: Forecast

    @property
    def length(self) -> int:
        return sum(map(len, self.passages))


class FidStatic(nn.Module):
    def __init__(
        self, t5: T5ForConditionalGeneration, tokenizer: Tokenizer, settings: ModelSettings
    ) -> None:
        super().__init__()
        self.t5, self.tokenizer, self.settings = t5, tokenizer, settings
        self.number = NumberHead(t5.config.d_model, settings.number_bins)
        # T5 writes X and Y as a space and then the letter.
        self._label_tokens = {
            label: tokenizer.encode(label, add_special_tokens=False).ids[-1]
            for label in (*TRUE_FALSE_LABELS, *CHOICE_LABELS)
        }
        tokenizer.enable_truncation(settings.passage_tokens)

    def examples(
        self, cases: Sequence[Case], crowd: Crowd, evidence: Evidence
    ) -> list[StaticExample]:
        """The target is the outcome, or the crowd's forecast of a question that has none."""
        examples = []
        tokenized = self.tokenize(self._readings(cases, evidence), evidence)
        for case, passages in zip(cases, tokenized, strict=True):
            question = case.question
            believed = None if question["answer"] else crowd.daily_mean(question, case.day)
            examples.append(StaticExample(question, passages, believed or outcome(question)))
        return examples

    def forward(
        self, part: Sequence[StaticExample], batch: Sequence[StaticExample]
    ) -> torch.Tensor:
        """Mean cross-entropy of answer and end tokens, plus mean squared error of numbers."""
        choices = [row for row, each in enumerate(part) if each.question["qtype"] != "num"]
        numbers = [row for row, each in enumerate(part) if each.question["qtype"] == "num"]
        answers = torch.zeros(len(choices), self.t5.config.vocab_size)
        for answer, row in zip(answers, choices, strict=True):
            question, target = part[row].question, part[row].target
            answer[self._answer_tokens(question)] = torch.tensor(per_choice(question, target))
        written = torch.full((len(part), 2), self.t5.config.decoder_start_token_id)
        written[choices, 1] = answers.argmax(-1)
        states = self._decode([each.passages for each in part], written)

        with precision(False):
            surprises = -self.t5.lm_head(self._scaled(states[choices])).log_softmax(-1)
            entropy = (surprises[:, 0] * answers.to(states.device)).sum()
            entropy = entropy + surprises[:, 1, self.t5.config.eos_token_id].sum()
            errors = self.number.losses(
                states[numbers, 0], [part[row].target[0] for row in numbers]
            )
        is_number = Counter(each.question["qtype"] == "num" for each in batch)
        loss = entropy / max(2 * is_number[False], 1) + errors.sum() / max(is_number[True], 1)
        return torch.as_tensor(loss)

    def predict(self, cases: Sequence[Case], evidence: Evidence) -> list[Prediction]:
        states = self.embed(self._readings(cases, evidence), evidence).to(self.t5.device)
        with torch.no_grad():
            return [self._answer(case, state) for case, state in zip(cases, states, strict=True)]

    def sources(self, case: Case, evidence: Evidence) -> list[str]:
        return list(self._readings([case], evidence)[0].article_ids)

    def embed(self, readings: Sequence[Reading], evidence: Evidence) -> torch.Tensor:
        """The decoder's last state at the start token, for each reading."""
        distinct = list(dict.fromkeys(readings))
        passages = self.tokenize(distinct, evidence)
        lengths = [sum(map(len, each)) for each in passages]
        start = self.t5.config.decoder_start_token_id
        with precision(self.settings.bf16):
            states = map_batches(
                lambda some: (
                    self._decode(some, torch.full((len(some), 1), start))[:, 0].cpu().numpy()
                ),
                passages,
                lengths,
                max(4 * self._tokens_at_once() // max(lengths, default=1), 1),
                "reading",
            )
        by_reading = dict(zip(distinct, states, strict=True))
        return torch.from_numpy(np.array([by_reading[reading] for reading in readings]))

    def tokenize(self, readings: Sequence[Reading], evidence: Evidence) -> list[Passages]:
        tokenized: list[Passages] = []
        for some in chunks(readings, 1024):
            texts = evidence.passages(some, self.settings)
            encoded = iter(self.tokenizer.encode_batch_fast([t for each in texts for t in each]))
            tokenized += [
                [torch.tensor(next(encoded).ids, dtype=torch.int32) for _ in each] for each in texts
            ]
        return tokenized

    def _readings(self, cases: Sequence[Case], evidence: Evidence) -> list[Reading]:
        return evidence.best_so_far(cases, self.settings.passages)

    def _answer(self, case: Case, state: torch.Tensor) -> Prediction:
        if case.qtype == "num":
            return self.number.predict(state)
        rows = self.t5.lm_head.weight[self._answer_tokens(case.question)]
        return choice_prediction(case.question, rows @ self._scaled(state))

    def _answer_tokens(self, question: Question) -> list[int]:
        return [self._label_tokens[label] for label in answer_labels(question)]

    def _scaled(self, states: torch.Tensor) -> torch.Tensor:
        config = self.t5.config
        return states * (config.d_model**-0.5 if config.scale_decoder_outputs else 1)

    def _tokens_at_once(self) -> int:
        return _TOKENS_AT_ONCE.get(self.t5.device.type, _GPU_TOKENS_AT_ONCE)

    def _decode(self, examples: Sequence[Passages], written: torch.Tensor) -> torch.Tensor:
        encoded = iter(self._encode([passage for passages in examples for passage in passages]))
        fused, mask = pad([torch.cat([next(encoded) for _ in passages]) for passages in examples])
        decoded = self.t5.decoder(
            input_ids=written.to(fused.device),
            encoder_hidden_states=fused,
            encoder_attention_mask=mask,
            use_cache=False,
        )
        return torch.as_tensor(decoded.last_hidden_state).float()

    def _encode(self, passages: Passages) -> list[torch.Tensor]:
        """Each passage's states, without padding. Passages of like length go in together."""
        waiting = sorted(range(len(passages)), key=lambda index: -len(passages[index]))
        states = {}
        while waiting:
            count = max(self._tokens_at_once() // len(passages[waiting[0]]), 1)
            group, waiting = waiting[:count], waiting[count:]
            tokens, mask = pad([passages[index].to(self.t5.device) for index in group])
            encoded = self.t5.encoder(input_ids=tokens, attention_mask=mask).last_hidden_state
            for index, rows in zip(group, encoded.unbind(), strict=True):
                states[index] = rows[: len(passages[index])]
        return [states[index] for index in range(len(passages))]


def pad(rows: list[torch.Tensor]) -> tuple[torch.Tensor, torch.Tensor | None]:
    """The rows padded to one length, and the mask that they need, if any."""
    padded, lengths = pad_sequence(rows, batch_first=True), [len(row) for row in rows]
    if min(lengths) == max(lengths):
        return padded, None
    return padded, (torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]).to(padded.device)
