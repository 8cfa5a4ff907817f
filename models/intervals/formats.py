"""The files that IntervalQA is made from, each known by what it holds."""

from __future__ import annotations

import ast
import csv
import html
import io
import json
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec

from autocast.common.cells import infer_decimal_comma, parse_number
from autocast.common.errors import AutocastError
from autocast.common.files import naming_faults, open_uncompressed, read_lines
from autocast.common.tabular import Columns, Row, whole_rows

QUESTION_NAMES = ("problem", "clue", "question text", "prompt", "text")
_LETTERS = ("A", "B", "C", "D")
_COLUMNS = Columns(
    {
        "question": QUESTION_NAMES,
        "answer": ["answers", "correct answer", "correct response", "true value", "value"],
        "solution": [],
        "choices": [],
        **{letter: [f"choice{n}", f"option {letter}"] for n, letter in enumerate(_LETTERS)},
        "category": [],
        "air_date": [],
        "clue_value": [],
        "unit": ["units"],
        "source": [],
    },
    required=["question"],
)
_RELEASED_NAME = re.compile(r"all_(train|val|valid|validation|dev|test)_std\b", re.I)
_RELEASED_COLUMNS = Columns(
    {"label": []}, ["label"], others=lambda name: not re.match(r"label$|unnamed|\W*$", name, re.I)
)
_ONE_NUMBER = re.compile(r"\W{0,3}\d[\d.,]{0,40}(?:[^\d.,]{1,20})?")
_SOURCE_IN_NAME = {"squad": "squad", "trivia": "triviaqa"}


@dataclass(frozen=True)
class Entry:
    """A question as its source has it. `answers` are spellings of one answer."""

    source: str
    place: str
    question: str
    answers: Sequence[object]
    decimal_comma: bool | None = False
    # Set only by the authors' files, whose splits are kept.
    split: str | None = None
    is_localised: bool = False


class NoQuestionsError(AutocastError):
    """The file is in no format that holds questions and answers."""


class _TriviaAnswer(msgspec.Struct, rename="pascal"):
    value: str


class _TriviaQuestion(msgspec.Struct, rename="pascal"):
    question: str
    answer: _TriviaAnswer | None = None


class _Trivia(msgspec.Struct, rename="pascal"):
    data: list[_TriviaQuestion]


def read_entries(path: Path, name: str, encoding: str = "utf-8") -> Iterator[Entry]:
    """`name` is what the user knows the file as: `path` may be a copy out of an archive."""
    with naming_faults(path), open_uncompressed(path) as file:
        head = file.read(1 << 16).decode("utf-8-sig", "replace")
    is_json = re.match(r"\s*\{", head)
    try:
        with naming_faults(path):
            if released := _RELEASED_NAME.search(PurePosixPath(name).name):
                yield from _released(path, released[1].lower(), encoding)
            elif is_json and re.search(r'"paragraphs"\s*:', head):
                yield from _squad(json.loads("".join(read_lines(path, encoding))))
            elif is_json and re.search(r'"Data"\s*:\s*\[', head):
                yield from _triviaqa(path)
            elif re.match(r'\s*\{\s*\n\s*"problem"', head):
                problem = json.loads("".join(read_lines(path, encoding)))
                yield Entry("math", "", problem["problem"], _boxed(problem["solution"]))
            elif re.match(r"""[^\t\n]+\t"?\[['"]""", head):
                yield from _aliases(path, _source_of(name), encoding)
            elif _is_bare_mmlu(head):
                for number, cells in enumerate(
                    filter(None, csv.reader(read_lines(path, encoding)))
                ):
                    yield _mmlu(f"row {number + 1}", cells[0], cells[1:-1], cells[-1])
            else:
                yield from _table(path, name, encoding)
    except (KeyError, TypeError, SyntaxError, csv.Error, msgspec.DecodeError) as error:
        raise AutocastError(
            f"{name} departs from its format ({error!r}). Fetch it again, or leave it out."
        ) from error


def _squad(document: Any) -> Iterator[Entry]:
    for article in document["data"]:
        for paragraph in article["paragraphs"]:
            for each in paragraph["qas"]:
                answers = [answer["text"] for answer in each["answers"]]
                yield Entry("squad", str(each.get("id", "")), each["question"], answers)


def _triviaqa(path: Path) -> Iterator[Entry]:
    # Typed, so that the gigabytes of search results in these files are never made into objects.
    with open_uncompressed(path) as file:
        questions = msgspec.json.decode(file.read(), type=_Trivia).data
    for number, each in enumerate(questions, 1):
        answers = [each.answer.value] if each.answer else []
        yield Entry("triviaqa", f"record {number}", each.question, answers)


def _aliases(path: Path, source: str, encoding: str) -> Iterator[Entry]:
    rows = filter(None, csv.reader(read_lines(path, encoding), delimiter="\t"))
    for number, (question, aliases) in enumerate(rows, 1):
        yield Entry(source, f"row {number}", question, list(ast.literal_eval(aliases)))


def _is_bare_mmlu(head: str) -> bool:
    first = next(csv.reader(io.StringIO(head, newline=None)), [])
    return len(first) == 6 and first[-1] in _LETTERS and not _COLUMNS.fit(first)


def _mmlu(place: str, question: str, choices: Sequence[object], key: object) -> Entry:
    by_key = dict(zip(_LETTERS, choices, strict=False))
    by_key |= {str(number): choice for number, choice in enumerate(choices)}
    return Entry("mmlu", place, question, [by_key[str(key).strip()]])


def _released(path: Path, split: str, encoding: str) -> Iterator[Entry]:
    split = split if split in ("train", "test") else "validation"
    for row in whole_rows(path, _RELEASED_COLUMNS, encoding):
        label, *texts = row.values.values()
        try:
            answers = [] if label is None else [float(f"{math.exp(parse_number(label)):.12g}")]
        except (ValueError, OverflowError):
            raise AutocastError(
                f"{path}, {row.place}: the label {label!r} is not an answer's natural logarithm."
            ) from None
        question = " ".join(str(text) for text in texts if text is not None)
        yield Entry("released", row.place, question, answers, split=split)


def _table(path: Path, name: str, encoding: str) -> Iterator[Entry]:
    entries = [_entry(row, name) for row in whole_rows(path, _COLUMNS, encoding)]
    if not any(entry.answers for entry in entries):
        raise NoQuestionsError(
            f"{name} has no answers. Put them in a column named answer. Logged labels are read "
            "only from files named like the authors': all_train_std.csv."
        )
    answers = (answer for entry in entries for answer in entry.answers)
    # Text such as "Acts 1,2" says nothing of how the table writes numbers.
    mark = infer_decimal_comma(each for each in answers if _ONE_NUMBER.fullmatch(str(each)))
    for entry in entries:
        yield replace(entry, decimal_comma=mark) if entry.decimal_comma is None else entry


def _entry(row: Row, name: str) -> Entry:
    cells = row.values
    question, answer = str(cells["question"] or ""), cells["answer"]
    options = [cells[letter] for letter in _LETTERS]
    if cells["air_date"] is not None and cells["category"] is not None:
        if cells["clue_value"] is not None and len(str(answer)) > len(question):
            # One layout follows the show, in which the clue is the answer to a question.
            question, answer = str(answer), question
        clue = html.unescape(re.sub(r"</?[a-z][^<>]*>", " ", question)).strip().strip("'")
        return Entry("jeopardy", row.place, f"{cells['category']}: {clue}", [answer])
    if isinstance(cells["choices"], list) or any(option is not None for option in options):
        return _mmlu(row.place, question, cells["choices"] or options, answer)
    if answer is None and cells["solution"] is not None:
        return Entry("math", row.place, question, _boxed(str(cells["solution"])))
    if isinstance(answer, str) and "\n####" in answer:
        return Entry("gsm8k", row.place, question, [answer.rpartition("####")[2]])
    if isinstance(answer, dict):
        # SQuAD and TriviaQA as the Hugging Face hub has them.
        source = "squad" if "text" in answer else "triviaqa"
        return Entry(source, row.place, question, answer.get("text", [answer.get("value")]))
    if isinstance(answer, list):
        return Entry(_source_of(name), row.place, question, answer)
    if question and cells["unit"] is not None:
        question = f"{question} (in {cells['unit']})"
    answers = [] if answer is None else [answer]
    source, mark = str(cells["source"] or _stem(name)), None if isinstance(answer, str) else False
    return Entry(source, row.place, question, answers, mark, is_localised=row.is_localised)


def _boxed(solution: str) -> list[str]:
    """What stands in the last box of a MATH solution."""
    rest = re.split(r"\\(?:boxed|fbox)", solution)[1:][-1:]
    if not rest or not rest[0].startswith("{"):
        return [text.partition("$")[0] for text in rest]
    depth = 0
    for position, character in enumerate(rest[0]):
        depth += (character == "{") - (character == "}")
        if depth == 0:
            return [rest[0][1:position]]
    return []


def _source_of(name: str) -> str:
    """Of a list of questions and aliases, which has nothing else to show where it is from."""
    known = (source for word, source in _SOURCE_IN_NAME.items() if word in name.lower())
    return next(known, _stem(name))


def _stem(name: str) -> str:
    return PurePosixPath(name).name.partition(".")[0]
