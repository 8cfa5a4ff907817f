"""Score runs and predictions files on a release, always beside the baselines."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np

from autocast.common.days import day_of
from autocast.common.errors import AutocastError
from autocast.common.releases import Release
from autocast.common.store import Store
from autocast.models.baselines import baselines
from autocast.models.cases import Case, CaseKey, Forecast, load_cases
from autocast.models.metrics import METRICS, Floats, Scores, resampled_metrics, with_interval
from autocast.models.runs import PREDICTIONS, Run

SCORED_SPLITS = ("test", "validation")
BREAKDOWNS = ("category", "time-to-close")
_TIMES_TO_CLOSE = {7: "up to 7 days", 30: "8 to 30 days", 90: "31 to 90 days"}
_LONGEST_TIME = "over 90 days"

Row = dict[str, Any]


@dataclass(frozen=True)
class Entrant:
    """One forecaster's forecasts. `text_ends` is when its backbone's text ends, if known."""

    name: str
    forecasts: Mapping[CaseKey, Forecast]
    text_ends: date | None = None
    views: tuple[str, ...] = ("last", "scheduled")


def evaluate(
    store: Store,
    release: str,
    runs: Sequence[str] | None = None,
    *,
    others: Sequence[Entrant] = (),
    split: str = "test",
    by: str | None = None,
    against: str | None = None,
    ensemble: bool = False,
    raw: bool = False,
) -> list[Row]:
    """A row for each view, group and forecaster. `runs` defaults to all that are finished.

    Each of `METRICS` comes with `_low` and `_high`, its 95% interval. With `against`, they are
    paired differences from that forecaster, on the cases that both have. `others` come from
    `models.submissions`. `raw` scores runs as they were before their adjustments.
    """
    opened = Release.open(store, release)
    views = scored_cases(opened, split)
    if by not in (None, *BREAKDOWNS):
        raise AutocastError(f"Scores can be broken down by {' or '.join(BREAKDOWNS)}, not {by}.")
    names = Run.names(store, release) if runs is None else runs
    entrants = [*(read_run(opened, name, split, raw) for name in names), *others]
    if ensemble:
        entrants.append(_average(entrants))
    entrants[:0] = _baselines(opened, split, views)
    known = [entrant.name for entrant in entrants]
    if len(set(known)) < len(known):
        raise AutocastError(f"Two forecasters share a name among {', '.join(known)}. Rename one.")
    if against not in (None, *known):
        raise AutocastError(f"There is no {against} to compare with among {', '.join(known)}.")
    rival = entrants[known.index(against)] if against else None
    return [
        {"view": view, "group": group, "model": entrant.name} | row
        for view, cases in views.items()
        for group, members in _grouped(cases, by)
        for entrant in entrants
        if entrant is not rival and view in entrant.views and (not rival or view in rival.views)
        for row in [_score(members, entrant, rival)]
    ]


def scored_cases(release: Release, split: str) -> dict[str, list[Case]]:
    if split not in SCORED_SPLITS:
        raise AutocastError(f"Only {' and '.join(SCORED_SPLITS)} are scored, not {split}.")
    views = load_cases(release, split)
    if not views["last"]:
        raise AutocastError(f"The release {release.name} has no {split} question to score.")
    return views


def printable_rows(
    rows: Sequence[Row], intervals: bool = True, metrics: Sequence[str] = METRICS
) -> list[dict[str, str]]:
    """Rows of `evaluate` with each metric as one rounded cell, and without columns of no use."""
    labels = [name for name in ("view", "group") if len({row[name] for row in rows}) > 1]
    return [
        {name: row[name] for name in (*labels, "model")}
        | {"forecasts": f"{row['forecasts']:,}"}
        | {metric: _cell(row, metric, intervals) for metric in metrics}
        for row in rows
    ]


def notes(rows: Sequence[Row]) -> list[str]:
    """What a reader of these rows of `evaluate` must know beside the scores."""
    asked: Counter[str] = Counter()
    flagged: Counter[str] = Counter()
    for row in rows:
        if row["view"] == "last":
            asked[row["model"]] += row["questions"]
            flagged[row["model"]] += row["flagged"]
    lines = [
        f"{name} may know {count:,} of {asked[name]:,} outcomes: those questions ended before its "
        "backbone's training text did."
        for name, count in flagged.items()
        if count
    ]
    if (with_crowd := asked.get("crowd", math.inf)) < (most := max(asked.values())):
        lines.append(
            f"The crowd is scored on the {with_crowd:,} of {most:,} questions that have one."
        )
    if undated := sorted({row["model"] for row in rows if not row["text_is_dated"]}):
        lines.append(f"It is not known when the training text of {', '.join(undated)} ends.")
    scheduled = [row for row in rows if row["view"] == "scheduled"]
    if whole := next((row for row in scheduled if row["group"] == "all"), None):
        lines.append(
            f"{whole['questions']:,} questions are open on a scheduled day. {whole['planned']:,} "
            "of them have a planned close; the others' days are counted from their first."
        )
    if not scheduled:
        lines.append("No forecast is on a scheduled day, and a last day can give its outcome away.")
    return lines


def _cell(row: Row, metric: str, intervals: bool) -> str:
    if row[metric] is None:
        return "-"
    digits = 3 if metric in ("brier", "log") else 1
    value, low, high = (f"{row[metric + end]:z.{digits}f}" for end in ("", "_low", "_high"))
    return f"{value} [{low}, {high}]" if intervals else value


def _baselines(release: Release, split: str, views: Mapping[str, list[Case]]) -> Iterator[Entrant]:
    for name, baseline in baselines(release, split).items():
        forecasts = {case.key: baseline(case) for cases in views.values() for case in cases}
        made = {key: each for key, each in forecasts.items() if each is not None}
        yield Entrant(name, made, text_ends=date.min)


def read_run(release: Release, name: str, split: str, raw: bool) -> Entrant:
    run = Run.open(release.store, release.name, name)
    if run.record["inputs"]["release"] != release.digest:
        raise AutocastError(f"{name} was trained on another release of this name. Train it again.")
    forecasts = {
        (row["question_id"], row["day"]): row["raw_forecast" if raw else "forecast"]
        for row in run.table(PREDICTIONS).to_pylist()
        if row["split"] == split
    }
    return Entrant(name, forecasts, run.text_ends)


def _average(members: Sequence[Entrant]) -> Entrant:
    if len(members) < 2:
        raise AutocastError("An ensemble needs two or more runs or predictions files.")
    forecasts = {}
    for key in set.intersection(*(set(member.forecasts) for member in members)):
        # A zero-shot model has no forecast of a number.
        given = [member.forecasts[key] for member in members if member.forecasts[key]]
        forecasts[key] = np.mean(given, axis=0).tolist() if given else []
    text_ends = max((m.text_ends for m in members if m.text_ends), default=None)
    views = min((member.views for member in members), key=len)
    return Entrant("ensemble", forecasts, text_ends, views)


def _grouped(cases: Sequence[Case], by: str | None) -> list[tuple[str, list[Case]]]:
    groups = defaultdict(list)
    for case in cases:
        if by == "time-to-close":
            groups[_time_to_close(case)].append(case)
        else:
            groups[(case.question["category"] or "none") if by else "all"].append(case)
    order = [*_TIMES_TO_CLOSE.values(), _LONGEST_TIME] if by == "time-to-close" else sorted(groups)
    return [(name, groups[name]) for name in order if name in groups]


def _time_to_close(case: Case) -> str:
    """To the planned close, or to the actual one where none was planned."""
    ends = (case.question[name] for name in ("scheduled_close_at", "closed_at", "resolved_at"))
    days = (day_of(next(end for end in ends if end)) - case.day).days
    return next((name for most, name in _TIMES_TO_CLOSE.items() if days <= most), _LONGEST_TIME)


def _score(cases: Sequence[Case], entrant: Entrant, rival: Entrant | None) -> Row:
    both = [entrant, rival] if rival else [entrant]
    cases = [case for case in cases if all(case.key in each.forecasts for each in both)]
    flagged = sorted({case.key[0] for case in cases if _may_know(entrant, case)})
    row: Row = {"questions": len({case.key[0] for case in cases}), "forecasts": len(cases)}
    row["planned"] = len({case.key[0] for case in cases if case.question["scheduled_close_at"]})
    row |= {
        "flagged": len(flagged),
        "flagged_ids": flagged,
        "text_is_dated": bool(entrant.text_ends),
    }
    metrics = _metrics(cases, entrant)
    if rival:
        row["against"] = rival.name
        metrics = {name: metrics[name] - theirs for name, theirs in _metrics(cases, rival).items()}
    for name in METRICS:
        estimate = with_interval(metrics[name]) or (None, None, None)
        row |= dict(zip((name, f"{name}_low", f"{name}_high"), estimate, strict=True))
    return row


def _metrics(cases: Sequence[Case], entrant: Entrant) -> dict[str, Floats]:
    if not cases:
        return dict.fromkeys(METRICS, np.array([np.nan]))
    return resampled_metrics(Scores.of(cases, [entrant.forecasts[case.key] for case in cases]))


def _may_know(entrant: Entrant, case: Case) -> bool:
    """Whether the question had ended while the backbone's training text was still being written."""
    # An assumed resolve time is later than the outcome may have been known.
    return entrant.text_ends is not None and case.question["last_day"] < entrant.text_ends
