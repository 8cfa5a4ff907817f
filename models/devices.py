"""Precision, and sharing work among the processes of one machine."""

from __future__ import annotations

import os
import socket
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import timedelta
from itertools import chain
from pathlib import Path
from typing import TypeVar

import torch
from accelerate import PartialState
from accelerate.utils import gather_object
from torch.multiprocessing.spawn import start_processes

from autocast.common.progress import track
from autocast.common.startup import script_hidden

Item = TypeVar("Item")
Result = TypeVar("Result")

_PROGRESS_LINE = threading.Lock()
# The others wait while the main process uploads a checkpoint, which can be 45 GB.
_LONGEST_WAIT = timedelta(hours=2)


def device() -> torch.device:
    return torch.device(PartialState().device)


def has_native_bf16() -> bool:
    if device().type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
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


def track_on_main(items: Iterable[Item], label: str, total: int) -> Iterator[Item]:
    """Show progress once: on the main process, and for the outermost loop."""
    if not is_main_process() or not _PROGRESS_LINE.acquire(blocking=False):
        yield from items
        return
    try:
        yield from track(items, label, total)
    finally:
        _PROGRESS_LINE.release()


def chunks(items: Sequence[Item], size: int) -> list[Sequence[Item]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def map_batches(
    function: Callable[[Sequence[Item]], Iterable[Result]],
    items: Sequence[Item],
    lengths: Sequence[int],
    batch_size: int,
    label: str,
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
    with tempfile.TemporaryDirectory() as folder:
        meeting_place = Path(folder, "group").as_uri()
        with script_hidden():
            group = start_processes(_join_group, (processes, meeting_place, work), processes, False)  # type: ignore[no-untyped-call]
        while not group.join():
            continue


def _join_group(rank: int, processes: int, meeting_place: str, work: Callable[[], None]) -> None:
    has_gpu = torch.cuda.is_available()
    os.environ.update(RANK=str(rank), WORLD_SIZE=str(processes), MASTER_ADDR="127.0.0.1")
    os.environ.update(LOCAL_RANK=str(rank), LOCAL_WORLD_SIZE=str(processes))
    os.environ["ACCELERATE_USE_CPU"] = str(not has_gpu)
    # The first interface is loopback: nothing need listen on the network.
    for variable in ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"):
        os.environ.setdefault(variable, socket.if_indextoname(1))
    if has_gpu:
        torch.cuda.set_device(rank)
    backend = "nccl" if has_gpu else "gloo"
    torch.distributed.init_process_group(backend, meeting_place, _LONGEST_WAIT, processes, rank)
    state = PartialState(cpu=not has_gpu)
    work()
    state.wait_for_everyone()
    state.destroy_process_group()
