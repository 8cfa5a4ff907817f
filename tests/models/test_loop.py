"""The loop and the losses, on tiny random backbones."""

# ruff: noqa: E402

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import require_models_extra

require_models_extra()

import torch

from autocast.common.errors import AutocastError
from autocast.common.store import Store
from autocast.models.cases import Case, Crowd, load_cases
from autocast.models.devices import has_native_bf16
from autocast.models.embeddings import Embedder
from autocast.models.evidence import Evidence
from autocast.models.forecasters import load_forecaster, new_forecaster, save_forecaster
from autocast.models.heads import NumberHead
from autocast.models.loop import Checkpoint, bucketed_batches, fit, share_of_rate
from autocast.models.presets import LoopSettings, resolve_settings
from autocast.models.zero_shot import unifiedqa_prompt
from tests.models.world import make_world


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return make_world(Store(tmp_path_factory.mktemp("world")))


def prepare(release, model="fid-static", **changes):
    settings = resolve_settings(model, "tiny", changes)
    cases, evidence = (
        load_cases(release, "train")["last"],
        Evidence.of_release(release, ["train"], settings),
    )
    embedder = None
    if model == "fid-temporal":
        embedder = Embedder(prepare(release)[0], release.store, None)
    text = [t for each in evidence.passages(evidence.best_so_far(cases, 1), settings) for t in each]
    forecaster = new_forecaster(model, settings, embedder, text)
    if model == "unifiedqa":
        return forecaster, cases, evidence
    return forecaster, forecaster.examples(cases, Crowd(release.crowd("train")), evidence), evidence


def train(forecaster, examples, **options):
    return fit(forecaster, examples, [e.length for e in examples], forecaster.settings, **options)


def weights(forecaster):
    return torch.cat([weight.detach().flatten() for weight in forecaster.parameters()])


@given(st.lists(st.integers(1, 500), max_size=600), st.integers(1, 9))
def test_an_epoch_holds_each_example_once(lengths, size):
    batches = bucketed_batches(lengths, size, "seed")
    assert sorted(index for batch in batches for index in batch) == list(range(len(lengths)))
    assert len(batches) == -(-len(lengths) // size)


def test_batches_need_little_padding_and_differ_by_seed():
    lengths = list(range(1, 513))
    batches = bucketed_batches(lengths, 8, "a")
    assert sum(8 * max(lengths[i] for i in batch) for batch in batches) < 1.05 * sum(lengths)
    assert batches != bucketed_batches(lengths, 8, "b")


def test_the_rate_warms_up_and_decays():
    settings = LoopSettings(warmup_steps=2)
    assert [share_of_rate(settings, step, 6) for step in range(6)] == [0.5, 1, 1, 0.75, 0.5, 0.25]


def test_the_static_loss_is_that_of_a_stock_t5_over_padded_passages(release):
    model, examples, _ = prepare(release)
    batch = [replace(e, passages=e.passages[: 1 + n % 2]) for n, e in enumerate(examples[:12])]
    entropies, errors = [], []
    for example in batch:
        tokens = torch.zeros(2, 64, dtype=torch.long)
        for row, passage in zip(tokens, example.passages, strict=False):
            row[: len(passage)] = passage
        states = model.t5.encoder(tokens, attention_mask=tokens > 0).last_hidden_state
        is_number = example.question["qtype"] == "num"
        labels = model.tokenizer.encode("yes" if is_number else example.question["answer"]).ids
        output = model.t5(
            encoder_outputs=(states.reshape(1, 128, -1),),
            attention_mask=(tokens > 0).reshape(1, 128),
            labels=torch.tensor([labels]),
            output_hidden_states=True,
        )
        guess = model.number.linear(output.decoder_hidden_states[-1][0, 0]).sigmoid()
        (errors if is_number else entropies).append(
            (guess[0] - example.target[0]) ** 2 if is_number else output.loss
        )
    expected = torch.stack(entropies).mean() + torch.stack(errors).mean()
    assert model(batch, batch).item() == pytest.approx(expected.item(), rel=1e-5)


def test_temporal_targets_lie_between_crowd_and_outcome_and_losses_are_scaled(release):
    model, examples, _ = prepare(release, "fid-temporal")
    by_type = {example.question["qtype"]: example for example in examples}
    binary, number = by_type["t/f"], by_type["num"]
    assert (
        binary.targets == [pytest.approx([0.9 if binary.question["answer"] == "yes" else 0.1])] * 6
    )
    truth = float(number.question["answer"])
    assert number.targets == [[truth]] * 6
    # Untrained heads give every choice the same probability, and every number 0.5.
    expected = torch.tensor(2).log() + torch.tensor(3).log() / 1.74 + (truth - 0.5) ** 2 / 0.18
    batch = [binary, binary, by_type["mc"], number]
    assert model(batch, batch).item() == pytest.approx(expected.item())


@pytest.mark.parametrize("model", ["fid-static", "fid-temporal"])
@pytest.mark.parametrize("change", [{"micro_batch_size": 3}, {"gradient_checkpointing": True}])
def test_saving_memory_leaves_the_losses_as_they_are(release, model, change):
    plain, saving = (
        [point["train_loss"] for point in train(*prepare(release, model, epochs=2, **changes)[:2])]
        for changes in ({}, change)
    )
    assert saving == pytest.approx(plain, rel=1e-3)


def test_bf16_gives_nearly_the_same_losses(release):
    full, half = (
        [
            p["train_loss"]
            for p in train(*prepare(release, epochs=1, bf16=bf16, micro_batch_size=3)[:2])
        ]
        for bf16 in (False, True)
    )
    assert half == pytest.approx(full, rel=0.02)


@pytest.mark.parametrize("model", ["fid-static", "fid-temporal"])
def test_an_interrupted_run_resumes_to_the_same_weights(release, store, model):
    def run(losses, checkpoint):
        forecaster, examples, _ = prepare(release, model, epochs=3, dropout=0.2)
        curve = train(forecaster, examples, validate=lambda: losses.pop(0), checkpoint=checkpoint)
        return weights(forecaster).tolist(), curve

    for losses in ([3, 2, 1], [1, 2, 3]):
        checkpoint = Checkpoint(store, "checkpoint", str(losses), every_seconds=0)
        with pytest.raises(IndexError):
            run(losses[:1], checkpoint)
        assert run(losses[1:], checkpoint) == run(list(losses), None)


def test_the_epoch_that_validates_best_is_kept(release):
    forecaster, examples, _ = prepare(release, epochs=3)
    seen = []
    train(
        forecaster,
        examples,
        validate=lambda: seen.append(weights(forecaster)) or [2, 1, 3][len(seen) - 1],
    )
    assert [weights(forecaster).equal(each) for each in seen] == [False, True, False]


def test_bins_learn_the_quantiles_of_their_targets():
    head, states = NumberHead(1, 20), torch.zeros(201, 1)
    optimizer = torch.optim.Adam(head.parameters(), 0.03)
    for _ in range(600):
        optimizer.zero_grad()
        head.losses(states, torch.linspace(0.2, 0.6, 201).tolist()).mean().backward()
        optimizer.step()
    prediction = head.predict(states[0])
    assert prediction.forecast == pytest.approx([0.4], abs=0.01)
    assert prediction.quantiles[2:7] == pytest.approx([0.24, 0.3, 0.4, 0.5, 0.56], abs=0.02)


@pytest.mark.parametrize("model", ["fid-static", "fid-temporal"])
def test_forecasts_cover_exactly_the_choices_that_exist(release, model):
    forecaster, examples, evidence = prepare(release, model)
    asked = examples[0].question | {"qtype": "mc", "choices": [f"c{n}" for n in range(38)]}
    (prediction,) = forecaster.predict([Case(asked, asked["last_day"], "Which?")], evidence)
    assert len(prediction.forecast) == 38
    assert sum(prediction.forecast) == pytest.approx(1)


def test_zero_shot_compares_the_likelihoods_of_whole_answers(release):
    model, cases, evidence = prepare(release, "unifiedqa")
    asked = cases[0].question | {"qtype": "mc", "choices": ["Amber", "a blue dam"]}
    case = Case(asked, cases[0].day, "Which?")
    assert unifiedqa_prompt(case) == "which? \\n (a) amber (b) a blue dam"
    prompt, *answers = (
        torch.tensor([model.tokenizer.encode(text).ids])
        for text in (unifiedqa_prompt(case), "amber", "a blue dam")
    )
    logs = torch.stack([-model.t5(prompt, labels=each).loss * each.numel() for each in answers])
    found = model.predict([case, *cases], evidence)[0].forecast
    assert found == pytest.approx(logs.softmax(0).tolist(), rel=1e-3)


def test_a_backbone_with_its_own_output_layer_is_saved_whole(release, store):
    """As T5 1.1 and its descendants have."""
    model, _, evidence = prepare(release)
    model.t5.config.scale_decoder_outputs = False
    model.t5.lm_head.weight = torch.nn.Parameter(torch.randn_like(model.t5.lm_head.weight))
    save_forecaster(store, "m", model, {"model": "fid-static", "settings": vars(model.settings)})
    cases = load_cases(release, "train")["last"]
    assert load_forecaster(store, "m")[0].predict(cases, evidence) == model.predict(cases, evidence)


@pytest.mark.skipif(not has_native_bf16(), reason="bf16 is used only where it is native")
def test_small_updates_to_weights_that_are_exact_in_bf16_are_not_rounded_away():
    class Mean(torch.nn.Linear):
        def forward(self, part, batch):
            return super().forward(torch.ones(1)).float().mean()

    model = Mean(1, 10_000, bias=False)
    torch.nn.init.constant_(model.weight, 1.5)
    settings = LoopSettings(epochs=2, learning_rate=1e-3, warmup_steps=0, weight_decay=0)
    losses = [point["train_loss"] for point in fit(model, [None], [1], settings)]
    assert losses == pytest.approx([1.5, 1.499], abs=1e-4)


def test_a_backbone_of_another_architecture_is_refused(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "gpt2"}')
    with pytest.raises(AutocastError, match="is a gpt2, not a t5"):
        new_forecaster("t5", resolve_settings("t5", "tiny", {"backbone": tmp_path}), None, ())
