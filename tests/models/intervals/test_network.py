"""The losses against the paper's definitions, and the savings against the stock encoder."""

# ruff: noqa: E402

import copy
import math
from functools import partial

import numpy as np
import pytest

from tests.support import require_models_extra

require_models_extra()

import torch
from transformers import DebertaV2Model

from autocast.common.errors import AutocastError
from autocast.models.devices import is_main_process, run_on_processes
from autocast.models.intervals import losses
from autocast.models.intervals.network import IntervalNetwork
from autocast.models.intervals.presets import resolve_settings
from autocast.models.intervals.scales import QUANTILES, to_log
from autocast.models.loop import fit

QUESTIONS = [f"How many {'very ' * (n % 4) ** 3}old bells ring {n} times?" for n in range(21)]
ANSWERS = np.exp(np.linspace(-7, 7, 21))


def figure_7(outputs, labels):
    """The paper's loss and its derivatives, written out one number at a time."""
    count, loss, gradient = len(labels), 0, np.zeros((len(labels), 21))
    step = [[math.log1p(math.exp(x)) for x in row] for row in outputs]
    slope = [[1 / (1 + math.exp(-x)) for x in row] for row in outputs]
    weights = [1 / (1 + abs(y)) / count for y in labels]
    short_levels = 0
    for i, y in enumerate(labels):
        loss += weights[i] * (outputs[i][20] - y) ** 2
        gradient[i, 20] += weights[i] * 2 * (outputs[i][20] - y)
    for k in range(10):
        lower = [outputs[i][20] - sum(step[i][: k + 1]) for i in range(count)]
        upper = [outputs[i][20] + sum(step[i][10 : k + 11]) for i in range(count)]
        inside = sum(lower[i] <= y <= upper[i] for i, y in enumerate(labels))
        is_short = 100 * inside < (50 + 5 * k) * count
        short_levels += is_short
        for i, y in enumerate(labels):
            weight = weights[i] / 10
            if not is_short:
                length = step[i][k] + step[i][10 + k]
                loss += 0.01 * weight * length**2
                for own in (k, 10 + k):
                    gradient[i, own] += 0.01 * weight * 2 * length * slope[i][own]
            elif not lower[i] <= y <= upper[i]:
                bound, own, sign = (lower[i], k, -1) if y < lower[i] else (upper[i], 10 + k, 1)
                loss += weight * (bound - y) ** 2
                gradient[i, 20] += weight * 2 * (bound - y)
                gradient[i, own] += weight * 2 * (bound - y) * sign * slope[i][own]
    return loss, gradient, short_levels


def test_the_papers_loss_and_gradients_match_its_definition():
    draw = np.random.default_rng(0)
    values, labels = draw.normal(size=(20, 21)), draw.normal(0, 3, 20)
    outputs, truth = torch.tensor(values, requires_grad=True), torch.tensor(labels)
    loss = losses.paper_loss(outputs, truth, losses.hits(outputs, truth), 20) / 20
    loss.backward()
    expected, gradient, short_levels = figure_7(values, labels)
    assert 0 < short_levels < 10
    assert loss.item() == pytest.approx(expected)
    assert outputs.grad.numpy() == pytest.approx(gradient)


def test_a_level_that_is_exactly_met_is_not_short():
    # Increments of 1 about 0, and a label of 20: the point's term is 400, each length's 0.01 * 4.
    outputs = torch.tensor([[math.log(math.e - 1)] * 20 + [0]], dtype=torch.float64)
    met, label = torch.arange(50, 100, 5), torch.tensor([20.0])
    assert losses.paper_loss(outputs, label, met, 100).item() == pytest.approx(400.04 / 21)
    misses = sum((20 - bound) ** 2 for bound in range(1, 11)) / 10
    assert losses.paper_loss(outputs, label, met - 1, 100) == pytest.approx((400 + misses) / 21)


def test_the_quantile_loss_is_least_at_the_true_quantiles():
    labels = torch.linspace(0, 10, 4001, dtype=torch.float64)
    best = torch.tensor(10 * QUANTILES, requires_grad=True)
    (losses.quantile_loss(best.expand(4001, -1), labels) / 4001).backward()
    assert best.grad.abs().max() < 0.005


def untrained(loss, **changes):
    settings = resolve_settings(loss, "tiny", {"epochs": 2, **changes})
    network = IntervalNetwork.untrained(settings, QUESTIONS, ANSWERS)
    return network, network.examples(QUESTIONS, ANSWERS)


def test_an_untrained_model_gives_the_quantiles_of_the_training_answers():
    network, _ = untrained("quantile")
    [logs] = to_log(network.predict(["How many?"]))
    assert logs == pytest.approx(np.quantile(to_log(ANSWERS), QUANTILES), abs=0.1)


@pytest.mark.parametrize("seed", range(5))
def test_quantiles_rise_and_part_the_probability_of_the_bins(seed):
    head = untrained("quantile")[0].head
    logits = torch.from_numpy(np.random.default_rng(seed).normal(0, 1 + seed, (1, 48)))
    [quantiles] = head.quantiles(logits).numpy()
    below_edge = [0, *logits.softmax(1).cumsum(1)[0].tolist()]
    assert np.interp(quantiles, head.edges, below_edge) == pytest.approx(QUANTILES, abs=1e-4)


def test_each_number_has_its_size_on_its_last_token_unless_it_is_cut_off():
    network, _ = untrained("quantile", question_tokens=8)
    [example] = network.examples(["Ring 1,200 bells TWICE often 7 times"])
    assert np.expm1(example.sizes).round().tolist() == [-1, -1, -1, -1, 1200, -1, 2, -1]


def test_padding_changes_no_forecast():
    network, examples = untrained("quantile")
    network.learn(examples)
    alone = np.concatenate([network.predict([question]) for question in QUESTIONS])
    assert network.predict(QUESTIONS) == pytest.approx(alone, rel=1e-3)


def test_the_head_has_a_learning_rate_of_its_own():
    network, examples = untrained("quantile", learning_rate=0)
    before = copy.deepcopy(network.state_dict())
    network.learn(examples)
    changed = {name for name, now in network.state_dict().items() if not now.equal(before[name])}
    assert {name.split(".")[0] for name in changed} == {"head"}


def losses_of(loss, **changes):
    network, examples = untrained(loss, **changes)
    return [point["train_loss"] for point in network.learn(examples)]


def save_losses(path):
    found = losses_of("paper", micro_batch_size=4)
    if is_main_process():
        np.save(path, found)


@pytest.mark.parametrize("loss", ["paper", "quantile"])
def test_accumulation_leaves_the_loss_as_it_is(loss):
    assert losses_of(loss, micro_batch_size=3) == pytest.approx(losses_of(loss), rel=1e-4)


def test_two_processes_leave_the_loss_as_it_is(tmp_path):
    """The second batch has one question, so one process has none."""
    run_on_processes(partial(save_losses, tmp_path / "losses.npy"), 2)
    assert np.load(tmp_path / "losses.npy") == pytest.approx(losses_of("paper"), rel=1e-4)


def test_coverage_is_surveyed_under_the_dropout_of_the_real_pass():
    network, examples = untrained("paper", dropout=0.5, micro_batch_size=10, epochs=1, bf16=True)
    seen = []
    network.head.register_forward_hook(lambda _, __, outputs: seen.append(outputs.tolist()))
    before = network.encoder.encoder.layer[0].output.dense.weight.clone()
    network.learn(examples[:20])
    assert seen[: len(seen) // 2] == seen[len(seen) // 2 :]
    assert (network.encoder.encoder.layer[0].output.dense.weight != before).float().mean() > 0.9


@pytest.mark.parametrize("tokens", [1, 40, 300])
def test_skipping_unreachable_positions_changes_no_state(tokens):
    ours = untrained("paper")[0].encoder
    torch.nn.init.normal_(ours.encoder.rel_embeddings.weight, std=5)
    stock = DebertaV2Model(ours.config).eval()
    stock.load_state_dict(ours.state_dict())
    text = torch.randint(3, 20, (2, tokens))
    torch.testing.assert_close(ours(text).last_hidden_state, stock(text).last_hidden_state)


def test_hiding_unused_embeddings_and_grouping_by_length_change_no_result():
    network, examples = untrained("paper")
    plain = copy.deepcopy(network)
    network.learn(examples[5:12])
    fit(plain, examples[5:12], [0] * 7, plain.settings)
    alone = np.concatenate([plain.predict([question]) for question in QUESTIONS])
    assert network.predict(QUESTIONS) == pytest.approx(alone, rel=1e-4)


def test_a_backbone_published_as_microsofts_are_is_loaded(tmp_path):
    """They have a SentencePiece model, and no tokenizer.json."""
    from sentencepiece import SentencePieceTrainer

    with (tmp_path / "spm.model").open("wb") as file:
        SentencePieceTrainer.train(
            sentence_iterator=iter(QUESTIONS),
            model_writer=file,
            vocab_size=34,
            minloglevel=2,
            pad_id=0,
            bos_id=1,
            eos_id=2,
            unk_id=3,
            pad_piece="[PAD]",
            bos_piece="[CLS]",
            eos_piece="[SEP]",
            unk_piece="[UNK]",
        )
    config = untrained("paper")[0].encoder.config
    config.vocab_size = 50
    DebertaV2Model(config).save_pretrained(tmp_path)
    network, examples = untrained("paper", backbone=tmp_path, gradient_checkpointing=True)
    assert (examples[0].tokens[0], examples[0].tokens[-1]) == (1, 2)
    assert 3 not in examples[0].tokens
    assert len(network.learn(examples)) == 4
    (tmp_path / "config.json").write_text('{"model_type": "t5"}')
    with pytest.raises(AutocastError, match="not a deberta-v2"):
        untrained("paper", backbone=tmp_path)
