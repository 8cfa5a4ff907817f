"""The Autocast competition's format: a pickled list in the order of its question file.

True/false forecasts are [no, yes], and a twin bears the id of its original.
"""

from __future__ import annotations

import io
import math
import pickle
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from autocast.common.errors import AutocastError
from autocast.common.files import naming_faults
from autocast.common.tabular import Columns, read_rows
from autocast.models.cases import Case

MAX_BYTES = 16_000_000
_MEMBER = "predictions.pkl"
_QUESTION_COLUMNS = Columns({"id": [], "question": [], "qtype": []}, ["id", "question", "qtype"])


def is_competition_file(path: Path) -> bool:
    return path.suffix.lower() in (".pkl", ".pickle", ".zip")


def competition_entries(
    path: Path, order: Path | None, cases: Mapping[str, Case]
) -> Iterator[tuple[str, str, Any, None, str | None]]:
    """The place, question id, forecast, day and fault of each entry. `cases` are by question id."""
    if order is None:
        raise AutocastError(
            f"{path} names no questions. Pass the file whose order it follows, as in "
            "--order autocast_competition_test_set.json."
        )
    questions, predictions = list(read_rows(order, _QUESTION_COLUMNS)), _unpickle(path)
    if not isinstance(predictions, list | tuple) or len(predictions) != len(questions):
        raise AutocastError(
            f"{path} must hold a list of {len(questions):,} forecasts, one a question of {order}."
        )
    # The competition's file lists some questions twice, and an entry may answer them differently.
    repeats = defaultdict(list)
    ids = _question_ids([row.values for row in questions], cases)
    for number, (question_id, row, prediction) in enumerate(
        zip(ids, questions, predictions, strict=True), 1
    ):
        place = f"entry {number}"
        try:
            repeats[question_id].append((place, _numbers(prediction, row.values.get("qtype"))))
        except ValueError as error:
            yield place, question_id, None, None, str(error)
    for question_id, given in repeats.items():
        if len({len(numbers) for _, numbers in given}) == 1:
            given = [(given[0][0], np.mean([numbers for _, numbers in given], axis=0).tolist())]
        yield from ((place, question_id, numbers, None, None) for place, numbers in given)


def _question_ids(rows: Sequence[Mapping[str, Any]], cases: Mapping[str, Case]) -> Iterator[str]:
    """Only wording tells twins apart. A release may word one of them otherwise, but not both."""
    listed = [(str(row.get("id") or ""), str(row.get("question")).split()) for row in rows]
    wordings = defaultdict(list)
    for shared, wording in listed:
        wordings[shared].append(wording)
    for row, (shared, wording) in zip(rows, listed, strict=True):
        twins = [each for each in (shared, f"{shared}-not") if each in cases]
        if row.get("qtype") != "t/f" or not twins:
            yield shared
            continue
        ours = {each: cases[each].question["text"].split() for each in twins}
        same = [each for each in twins if ours[each] == wording]
        unclaimed = [each for each in twins if ours[each] not in wordings[shared]]
        is_the_other = len(twins) == 2 and len(unclaimed) == 1
        yield (same or (unclaimed if is_the_other else [f"{shared} in an unknown wording"]))[0]


def _numbers(prediction: object, qtype: object) -> list[float]:
    numbers: list[Any] = list(prediction) if isinstance(prediction, list | tuple) else [prediction]
    if not all(isinstance(number, int | float) and abs(number) < 1e9 for number in numbers):
        raise ValueError("it is not a number or a list of numbers")
    if qtype != "t/f":
        return numbers
    if len(numbers) != 2 or not math.isclose(sum(numbers), 1, abs_tol=0.02):
        raise ValueError("it needs two probabilities, of no and of yes, that add up to 1")
    return [numbers[1] / sum(numbers)]


def _unpickle(path: Path) -> object:
    with naming_faults(path):
        try:
            with _open(path) as file:
                data = file.read(MAX_BYTES + 1)
            if len(data) > MAX_BYTES:
                raise ValueError(f"it is over {MAX_BYTES:,} bytes")
            return _NumbersOnly(io.BytesIO(data), encoding="bytes").load()
        # A damaged pickle can raise anything.
        except Exception as error:
            raise ValueError(error) from error


def _open(path: Path) -> io.BufferedIOBase:
    if path.suffix.lower() != ".zip":
        return path.open("rb")
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if Path(name).name == _MEMBER]
        if len(names) != 1:
            raise ValueError(f"it must hold one {_MEMBER}")
        return archive.open(names[0])  # type: ignore[return-value]


class _NumberType:
    """Stands in for `numpy.dtype`."""

    def __init__(self, code: str, *_: object) -> None:
        self.dtype = np.dtype(code)
        if self.dtype.kind not in "fiu":
            raise ValueError(f"it holds an array of {self.dtype}; save a list of number arrays")

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])

    def read(self, data: bytes) -> list[float]:
        return list(np.frombuffer(data, self.dtype).tolist())


class _Array(list[float]):
    """Stands in for `numpy.ndarray`."""

    def __setstate__(self, state: tuple[int, object, _NumberType, bool, bytes]) -> None:
        self.extend(state[2].read(state[4]))


class _NumbersOnly(pickle.Unpickler):
    """A pickle can call any function that it names. This one finds only harmless stand-ins."""

    def find_class(self, module: str, name: str) -> Any:
        stand_ins = {
            ("numpy", "dtype"): _NumberType,
            ("numpy", "ndarray"): _Array,
            ("numpy", "_reconstruct"): lambda *_: _Array(),
            ("numpy", "scalar"): lambda kind, data: kind.read(data)[0],
            ("numpy", "_frombuffer"): lambda data, kind, *_: kind.read(data),
            ("_codecs", "encode"): lambda text, _: text.encode("latin-1"),
        }
        if (key := (module.partition(".")[0], name)) not in stand_ins:
            raise ValueError(f"it names {module}.{name}; only lists and numpy numbers are read")
        return stand_ins[key]
