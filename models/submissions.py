"""Other people's predictions files. Whatever is missing or malformed is named."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from autocast.common.cells import infer_day_first, parse_instant, parse_number
from autocast.common.errors import AutocastError
from autocast.common.releases import Release
from autocast.common.store import Store
from autocast.common.tabular import Columns, read_rows
from autocast.models.baselines import random_guess
from autocast.models.cases import Case, CaseKey, Forecast, Question, distinct_cases, ignorance
from autocast.models.competition import competition_entries, is_competition_file
from autocast.models.evaluation import Entrant, scored_cases

logger = logging.getLogger(__name__)

_COLUMNS = Columns(
    {
        "question_id": ["id", "qid", "question"],
        "forecast": ["prediction", "probability", "probabilities", "prob", "pred", "p"],
        "day": ["date", "as_of"],
    },
    required=["question_id", "forecast"],
)
# Probabilities rounded to whole percents rarely add up exactly.
_SUM_TOLERANCE = 0.02
_FAULTS_NAMED = 20


@dataclass(frozen=True)
class _Entry:
    place: str
    question_id: str = ""
    forecast: Any = None
    day: Any = None
    error: str | None = None


def wanted_forecasts(store: Store, release: str, split: str = "test") -> list[dict[str, Any]]:
    """A row to fill in for each forecast that is scored. It shows no answer."""
    return [
        {"question_id": case.key[0], "day": case.day, "qtype": case.qtype, "text": case.text}
        | {name: case.question[name] for name in ("choices", "range_min", "range_max")}
        | {"deriv_ratio": case.question["deriv_ratio"], "forecast": None}
        for case in distinct_cases(scored_cases(Release.open(store, release), split))
    ]


def read_submission(
    store: Store,
    release: str,
    path: Path,
    *,
    split: str = "test",
    order: Path | None = None,
    fill_missing: bool = False,
    encoding: str = "utf-8",
) -> Entrant:
    """Read a table of forecasts, or a competition entry in the `order` of its question file.

    A forecast with no day is for the question's last day. With `fill_missing`, one that is
    absent is named in a warning and scored as a random guess.
    """
    views = scored_cases(Release.open(store, release), split)
    last = {case.question["question_id"]: case for case in views["last"]}
    entries: Iterable[_Entry]
    if is_competition_file(path):
        entries = (_Entry(*each) for each in competition_entries(path, order, last))
    else:
        entries = _table_entries(path, encoding)
    forecasts = _collect(path, list(entries), last, {case.key for case in distinct_cases(views)})

    # A file that holds only last days is scored only on those.
    has_other_days = bool(forecasts.keys() - {case.key for case in last.values()})
    scored = {view: cases for view, cases in views.items() if view == "last" or has_other_days}
    if missing := [case for case in distinct_cases(scored) if case.key not in forecasts]:
        listing = _listing([f"{case.key[0]} on {case.day}" for case in missing])
        if not fill_missing:
            raise AutocastError(
                f"{path} lacks {len(missing):,} forecasts. `autocast evaluate --template` lists "
                f"all that are scored; --fill-missing scores absent ones as guesses.{listing}"
            )
        logger.warning("%s lacks %d forecasts, scored as guesses:%s", path, len(missing), listing)
        forecasts |= {case.key: random_guess(case) for case in missing}
    return Entrant(path.name, forecasts, views=tuple(scored))


def _table_entries(path: Path, encoding: str) -> Iterator[_Entry]:
    for row in read_rows(path, _COLUMNS, encoding):
        question_id = str(row.values.get("question_id") or "").strip()
        cells = row.values.get("forecast"), row.values.get("day")
        yield _Entry(row.place, question_id, *cells, row.error)


def _collect(
    path: Path, entries: Sequence[_Entry], last: Mapping[str, Case], wanted: set[CaseKey]
) -> dict[CaseKey, Forecast]:
    day_first = infer_day_first(entry.day for entry in entries)
    forecasts: dict[CaseKey, Forecast] = {}
    faults, unused = [], []
    ids = {question_id.casefold(): question_id for question_id in last}
    for entry in entries:
        try:
            if entry.error or not entry.question_id:
                raise ValueError(entry.error or "it has no question_id")
            question_id = ids.get(entry.question_id.casefold(), "")
            case = last.get(question_id)
            day: date | None = entry.day and parse_instant(entry.day, day_first).date()
            if case is None or (key := (question_id, day or case.day)) not in wanted:
                unused.append(f"{entry.place}: {entry.question_id}{f' on {day}' if day else ''}")
            elif entry.forecast is not None:
                forecast = _parse_forecast(case.question, entry.forecast)
                if forecasts.setdefault(key, forecast) != forecast:
                    raise ValueError(f"an earlier row has another forecast for {key[1]}")
        except ValueError as error:
            faults.append(f"{entry.place} ({entry.question_id or 'no id'}): {error}")
    if faults:
        raise AutocastError(f"{path} has {len(faults):,} malformed forecasts.{_listing(faults)}")
    if unused:
        message = "%s has %d rows for questions or days that this split does not score:%s"
        logger.warning(message, path, len(unused), _listing(unused))
    return forecasts


def _parse_forecast(question: Question, cell: Any) -> Forecast:
    if isinstance(cell, str) and cell.strip().startswith("["):
        # numpy prints an array with spaces alone, and JSON with commas.
        cell = re.findall(r"[^\s,;\[\]\"']+", cell)
    # No forecast reaches a thousand, so a comma can only be a decimal one.
    cells = cell if isinstance(cell, list) else [cell]
    numbers = [parse_number(each, decimal_comma="," in str(each)) for each in cells]
    if len(numbers) != len(ignorance(question)):
        needed = {
            "t/f": "one number, the probability of yes",
            "num": "one number, a 0-1 position in the range",
            "mc": f"a list of {len(ignorance(question))} probabilities in square brackets",
        }[question["qtype"]]
        raise ValueError(f"it needs {needed}, and has {len(numbers)}")
    if outside := [number for number in numbers if not 0 <= number <= 1]:
        raise ValueError(f"{outside[0]:g} is not between 0 and 1")
    if question["qtype"] != "mc":
        return numbers
    if abs((total := sum(numbers)) - 1) > _SUM_TOLERANCE + 1e-9:
        raise ValueError(f"its probabilities add up to {total:g}, not 1")
    return [number / total for number in numbers]


def _listing(items: Sequence[str]) -> str:
    more = [f"and {len(items) - _FAULTS_NAMED:,} more"] if len(items) > _FAULTS_NAMED else []
    return "".join(f"\n  {item}" for item in (*items[:_FAULTS_NAMED], *more))
