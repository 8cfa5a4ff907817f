"""newspaper3k's reading of a page, for comparison with corpora that were built with it."""

from datetime import datetime

from newspaper import Article
from newspaper.utils import get_available_languages

from autocast.corpus.extraction.date_text import Claim

_LANGUAGES = frozenset(get_available_languages())


def read_with_newspaper(url: str, html: str, language: str) -> tuple[str, str, Claim | None]:
    """The title, text and publish date. Nothing is fetched."""
    article = Article(
        url,
        language=language if language in _LANGUAGES else "en",
        fetch_images=False,
        memoize_articles=False,
    )
    article.download(input_html=html)
    article.parse()
    published: datetime | None = article.publish_date or None
    return article.title, article.text, Claim(published.date(), published) if published else None
