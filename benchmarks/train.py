"""Training speed beside a plain transformers FiD loop, and what caching saves FiD Temporal.

All loops train google-t5/t5-small from the same weights on the same batches: real questions, each
with 3 real articles cut to 512 tokens (the paper has 10). Dropout is off, so that the losses can be
compared step by step. The first step warms up and is not timed. Times are CPU-seconds on one
thread, or seconds of wall time on a GPU.
"""

import tempfile
import time
from datetime import date, timedelta
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
import torch
from transformers import AutoTokenizer, T5ForConditionalGeneration

from autocast.common.days import start_of
from autocast.common.releases import Release
from autocast.common.schemas import RETRIEVED
from autocast.common.store import Store
from autocast.common.tabular import Columns, read_rows
from autocast.models.cases import Crowd, load_cases
from autocast.models.devices import device
from autocast.models.embeddings import Embedder
from autocast.models.evidence import Evidence
from autocast.models.forecasters import new_forecaster
from autocast.models.loop import bucketed_batches, fit
from autocast.models.presets import ModelSettings, resolve_settings
from benchmarks.targets import Target
from tests.synthetic import put_articles, put_day, put_questions, put_release, question

_TRAINED = 24
_DAYS = 16
_CHANGES = {"ranking": "bm25", "dropout": 0, "gradient_checkpointing": False, "epochs": 1}


def run(data: Path) -> list[Target]:
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as folder:
        release = _release(Store(folder), data)
        return [*_static(release), _temporal(release)]


def _now() -> float:
    if device().type == "cpu":
        return time.process_time()
    torch.accelerator.synchronize()
    return time.perf_counter()


def _release(store: Store, data: Path) -> Release:
    """Each question has one article a day. Which one does not matter for speed."""
    path = data / "questions/autocast/all_questions_no_crowd.csv.gz"
    rows = (row.values for row in read_rows(path, Columns({"q": [], "a": []}, ["q", "a"])))
    # The release holds back 4 of these for validation.
    asked = list(islice((row for row in rows if row["a"] in ("yes", "no")), _TRAINED + 4))
    first = date(2020, 1, 1)
    questions = [
        question(f"G{n}", text=row["q"], answer=row["a"], opened_at=start_of(first))
        for n, row in enumerate(asked)
    ]
    put_questions(store, questions)
    table = pq.read_table(data / "news/articles/allsides-2020.parquet", columns=["title", "text"])
    articles = iter(table.to_pylist())
    for day in (first + timedelta(offset) for offset in range(_DAYS)):
        ids = put_articles(store, day, list(islice(articles, len(questions))))
        hits = [
            {"question_id": row["question_id"], "article_id": each, "rank": 1, "bm25_share": 0.5}
            for row, each in zip(questions, ids, strict=True)
        ]
        put_day(store, RETRIEVED, day, hits)
    put_release(store, "speed", date(2020, 3, 1))
    return Release.open(store, "speed")


def _static(release: Release) -> list[Target]:
    changes = _CHANGES | {"passages": 3, "warmup_steps": 0, "linear_decay": False}
    settings = resolve_settings("fid-static", "small", changes)
    cases, evidence = (
        load_cases(release, "train")["last"],
        Evidence.of_release(release, ["train"], settings),
    )
    model: Any = new_forecaster("fid-static", settings, None, ())
    examples = model.examples(cases, Crowd(release.crowd("train")), evidence)
    lengths, starts = [example.length for example in examples], []
    model.register_forward_pre_hook(lambda *_: starts.append(_now()))
    losses = [point["train_loss"] for point in fit(model, examples, lengths, settings)]
    seconds = _now() - starts[1]

    texts = evidence.passages(evidence.best_so_far(cases, settings.passages), settings)
    batches = [
        ([texts[index] for index in batch], [cases[index].question["answer"] for index in batch])
        for batch in bucketed_batches(lengths, settings.batch_size, f"{settings.seed} 0")
    ]
    plain, plain_losses = _plain_loop(settings, batches, bf16=False)
    half, half_losses = _plain_loop(settings, batches, bf16=True)
    timed = len(cases) - settings.batch_size
    print(f"Passages have {sum(lengths) / len(lengths) / settings.passages:.0f} tokens on average.")
    for name, took, curve in (
        ("Autocast", seconds, losses),
        ("plain fp32", plain, plain_losses),
        ("plain bf16", half, half_losses),
    ):
        print(
            f"{name}: {timed / took:.2f} examples a second, losses {[round(x, 3) for x in curve]}"
        )
    print(f"Examples a second, over the plain bf16 loop's: {half / seconds:.2f}")
    gap = max(abs(ours / theirs - 1) for ours, theirs in zip(losses, plain_losses, strict=True))
    return [
        Target("examples a second, over the plain fp32 loop's", plain / seconds, at_least=2),
        Target("largest relative gap from the fp32 loop's losses", gap, at_most=0.02),
    ]


def _plain_loop(
    settings: ModelSettings, batches: list[tuple[list[list[str]], list[str]]], bf16: bool
) -> tuple[float, list[float]]:
    """Seconds after the first step, and each step's loss. Tokenising is not timed."""
    tokenizer = AutoTokenizer.from_pretrained(settings.backbone)
    model = T5ForConditionalGeneration.from_pretrained(settings.backbone, dropout_rate=0.0)
    model.to(device()).train()
    optimizer = torch.optim.AdamW(
        model.parameters(), settings.learning_rate, weight_decay=0.01, fused=True
    )
    seconds, losses = [], []
    for passages, answers in batches:
        inputs = tokenizer(
            [text for texts in passages for text in texts],
            padding="max_length",
            truncation=True,
            max_length=512,
            return_tensors="pt",
        ).to(device())
        labels = tokenizer(answers, return_tensors="pt").input_ids.to(device())
        started = _now()
        with torch.autocast(device().type, torch.bfloat16, enabled=bf16):
            states = model.encoder(**inputs).last_hidden_state
            loss = model(
                encoder_outputs=(states.reshape(len(answers), -1, states.shape[-1]),),
                attention_mask=inputs.attention_mask.reshape(len(answers), -1),
                labels=labels,
            ).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())
        seconds.append(_now() - started)
    return sum(seconds[1:]), losses


def _temporal(release: Release) -> Target:
    """With gpt2, on 16 days of 512 tokens (the paper has 128 days)."""
    reading = resolve_settings("fid-static", "small", _CHANGES)
    settings = resolve_settings("fid-temporal", "small", _CHANGES | {"steps": _DAYS})
    reader: Any = new_forecaster("fid-static", reading, None, ())
    model: Any = new_forecaster("fid-temporal", settings, Embedder(reader, release.store, None), ())
    cases, evidence = (
        load_cases(release, "train")["last"],
        Evidence.of_release(release, ["train"], settings),
    )

    def epoch() -> float:
        started = _now()
        examples = model.examples(cases, Crowd(release.crowd("train")), evidence)
        assert {example.length for example in examples} == {_DAYS}
        fit(model, examples, [_DAYS] * len(examples), settings)
        return _now() - started

    encoding, cached = epoch(), epoch()
    print(
        f"FiD Temporal: {encoding:.1f} s for an epoch that encodes, {cached:.1f} s for a later one"
    )
    return Target(
        "a later Temporal epoch's speed, over one that encodes", encoding / cached, at_least=10
    )
