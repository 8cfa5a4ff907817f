"""Two kinds of Metaculus response that only the fetcher meets: its index, and comments."""

import json
from collections.abc import Iterator
from typing import Any

from autocast.common.errors import AutocastError
from autocast.questions.fields import cited_in
from autocast.questions.formats import Capture, Format, Pseudonym
from autocast.questions.records import Record

_SIGNS_OF_CHANGE = ("status", "edited_at", "comment_count", "forecasts_count", "actual_close_time")


def results_of(capture: Capture) -> list[dict[str, Any]]:
    page = json.loads(capture.data)
    results = page.get("results") if isinstance(page, dict) else None
    if not isinstance(results, list) or not all(type(each.get("id")) is int for each in results):
        raise AutocastError(f"{capture.origin} gave no list of results with ids.")
    return results


def _scrub_index(capture: Capture, _: Pseudonym) -> bytes:
    """A post's text and crowd are taken from its own address, where they are whole."""
    summaries = []
    for post in results_of(capture):
        group, conditional = post.get("group_of_questions") or {}, post.get("conditional") or {}
        questions = [
            post.get("question"),
            *group.get("questions", []),
            *(conditional.get(branch) for branch in ("question_yes", "question_no")),
        ]
        summary = {key: post.get(key) for key in ("id", *_SIGNS_OF_CHANGE)}
        summary["is_notebook"] = bool(post.get("notebook"))
        summary["questions"] = [
            [each.get(key) for key in ("id", "status", "resolution")] for each in questions if each
        ]
        summaries.append(summary)
    return json.dumps({"results": summaries}).encode()


def _scrub_comments(capture: Capture, _: Pseudonym) -> bytes:
    """Only the links of public comments: their words may name anybody."""
    comments = [
        {
            "id": comment["id"],
            "created_at": comment["created_at"],
            "links": [] if comment.get("is_private") else cited_in(comment["text"] or ""),
        }
        for comment in results_of(capture)
    ]
    has_next = json.loads(capture.data).get("next") is not None
    return json.dumps({"results": comments, "has_next": has_next}).encode()


def _parse_comments(capture: Capture) -> Iterator[Record]:
    """Comments are on a post, so their links go to each of its questions."""
    links = tuple(dict.fromkeys(link for each in results_of(capture) for link in each["links"]))
    for question_id in capture.context["question_ids"].split() if links else ():
        yield Record(place="comments", question_id=question_id, source_links=links)


INDEX = Format("metaculus_index", lambda capture: (), scrub=_scrub_index)
COMMENTS = Format("metaculus_comments", _parse_comments, scrub=_scrub_comments)
