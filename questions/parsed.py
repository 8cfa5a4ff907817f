"""Parse a batch of captures once, and keep its records for every later build."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

import msgspec
import numpy as np
import pyarrow as pa

from autocast.common.digests import digest_value
from autocast.common.errors import AutocastError
from autocast.common.manifests import Built, Recipe
from autocast.common.store import Store
from autocast.questions import captures, fields
from autocast.questions.formats import Capture
from autocast.questions.readers import FORMATS, parse_capture, placed
from autocast.questions.records import YES_NO, Crowd, CrowdStatus, Record, SetAside
from autocast.questions.scales import Scale

PARSED = "questions/parsed"

_VERSION = 3
_RECORD = msgspec.msgpack.Decoder(Record)

Item = Record | SetAside


class _PackedCrowd(msgspec.Struct, array_like=True):
    status: CrowdStatus
    times: bytes
    values: bytes
    width: int
    labels: tuple[str, ...]
    method: str


class _Packed(msgspec.Struct):
    records: list[tuple[msgspec.Raw, _PackedCrowd | None]]
    set_aside: list[SetAside]


def parsed_path(batch: str) -> str:
    return f"{PARSED}/{batch}.msgpack.zst"


def parse_recipe() -> Recipe:
    """A batch is named after its content, so only a change of code makes it stale."""
    layout = digest_value([field.name for field in dataclasses.fields(Record)])
    return Recipe(_VERSION, {each.kind: each.version for each in FORMATS}, {"layout": layout})


def parse_batch(store: Store, batch: str) -> Built:
    """The batch is among the outputs, so that `verify` checks it too."""
    source, path = captures.batch_path(batch), parsed_path(batch)
    held = captures.read_captures(store, source)
    items = [item for capture in held for item in parse_safely(capture)]
    return Built(
        {source: store.digest(source), path: store.write_bytes(path, encode_items(items))},
        {"captures": len(held), "records": sum(isinstance(item, Record) for item in items)},
    )


def parse_safely(capture: Capture) -> list[Item]:
    """Never raises: one odd file would otherwise stop every later build."""
    try:
        return [_checked(item) for item in parse_capture(capture)]
    except AutocastError as error:
        reason = str(error)
    except fields.FAULTS as error:
        reason = f"it is not laid out as {capture.kind} should be ({type(error).__name__})"
    return [_checked(placed(SetAside("the whole file", reason), capture))]


def read_batch(store: Store, batch: str) -> Iterator[Item]:
    return decode_items(store.read_bytes(parsed_path(batch)))


def encode_items(items: Iterable[Item]) -> bytes:
    packed = _Packed([], [])
    for item in items:
        if isinstance(item, SetAside):
            packed.set_aside.append(item)
        else:
            rest = msgspec.Raw(msgspec.msgpack.encode(replace(item, crowd=None)))
            packed.records.append((rest, _pack(item.crowd) if item.crowd else None))
    sink = pa.BufferOutputStream()
    with pa.output_stream(sink, compression="zstd") as file:
        file.write(msgspec.msgpack.encode(packed))
    return bytes(sink.getvalue())


def decode_items(data: bytes) -> Iterator[Item]:
    with pa.input_stream(pa.BufferReader(data), compression="zstd") as file:
        packed = msgspec.msgpack.decode(file.read(), type=_Packed)
    for rest, crowd in packed.records:
        record = _RECORD.decode(rest)
        yield replace(record, crowd=_unpack(crowd)) if crowd else record
    yield from packed.set_aside


def _pack(crowd: Crowd) -> _PackedCrowd:
    times, values = crowd.times.astype("<i8").tobytes(), crowd.values.astype("<f8").tobytes()
    return _PackedCrowd(
        crowd.status, times, values, crowd.values.shape[1], crowd.labels, crowd.method
    )


def _unpack(packed: _PackedCrowd) -> Crowd:
    values = np.frombuffer(packed.values, "<f8").reshape(-1, packed.width)
    return Crowd(
        packed.status, np.frombuffer(packed.times, "<i8"), values, packed.labels, packed.method
    )


def _checked(item: Item) -> Item:
    """Set aside a record that contradicts itself, whichever parser it came from."""
    if isinstance(item, Record):
        try:
            _check(item)
        except fields.FAULTS as error:
            item = SetAside.of(item, str(error))
        else:
            return item
    # A reason may quote text that cannot be stored as it is.
    return replace(
        item,
        place=fields.storable(item.place),
        reason=fields.storable(item.reason),
        question_id=item.question_id and fields.storable(item.question_id),
    )


def _check(record: Record) -> None:
    if not (record.question_id or record.text):
        raise ValueError("it has neither an id nor a text")
    # What cannot be read back must not be written.
    _RECORD.decode(msgspec.msgpack.encode(replace(record, crowd=None)))
    Scale.of(record)
    if record.qtype == "mc" and record.choices is not None and len(record.choices) < 2:
        raise ValueError("it is multiple choice and has fewer than two choices")
    allowed = YES_NO if record.qtype == "t/f" else record.choices
    if record.answer is not None and allowed and record.answer not in allowed:
        raise ValueError(f"its answer {record.answer!r} is not one of its choices")
    if any(
        each is not None and math.isnan(each)
        for each in (record.answer_position, record.answer_value)
    ):
        raise ValueError("its answer is not a number")
    if not all(
        0 <= (each or 0) < 2**63 for each in (record.forecaster_count, record.prediction_count)
    ):
        raise ValueError("one of its counts is negative or impossibly large")
    if record.crowd is not None and not record.crowd.values.shape[1]:
        raise ValueError("its crowd forecasts are empty")
