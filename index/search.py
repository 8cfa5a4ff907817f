"""Search the news as it stood at the end of a day."""

from dataclasses import dataclass
from datetime import date

from autocast.common.articles import day_of_article, fetch_articles
from autocast.common.errors import AutocastError
from autocast.common.passages import best_passage
from autocast.common.schemas import ARTICLES
from autocast.common.store import Store
from autocast.index.queries import parse_query
from autocast.index.searcher import open_searcher
from autocast.index.settings import RetrievalSettings
from autocast.index.shards import Shard, current_shards

DAYS_BACK = 30
_MOST_HITS = 1000
_LONGEST_TEXT = 10_000
_SNIPPET_WORDS = 40


@dataclass(frozen=True)
class Hit:
    rank: int
    day: date
    score: float
    title: str
    url: str
    snippet: str
    article_id: str
    date_is_claimed: bool


def search(
    store: Store, text: str, as_of: date, since: date | None = None, limit: int = 10
) -> list[Hit]:
    """The best stories crawled from `since` to `as_of`, scored by BM25 as one collection."""
    if not 1 <= limit <= _MOST_HITS:
        raise AutocastError(f"The limit must be from 1 to {_MOST_HITS:,}, not {limit}.")
    if not text.strip() or len(text) > _LONGEST_TEXT:
        raise AutocastError(f"Give from 1 to {_LONGEST_TEXT:,} characters of text to search for.")
    since = since or date.fromordinal(max(1, as_of.toordinal() - DAYS_BACK))
    shards = shards_between(store, since, as_of)
    with open_searcher(store, shards, RetrievalSettings.load()) as searcher:
        found = searcher.find([parse_query(text)], limit)
    # Searches take no lock, and a shard replaced meanwhile numbers its documents differently.
    if shards_between(store, since, as_of) != shards:
        raise AutocastError("The index changed during the search. Run it again.")
    scores = dict(zip(found["article_id"].to_pylist(), found["bm25"].to_pylist(), strict=True))
    rows = fetch_articles(store, scores, ["title", "url", "text", "crawled_at"]).to_pylist()
    return [
        Hit(
            rank=rank,
            day=day_of_article(row["article_id"]),
            score=scores[row["article_id"]],
            title=row["title"] or "",
            url=row["url"],
            snippet=" ".join(best_passage(text, row["text"] or "", _SNIPPET_WORDS).split()),
            article_id=row["article_id"],
            date_is_claimed=row["crawled_at"] is None,
        )
        for rank, row in enumerate(sorted(rows, key=lambda row: -scores[row["article_id"]]), 1)
    ]


def shards_between(store: Store, first: date, last: date) -> list[Shard]:
    """The shards of a span of days. If any is missing or stale, none is searched."""
    if first > last:
        raise AutocastError(f"--since {first} is after --as-of {last}. Swap them.")
    partitions = ARTICLES.digests(store)
    if not partitions:
        raise AutocastError(
            f"{store.root} has no articles. Check --root, or run `autocast corpus build`."
        )
    wanted = {day: digest for day, digest in partitions.items() if first <= day <= last}
    shards = current_shards(store, wanted)
    if stale := sorted(wanted.keys() - shards.keys()):
        others = f" and {len(stale) - 1:,} later days" if stale[1:] else ""
        raise AutocastError(
            f"The index is missing or stale for {stale[0]}{others}. Run `autocast index build`."
        )
    return list(shards.values())
