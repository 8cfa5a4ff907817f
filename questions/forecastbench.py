"""ForecastBench's question sets and resolution sets."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from autocast.common.cells import parse_number
from autocast.common.digests import digest_text
from autocast.questions import fields
from autocast.questions.formats import Capture, Format
from autocast.questions.records import Crowd, Record, SetAside

_LETTERS = {"metaculus": "M", "infer": "C"}
_MARKETS = {*_LETTERS, "manifold", "polymarket", "kalshi"}
_LISTS = ("questions", "resolutions")


def _recognises(capture: Capture) -> bool:
    return any(
        "forecast_due_date" in each and isinstance(each.get(name), list)
        for each in capture.first_objects
        for name in _LISTS
    )


def _parse(capture: Capture) -> Iterator[Record | SetAside]:
    for row in capture.json_records():
        if not any(isinstance(row.values.get(name), list) for name in _LISTS):
            yield SetAside(row.place, row.error or "it is not a ForecastBench set")
            continue
        for name in _LISTS:
            for number, entry in enumerate(row.values.get(name) or [], 1):
                place = f"{name.removesuffix('s')} {number}"
                yield fields.or_set_aside(place, _entry, entry, name == "resolutions")


def _entry(place: str, entry: Mapping[str, Any], is_resolution: bool) -> Record | SetAside:
    source, number = entry["source"], entry["id"]
    if isinstance(number, list):
        return SetAside(place, "it combines two other questions", is_fault=False)
    if source not in _MARKETS:
        reason = f"it is a template over {source} data, not one dated question"
        return SetAside(place, reason, is_fault=False)
    if source in _LETTERS and re.fullmatch(r"\d+", str(number)):
        question_id, platform = f"{_LETTERS[source]}{number}", None
    else:
        # Resolution sets carry no text, so the market's own id must do.
        question_id, platform = f"U{digest_text(f'{source} {number}')[:16]}", source
    known: dict[str, Any] = {"question_id": question_id, "platform": platform, "qtype": "t/f"}
    known |= _resolution(entry) if is_resolution else _question(entry)
    return Record(place=place, distance=1, **known)


def _question(entry: Mapping[str, Any]) -> dict[str, Any]:
    stated = {name: value for name, value in entry.items() if value not in ("N/A", "", None)}
    frozen = fields.read_time(stated.get("freeze_datetime"))
    background = fields.join_paragraphs(
        stated.get("background"), stated.get("market_info_resolution_criteria")
    )
    crowd = None
    if frozen and "freeze_datetime_value" in stated:
        point = (frozen, [parse_number(stated["freeze_datetime_value"])])
        crowd = Crowd.of("snapshot", [point], method="forecastbench")
    return {
        "url": fields.read_text(stated.get("url")),
        "fetched_at": frozen,
        "text": fields.read_title(stated.get("question")),
        "background": background,
        "status": "open",
        "opened_at": fields.read_time(stated.get("market_info_open_datetime")),
        "scheduled_close_at": fields.read_time(stated.get("market_info_close_datetime")),
        "source_links": fields.links_in(background),
        "crowd": crowd,
    }


def _resolution(entry: Mapping[str, Any]) -> dict[str, Any]:
    if not entry["resolved"]:
        # `resolved_to` is then the market's latest price.
        return {}
    return {
        "status": "resolved",
        "answer": fields.read_yes_no(entry["resolved_to"]),
        "resolved_at": fields.read_time(entry["resolution_date"]),
    }


FORECASTBENCH = Format("forecastbench", _parse, _recognises)
