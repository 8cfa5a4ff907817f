import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as peer

from autocast.models.cases import Case
from autocast.models.metrics import (
    Scores,
    calibration_error,
    paper_score,
    resampled_metrics,
    with_interval,
)
from tests.synthetic import on, question

# T/F, MCQ, Numerical and Score in Table 2 of Zou et al. (2022).
TABLE_2 = [
    (50.0, 22.1, 34.5, 18.8),
    (45.4, 23.5, 34.5, 17.2),
    (48.2, 23.5, 34.5, 18.6),
    (54.9, 25.1, 34.5, 22.8),
    (61.3, 24.0, 20.5, 32.4),
    (60.0, 29.1, 21.7, 33.7),
    (60.0, 26.8, 21.9, 32.5),
    (62.0, 29.6, 24.5, 33.5),
    (64.1, 32.4, 21.8, 37.4),
    (65.4, 35.8, 19.9, 40.6),
    (62.0, 33.5, 23.9, 35.8),
    (63.8, 32.4, 21.0, 37.6),
    (62.9, 36.9, 19.5, 40.1),
    (92.4, 81.0, 8.5, 82.5),
]


def case(question_id, **columns):
    return Case(question(question_id, **columns), on("2020-01-31"), "")


def measure(cases, forecasts):
    resampled = resampled_metrics(Scores.of(cases, forecasts))
    return {name: with_interval(values) for name, values in resampled.items()}


def test_the_papers_score_follows_from_its_other_columns():
    *columns, score = np.array(TABLE_2).T
    assert paper_score(*columns) == pytest.approx(score, abs=0.0501)


@given(st.integers(0, 10**6))
def test_metrics_agree_with_scikit_learn(seed):
    chance = np.random.default_rng(seed)
    yes, p_yes = chance.integers(2, size=9), chance.random(9)
    letters, p_letters = chance.integers(4, size=7), chance.dirichlet(np.ones(4), 7)
    truths, guesses = chance.random((2, 5))
    binary = [case(f"T{n}", answer=("no", "yes")[y]) for n, y in enumerate(yes)]
    choices = [
        case(f"C{n}", qtype="mc", choices=list("wxyz"), answer="ABCD"[y])
        for n, y in enumerate(letters)
    ]
    numbers = [case(f"N{n}", qtype="num", answer=str(y)) for n, y in enumerate(truths)]
    forecasts = [*p_yes[:, None].tolist(), *p_letters.tolist(), *guesses[:, None].tolist()]
    ours = {name: v[0] for name, v in measure([*binary, *choices, *numbers], forecasts).items()}

    assert ours["t/f"] == pytest.approx(100 * peer.accuracy_score(yes, p_yes > 0.5))
    assert ours["mc"] == pytest.approx(100 * peer.accuracy_score(letters, p_letters.argmax(1)))
    assert ours["num"] == pytest.approx(100 * peer.mean_absolute_error(truths, guesses))
    brier = 9 * peer.brier_score_loss(yes, p_yes, labels=[0, 1])
    brier += 7 * peer.brier_score_loss(letters, p_letters, labels=range(4), scale_by_half=True)
    assert ours["brier"] == pytest.approx(brier / 16)
    log = 9 * peer.log_loss(yes, p_yes, labels=[0, 1])
    log += 7 * peer.log_loss(letters, p_letters, labels=range(4))
    assert ours["log"] == pytest.approx(log / 16)


def test_the_last_and_most_confident_bin_takes_the_remainder():
    confidence = np.array([0.9] * 70 + [0.6] * 50)
    correct = np.array([1.0] * 35 + [0.0] * 35 + [1.0] * 25 + [0.0] * 25)
    expected = np.sqrt((70 * 0.4**2 + 50 * 0.1**2) / 120)
    assert calibration_error(confidence, correct) == pytest.approx(expected)


def test_a_random_guess_earns_its_expected_score():
    cases = [case("C", qtype="mc", choices=list("wxyz"), answer="D"), case("T")]
    scores = measure([*cases, case("N", qtype="num", answer="0.2")], [[0.25] * 4, [0.5], []])
    assert (scores["mc"][0], scores["t/f"][0]) == (25, 50)
    assert scores["num"][0] == pytest.approx(
        100 * np.abs(np.linspace(0, 1, 10**5) - 0.2).mean(), abs=0.01
    )


def test_twins_do_not_narrow_an_interval():
    originals = [case(f"M{n}", answer=("yes", "no")[n % 2]) for n in range(100)]
    twins = [case(f"M{n}-not", answer=("no", "yes")[n % 2]) for n in range(100)]
    alone = measure(originals, [[0.8]] * 100)["t/f"]
    assert measure(originals + twins, [[0.8]] * 100 + [[0.2]] * 100)["t/f"] == alone
    assert alone == pytest.approx((50, 50 - 9.8, 50 + 9.8), abs=1.3)


def test_a_type_with_no_question_has_no_figure_and_no_score():
    scores = measure([case("T")], [[0.0]])
    assert scores["mc"] is scores["score"] is None
    assert np.isfinite(scores["log"]).all()
