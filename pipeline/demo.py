"""The parts of the demo that are not flows: its store, and what it shows at the end."""

from dataclasses import dataclass
from typing import Any

from autocast.common.errors import AutocastError
from autocast.common.store import Store
from autocast.pipeline.sql import query

DEFAULT_ROOT = "autocast-demo"
RELEASE = "demo"
_MARK = "demo.txt"

_SHOWN = """
    SELECT question_id, text, answer, closed_at FROM questions
    WHERE qtype = 't/f' AND negation_of IS NULL ORDER BY closed_at DESC, question_id LIMIT 1
"""
_QUESTION = f"""
    SELECT shown.*, twin.text AS twin FROM ({_SHOWN}) shown
    JOIN questions twin ON twin.negation_of = shown.question_id
"""
_DAYS = f"""
    SELECT forecast_at::DATE AS day, forecast[1] AS "crowd's P(yes)", title AS "best article"
    FROM ({_SHOWN}) JOIN crowd USING (question_id)
    LEFT JOIN retrieved ON retrieved.question_id = crowd.question_id
        AND retrieved.day = forecast_at::DATE AND rank = 1
    LEFT JOIN articles USING (article_id) ORDER BY 1
"""
_BACKDATED = f"""
    SELECT title, published_at::DATE AS claimed, day AS crawled FROM ({_SHOWN}), articles
    WHERE day = closed_at::DATE AND url LIKE '%/' || question_id[2:] || '-%'
"""


@dataclass(frozen=True)
class Showcase:
    """A question, its days, and the backdated article that would have given its outcome away."""

    question: dict[str, Any]
    days: list[dict[str, Any]]
    backdated: dict[str, Any]


def claim_store(store: Store) -> None:
    """Fiction must never get into a real store."""
    if not store.exists(_MARK):
        if store.names("manifests"):
            raise AutocastError(
                f"{store.root} holds real data, and the demo would add fiction to it. "
                "Give the demo a new folder with --root."
            )
        store.write_bytes(_MARK, b"All in this store is fiction, written by `autocast demo`.\n")


def refuse_demo_store(store: Store) -> None:
    """Nor may real data join the fiction."""
    if store.exists(_MARK):
        raise AutocastError(
            f"{store.root} holds the demo's fiction, which would get into your releases. "
            "Give real data a new folder, with --root or AUTOCAST_ROOT."
        )


def showcase(store: Store) -> Showcase:
    [question], [backdated] = query(store, _QUESTION), query(store, _BACKDATED)
    return Showcase(question, list(query(store, _DAYS)), backdated)
