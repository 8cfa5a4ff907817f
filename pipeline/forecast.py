"""Answer a question with a trained model, from the news as it stood at the end of a day."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from autocast.common.articles import day_of_article, fetch_articles
from autocast.common.days import days_between
from autocast.common.errors import AutocastError
from autocast.common.extras import require_extra
from autocast.common.releases import CANDIDATE_SCHEMA, Release, release_names
from autocast.common.rerank_scores import release_reranking, scores_path, with_scores
from autocast.common.schemas import CROWD
from autocast.common.store import Store
from autocast.index.rerank import rerank_rows
from autocast.index.settings import RerankSettings
from autocast.models.adjustments import Adjustments
from autocast.models.cases import Case, CaseKey, Crowd, Forecast, Question, per_choice
from autocast.models.evidence import CANDIDATE_COLUMNS, Evidence, unranked
from autocast.models.prompts import value_at, write_value
from autocast.models.runs import QUANTILE_LEVELS, Run
from autocast.models.training import reads_articles
from autocast.pipeline.asking import Asked, find_candidates, own_question, stored_question

_CURVE_POINTS = 40


@dataclass(frozen=True)
class Answer:
    """`probabilities` are by choice. `value` and `quantiles` are in the question's own units.

    `curve` has, for a stored question, the `model`'s and the `crowd`'s forecasts by `day`.
    """

    question: str
    day: date
    release: str
    run: str
    forecast: Forecast
    probabilities: dict[str, float] | None
    value: float | str | None
    quantiles: dict[float, float | str] | None
    articles: list[dict[str, Any]]
    curve: list[dict[str, Any]]
    notes: list[str]


def forecast(
    store: Store,
    text: str,
    as_of: date,
    *,
    release: str | None = None,
    run: str | None = None,
    choices: Sequence[str] = (),
    bounds: tuple[str, str] | None = None,
    since: date | None = None,
) -> Answer:
    """`text` is a stored question's id or wording, or a question of one's own.

    That is true/false unless it has `choices` or `bounds`, and reads the news from `since`.
    """
    asked = None if choices or bounds else stored_question(store, text, as_of)
    asked = asked or own_question(text, as_of, since, choices, bounds)
    chosen = _choose_run(store, asked.last_day, release, run)
    require_extra("models")
    from autocast.models.forecasters import open_forecaster

    days = [asked.last_day]
    if asked.is_stored:
        days = days_between(max(asked.first_day, _cutoff(chosen)), asked.last_day)
        days = days[:: -math.ceil(len(days) / _CURVE_POINTS)][::-1]
    adjustments = Adjustments(**chosen.record["adjustments"])
    questions = [
        asked.question,
        *([asked.twin] if asked.twin and adjustments.twins_sum_to_one else []),
    ]
    cases = [Case(each, day, asked.wording(each, day)) for each in questions for day in days]
    evidence = Evidence(store, _candidates(store, asked, questions, chosen))
    forecaster = open_forecaster(chosen)
    predictions = forecaster.predict(cases, evidence)
    raw = {case.key: each.forecast for case, each in zip(cases, predictions, strict=True)}
    forecasts = adjustments.apply(cases, raw)

    case, quantiles = cases[len(days) - 1], predictions[len(days) - 1].quantiles
    if not (final := forecasts[case.key]):
        raise AutocastError(f"{chosen.name} does not answer numeric questions. Choose another run.")
    articles = _describe_articles(store, forecaster.sources(case, evidence))
    question, is_number = asked.question, case.qtype == "num"
    return Answer(
        question=case.text,
        day=case.day,
        release=chosen.release,
        run=chosen.name,
        forecast=final,
        probabilities=None
        if is_number
        else dict(zip(question["choices"], per_choice(question, final), strict=True)),
        value=_in_units(question, final[0]) if is_number else None,
        quantiles={
            level: _in_units(question, at)
            for level, at in zip(QUANTILE_LEVELS, quantiles, strict=True)
        }
        if quantiles
        else None,
        articles=articles,
        curve=_curve(store, cases[: len(days)], forecasts) if asked.is_stored else [],
        notes=_notes(chosen, case, as_of, articles),
    )


def _cutoff(run: Run) -> date:
    return date.fromisoformat(run.record["cutoff"])


def _choose_run(store: Store, day: date, release: str | None, name: str | None) -> Run:
    """Of runs trained by `day`: one that reads news, the latest, and the best on validation."""
    releases = [Release.open(store, release).name] if release else release_names(store)
    runs = [
        Run.open(store, each, run)
        for each in releases
        for run in Run.names(store, each)
        if name in (None, run)
    ]
    if not runs:
        raise AutocastError(
            f"There is no finished run{f' {name}' if name else ''}. "
            "Train one with `autocast train fid-static --release NAME`."
        )
    if not (usable := [run for run in runs if _cutoff(run) <= day]):
        raise AutocastError(
            f"A forecast as of {day} would see the future: the model learned from outcomes up to "
            f"{min(map(_cutoff, runs))}. Take a later day, or train on a release with an earlier "
            "cut-off."
        )
    return max(
        usable,
        key=lambda run: (
            reads_articles(run.model, run.settings),
            _cutoff(run),
            -(run.record["validation_loss"] or 0),
        ),
    )


def _candidates(store: Store, asked: Asked, questions: Sequence[Question], run: Run) -> pa.Table:
    """The question's articles, which its twin shares."""
    if not reads_articles(run.model, run.settings):
        return CANDIDATE_SCHEMA.empty_table()
    rows = unranked(find_candidates(store, asked))
    if run.record["reranker"]:
        rows = _reranked(store, rows, asked, run)
    column = rows.column_names.index("question_id")
    return pa.concat_tables(
        rows.set_column(column, "question_id", pa.repeat(each["question_id"], rows.num_rows))
        for each in questions
    ).select(CANDIDATE_COLUMNS)


def _reranked(store: Store, rows: pa.Table, asked: Asked, run: Run) -> pa.Table:
    """By the run's own reranker. Pairs that were scored for its release are not scored again."""
    reranking = release_reranking(Release.open(store, run.release))
    if reranking and reranking.settings == run.record["reranker"]:
        rows = with_scores(rows, store.read_table(scores_path(run.release)))
    is_scored = pc.field("rerank_score").is_valid()
    texts = [each["text"] for each in (asked.question, *asked.versions)]
    settings = RerankSettings.load(**run.record["reranker"])
    fresh = rerank_rows(store, rows.filter(~is_scored), texts, settings)
    return pa.concat_tables([rows.filter(is_scored), fresh])


def _in_units(question: Question, position: float) -> float | str:
    if None in (question["range_min"], question["range_max"]):
        return f"{position:.0%} of the range"
    value = value_at(question, position)
    return write_value(question, value) if question["is_date"] else value


def _describe_articles(store: Store, ids: Sequence[str]) -> list[dict[str, Any]]:
    found = fetch_articles(store, ids, ["title", "url", "crawled_at"]).to_pylist()
    return [
        {name: row[name] for name in ("article_id", "title", "url")}
        | {"day": day_of_article(row["article_id"]), "date_is_claimed": row["crawled_at"] is None}
        for row in sorted(found, key=lambda row: ids.index(row["article_id"]))
    ]


def _curve(
    store: Store, cases: Sequence[Case], forecasts: dict[CaseKey, Forecast]
) -> list[dict[str, Any]]:
    points = CROWD.read(store)
    crowd = Crowd(points.filter(pc.equal(points["question_id"], cases[0].key[0])))
    return [
        {
            "day": case.day,
            "model": forecasts[case.key],
            "crowd": crowd.latest(case.question, case.day),
        }
        for case in cases
    ]


def _notes(run: Run, case: Case, as_of: date, articles: Sequence[object]) -> list[str]:
    notes = []
    if case.day < as_of:
        notes.append(f"The question's last forecast day was {case.day}.")
    if run.text_ends and case.day < run.text_ends:
        notes.append(f"The backbone read text up to {run.text_ends}, and may know the outcome.")
    if not articles:
        notes.append("No article was read, so this forecast rests on the wording alone.")
    return notes
