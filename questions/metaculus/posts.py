"""Posts in the shape that Metaculus has served since autumn 2024."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

import msgspec
import numpy as np

from autocast.questions import fields
from autocast.questions.records import WITHHELD, Crowd, QuestionType, Record, SetAside, Status

POST_BODIES = ("question", "group_of_questions", "conditional", "notebook")
QUESTION_TYPES: dict[str, QuestionType] = {
    "binary": "t/f",
    "multiple_choice": "mc",
    "numeric": "num",
    "discrete": "num",
    "date": "num",
}
DEFAULT_METHOD = "recency_weighted"

# Until autumn 2024 posts and questions drew on one sequence, which had passed this number.
_SHARED_SEQUENCE_END = 28_000
_OUT_OF_RANGE = {"below_lower_bound": -math.inf, "above_upper_bound": math.inf}
_STATUSES: dict[str, Status] = {"upcoming": "upcoming", "open": "open", "closed": "closed"}
# With no outcome to show for it, "resolved" means that the account may not see the outcome.
_STATUSES |= {"resolved": "closed", "pending_resolution": "closed"}
_DESCRIPTIONS = ("description", "resolution_criteria", "fine_print")
# The API documentation's samples bear real ids, placeholders for text, and one wrong outcome.
_PLACEHOLDER = re.compile(r"resolution[ _]criteria( copy)?", re.IGNORECASE)
_SAMPLE_DISTANCE = 4


class _Point(msgspec.Struct, gc=False):
    start_time: float
    centers: list[float | None] | None = None


class _Aggregation(msgspec.Struct):
    history: list[_Point] | None = None
    latest: _Point | None = None


_AGGREGATIONS = msgspec.json.Decoder(dict[str, _Aggregation | None] | None)


def member_id(post_id: int, question_id: int) -> str:
    """The id of one of a post's several questions. A post's only question is `M` + the post's id.

    An old member keeps the number that the paper's release knows it by. A new member's number may
    also be that of an unrelated post.
    """
    is_old = question_id < _SHARED_SEQUENCE_END
    return f"M{question_id}" if is_old else f"M{post_id}-{question_id}"


def post_url(post_id: int) -> str:
    return f"https://www.metaculus.com/questions/{post_id}/"


def labelled(title: str | None, label: object) -> str | None:
    """A member's title, which says nothing without its label."""
    name = fields.read_title(label)
    return f"{title} ({name})" if title and name and f"({name})" not in title else title


def read_type(name: object) -> QuestionType:
    if name not in QUESTION_TYPES:
        raise ValueError(f"its type {name!r} is not one that Autocast knows")
    return QUESTION_TYPES[str(name)]


def last_change(history: Sequence[Sequence[Any]] | None) -> datetime | None:
    """From [time, options] pairs, of which the first holds the options at the start."""
    return fields.read_time(history[-1][0]) if history and len(history) > 1 else None


def with_resolution(record: Record, cell: object) -> Record:
    resolution = fields.read_title(cell)
    if resolution is None:
        return replace(
            record, resolved_at=record.resolved_at if record.status == "closed" else None
        )
    if resolution in ("annulled", "ambiguous"):
        return replace(record, status="annulled" if resolution == "annulled" else "ambiguous")
    record = replace(record, status="resolved")
    if record.qtype == "t/f":
        return replace(record, answer=fields.read_yes_no(resolution))
    if record.qtype == "mc":
        return replace(record, answer=resolution)
    if resolution in _OUT_OF_RANGE:
        return replace(record, answer_position=_OUT_OF_RANGE[resolution])
    return replace(record, answer_value=fields.read_quantity(resolution, bool(record.is_date)))


def post_records(place: str, post: Mapping[str, Any]) -> Iterator[Record | SetAside]:
    if post.get("question"):
        yield fields.or_set_aside(place, _question, post, post["question"], None)
        return
    if group := post.get("group_of_questions"):
        members = group.get("questions") or []
    elif conditional := post.get("conditional"):
        members = [conditional.get("question_yes"), conditional.get("question_no")]
        # A branch asks what the child, another post's question, asks, and has the same outcome.
        group = conditional.get("condition_child") or {}
    else:
        members = []
    if not members:
        reason = "it is an article or an empty group, not a question"
        yield SetAside(place, reason, f"M{post['id']}", is_fault=False)
    for number, member in enumerate(members, 1):
        yield fields.or_set_aside(f"{place}, question {number}", _question, post, member, group)


def _question(
    place: str,
    post: Mapping[str, Any],
    question: Mapping[str, Any],
    group: Mapping[str, Any] | None,
) -> Record:
    post_id = int(post["id"])
    title = fields.read_title(question.get("title") or post["title"])
    is_member = group is not None
    outcome = question.get("resolution")
    status = _STATUSES.get(question.get("status") or post.get("status") or "")
    has_closed = status == "closed" or outcome is not None
    description, criteria, fine_print = (
        question.get(name) or (group or {}).get(name) for name in _DESCRIPTIONS
    )
    background = fields.join_paragraphs(description, criteria, fine_print)
    record = Record(
        place=place,
        question_id=member_id(post_id, int(question["id"])) if is_member else f"M{post_id}",
        group_id=None if group is None else f"M{int(group.get('post_id') or post_id)}",
        url=post_url(post_id),
        qtype=read_type(question["type"]),
        text=labelled(title, question.get("label")) if is_member else title,
        background=background,
        choices=fields.read_texts(question.get("all_options_ever") or question.get("options"))
        if question["type"] == "multiple_choice"
        else None,
        choices_changed_at=last_change(question.get("options_history")),
        status=status,
        opened_at=fields.read_time(question.get("open_time") or post.get("published_at")),
        scheduled_close_at=fields.read_time(question.get("scheduled_close_time")),
        # While a question is open, this field repeats the schedule.
        closed_at=fields.read_time(question.get("actual_close_time")) if has_closed else None,
        resolved_at=fields.read_time(
            question.get("actual_resolve_time") or question.get("resolution_set_time")
        ),
        tags=_tags(post.get("projects") or {}),
        source_links=fields.links_in(background),
        # A post's counts cover all of its members.
        forecaster_count=fields.read_count((question if is_member else post).get("nr_forecasters")),
        prediction_count=None if is_member else fields.read_count(post.get("forecasts_count")),
        crowd=_crowd(question),
        distance=_SAMPLE_DISTANCE if _PLACEHOLDER.fullmatch(criteria or "") else 0,
    )
    if record.qtype == "num":
        record = replace(record, **_range(question))
    return with_resolution(record, outcome)


def _tags(projects: Mapping[str, Any]) -> tuple[str, ...]:
    named = [each for kind in ("category", "topic", "tag") for each in projects.get(kind) or []]
    return fields.read_texts([each.get("name") for each in named])


def _range(question: Mapping[str, Any]) -> dict[str, Any]:
    scaling = question["scaling"]
    low, high, zero = (
        float(scaling["range_min"]),
        float(scaling["range_max"]),
        scaling.get("zero_point"),
    )
    bounds = {
        name: question.get(name, scaling.get(name))
        for name in ("open_lower_bound", "open_upper_bound")
    }
    return {
        "range_min": low,
        "range_max": high,
        "deriv_ratio": 1.0 if zero is None else (high - zero) / (low - zero),
        "is_date": question["type"] == "date",
    } | {name: None if is_open is None else bool(is_open) for name, is_open in bounds.items()}


def _crowd(question: Mapping[str, Any]) -> Crowd:
    method = question.get("default_aggregation_method") or DEFAULT_METHOD
    aggregations = _AGGREGATIONS.decode(question.get("aggregations", b"null")) or {}
    aggregation = aggregations.get(method) or _Aggregation()
    history = [point for point in aggregation.history or [] if point.centers]
    latest = [aggregation.latest] if aggregation.latest and aggregation.latest.centers else []
    points: Sequence[_Point] = history + latest
    if not points:
        return WITHHELD
    values = np.array([point.centers for point in points], np.float64)
    return Crowd(
        "published" if history else "snapshot",
        fields.unix_microseconds([point.start_time for point in points]),
        # Null stands for a choice that was not on offer at the time.
        np.nan_to_num(values) if question["type"] == "multiple_choice" else values,
        method=f"metaculus {method}",
    )
