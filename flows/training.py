"""The work of the GPU pool."""

from prefect import flow
from prefect.artifacts import create_table_artifact

from autocast.common.releases import Release
from autocast.common.settings import open_store
from autocast.common.store import Store
from autocast.common.work import Report
from autocast.flows.reporting import conclude
from autocast.index.rerank import rerank_release
from autocast.models.evaluation import evaluate, printable_rows
from autocast.models.intervals import evaluation as interval_scores
from autocast.models.intervals.layout import IntervalRun, has_dataset
from autocast.models.intervals.training import train_intervals
from autocast.models.presets import DEFAULT_PRESET, resolve_settings
from autocast.models.runs import Run
from autocast.models.training import train_model

MODELS = ("fid-static", "fid-temporal")


@flow(flow_run_name="train {preset} on {release}")
def train(
    release: str,
    preset: str = DEFAULT_PRESET,
    root: str | None = None,
    skip_missing_articles: bool = False,
) -> list[Report]:
    """Rerank the release's articles, then train and score each model. What is done is skipped.

    `skip_missing_articles` leaves out those whose text is gone, as after a takedown.
    """
    store, settings = open_store(root), {"skip_missing_articles": skip_missing_articles}
    reports = []
    if resolve_settings(MODELS[0], preset, {}).ranking == "rerank":
        reports += conclude([rerank_release(store, release, skip_missing=skip_missing_articles)])
    for model in MODELS:
        reports += conclude([train_model(store, model, release, preset, settings=settings)])
        for unit in reports[-1].built:
            curve = Run.of_unit(store, unit).loss_curve()
            create_table_artifact(curve, f"loss-{model}", f"The loss of {unit}")
    opened = Release.open(store, release)
    if opened.description["counts"]["test"] and (opened.has_key or not opened.key_files):
        scores = printable_rows(evaluate(store, release))
        create_table_artifact(scores, "scores", f"Scores on the test split of {release}")
    return reports + _interval_model(store, preset)


def _interval_model(store: Store, preset: str) -> list[Report]:
    if not has_dataset(store):
        note = "The interval model is not trained until `autocast intervals build` has been run."
        return conclude([Report(IntervalRun.STAGE.name, notes=[note])])
    reports = conclude([train_intervals(store, preset)])
    for unit in reports[0].built:
        curve = IntervalRun.of_unit(store, unit).loss_curve()
        create_table_artifact(curve, "loss-intervals", f"The loss of {unit}")
    scores, _ = interval_scores.printable_rows(interval_scores.evaluate_intervals(store).rows())
    create_table_artifact(scores, "interval-scores", "Scores on the test split of IntervalQA")
    return reports
