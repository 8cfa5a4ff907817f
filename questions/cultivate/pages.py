"""The pages of a Cultivate Labs site: lists, questions, and the comments that carry forecasts.

A capture's context gives the `letter` of the platform, and the `number` of a page's question.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from selectolax.lexbor import LexborHTMLParser, LexborNode

from autocast.common.cells import parse_instant
from autocast.common.errors import AutocastError
from autocast.questions.cultivate.markup import links_of, text_of
from autocast.questions.cultivate.question import LayoutError, Question, read_question, validated
from autocast.questions.cultivate.scrub import NO_QUESTIONS, scrub_page
from autocast.questions.cultivate.trend import GRAPH_PROPS, read_trend
from autocast.questions.formats import Capture, Format
from autocast.questions.records import WITHHELD, Forecast, Record, SetAside

_PERCENT = re.compile(r"(100|\d\d?(?:\.\d+)?)(?:\.0+)? ?%")
_FEW = 2


@dataclass(frozen=True)
class QuestionList:
    # By question number, the row's status, closing time and counts: if one changes, so does this.
    rows: dict[int, str]
    has_next: bool


@dataclass(frozen=True)
class Comment:
    written_at: datetime
    forecast: Forecast | None


def read_list(capture: Capture) -> QuestionList:
    page = _open(capture)
    rows = {}
    for row in page.css('[id^="row-table-question-"]'):
        summary = text_of(row.css_first(".question-row-subtext"))
        rows[int((row.id or "").rpartition("-")[2])] = summary
    if not rows and NO_QUESTIONS not in page.text():
        raise LayoutError(capture.origin, "it neither lists questions nor says there are none")
    return QuestionList(rows, page.css_first('a[rel~="next"]') is not None)


def read_comments(capture: Capture) -> dict[str, Comment]:
    """The comments that are not replies, by id, newest first."""
    page = _open(capture)
    blocks = page.css('.flyover-comment[id^="flyover_comment_"]:not(.flyover-comment-reply)')
    promises_some = page.css_first('[data-comments-count]:not([data-comments-count="0"])')
    if capture.data and not blocks and (promises_some or not page.css_first(".flyover-comments")):
        raise LayoutError(capture.origin, "it has no comments, and no empty list of them")
    # Anonymous forecasts are rare, and each counts as a forecaster of its own.
    if len(page.css(".prediction-set")) > _FEW and not page.css_first(".prediction-set a[href]"):
        raise LayoutError(capture.origin, "it does not show who made its forecasts")
    try:
        return {block.id or "": _comment(block) for block in blocks}
    except ValueError as error:
        raise LayoutError(capture.origin, str(error)) from None


def shows_graph(capture: Capture) -> bool:
    props = _props(LexborHTMLParser(capture.data), capture)
    return "question" in props and any(props.get(key) for key in GRAPH_PROPS)


def _parse_list(capture: Capture) -> list[Record]:
    """A row says nothing that the question's own page does not, and calls resolved "Closed"."""
    read_list(capture)
    return []


def _parse_question(capture: Capture) -> Iterator[Record | SetAside]:
    page = _open(capture)
    props = _props(page, capture)
    if "question" not in props or capture.fetched_at is None:
        raise LayoutError(capture.origin, "it does not hold the question's data")
    question = validated(Question, props["question"], capture.origin)
    ticked = [
        text_of(row.css_first("td, th"))
        for row in page.css("table.consensus-table tr")
        if row.css_first("i.fa-check-circle")
    ]
    letter = capture.context["letter"]
    for item in read_question(question, letter, capture.fetched_at, " & ".join(ticked) or None):
        if isinstance(item, SetAside):
            yield item
            continue
        try:
            crowd = read_trend(props, question, capture.fetched_at)
        except ValueError as error:
            crowd = None
            yield SetAside(item.place, f"its trend graph is unreadable: {error}", item.question_id)
        links = dict.fromkeys(item.source_links + links_of(page.css("#links-table a")))
        yield replace(
            item,
            url=capture.origin.removesuffix("/stats"),
            crowd=crowd or item.crowd or WITHHELD,
            source_links=tuple(links),
        )


def _parse_comments(capture: Capture) -> Iterator[Record]:
    if comments := read_comments(capture):
        yield Record(
            place="comments",
            question_id=capture.context["letter"] + capture.context["number"],
            source_links=links_of(_open(capture).css(".flyover-comment-content a")),
            forecasts=tuple(each.forecast for each in comments.values() if each.forecast),
        )


def _open(capture: Capture) -> LexborHTMLParser:
    page = LexborHTMLParser(capture.data)
    if text_of(page.css_first("title")).endswith("- Error Occurred"):
        raise AutocastError(f"{capture.origin} is the site's error page. Try again later.")
    return page


def _props(page: LexborHTMLParser, capture: Capture) -> dict[str, Any]:
    """The properties of the components that show this question, and not a related one."""
    merged: dict[str, Any] = {}
    number = int(capture.context["number"])
    for node in page.css("[data-react-props]"):
        props = json.loads(node.attributes["data-react-props"] or "{}")
        question = props.pop("question", None)
        if question is None:
            merged |= props
        elif question.setdefault("id", number) == number:
            stated = {key: value for key, value in question.items() if value is not None}
            merged |= props | {"question": stated | merged.get("question", {})}
    return merged


def _comment(block: LexborNode) -> Comment:
    stamp = block.css_first(".flyover-comment-date [data-localizable-timestamp]")
    if stamp is None:
        raise ValueError("a comment has no time")
    written_at = parse_instant(stamp.attributes["data-localizable-timestamp"])
    shown = block.css_first(".prediction-set")
    if shown is None and "rationale" not in (block.attributes["class"] or "").split():
        return Comment(written_at, None)
    if shown is None or not (cells := shown.css(".probability-value")):
        raise ValueError("a forecast has no probabilities")
    # The first of these columns is the heading.
    names = [text_of(each) for each in shown.css(".answer-col") if not each.css(".info-heading")]
    if len(cells) == 1:
        names = ["no" if [name.lower() for name in names] == ["no"] else "yes"]
    percents = [_PERCENT.fullmatch(text_of(cell)) for cell in cells]
    if len(names) != len(cells) or not all(percents):
        raise ValueError("a forecast does not give a percentage for each answer")
    shares = [float(percent[1]) / 100 for percent in percents if percent]
    link = shown.css_first("a[href]")
    author = (link.attributes["href"] or "").rpartition("/")[2] if link else f"{block.id}"
    return Comment(written_at, Forecast(author, written_at, dict(zip(names, shares, strict=True))))


LIST_PAGE = Format("cultivate_list_page", _parse_list, scrub=scrub_page)
QUESTION_PAGE = Format("cultivate_question_page", _parse_question, scrub=scrub_page)
COMMENTS_PAGE = Format("cultivate_comments_page", _parse_comments, scrub=scrub_page)
