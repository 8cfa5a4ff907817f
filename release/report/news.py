"""A few dated articles for each question, spread over its forecast days."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from autocast.common.articles import day_of_article, fetch_articles
from autocast.common.schemas import RETRIEVED
from autocast.common.store import Store
from autocast.release.report.questions import Question, Row
from autocast.release.report.reading import Reader, spaced_days

MOST_ARTICLES = 60_000
# The articles in the partitions that are opened for titles.
MOST_ARTICLES_OPENED = 300_000_000
_ARTICLES_A_QUESTION = (2, 10)
_COLUMNS = ["title", "url", "host", "crawled_at"]


def read_news(
    reader: Reader, questions: Sequence[Question], articles: Mapping[date, int]
) -> dict[str, list[Row]]:
    """By question, in day order. An article that is no longer in the corpus is left out."""
    searched = {day: articles[day] for day in RETRIEVED.digests(reader.store) if day in articles}
    spans = {question.id: question.span for question in questions if question.span}
    if not (searched and spans):
        return {}
    days = spaced_days(searched, MOST_ARTICLES_OPENED)
    periods = int(np.clip(MOST_ARTICLES // len(spans), *_ARTICLES_A_QUESTION))
    sampled = f" Only {len(days):,} evenly spaced days of the {len(searched):,} were read for them."
    reader.notes.append(
        f"A question's days are cut into {periods} periods, and it shows the best match among "
        f"each period's top articles.{sampled if len(days) < len(searched) else ''}"
    )
    chosen = _best_of_each_period(reader, spans, days, periods)
    wanted = defaultdict(set)
    for article_id in chosen[chosen != ""]:
        wanted[day_of_article(article_id)].add(article_id)

    def fetch(day: date) -> pa.Table:
        return fetch_articles(reader.store, wanted[day], _COLUMNS)

    found = {
        row["article_id"]: row
        for _, rows in reader.each_day("titles", sorted(wanted), fetch)
        for row in rows.to_pylist()
    }
    return {
        question_id: [found[each] for each in article_ids if each in found]
        for question_id, article_ids in zip(spans, chosen, strict=True)
    }


def _best_of_each_period(
    reader: Reader, spans: Mapping[str, tuple[date, date]], days: Sequence[date], periods: int
) -> np.ndarray:
    """Article ids, in a row for each question; empty where a period has none."""
    numbers = {question_id: number for number, question_id in enumerate(spans)}
    firsts, lasts = np.array([[day.toordinal() for day in span] for span in spans.values()]).T
    firsts, lasts = firsts.clip(min=days[0].toordinal()), lasts.clip(max=days[-1].toordinal())
    scores = np.full((len(spans), periods), -np.inf)
    chosen = np.full(scores.shape, "", object)
    for day, rows in reader.each_day("retrieved", days, partial(_top_hits, reader.store)):
        now = day.toordinal()
        askers = np.array([numbers.get(each, -1) for each in rows["question_id"].to_pylist()], int)
        # Retrieval can lag behind a question that has since turned out to have closed earlier.
        hits = np.flatnonzero((askers >= 0) & (firsts[askers] <= now) & (now <= lasts[askers]))
        askers, shares = askers[hits], rows["bm25_share"].to_numpy()[hits]
        period = (now - firsts[askers]) * periods // (lasts[askers] - firsts[askers] + 1)
        is_better = shares > scores[askers, period]
        cells = askers[is_better], period[is_better]
        scores[cells] = shares[is_better]
        chosen[cells] = rows["article_id"].take(hits[is_better]).to_numpy()
    return chosen


def _top_hits(store: Store, day: date) -> pa.Table:
    columns = ["question_id", "rank", "article_id", "bm25_share"]
    rows = store.read_table(RETRIEVED.path(day), columns)
    return rows.filter(pc.equal(rows["rank"], 1))
