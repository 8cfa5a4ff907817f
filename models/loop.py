"""The one training loop, for any model and any number of processes.

A model's `forward(part, batch)` returns the share of the whole batch's loss that is due to
`part`. Shares add up, so accumulation and the number of processes leave the loss as it is.
If a share depends on the outputs for the whole batch, the model's `survey(parts)` is first shown
all the parts that this process holds.
"""

from __future__ import annotations

import math
import random
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any, TypeVar

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from accelerate.utils import broadcast_object_list
from torch import nn

from autocast.common.errors import AutocastError
from autocast.common.store import Store
from autocast.models.devices import chunks, has_native_bf16, precision, track_on_main
from autocast.models.presets import LoopSettings
from autocast.models.weights import Tensors, load_tensors, save_tensors

Example = TypeVar("Example")
CurvePoint = dict[str, Any]

# Examples are sorted by length within pools of this many batches, so batches stay random.
_BATCHES_PER_POOL = 32


@dataclass(frozen=True)
class Checkpoint:
    """Where an unfinished run is kept. One that was saved under another `key` is ignored."""

    store: Store
    path: str
    key: str
    every_seconds: float = 60

    def is_due(self, seconds_since: float, saving_took: float) -> bool:
        """A large model is saved less often, so that saving takes a twentieth of the time."""
        return seconds_since >= self.every_seconds * max(saving_took / 3, 1)


@dataclass
class _Progress:
    """`curve` has a point for each step done. `best` holds the weights that validated best."""

    curve: list[CurvePoint] = field(default_factory=list)
    best: Tensors = field(default_factory=dict)

    @property
    def best_loss(self) -> float:
        losses = (point["validation_loss"] for point in self.curve)
        return min((loss for loss in losses if loss is not None), default=math.inf)


def bucketed_batches(lengths: Sequence[int], batch_size: int, seed: str) -> list[Sequence[int]]:
    """One epoch's batches of indices: random, but each of examples of similar length."""
    shuffler = random.Random(seed)
    order = shuffler.sample(range(len(lengths)), len(lengths))
    batches = [
        batch
        for pool in chunks(order, batch_size * _BATCHES_PER_POOL)
        for batch in chunks(sorted(pool, key=lengths.__getitem__), batch_size)
    ]
    shuffler.shuffle(batches)
    return batches


def share_of_rate(settings: LoopSettings, step: int, steps: int) -> float:
    if step < settings.warmup_steps:
        return (step + 1) / settings.warmup_steps
    return (steps - step) / (steps - settings.warmup_steps) if settings.linear_decay else 1


def fit(
    model: nn.Module,
    examples: Sequence[Example],
    lengths: Sequence[int],
    settings: LoopSettings,
    validate: Callable[[], float] | None = None,
    checkpoint: Checkpoint | None = None,
    own_rates: Mapping[Any, float] | None = None,
) -> list[CurvePoint]:
    """Train in place, end on the epoch that `validate` scores lowest, and return the loss curve.

    `own_rates` are the learning rates of submodules that do not take that of `settings`.
    """
    # Otherwise each process would hold a second copy of the gradients.
    sharing = DistributedDataParallelKwargs(gradient_as_bucket_view=True)
    accelerator = Accelerator(mixed_precision="no", kwargs_handlers=[sharing])
    if settings.bf16 and has_native_bf16():
        _dither(model, settings.seed)
    wrapped = accelerator.prepare(model)
    optimizer = _optimizer(model, settings, own_rates or {})
    plan = [
        batch
        for epoch in range(settings.epochs)
        for batch in bucketed_batches(lengths, settings.batch_size, f"{settings.seed} {epoch}")
    ]
    steps_per_epoch = len(plan) // settings.epochs
    progress = _resume(checkpoint, model, optimizer) if checkpoint else _Progress()
    saved_at, saving_took = time.monotonic(), 0.0

    steps_left = range(len(progress.curve), len(plan))
    for step in track_on_main(steps_left, "training", len(steps_left)):
        # Seeded by the step, so that a resumed run drops out the same units.
        dropout_seed = f"{settings.seed} {step} {accelerator.process_index}"
        torch.manual_seed(random.Random(dropout_seed).getrandbits(63))
        for group in optimizer.param_groups:
            group["lr"] = group["peak_rate"] * share_of_rate(settings, step, len(plan))
        wrapped.train()
        loss = _backward(accelerator, wrapped, [examples[index] for index in plan[step]], settings)
        if not math.isfinite(loss):
            raise AutocastError(f"The loss is {loss} at step {step + 1}. Lower learning_rate.")
        nn.utils.clip_grad_norm_(model.parameters(), settings.gradient_clip or math.inf)
        optimizer.step()
        optimizer.zero_grad()

        validation_loss = None
        if validate and (step + 1) % steps_per_epoch == 0:
            wrapped.eval()
            if (validation_loss := validate()) < progress.best_loss:
                progress.best = {
                    name: weight.detach().to("cpu", copy=True)
                    for name, weight in model.named_parameters()
                }
        place = {"step": step + 1, "epoch": step // steps_per_epoch + 1}
        progress.curve.append(place | {"train_loss": loss, "validation_loss": validation_loss})
        now = time.monotonic()
        is_due = checkpoint is not None and checkpoint.is_due(now - saved_at, saving_took)
        if checkpoint and broadcast_object_list([is_due])[0]:
            if accelerator.is_main_process:
                _save(checkpoint, model, optimizer, progress)
            accelerator.wait_for_everyone()
            saved_at, saving_took = time.monotonic(), time.monotonic() - now

    model.load_state_dict(progress.best, strict=False)
    model.eval()
    return progress.curve


def _optimizer(
    model: nn.Module, settings: LoopSettings, own_rates: Mapping[nn.Module, float]
) -> torch.optim.Optimizer:
    rates = {weight: rate for module, rate in own_rates.items() for weight in module.parameters()}
    groups = defaultdict(list)
    for weight in model.parameters():
        groups[rates.get(weight, settings.learning_rate)].append(weight)
    return torch.optim.AdamW(
        [{"params": weights, "peak_rate": rate} for rate, weights in groups.items()],
        weight_decay=settings.weight_decay,
        fused=True,
    )


def _dither(model: nn.Module, seed: int) -> None:
    """Move weights that are exact in bf16 to a random fp32 value that rounds back to them.

    T5 was published so. From exact values, all early updates are too small to survive rounding,
    and bf16 training lags behind fp32. Dithered, the right share of them cross to the next value.
    """
    generator = torch.Generator().manual_seed(seed)
    # Embeddings are never rounded, nor is an output layer that is tied to them.
    unrounded = {module.weight for module in model.modules() if isinstance(module, nn.Embedding)}
    for module in model.modules():
        if isinstance(module, nn.Linear) and module.weight not in unrounded:
            # A bf16 value is the upper 16 bits of its fp32 value.
            weight = module.weight.detach()
            bits = weight.view(torch.int32)
            noise = torch.randint(
                -0x7FFF, 0x8000, bits.shape, generator=generator, dtype=bits.dtype
            )
            bits += noise.to(bits.device) * ((bits & 0xFFFF == 0) & (weight != 0))


def _backward(
    accelerator: Accelerator, model: nn.Module, batch: Sequence[Example], settings: LoopSettings
) -> float:
    """Accumulate the gradient of the batch's loss, and return that loss."""
    mine = batch[accelerator.process_index :: accelerator.num_processes]
    # A process with no example must still join the others in averaging the gradients.
    parts = chunks(mine or batch[:1], settings.micro_batch_size)
    loss = torch.zeros((), device=accelerator.device)
    if survey := getattr(accelerator.unwrap_model(model), "survey", None):
        survey(parts if mine else [])
    # One block for all parts, so that the weights are cast to bf16 once.
    with precision(settings.bf16):
        for part in parts:
            with nullcontext() if part is parts[-1] else accelerator.no_sync(model):
                share = model(part, batch) * bool(mine)
                with precision(False):
                    accelerator.backward(share * accelerator.num_processes)
            loss += share.detach()
    return float(accelerator.reduce(loss, "sum"))


def _save(
    checkpoint: Checkpoint, model: nn.Module, optimizer: torch.optim.Optimizer, progress: _Progress
) -> None:
    tensors: Tensors = {f"model/{name}": weight for name, weight in model.named_parameters()}
    tensors |= {f"best/{name}": weight for name, weight in progress.best.items()}
    for number, state in optimizer.state_dict()["state"].items():
        tensors |= {f"optimizer/{number}/{name}": value for name, value in state.items()}
    record = {"key": checkpoint.key, "curve": progress.curve}
    save_tensors(checkpoint.store, checkpoint.path, tensors, record)


def _resume(
    checkpoint: Checkpoint, model: nn.Module, optimizer: torch.optim.Optimizer
) -> _Progress:
    if not checkpoint.store.exists(checkpoint.path):
        return _Progress()
    tensors, record = load_tensors(checkpoint.store, checkpoint.path)
    if record["key"] != checkpoint.key:
        return _Progress()
    folders: dict[str, Tensors] = {"best": {}}
    for path, tensor in tensors.items():
        folder, name = path.rsplit("/", 1)
        folders.setdefault(folder, {})[name] = tensor
    model.load_state_dict(folders.pop("model"), strict=False)
    progress = _Progress(record["curve"], folders.pop("best"))
    state = {int(folder.removeprefix("optimizer/")): each for folder, each in folders.items()}
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
    return progress
