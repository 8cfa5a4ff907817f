"""Metaculus JSON: a post, a page of posts, or many of either in a list or one a line.

Crowd histories are nearly all of the bytes. They stay undecoded (`Raw`) until the few fields
that are needed are picked out.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import msgspec
from msgspec import Raw

from autocast.common.errors import AutocastError
from autocast.questions.formats import Capture, Format, Pseudonym
from autocast.questions.metaculus.legacy import legacy_records
from autocast.questions.metaculus.posts import POST_BODIES, post_records
from autocast.questions.records import Record, SetAside

# Every response has one of these. They spare other formats' large files from being decoded.
_MARKS = (b'"open_time"', b'"possibilities"', b'"results"', b'"published_at"')
_SAMPLED_LINES = 5
_HISTORIES = {"aggregations", "community_prediction", "prediction_timeseries"}
_HOLDING_QUESTIONS = {
    *POST_BODIES,
    *("results", "questions", "sub_questions", "question_yes", "question_no"),
}
_PERSONAL_FIELD = re.compile(
    r"author|username|email|avatar|_by(_id)?$|^(my|user|private)_|^(user|key_factors|shared_with)$"
)
_PROFILE_LINK = re.compile(
    r"\[[^\[\]]*\]\([^()\s]*/accounts/profile/[^()\s]*\)"
    r"|<a [^<>]*/accounts/profile/[^<>]*>[^<>]*</a>"
    r"|https?://[^\s/]+/accounts/profile/\d+/?"
)
# Stands for a damaged line, which may hold a name and so cannot be kept.
_UNREADABLE = "unreadable"
_OBJECT = msgspec.json.Decoder(dict[str, Raw] | list[Raw] | str | float | bool | None)


def _is_post(post: object) -> bool:
    return isinstance(post, dict) and "id" in post and (_is_current(post) or _is_legacy(post))


def _is_current(post: dict[str, Any]) -> bool:
    return any(isinstance(post.get(body), dict) for body in POST_BODIES)


def _is_legacy(post: dict[str, Any]) -> bool:
    return "possibilities" in post and "publish_time" in post


def _posts_in(document: Any) -> list[Any]:
    if isinstance(document, dict) and isinstance(document.get("results"), list):
        return list(document["results"])
    if isinstance(document, list):
        return [post for each in document for post in _posts_in(each)]
    return [document]


def _recognises(capture: Capture) -> bool:
    if not any(mark in capture.data for mark in _MARKS):
        return False
    with suppress(AutocastError):
        for _, document in islice(_documents(capture), _SAMPLED_LINES):
            is_last_page = isinstance(document, dict) and document.get("results") == []
            if is_last_page or any(map(_is_post, _posts_in(document))):
                return True
    return False


def _decode(data: bytes | Raw) -> Any:
    value = _OBJECT.decode(data)
    if isinstance(value, list):
        return [_decode(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        name: raw
        if name in _HISTORIES
        else _decode(raw)
        if name in _HOLDING_QUESTIONS
        else msgspec.json.decode(raw)
        for name, raw in value.items()
    }


def _documents(capture: Capture) -> Iterator[tuple[int, Any]]:
    """Each top-level value with its line number, which is 0 if the capture is just that value."""
    try:
        whole = _decode(capture.data)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        if not re.search(rb"(?m)^\{.*\}\s*$", capture.data):
            raise AutocastError(
                f"{capture.origin} is not whole JSON, as Metaculus serves it: {error}."
            ) from None
    else:
        yield 0, whole
        return
    for number, line in enumerate(capture.data.split(b"\n"), 1):
        try:
            yield number, _decode(line) if line.strip() else None
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            yield number, {_UNREADABLE: str(error)}


def _without_people(value: Any) -> Any:
    if isinstance(value, dict):
        return {
            name: _without_people(item)
            for name, item in value.items()
            if not _PERSONAL_FIELD.search(name)
        }
    if isinstance(value, list):
        return [_without_people(item) for item in value]
    if isinstance(value, str) and "/accounts/profile/" in value:
        return _PROFILE_LINK.sub("a user", value)
    return value


def _scrub(capture: Capture, _: Pseudonym) -> bytes:
    return b"\n".join(
        b"" if document is None else msgspec.json.encode(_without_people(document))
        for _, document in _documents(capture)
    )


def _parse(capture: Capture) -> Iterator[Record | SetAside]:
    for line, document in _documents(capture):
        posts = [] if document is None else _posts_in(document)
        if not line and posts and not any(map(_is_post, posts)):
            raise AutocastError(
                f"{capture.origin} holds no Metaculus post. The API may have changed, or have "
                "sent an error."
            )
        for number, post in enumerate(posts, 1):
            place = f"line {line}" if line else f"record {number}"
            if _is_post(post):
                read = post_records if _is_current(post) else legacy_records
                yield from read(f"{place}, post {post['id']}", post)
            elif isinstance(post, dict) and _UNREADABLE in post:
                yield SetAside(place, f"it is not JSON ({post[_UNREADABLE]})")
            else:
                yield SetAside(place, "it is not a Metaculus post")


METACULUS_POSTS = Format("metaculus_posts", _parse, _recognises, _scrub)
