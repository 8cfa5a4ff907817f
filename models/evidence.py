"""The articles that a model reads for a case: chosen among candidates, and checked by hash."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import groupby

import pyarrow as pa

from autocast.common.articles import day_of_article, fetch_articles
from autocast.common.digests import digest_text
from autocast.common.errors import AutocastError
from autocast.common.passages import best_passage
from autocast.common.pooling import NEEDED, best_of_each_day, best_up_to
from autocast.common.releases import Release
from autocast.common.rerank_scores import attach_scores
from autocast.common.store import Store
from autocast.models.cases import Case
from autocast.models.presets import ModelSettings
from autocast.models.prompts import Article, passage, question_prompt

CANDIDATE_COLUMNS = [*NEEDED, "article_id", "text_hash"]

# Tokenising a whole article only to cut it is slow, and no token averages this many characters.
_CHARACTERS_PER_TOKEN = 10
_WORDS_PER_TOKEN = 0.7
_ARTICLES_NAMED = 5


@dataclass(frozen=True, order=True)
class Reading:
    """A question and the articles to read with it. In order, readings of one day lie together."""

    article_ids: tuple[str, ...]
    prompt: str


class Evidence:
    """`missing` collects the ids of articles that were skipped because their text is gone."""

    def __init__(self, store: Store, candidates: pa.Table) -> None:
        self._store, self._candidates = store, candidates
        self._hashes: dict[str, str] = {}
        self.missing: set[str] = set()

    @classmethod
    def of_release(
        cls, release: Release, splits: Sequence[str], settings: ModelSettings
    ) -> Evidence:
        columns = [*CANDIDATE_COLUMNS, "query_hash"]
        rows = pa.concat_tables(release.candidates(split, columns) for split in splits)
        is_reranked = settings.ranking == "rerank"
        return cls(release.store, attach_scores(release, rows) if is_reranked else unranked(rows))

    def best_so_far(self, cases: Sequence[Case], count: int) -> list[Reading]:
        """For each case, the best `count` articles up to its day."""
        days = defaultdict(set)
        for question_id, day in (case.key for case in cases if count):
            days[question_id].add(day)
        chosen = defaultdict(list)
        # Pooling takes one day for each question at a time.
        while turn := {question_id: left.pop() for question_id, left in days.items() if left}:
            for question_id, article_id in self._pin(best_up_to(self._candidates, turn, count)):
                chosen[question_id, turn[question_id]].append(article_id)
        return [Reading(tuple(chosen[case.key]), question_prompt(case)) for case in cases]

    def day_by_day(
        self, cases: Sequence[Case], steps: int, count: int
    ) -> list[dict[date, Reading]]:
        """For each case, the best `count` articles of each of its latest `steps` days with any."""
        timelines = defaultdict(list)
        picks = self._pin(best_of_each_day(self._candidates, count))
        for (owner, day), group in groupby(picks, lambda pick: (pick[0], day_of_article(pick[1]))):
            timelines[owner].append((day, tuple(article_id for _, article_id in group)))
        sequences = []
        for case in cases:
            timeline, prompt = timelines[case.question["question_id"]], question_prompt(case)
            end = bisect_right(timeline, case.day, key=lambda step: step[0])
            latest = timeline[max(end - steps, 0) : end]
            sequences.append({day: Reading(ids, prompt) for day, ids in latest})
        return sequences

    def passages(self, readings: Sequence[Reading], settings: ModelSettings) -> list[list[str]]:
        """The texts of each reading. With no article, the question stands alone."""
        wanted = {article_id for reading in readings for article_id in reading.article_ids}
        articles = self._fetch(wanted, settings.skip_missing_articles)
        return [
            [
                _write(reading.prompt, articles[article_id], settings)
                for article_id in reading.article_ids
                if article_id in articles
            ]
            or [reading.prompt]
            for reading in readings
        ]

    def _pin(self, rows: pa.Table) -> list[tuple[str, str]]:
        ids = rows["article_id"].to_pylist()
        self._hashes.update(zip(ids, rows["text_hash"].to_pylist(), strict=True))
        return list(zip(rows["question_id"].to_pylist(), ids, strict=True))

    def _fetch(self, ids: set[str], skip_missing: bool) -> dict[str, Article]:
        articles = {
            row["article_id"]: Article(
                day_of_article(row["article_id"]), row["title"] or "", row["text"]
            )
            for row in fetch_articles(self._store, ids, ["title", "text"]).to_pylist()
            if digest_text(row["text"]) == self._hashes[row["article_id"]]
        }
        if (gone := sorted(ids - articles.keys())) and not skip_missing:
            raise AutocastError(
                f"The text of pinned articles is missing or changed, such as "
                f"{', '.join(gone[:_ARTICLES_NAMED])}. Restore it with `autocast release hydrate`, "
                "or leave such articles out with --set skip_missing_articles=true."
            )
        self.missing.update(gone)
        return articles


def unranked(rows: pa.Table) -> pa.Table:
    """Without rerank scores, so that pooling keeps BM25's order."""
    nulls = pa.nulls(rows.num_rows, pa.float32())
    return rows.drop_columns("rerank_score").append_column("rerank_score", nulls)


def _write(prompt: str, article: Article, settings: ModelSettings) -> str:
    text = article.text
    if settings.choose_passage:
        room = settings.passage_tokens * _WORDS_PER_TOKEN - len(f"{prompt} {article.title}".split())
        text = best_passage(prompt.removeprefix("question:"), text, max(int(room), 10))
    cut = Article(
        article.day, article.title, text[: settings.passage_tokens * _CHARACTERS_PER_TOKEN]
    )
    return passage(prompt, cut, settings.article_dates)
