"""The interval model: an encoder and a head, trained on the shared loop."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import chain

import torch
from accelerate import PartialState
from accelerate.utils import reduce
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import DebertaV2Config, DebertaV2Model

from autocast.common.store import Store
from autocast.models.devices import device, map_batches, precision
from autocast.models.intervals import losses
from autocast.models.intervals.encoder import (
    load_encoder,
    only_embeddings_of,
    skip_unreachable_positions,
)
from autocast.models.intervals.heads import PaperHead, QuantileHead
from autocast.models.intervals.presets import IntervalSettings
from autocast.models.intervals.scales import LEVELS, Floats, from_log, to_log
from autocast.models.intervals.sizes import NO_NUMBER, stated_sizes
from autocast.models.loop import Checkpoint, CurvePoint, fit
from autocast.models.weights import load_tensors, save_tensors

# On a CPU, questions are encoded together only if the shortest has this share of the longest.
_LEAST_FILL = 0.7
_QUESTIONS_TO_STANDARDISE_BY = 32


@dataclass(frozen=True)
class Example:
    """`label` is the answer on the model's log scale."""

    tokens: list[int]
    sizes: list[float]
    label: float


class IntervalNetwork(nn.Module):
    def __init__(
        self, encoder: DebertaV2Model, tokenizer: Tokenizer, settings: IntervalSettings
    ) -> None:
        super().__init__()
        self.encoder, self.tokenizer, self.settings = encoder, tokenizer, settings
        skip_unreachable_positions(encoder)
        tokenizer.no_padding()
        tokenizer.enable_truncation(settings.question_tokens)
        kind = PaperHead if settings.loss == "paper" else QuantileHead
        self.head: PaperHead | QuantileHead = kind(encoder.config.hidden_size, settings.dropout)
        self._batch_hits: Tensor | None = None

    @classmethod
    def untrained(
        cls, settings: IntervalSettings, questions: Sequence[str], answers: Floats
    ) -> IntervalNetwork:
        torch.manual_seed(settings.seed)
        network = cls(*load_encoder(settings, questions), settings).to(device()).eval()
        if isinstance(network.head, QuantileHead):
            labels = torch.tensor(to_log(answers, settings.signed), device=device())
            with torch.no_grad():
                some = network.examples(questions[:_QUESTIONS_TO_STANDARDISE_BY])
                network.head.start_from(labels, *network._encode(some))
        if settings.gradient_checkpointing:
            network.encoder.activation_checkpointing_enable()
        return network

    @classmethod
    def load(cls, store: Store, path: str) -> IntervalNetwork:
        """Nothing is downloaded."""
        tensors, record = load_tensors(store, path)
        with torch.device("meta"):
            encoder = DebertaV2Model(DebertaV2Config.from_dict(record["config"]))
        # This buffer is the one part that is not saved.
        positions = torch.arange(encoder.config.max_position_embeddings)[None]
        encoder.embeddings.register_buffer("position_ids", positions, persistent=False)
        tokenizer = Tokenizer.from_str(record["tokenizer"])
        network = cls(encoder, tokenizer, IntervalSettings(**record["settings"]))
        network.load_state_dict(tensors, assign=True)
        return network.to(device()).eval()

    def save(self, store: Store, path: str) -> str:
        record = {
            "config": json.loads(self.encoder.config.to_json_string()),
            "tokenizer": self.tokenizer.to_str(),
            "settings": asdict(self.settings),
        }
        return save_tensors(store, path, self.state_dict(), record)

    def examples(self, questions: Sequence[str], answers: Floats | None = None) -> list[Example]:
        labels = [0] * len(questions) if answers is None else to_log(answers, self.settings.signed)
        encodings = self.tokenizer.encode_batch(list(questions))
        return [
            Example(encoding.ids, stated_sizes(question, encoding), float(label))
            for encoding, question, label in zip(encodings, questions, labels, strict=True)
        ]

    def learn(
        self,
        examples: Sequence[Example],
        validation: Sequence[Example] = (),
        checkpoint: Checkpoint | None = None,
    ) -> list[CurvePoint]:
        """Train in place. Given `validation`, end on the epoch with the least quantile loss."""

        def validate() -> float:
            labels = torch.tensor([each.label for each in validation])
            return float(losses.quantile_loss(self._infer(validation), labels)) / len(validation)

        chosen_by: Callable[[], float] | None = validate if validation else None
        # Batches of one length would be batches of one source, with a coverage of their own.
        lengths = [0] * len(examples)
        tokens = chain.from_iterable(each.tokens for each in chain(examples, validation))
        rates = {self.head: self.settings.head_learning_rate or self.settings.learning_rate}
        with only_embeddings_of(self.encoder, tokens):
            return fit(self, examples, lengths, self.settings, chosen_by, checkpoint, rates)

    def predict(self, questions: Sequence[str]) -> Floats:
        """A row of `QUANTILES` for each question, in real units, before calibration."""
        return from_log(self._infer(self.examples(questions)).numpy(), self.settings.signed)

    def survey(self, parts: Sequence[Sequence[Example]]) -> None:
        """If the batch comes in parts, find its coverage in a first pass without gradients."""
        self._batch_hits = None
        if self.settings.loss != "paper" or len(parts) == PartialState().num_processes == 1:
            return
        hits = torch.zeros(len(LEVELS), dtype=torch.long, device=device())
        # The second pass must drop out the same units.
        same_dropout = torch.random.fork_rng([device()] if device().type == "cuda" else [])
        with same_dropout, torch.no_grad(), precision(self.settings.bf16):
            for part in parts:
                hits += losses.hits(self.outputs(part), _labels(part))
        self._batch_hits = reduce(hits, "sum")

    def forward(self, part: Sequence[Example], batch: Sequence[Example]) -> Tensor:
        outputs, labels = self.outputs(part), _labels(part)
        if isinstance(self.head, QuantileHead):
            return self.head.loss(outputs, labels) / len(batch)
        hits = losses.hits(outputs, labels) if self._batch_hits is None else self._batch_hits
        return losses.paper_loss(outputs, labels, hits, len(batch)) / len(batch)

    def outputs(self, examples: Sequence[Example]) -> Tensor:
        groups = list(_of_similar_length([len(each.tokens) for each in examples]))
        outputs = torch.cat([self._read([examples[i] for i in group]) for group in groups])
        return outputs[torch.tensor(list(chain(*groups))).argsort()]

    def _encode(self, examples: Sequence[Example]) -> tuple[Sequence[Tensor], Tensor]:
        """The states of every layer, and the mask."""
        tokens = _padded([each.tokens for each in examples], 0)
        mask = _padded([[1] * len(each.tokens) for each in examples], 0)
        return self.encoder(tokens, mask, output_hidden_states=True).hidden_states, mask

    def _read(self, examples: Sequence[Example]) -> Tensor:
        layers, mask = self._encode(examples)
        # In bf16, the logarithms of 1950 and 2000 are the same number.
        with precision(False):
            outputs: Tensor = self.head(
                layers, mask, _padded([e.sizes for e in examples], NO_NUMBER)
            )
        return outputs

    def _infer(self, examples: Sequence[Example]) -> Tensor:
        """A row of quantiles for each example, on the log scale."""

        def infer(batch: Sequence[Example]) -> list[list[float]]:
            return self.head.quantiles(self.outputs(batch).double()).tolist()

        lengths = [len(each.tokens) for each in examples]
        size = min(self.settings.micro_batch_size, self.settings.batch_size)
        with precision(self.settings.bf16):
            rows = map_batches(infer, examples, lengths, size, "predicting")
        return torch.tensor(rows, dtype=torch.float64)


def _padded(rows: Sequence[Sequence[float]], padding: float) -> Tensor:
    return pad_sequence(list(map(torch.tensor, rows)), True, padding).to(device())


def _labels(examples: Sequence[Example]) -> Tensor:
    return torch.tensor([each.label for each in examples], device=device())


def _of_similar_length(lengths: Sequence[int]) -> Iterator[list[int]]:
    """A CPU pays for padding. A GPU pays more for many small calls, so it gets one group."""
    least_fill = _LEAST_FILL if device().type == "cpu" else 0
    group: list[int] = []
    for index in sorted(range(len(lengths)), key=lambda index: -lengths[index]):
        if group and lengths[index] + 8 < least_fill * (lengths[group[0]] + 8):
            yield group
            group = []
        group.append(index)
    yield group
