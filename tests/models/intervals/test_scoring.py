"""Metrics against cases worked out on paper, and calibration against known distributions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from autocast.models.intervals import metrics
from autocast.models.intervals.calibration import calibrate, calibrated
from autocast.models.intervals.scales import LEVELS, QUANTILES, from_log, to_log


def flat(lower, point, upper, rows):
    """The same interval at every level."""
    return np.tile([lower] * 10 + [point] + [upper] * 10, (rows, 1)).astype(float)


def under(kind, raw, answers, new):
    record = {"calibrations": calibrate(raw, answers, True), "settings": {"signed": True}}
    return calibrated(record, new, kind)


def test_adaptive_rms_follows_algorithm_1():
    # Sorted into bins of two: (1, 2), (3, 4), (5). [2, 4] covers a half, all and none of them.
    each_level = [(((0.5 - c) ** 2 + (1 - c) ** 2 + c**2) / 3) ** 0.5 for c in LEVELS]
    found = metrics.adaptive_rms(flat(2, 3, 4, 5), np.array([5.0, 1, 4, 2, 3]), bin_size=2)
    assert found == pytest.approx(10 * sum(each_level))
    # Nothing covered: the error is the level itself, whose mean is 72.5.
    assert metrics.adaptive_rms(flat(0, 0, 0, 250), np.ones(250)) == pytest.approx(72.5)


def test_distance_and_length_are_medians_relative_to_the_answer():
    quantiles, answers = flat(5, 10, 25, 4), np.array([5.0, 20, -100, 0])
    assert metrics.point_distance(quantiles, answers) == pytest.approx(1)  # Of 1, 0.5 and 1.1.
    assert metrics.interval_length(quantiles, answers) == pytest.approx(1)  # Of 4, 1 and 0.2.
    assert metrics.point_distance(quantiles[:1], np.zeros(1)) is None


def test_the_interval_score_is_the_width_plus_the_weighted_miss():
    mean_weight = sum(2 / (percent / 100) for percent in range(5, 55, 5)) / 10
    scores = metrics.interval_scores(from_log(flat(1, 2, 3, 3)), from_log([2.5, 4, -1]))
    assert scores == pytest.approx([2, 2 + mean_weight, 2 + 2 * mean_weight])


def world(count, seed):
    """Whole answers, many of them zero or negative, and a model that is biased and too sure."""
    draw = np.random.default_rng(seed)
    known = draw.normal(1, 1.5, count)
    answers = np.round(from_log(known + draw.normal(0, 1.5, count)))
    return from_log(known[:, None] + 0.4 + 0.5 * norm.ppf(QUANTILES)), answers


def test_calibration_gives_each_quantile_its_level_and_magnitude_evens_out_coverage():
    (raw, answers), (new, truth) = world(8000, 0), world(8000, 1)
    assert (truth == 0).mean() > 0.1 < (truth < 0).mean()
    overall, even = (under(kind, raw, answers, new) for kind in ("overall", "magnitude"))
    assert (truth[:, None] <= overall).mean(axis=0) == pytest.approx(QUANTILES, abs=0.02)
    for quantiles in (overall, even):
        assert metrics.covered(quantiles, truth).mean(axis=0) == pytest.approx(LEVELS, abs=0.02)
    assert metrics.adaptive_rms(even, truth) < 13 < 15 < metrics.adaptive_rms(overall, truth)


def test_the_fewest_answers_still_never_promise_too_much():
    """Each of 40 answers is held out in turn, which is the conformal guarantee made exact."""
    raw, answers = world(40, 2)
    held_out = [
        under("overall", np.delete(raw, n, 0), np.delete(answers, n), raw[[n]])[0]
        for n in range(40)
    ]
    coverage = metrics.covered(np.array(held_out), answers).mean(axis=0)
    assert coverage == pytest.approx(LEVELS)


@given(st.integers(0, 99), st.sampled_from([0, 1, 30]), st.sampled_from(["overall", "magnitude"]))
def test_intervals_stay_nested_and_finite_whatever_the_network_gives(seed, spread, kind):
    draw = np.random.default_rng(seed)
    raw = from_log(np.sort(np.round(draw.normal(0, spread, (60, 21)))))
    found = under(kind, raw[:40], np.round(draw.normal(0, 2, 40)), raw)
    assert np.isfinite(found).all()
    assert (np.diff(to_log(found)) >= 0).all()
