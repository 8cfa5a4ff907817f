"""Search the news as it stood at the end of a day."""

from dataclasses import dataclass
from datetime import date, timedelta

from autocast.common.articles import day_of_article, fetch_articles
from autocast.common.errors import AutocastError
from autocast.common.passages import best_passage
from autocast.common.schemas import ARTICLES
from autocast.common.store import Store
from autocast.index.queries import parse_query
from autocast.index.searcher import open_searcher
from autocast.index.settings import RetrievalSettings
from autocast.index.shards import current_shards

DAYS_BACK = 30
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
    """The best stories crawled from `since` to `as_of`, scored as one collection."""
    since = since or as_of - timedelta(DAYS_BACK)
    partitions = {d: digest for d, digest in ARTICLES.digests(store).items() if since <= d <= as_of}
    shards = current_shards(store, partitions)
    if stale := sorted(partitions.keys() - shards.keys()):
        raise AutocastError(f"The shard of {stale[0]} is stale. Run `autocast index build`.")
    if not shards:
        return []
    with open_searcher(store, list(shards.values()), RetrievalSettings.load()) as searcher:
        found = searcher.find([parse_query(text)], limit)
    ids = found["article_id"].to_pylist()
    rows = fetch_articles(store, ids, ["title", "url", "text", "crawled_at"]).to_pylist()
    articles = {row["article_id"]: row for row in rows}
    return [
        Hit(
            rank,
            day_of_article(article_id),
            score,
            article["title"] or "",
            article["url"],
            " ".join(best_passage(text, article["text"], _SNIPPET_WORDS).split()),
            article_id,
            article["crawled_at"] is None,
        )
        for rank, (article_id, score) in enumerate(
            zip(ids, found["bm25"].to_pylist(), strict=True), 1
        )
        if (article := articles.get(article_id))
    ]
