"""A GPU is rarely at hand, so the benchmark that needs one is kept working on small shapes."""

# ruff: noqa: E402
import pytest

from tests.support import require_models_extra

require_models_extra()

from benchmarks import presets


@pytest.mark.parametrize("make", [presets.fid_static, presets.fid_temporal, presets.intervals])
def test_each_model_takes_steps_at_the_papers_lengths(make, monkeypatch):
    monkeypatch.setitem(presets.T5, "small", (8, 8, 1, 1, 8))
    monkeypatch.setitem(presets.GPT2, "small", (8, 1, 1))
    monkeypatch.setitem(presets.DEBERTA, "small", (8, 1, 1))
    model, example, settings = make("small")
    before = [weight.detach().clone() for weight in model.parameters()]
    assert presets.examples_a_second(model, example, settings) > 0
    assert not all(old.equal(new) for old, new in zip(before, model.parameters(), strict=True))
