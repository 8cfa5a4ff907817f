"""Bring a store's twins up to date, and list those that need review."""

from dataclasses import replace

from autocast.common.schemas import QUESTIONS
from autocast.common.store import Store
from autocast.common.work import Report, Runner, run_here
from autocast.questions.build import build_questions
from autocast.questions.negation.endpoint import NegatorSettings, ask_endpoint
from autocast.questions.negation.resolve import negate_texts
from autocast.questions.negation.rules import Negation

_COLUMNS = ["question_id", "text", "negation_of", "negation_method", "negation_needs_review"]


def update_twins(
    store: Store, settings: NegatorSettings | None = None, runner: Runner = run_here
) -> list[Report]:
    """Build the questions. With an endpoint, ask it about the plainly worded twins, and rebuild."""
    settings = settings or NegatorSettings.load()
    reports = build_questions(store, runner)
    if settings.negator_url and not any(report.failed for report in reports):
        unsure = [text for _, text, negation in review_queue(store) if negation.method == "plain"]
        asking = ask_endpoint(store, unsure, settings)
        reports += [asking, *(build_questions(store, runner)[-1:] if asking.built else [])]
    if waiting := QUESTIONS.read(store, _COLUMNS[-1:]).column(0).to_pylist().count(True):
        reports[-1].notes.append(f"Twins to review: {waiting:,}. List them with --export-review.")
    return reports


def review_queue(store: Store) -> list[tuple[str, str, Negation]]:
    """The id, text and negation of each question whose twin needed review at the last build."""
    rows = QUESTIONS.read(store, _COLUMNS).to_pylist()
    texts = {row["question_id"]: row["text"] for row in rows}
    twins = [(texts[row["negation_of"]], row) for row in rows if row["negation_needs_review"]]
    # The table holds no reasons, so they are worked out again.
    imported = {text: row["text"] for text, row in twins if row["negation_method"] == "imported"}
    negations = negate_texts(store, (text for text, _ in twins), imported)
    queue = []
    for text, row in twins:
        reason = negations[text].reason or "it replaces an imported negation that was no complement"
        queue.append((row["negation_of"], text, replace(negations[text], reason=reason)))
    return queue


def original_texts(store: Store) -> list[str]:
    rows = QUESTIONS.read(store, ["text", "negation_of"]).to_pylist()
    return [row["text"] for row in rows if row["negation_of"] is None]
