"""The entries of the searchable list, as the page's script reads them."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from autocast.common.articles import day_of_article
from autocast.common.days import day_of
from autocast.models.cases import answer_index
from autocast.release.report.curves import Curve
from autocast.release.report.questions import Question, Row

TYPES = {"t/f": "True/false", "mc": "Multiple choice", "num": "Numerical"}

_LONGEST_QUESTION = 400
_LONGEST_LABEL = 160
_LINK = re.compile(r"https?://\S{1,500}", re.IGNORECASE | re.ASCII)


def entry(question: Question, split: str | None, curve: Curve | None, news: Sequence[Row]) -> Row:
    """Fields with nothing in them are left out."""
    row = question.row
    fields = {
        "id": question.id,
        "text": _short(row["text"], _LONGEST_QUESTION),
        "twin": _short(question.twin, _LONGEST_QUESTION),
        "type": TYPES[row["qtype"]],
        "platform": _short(row["platform"]),
        "category": _short(row["category"]),
        "status": row["status"],
        "split": split,
        "url": _link(row["url"]),
        "first": row["opened_at"] and str(day_of(row["opened_at"])),
        "last": str(question.span[1]) if question.span and question.has_ended else None,
        "answer": _answer(row),
        # Title, host, link, day, and whether that day is only claimed.
        "news": [
            [
                _short(article["title"]),
                _short(article["host"]),
                _link(article["url"]),
                str(day_of_article(article["article_id"])),
                int(article["crawled_at"] is None),
            ]
            for article in news
        ],
    }
    if curve:
        fields["days"] = curve.days
        fields["lines"] = [[_line_name(row, n), values] for n, values in curve.lines.items()]
    if curve and row["qtype"] == "num":
        fields["range"] = [_number(row, row[end]) for end in ("range_min", "range_max")]
        fields["position"] = row["answer"] and round(float(row["answer"]) * 1000)
    return {name: value for name, value in fields.items() if value not in (None, "", [])}


def _short(text: str | None, most: int = _LONGEST_LABEL) -> str:
    return f"{text[: most - 1]}…" if text and len(text) > most else text or ""


def _link(url: str | None) -> str:
    return url if url and _LINK.fullmatch(url) else ""


def _line_name(row: Row, choice: int) -> str:
    if row["qtype"] == "mc" and row["choices"]:
        return _short(row["choices"][choice])
    return "Crowd's chance of yes" if row["qtype"] == "t/f" else "Crowd's estimate"


def _answer(row: Row) -> str | None:
    answer: str | None = row["answer"]
    if answer is None or row["qtype"] == "t/f":
        return answer
    if row["qtype"] == "mc":
        choices, index = row["choices"] or (), answer_index(row)
        return _short(choices[index] if index < len(choices) else answer)
    if row["answer_outside"]:
        return f"{row['answer_outside']} the range"
    return _number(row, row["answer_value"]) or f"{float(answer):.0%} of the range"


def _number(row: Row, value: float | None) -> str:
    if value is None:
        return ""
    if row["is_date"]:
        return str(np.datetime64(int(value // 86_400), "D"))
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}"
