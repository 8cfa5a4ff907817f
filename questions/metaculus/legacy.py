"""The flat `api2` shape that Metaculus served until autumn 2024."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np
from selectolax.lexbor import LexborHTMLParser

from autocast.questions import fields
from autocast.questions.metaculus.posts import labelled, post_url
from autocast.questions.records import WITHHELD, Crowd, Record, SetAside, Status, microseconds

_VOID: dict[float, Status] = {-1.0: "ambiguous", -2.0: "annulled"}
_STATES: dict[str, Status] = {"UPCOMING": "upcoming", "OPEN": "open", "CLOSED": "closed"}
_STATES |= {"PENDING_RESOLUTION": "closed", "RESOLVED": "closed"}
_DESCRIPTIONS = ("description", "resolution_criteria", "fine_print")


class _Quartiles(msgspec.Struct, gc=False):
    q2: float | None = None


class _Point(msgspec.Struct, gc=False):
    t: float
    # The median is in the first of these in 2021's `prediction_timeseries`, and then in the second.
    community_prediction: float | _Quartiles | None = None
    x1: float | _Quartiles | None = None


class _Community(msgspec.Struct):
    history: list[_Point] | None = None


_TIMESERIES = msgspec.json.Decoder(list[_Point] | None)
_COMMUNITY = msgspec.json.Decoder(_Community | float | None)


def legacy_records(place: str, post: Mapping[str, Any]) -> Iterator[Record | SetAside]:
    members = post.get("sub_questions")
    if not isinstance(members, list) or not members:
        yield fields.or_set_aside(place, _question, post, None)
        return
    for number, member in enumerate(members, 1):
        yield fields.or_set_aside(f"{place}, question {number}", _question, member, post)


def _question(
    place: str, question: Mapping[str, Any], parent: Mapping[str, Any] | None
) -> Record | SetAside:
    number = int(question["id"])
    possibilities = question["possibilities"] or {}
    kind = possibilities.get("type")
    if kind not in ("binary", "continuous"):
        reason = f"its type is {kind}, not binary or continuous"
        return SetAside(place, reason, f"M{number}", is_fault=kind not in (None, "discussion"))
    post = parent or question
    group = parent["id"] if parent else question.get("group")
    title = fields.read_title(question.get("title") or post.get("title"))
    label = question.get("sub_question_label") or question.get("group_label")
    background = _background(question) or _background(post)
    record = Record(
        place=place,
        question_id=f"M{number}",
        group_id=f"M{int(group)}" if group else None,
        url=post_url(int(group or number)),
        qtype="t/f" if kind == "binary" else "num",
        text=labelled(title, label) if group else title,
        background=background,
        opened_at=fields.read_time(question["publish_time"]),
        scheduled_close_at=fields.read_time(question.get("close_time")),
        tags=_tags(post),
        source_links=fields.links_in(background),
        forecaster_count=fields.read_count(question.get("number_of_forecasters")),
        prediction_count=fields.read_count(
            question.get("prediction_count", question.get("number_of_predictions"))
        ),
        crowd=_crowd(question),
    )
    if kind == "continuous":
        is_date = possibilities.get("format") == "date"
        record = replace(
            record,
            range_min=fields.read_quantity(possibilities["scale"]["min"], is_date),
            range_max=fields.read_quantity(possibilities["scale"]["max"], is_date),
            deriv_ratio=float(possibilities["scale"].get("deriv_ratio", 1)),
            is_date=is_date,
            open_lower_bound=possibilities.get("low") == "tail",
            open_upper_bound=possibilities.get("high") == "tail",
        )
    if question.get("resolution") is None:
        return _unresolved(record, question)
    return _resolved(record, question)


def _unresolved(record: Record, question: Mapping[str, Any]) -> Record:
    """`resolve_time` is only a plan as yet. Early responses state no status."""
    status = _STATES.get(question.get("active_state") or "")
    if status is None:
        close, seen = record.scheduled_close_at, list(record.crowd.times if record.crowd else [])
        if active := fields.read_time(question.get("last_activity_time")):
            seen.append(np.int64(microseconds(active)))
        status = "closed" if close and seen and max(seen) >= microseconds(close) else "open"
    closed = fields.read_time(question.get("effected_close_time")) or record.scheduled_close_at
    return replace(record, status=status, closed_at=closed if status == "closed" else None)


def _resolved(record: Record, question: Mapping[str, Any]) -> Record:
    resolution = float(question["resolution"])
    resolved = fields.read_time(question.get("resolve_time"))
    ends = (
        fields.read_time(question.get("effected_close_time")),
        record.scheduled_close_at,
        resolved,
    )
    record = replace(
        record,
        status=_VOID.get(resolution, "resolved"),
        closed_at=min(filter(None, ends), default=None),
        resolved_at=resolved,
    )
    if resolution in _VOID:
        return record
    if record.qtype == "t/f":
        return replace(record, answer=fields.read_yes_no(resolution))
    return replace(record, answer_position=fields.legacy_position(resolution))


def _background(question: Mapping[str, Any]) -> str | None:
    return fields.join_paragraphs(
        *(question.get(name) or _plain(question.get(f"{name}_html")) for name in _DESCRIPTIONS)
    )


def _plain(markup: str | None) -> str | None:
    """The text of a description, with its links as Markdown, like that of later responses."""
    if not markup:
        return None
    page = LexborHTMLParser(markup)
    for link in page.css("a[href^=http]"):
        link.replace_with(f"[{link.text()}]({link.attributes['href']})")
    return page.text()


def _tags(post: Mapping[str, Any]) -> tuple[str, ...]:
    named = [*(post.get("categories") or []), *(post.get("tags") or [])]
    return fields.read_texts(
        [
            each.get("long_name", each.get("name")) if isinstance(each, dict) else each
            for each in named
        ]
    )


def _crowd(question: Mapping[str, Any]) -> Crowd:
    points = _TIMESERIES.decode(question.get("prediction_timeseries", b"null"))
    if not points:
        community = _COMMUNITY.decode(question.get("community_prediction", b"null"))
        points = community.history if isinstance(community, _Community) else None
    stated = [(point.t, median) for point in points or [] if (median := _median(point)) is not None]
    if not stated:
        return WITHHELD
    times, medians = zip(*stated, strict=True)
    values = np.array(medians, np.float64).reshape(-1, 1)
    return Crowd("published", fields.unix_microseconds(times), values, method="metaculus api2")


def _median(point: _Point) -> float | None:
    value = point.x1 if point.community_prediction is None else point.community_prediction
    return value.q2 if isinstance(value, _Quartiles) else value
