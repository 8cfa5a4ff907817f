"""The ZIP of CSV files that Metaculus's "Download data" gives."""

import csv
import io
import zipfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

import msgspec
import numpy as np

from autocast.common.cells import parse_instant
from autocast.common.errors import AutocastError
from autocast.questions import fields
from autocast.questions.formats import MAX_CAPTURE_BYTES, Capture, Format, Pseudonym
from autocast.questions.metaculus import posts
from autocast.questions.records import Crowd, Forecast, Record, SetAside

_QUESTIONS, _FORECASTS, _COMMENTS = "question_data.csv", "forecast_data.csv", "comment_data.csv"
_ANONYMISED = "Forecaster (Anonymized)"
_SURPLUS = "cells beyond the header"
_METHODS = (posts.DEFAULT_METHOD, "unweighted", "single_aggregation", "metaculus_prediction")
# Linear ranges are listed with rounded values, and dates as days.
_LINEAR_TOLERANCE = 0.02

Rows = list[dict[str, str]]


def _recognises(capture: Capture) -> bool:
    try:
        names = zipfile.ZipFile(io.BytesIO(capture.data)).namelist()
    except zipfile.BadZipFile:
        return False
    return any(PurePosixPath(name).name == _QUESTIONS for name in names)


def _tables(capture: Capture) -> dict[str, Rows]:
    tables: dict[str, Rows] = {_QUESTIONS: [], _FORECASTS: [], _COMMENTS: []}
    try:
        with zipfile.ZipFile(io.BytesIO(capture.data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_CAPTURE_BYTES:
                raise AutocastError(f"{capture.origin} unpacks to over 2 GB. Export fewer posts.")
            for member in archive.infolist():
                if (name := PurePosixPath(member.filename).name) in tables:
                    with io.TextIOWrapper(archive.open(member), "utf-8-sig", newline="") as file:
                        tables[name] += csv.DictReader(file, restkey=_SURPLUS)
    except (zipfile.BadZipFile, zlib.error, csv.Error, UnicodeDecodeError, RuntimeError) as error:
        raise AutocastError(f"{capture.origin} is damaged ({error}). Download it again.") from None
    return tables


def _scrub(capture: Capture, pseudonym: Pseudonym) -> bytes:
    """Scores are left out, and of comments only the links are kept."""
    tables = _tables(capture)
    for row in tables[_FORECASTS]:
        user, name = row.get("Forecaster ID"), row.get("Forecaster Username")
        name = row.pop(_ANONYMISED, name)
        row.pop(_SURPLUS, None)
        is_aggregate = not user and (name in _METHODS or bool(row.get("Forecaster Count")))
        row["Forecaster ID"] = "" if is_aggregate else pseudonym("metaculus", user or name)
        row["Forecaster Username"] = name or "" if is_aggregate else ""
    tables[_COMMENTS] = [
        {"Post ID": row.get("Post ID", ""), "Comment Text": " ".join(links)}
        for row in tables[_COMMENTS]
        if (links := fields.cited_in(row.get("Comment Text") or ""))
    ]
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for table, rows in tables.items():
            text = io.StringIO()
            header = dict.fromkeys(column for row in rows for column in row)
            writer = csv.DictWriter(text, header)
            writer.writeheader()
            writer.writerows(rows)
            # A bare ZipInfo has a fixed date, so equal exports give equal bytes.
            archive.writestr(zipfile.ZipInfo(table), text.getvalue())
    return packed.getvalue()


def _parse(capture: Capture) -> Iterator[Record | SetAside]:
    tables = _tables(capture)
    forecasts: dict[str | None, Rows] = defaultdict(list)
    for row in tables[_FORECASTS]:
        forecasts[row.get("Question ID")].append(row)
    links: dict[str | None, list[str]] = defaultdict(list)
    for row in tables[_COMMENTS]:
        links[row["Post ID"]] += row["Comment Text"].split()
    sizes = Counter(row.get("Post ID") for row in tables[_QUESTIONS])
    for number, row in enumerate(tables[_QUESTIONS], 2):
        post = row.get("Post ID")
        own = forecasts.pop(row.get("Question ID"), [])
        place = f"{_QUESTIONS} row {number}"
        yield fields.or_set_aside(place, _question, row, own, links[post], sizes[post] > 1)
    for question, rows in forecasts.items():
        reason = f"{len(rows):,} forecasts are on question {question}, which {_QUESTIONS} lacks"
        yield SetAside(_FORECASTS, reason)


def _question(
    place: str, row: Mapping[str, str], forecasts: Rows, links: Sequence[str], has_siblings: bool
) -> Record:
    post_id = int(row["Post ID"])
    is_member = has_siblings or bool(row.get("Label"))
    closed = fields.read_time(row.get("Actual Close Time"))
    qtype = posts.read_type(row["Question Type"])
    record = Record(
        place=place,
        question_id=posts.member_id(post_id, int(row["Question ID"]))
        if is_member
        else f"M{post_id}",
        group_id=f"M{post_id}" if is_member else None,
        url=posts.post_url(post_id),
        qtype=qtype,
        text=posts.labelled(fields.read_title(row["Question Title"]), row.get("Label")),
        choices=fields.read_texts(row.get("MC Options (All)") or row["MC Options"])
        if qtype == "mc"
        else None,
        choices_changed_at=posts.last_change(
            fields.read_literal(row.get("MC Options History") or None)
        ),
        status="closed" if closed else "open",
        opened_at=fields.read_time(row["Open Time"]),
        scheduled_close_at=fields.read_time(row["Scheduled Close Time"]),
        closed_at=closed,
        resolved_at=fields.read_time(row.get("Resolution Known Time")),
        tags=fields.read_texts(row.get("Categories")),
        source_links=tuple(links),
    )
    if qtype == "num":
        record = replace(record, **_range(row))
    aggregates = [each for each in forecasts if not each["Forecaster ID"]]
    present = {each["Forecaster Username"] for each in aggregates}
    method = next((each for each in _METHODS if each in present), None)
    series = [each for each in aggregates if each["Forecaster Username"] == method]
    points = ((parse_instant(each["Start Time"]), _values(each, qtype)) for each in series)
    labels = {"t/f": ("yes",), "num": ("position",)}.get(qtype) or record.choices or ()
    counts = (fields.read_count(each.get("Forecaster Count")) or 0 for each in series)
    record = replace(
        record,
        crowd=Crowd.of("published", points, method=f"metaculus {method}"),
        forecaster_count=max(counts, default=None),
        forecasts=tuple(
            Forecast(
                each["Forecaster ID"],
                parse_instant(each["Start Time"]),
                dict(zip(labels, _values(each, qtype), strict=True)),
            )
            for each in forecasts
            if each["Forecaster ID"]
        ),
    )
    return posts.with_resolution(record, row.get("Resolution"))


def _range(row: Mapping[str, str]) -> dict[str, Any]:
    """The export has no zero point, but the middle of its listed range shows the curve."""
    is_date = row["Question Type"] == "date"
    low, high = (
        fields.read_quantity(row[name], is_date) for name in ("Lower Bound", "Upper Bound")
    )
    listed = fields.read_literal(row["Continuous Range"].replace("np.float64", ""))
    index = len(listed) // 2
    middle = fields.read_quantity(listed[index], is_date)
    ratio = ((high - middle) / (middle - low)) ** 2 if len(listed) % 2 else 1.0
    # A day's rounding moves the middle of a short range of dates a long way.
    tolerance = _LINEAR_TOLERANCE + (10 * 86_400 / (high - low) if is_date else 0)
    return {
        "range_min": low,
        "range_max": high,
        "deriv_ratio": 1.0 if abs(ratio - 1) < tolerance else round(ratio, 9),
        "is_date": is_date,
        "open_lower_bound": row["Open Lower Bound"].casefold() == "true",
        "open_upper_bound": row["Open Upper Bound"].casefold() == "true",
    }


def _values(row: Mapping[str, str], qtype: str) -> list[float]:
    if qtype == "t/f":
        return [float(row["Probability Yes"])]
    if qtype == "mc":
        return [share or 0.0 for share in fields.read_literal(row["Probability Yes Per Category"])]
    # Not the Median column, which is in real units and, for dates, rounded to a day.
    cdf = msgspec.json.decode(row["Continuous CDF"], type=list[float])
    return [float(np.interp(0.5, cdf, np.linspace(0, 1, len(cdf))))]


METACULUS_EXPORT = Format("metaculus_export", _parse, _recognises, _scrub)
