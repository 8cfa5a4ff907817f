"""What is stored of a Cultivate response: only the parts known to hold no name and no secret.

A list of what to remove would let names through on the day that the site adds a field.
"""

import json
import re
from collections.abc import Iterable, Iterator
from html import escape
from typing import Any

from selectolax.lexbor import LexborHTMLParser, LexborNode

from autocast.questions.cultivate.markup import links_of, one_line
from autocast.questions.cultivate.trend import GRAPH_PROPS, scrub_trend
from autocast.questions.fields import cited_in
from autocast.questions.formats import Capture, Pseudonym
from autocast.questions.records import PLATFORMS

NO_QUESTIONS = "No questions match your filter"

_FIELDS = re.compile(
    r"id|name|type|state|description|sort_order|parent_id|(question|answer|prediction_set)_id"
    r"|answers|clarifications|content|tags|predictions|made_after_correctness_known"
    r"|strategy|decay_method|decay_args|percent|(normalized_)?value|use_ordinal_scoring"
    r"|(\w+_)?probability|\w+_(at|time|count)|\w+\?"
)
_TEXT_KEPT = (
    "title, .question-row-component h5, .question-row-subtext, table.consensus-table, "
    ".prediction-values"
)
_DROPPED = ("script", "style", "svg", "img", "meta", "link", "iframe", "input", "textarea", "br")
_IDS_KEPT = re.compile(r"(row-table-question-|flyover_comment_|prediction_set_)\d+|links-table")
_ATTRIBUTES_KEPT = (
    "class",
    "rel",
    "data-react-class",
    "data-localizable-timestamp",
    "data-comments-count",
)


def scrub_page(capture: Capture, pseudonym: Pseudonym) -> bytes:
    """The page's outline, with text and links only where questions and forecasts are shown."""
    if not capture.data.strip():
        return b""
    page = LexborHTMLParser(capture.data.decode(errors="replace"))
    platform = PLATFORMS[capture.context["letter"]]
    with_text = {node.mem_id for node in page.css(_TEXT_KEPT)}
    components = {node.mem_id: _props(node) for node in page.css("[data-react-props]")}
    names = {
        one_line(str(answer.get("name")))
        for props in components.values()
        for answer in props.get("question", {}).get("answers") or []
    }

    def outline(node: LexborNode, keeps_text: bool) -> Iterator[str]:
        if node.is_text_node:
            text = node.text()
            if keeps_text or NO_QUESTIONS in text:
                yield escape(text if keeps_text else NO_QUESTIONS)
            return
        if not node.is_element_node or node.tag in _DROPPED:
            return
        found = {name: value or "" for name, value in node.attributes.items()}
        kept = {name: found[name] for name in _ATTRIBUTES_KEPT if name in found}
        classes = found.get("class", "").split()
        if _IDS_KEPT.fullmatch(found.get("id", "")):
            kept["id"] = found["id"]
        if member := re.search(r"/memberships/([^/?#]+)", found.get("href", "")):
            kept["href"], keeps_text = f"/memberships/{pseudonym(platform, member[1])}", False
        if props := components.get(node.mem_id):
            kept["data-react-props"] = json.dumps(_scrub_props(props, names))
        attributes = "".join(f' {name}="{escape(value)}"' for name, value in kept.items())
        yield f"<{node.tag}{attributes}>"
        if found.get("id") == "links-table":
            # Its anchors' texts are shortened addresses.
            yield f"<tr><td>{_anchors(links_of(node.css('a')))}</td></tr>"
        elif "flyover-comment-content" in classes:
            yield _anchors(_cited(node))
        else:
            for child in node.iter(include_text=True):
                yield from outline(child, keeps_text or node.mem_id in with_text)
        yield f"</{node.tag}>"

    return "".join(outline(page.root, False) if page.root else ()).encode()


def scrub_api(capture: Capture, pseudonym: Pseudonym) -> bytes:
    platform = PLATFORMS[capture.context["letter"]]
    scrubbed = {}
    for key, items in json.loads(capture.data).items():
        if isinstance(items, list):
            scrubbed[key] = [_scrub_item(key, item, platform, pseudonym) for item in items]
    return json.dumps(scrubbed).encode()


def _scrub_item(
    key: str, item: dict[str, Any], platform: str, pseudonym: Pseudonym
) -> dict[str, Any]:
    if key == "questions":
        return dict(_known_fields(item))
    words = f"{item.get('content') or ''} {item.get('rationale') or ''}"
    kept = _known_fields({name: item[name] for name in item if name not in ("content", "name")})
    if item.get("membership_id") is not None:
        kept["forecaster"] = pseudonym(platform, item["membership_id"])
    return {**kept, "links": cited_in(words)}


def _known_fields(value: Any) -> Any:
    if isinstance(value, list):
        return [_known_fields(each) for each in value]
    if isinstance(value, dict):
        return {key: _known_fields(each) for key, each in value.items() if _FIELDS.fullmatch(key)}
    return value


def _props(node: LexborNode) -> dict[str, Any]:
    """A component's properties, if it shows a question or its graph."""
    try:
        props = json.loads(node.attributes["data-react-props"] or "")
        kept = {key: props[key] for key in GRAPH_PROPS if key in props}
        if isinstance(props.get("question"), dict):
            kept["question"] = props["question"]
    except (ValueError, TypeError, AttributeError):
        return {}
    return kept


def _scrub_props(props: dict[str, Any], names: set[str]) -> dict[str, Any]:
    return {
        key: _known_fields(value) if key == "question" else scrub_trend(value, names)
        for key, value in props.items()
    }


def _cited(comment: LexborNode) -> list[str]:
    """The addresses that a comment links to or spells out. Its words may name anybody."""
    texts = comment.css("*:not(a)")
    spelled = cited_in(" ".join(node.text(deep=False, separator=" ") for node in [comment, *texts]))
    return list(dict.fromkeys([*links_of(comment.css("a")), *spelled]))


def _anchors(links: Iterable[str]) -> str:
    return "".join(f'<a href="{escape(link)}"></a>' for link in links)
