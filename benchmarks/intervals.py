"""The default interval model beside the paper's loss, and our loop beside a plain one.

Scaled to a CPU: the preset `cpu` (the 22M encoder, one epoch) for both losses, on the same number
of questions. A quarter of the set is for validation and a quarter for test, which brings the
standard error of a coverage down to 1.1 points.
"""

import tempfile
import time
from pathlib import Path

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from autocast.cli.output import print_reports, print_rows
from autocast.common.store import Store
from autocast.models.intervals import losses
from autocast.models.intervals.dataset import BuildOptions, build_dataset
from autocast.models.intervals.evaluation import evaluate_intervals, printable_rows
from autocast.models.intervals.layout import IntervalRun, read_split
from autocast.models.intervals.network import IntervalNetwork
from autocast.models.intervals.presets import CALIBRATIONS, PRESETS
from autocast.models.intervals.scales import QUANTILES, Floats, to_log
from autocast.models.intervals.training import train_intervals
from benchmarks.targets import Target

_PRESET = "cpu"
_SETTINGS = PRESETS[_PRESET]
_MOST_EXAMPLES = 8000
# The third shows how much of the gap is due to the head's learning rate alone.
_ARMS: list[tuple[str, dict[str, float]]] = [
    ("quantile", {}),
    ("paper", {}),
    ("paper", {"head_learning_rate": _SETTINGS.head_learning_rate}),
]
_OUR_TIMED_STEPS, _PLAIN_TIMED_STEPS = 12, 3


def run(data: Path) -> list[Target]:
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as folder:
        store = Store(folder)
        sources = [path for path in (data / "intervalqa").iterdir() if path.is_dir()]
        print_reports([build_dataset(store, sources, options=BuildOptions(held_out=0.25))], False)
        return [*_quality(store), _speed(store)]


def _quality(store: Store) -> list[Target]:
    positive = int((read_split(store, "train")["answer"].to_numpy() > 0).sum())
    names, steps = [], set()
    for loss, changes in _ARMS:
        started, examples = time.process_time(), min(positive, _MOST_EXAMPLES)
        report = train_intervals(store, _PRESET, loss, {"examples": examples, **changes})
        print_reports([report], False)
        print(f"  {time.process_time() - started:.0f} CPU-seconds, with prediction", flush=True)
        names.append(report.built[0].partition("/")[2])
        steps.add(len(IntervalRun.of_unit(store, report.built[0]).loss_curve()))
    assert len(steps) == 1, f"The runs took different numbers of steps: {steps}"
    ours, paper, quickened = names
    found = {}
    for title in ("All", "Positive"):
        rows = evaluate_intervals(
            store, names, calibrations=CALIBRATIONS, positive_only=title == "Positive"
        ).rows()
        scores, coverage = printable_rows(rows)
        print_rows(scores, False, f"\n{title} answers of the test split")
        if title == "All":
            print_rows(coverage, False, "\nCoverage, %")
        found[title] = {row["model"]: row for row in rows}
    print("\nThe paper's Adaptive RMS is 19.1 at this size and 13.5 at its largest.")
    default, even = found["All"][ours], found["All"][f"{ours} (magnitude)"]
    # On positive answers, because the paper's model can give no others.
    score = found["Positive"][ours]["interval_score"]
    gain, smaller_gain = (
        100 * (1 - score / found["Positive"][name]["interval_score"]) for name in (paper, quickened)
    )
    print(f"{quickened} has our head's learning rate. Our score is {smaller_gain:.1f}% below its.")
    return [
        Target("worst coverage gap, points", default["worst_coverage_gap"], at_most=2),
        Target("interval score below the paper's loss, %", gain, at_least=25),
        Target("Adaptive RMS, calibrated by magnitude", even["adaptive_rms"], at_most=13.5),
        Target("worst coverage gap by magnitude, points", even["worst_coverage_gap"], at_most=2),
    ]


def _speed(store: Store) -> Target:
    """Batch size and dropout are the same. Only the plain loop is spared its first step."""
    train = read_split(store, "train").slice(0, _OUR_TIMED_STEPS * _SETTINGS.batch_size)
    questions, answers = train["question"].to_pylist(), train["answer"].to_numpy()
    network = IntervalNetwork.untrained(_SETTINGS, questions, answers)
    started = time.process_time()
    assert len(network.learn(network.examples(questions, answers))) == _OUR_TIMED_STEPS
    ours, plain = len(questions) / (time.process_time() - started), _plain_rate(questions, answers)
    print(f"Examples a CPU-second: {ours:.1f}, and {plain:.1f} in the plain loop.\n")
    return Target("examples a second, times a plain fp32 loop", ours / plain, at_least=2)


def _plain_rate(questions: list[str], answers: Floats) -> float:
    model = AutoModelForSequenceClassification.from_pretrained(
        _SETTINGS.backbone,
        num_labels=len(QUANTILES),
        ignore_mismatched_sizes=True,
        hidden_dropout_prob=_SETTINGS.dropout,
        attention_probs_dropout_prob=_SETTINGS.dropout,
    ).train()
    tokenizer, size = AutoTokenizer.from_pretrained(_SETTINGS.backbone), _SETTINGS.batch_size
    optimizer = torch.optim.AdamW(model.parameters(), _SETTINGS.learning_rate, fused=True)
    finished = []
    for start in range(0, (1 + _PLAIN_TIMED_STEPS) * size, size):
        texts, labels = questions[start : start + size], to_log(answers[start : start + size])
        batch = tokenizer(
            texts, padding="max_length", max_length=128, truncation=True, return_tensors="pt"
        )
        loss = losses.quantile_loss(model(**batch).logits, torch.tensor(labels)) / size
        loss.backward()
        assert loss.isfinite()
        optimizer.step()
        optimizer.zero_grad()
        finished.append(time.process_time())
    return _PLAIN_TIMED_STEPS * size / (finished[-1] - finished[0])
