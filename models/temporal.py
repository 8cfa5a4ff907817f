"""FiD Temporal: a frozen FiD Static turns each day into a vector, and GPT-2 reads them in order."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import torch
from torch import nn
from torch.nn.utils.rnn import pad_sequence
from transformers import GPT2Model

from autocast.models.cases import (
    Case,
    Crowd,
    Forecast,
    Question,
    count_choices,
    outcome,
    per_choice,
)
from autocast.models.devices import map_batches, precision
from autocast.models.embeddings import Embedder
from autocast.models.evidence import Evidence, Reading
from autocast.models.heads import NumberHead, Prediction, choice_prediction
from autocast.models.presets import ModelSettings
from autocast.models.prompts import CHOICE_LABELS, question_prompt

# The loss of a random guesser. As in the authors' code, that of true/false is left undivided.
_LOSS_SCALES = {"t/f": 1.0, "mc": 1.74, "num": 0.18}
_PREDICTED_AT_ONCE = 32


@dataclass(frozen=True)
class TemporalExample:
    """One vector and one target for each step, in day order."""

    question: Question
    steps: torch.Tensor
    targets: list[Forecast]

    @property
    def length(self) -> int:
        return len(self.steps)


class FidTemporal(nn.Module):
    """`embedder` is no submodule: its weights stay frozen, in their own run."""

    centre: torch.Tensor
    spread: torch.Tensor

    def __init__(self, gpt2: GPT2Model, embedder: Embedder, settings: ModelSettings) -> None:
        super().__init__()
        self.gpt2, self.embedder, self.settings = gpt2, embedder, settings
        # No token is ever looked up.
        gpt2.set_input_embeddings(nn.Identity())  # type: ignore[no-untyped-call]
        width = gpt2.config.n_embd
        self.register_buffer("centre", torch.zeros(embedder.width))
        self.register_buffer("spread", torch.ones(embedder.width))
        self.project = nn.Linear(embedder.width, width)
        self.true_false = nn.Linear(width, 2)
        self.choices = nn.Linear(width, len(CHOICE_LABELS))
        self.number = NumberHead(width, settings.number_bins)
        # GPT-2's states are large, so random heads would start out sure of themselves.
        for head in (self.true_false, self.choices, self.number.linear):
            nn.init.zeros_(head.weight)
            nn.init.zeros_(head.bias)

    def examples(
        self, cases: Sequence[Case], crowd: Crowd, evidence: Evidence
    ) -> list[TemporalExample]:
        sequences = self._sequences(cases, evidence)
        return [
            TemporalExample(case.question, steps, _targets(case, sequence, crowd))
            for case, sequence, steps in zip(
                cases, sequences, self._embed(sequences, evidence), strict=True
            )
        ]

    def standardise_by(self, examples: Sequence[TemporalExample]) -> None:
        """The reader's vectors are much alike, and GPT-2 would be slow to see how they differ."""
        vectors = torch.stack([example.steps[-1] for example in examples]).float()
        self.centre.copy_(vectors.mean(0))
        self.spread.copy_(vectors.std(0, correction=0).clamp(min=1e-6))

    def forward(
        self, part: Sequence[TemporalExample], batch: Sequence[TemporalExample]
    ) -> torch.Tensor:
        """The sum over types of the scaled mean over questions of the mean over steps."""
        counts = Counter(example.question["qtype"] for example in batch)
        sequences = self._states([example.steps for example in part])
        # Every head joins the loss, because processes must agree on which weights have gradients.
        heads = (self.true_false, self.choices, self.number.linear)
        loss = 0 * torch.stack([head.weight.sum() + head.bias.sum() for head in heads]).sum()
        with precision(False):
            for example, states in zip(part, sequences, strict=True):
                qtype = example.question["qtype"]
                loss = loss + self._loss(example, states) / counts[qtype] / _LOSS_SCALES[qtype]
        return loss

    def predict(self, cases: Sequence[Case], evidence: Evidence) -> list[Prediction]:
        steps = self._embed(self._sequences(cases, evidence), evidence)
        with precision(self.settings.bf16):
            last_states = map_batches(
                lambda some: [states[-1].cpu().numpy().copy() for states in self._states(some)],
                steps,
                [len(each) for each in steps],
                _PREDICTED_AT_ONCE,
                "forecasting",
            )
        states = torch.from_numpy(np.array(last_states)).to(self.gpt2.device)
        with torch.no_grad():
            return [
                self.number.predict(state)
                if case.qtype == "num"
                else choice_prediction(case.question, self._logits(case.question, state))
                for case, state in zip(cases, states, strict=True)
            ]

    def sources(self, case: Case, evidence: Evidence) -> list[str]:
        readings = self._sequences([case], evidence)[0].values()
        return [article_id for reading in readings for article_id in reading.article_ids]

    def _sequences(self, cases: Sequence[Case], evidence: Evidence) -> list[dict[date, Reading]]:
        found = evidence.day_by_day(cases, self.settings.steps, self.settings.articles_per_day)
        return [
            sequence or {case.day: Reading((), question_prompt(case))}
            for case, sequence in zip(cases, found, strict=True)
        ]

    def _embed(
        self, sequences: Sequence[dict[date, Reading]], evidence: Evidence
    ) -> list[torch.Tensor]:
        readings = [reading for sequence in sequences for reading in sequence.values()]
        vectors = self.embedder.embed(readings, evidence)
        return list(vectors.split_with_sizes([len(sequence) for sequence in sequences]))

    def _states(self, sequences: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        # Padding comes last and attention is causal, so no mask is needed.
        vectors = pad_sequence(list(sequences), batch_first=True).to(self.gpt2.device).float()
        inputs = self.project((vectors - self.centre) / self.spread)
        states = self.gpt2(inputs_embeds=inputs, use_cache=False).last_hidden_state
        return [rows[: len(steps)] for rows, steps in zip(states.float(), sequences, strict=True)]

    def _logits(self, question: Question, states: torch.Tensor) -> torch.Tensor:
        head = self.true_false if question["qtype"] == "t/f" else self.choices
        return torch.as_tensor(head(states))[..., : count_choices(question)]

    def _loss(self, example: TemporalExample, states: torch.Tensor) -> torch.Tensor:
        question = example.question
        if question["qtype"] == "num":
            return self.number.losses(states, [target[0] for target in example.targets]).mean()
        targets = torch.tensor([per_choice(question, target) for target in example.targets])
        return nn.functional.cross_entropy(
            self._logits(question, states), targets.to(states.device)
        )


def _targets(case: Case, sequence: dict[date, Reading], crowd: Crowd) -> list[Forecast]:
    """Halfway between each day's crowd and the outcome, or whichever of them there is."""
    question = case.question
    means = [crowd.daily_mean(question, day) for day in sequence]
    if question["answer"] is None:
        # Days before the first forecast take the first one after them.
        known = [mean for mean in (*means, crowd.daily_mean(question, case.day)) if mean]
        return [mean or known[0] for mean in means]
    truth = outcome(question)
    if not any(reading.article_ids for reading in sequence.values()):
        return [truth]
    return [np.mean([mean or truth, truth], axis=0).tolist() for mean in means]
