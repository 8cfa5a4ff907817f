"""Precision, and sharing work among the processes of one machine."""

from __future__ import annotations

import os
import socket
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import TypeVar

import torch
from accelerate import PartialState
from accelerate.utils import gather_object
from torch.multiprocessing.spawn import start_processes

from autocast.common.progress import track

Item = TypeVar("Item")
Result = TypeVar("Result")


def device() -> torch.device:
    return torch.device(PartialState().device)


def has_native_bf16() -> bool:
    if device().type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device().type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def precision(bf16: bool) -> torch.autocast:
    """Compute in bf16 only where that is native: emulated, it is slower than fp32."""
    return torch.autocast(device().type, torch.bfloat16, enabled=bf16 and has_native_bf16())


def attention_kind() -> str:
    """On a CPU, the fused kernel is the slower one once it is given a position bias."""
    return "eager" if device().type == "cpu" else "sdpa"


def is_main_process() -> bool:
    return bool(PartialState().is_main_process)


def wait_for_others() -> None:
    PartialState().wait_for_everyone()


def track_on_main(items: Iterable[Item], label: str | None, total: int) -> Iterator[Item]:
    return track(items, label, total) if label and is_main_process() else iter(items)


def chunks(items: Sequence[Item], size: int) -> list[Sequence[Item]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def map_batches(
    function: Callable[[Sequence[Item]], Iterable[Result]],
    items: Sequence[Item],
    lengths: Sequence[int],
    batch_size: int,
    label: str | None,
) -> list[Result]:
    """One result an item, in order. Processes share the batches, and all get every result."""
    state = PartialState()
    batches = chunks(sorted(range(len(items)), key=lambda index: -lengths[index]), batch_size)
    mine = batches[state.process_index :: state.num_processes]
    with torch.no_grad():
        done = [
            list(zip(batch, function([items[index] for index in batch]), strict=True))
            for batch in track_on_main(mine, label, len(mine))
        ]
    results = dict(chain.from_iterable(gather_object(done)))
    return [results[index] for index in range(len(items))]


def run_on_processes(work: Callable[[], None], processes: int | None) -> None:
    """Run `work`, which must pickle, on that many processes: by default one a GPU."""
    processes = processes or max(torch.cuda.device_count(), 1)
    if processes == 1:
        work()
        return
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    start_processes(_join_group, (processes, port, work), processes)  # type: ignore[no-untyped-call]


def _join_group(rank: int, processes: int, port: int, work: Callable[[], None]) -> None:
    os.environ.update(MASTER_ADDR="127.0.0.1", MASTER_PORT=str(port))
    os.environ.update(RANK=str(rank), WORLD_SIZE=str(processes))
    os.environ.update(LOCAL_RANK=str(rank), LOCAL_WORLD_SIZE=str(processes))
    if not torch.cuda.is_available():
        os.environ["ACCELERATE_USE_CPU"] = "true"
    state = PartialState(cpu=not torch.cuda.is_available())
    work()
    state.destroy_process_group()
