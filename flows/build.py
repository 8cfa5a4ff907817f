"""Every stage in turn: for a range of days, or for all that is new."""

from collections.abc import Callable
from datetime import UTC, date, datetime
from functools import partial

from prefect import flow

from autocast.common.days import days_between
from autocast.common.settings import open_store
from autocast.common.work import Report, WorkLeftUndoneError
from autocast.flows import stages
from autocast.flows.reporting import run_in_turn
from autocast.flows.runner import task_runner
from autocast.pipeline.demo import refuse_demo_store
from autocast.pipeline.refresh import days_to_refresh, record_refresh


@flow(flow_run_name="rebuild {first} to {last}")
def rebuild(
    first: date,
    last: date,
    source: str | None = None,
    fetch: bool = True,
    root: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> list[Report]:
    """Build the corpus of these days, then the questions, the shards and retrieval.

    Units run on the Dask cluster at `scheduler`, or else in `workers` processes here.
    """
    # The demo itself names its source.
    if source is None:
        refuse_demo_store(open_store(root))
    corpus = partial(stages.corpus, days_between(first, last), source, root)
    with task_runner(workers, scheduler):
        return _build("rebuild", corpus, fetch, root)


@flow
def refresh(
    today: date | None = None,
    source: str | None = None,
    fetch: bool = True,
    root: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> list[Report]:
    """A rebuild of this month and last, of the nights that were missed, and of what is pending."""
    store, day = open_store(root), today or datetime.now(UTC).date()
    refuse_demo_store(store)

    def corpus() -> list[Report]:
        try:
            reports = stages.corpus(days_to_refresh(store, day), source, root)
        except WorkLeftUndoneError as error:
            reports = error.reports
        record_refresh(store, day)
        return reports

    with task_runner(workers, scheduler):
        return _build("refresh", corpus, fetch, root)


def _build(
    name: str, corpus: Callable[[], list[Report]], fetch: bool, root: str | None
) -> list[Report]:
    return run_in_turn(
        name,
        {
            "corpus": corpus,
            "questions": lambda: stages.questions(fetch, root),
            "shards": lambda: stages.shards(root),
            "retrieval": lambda: stages.retrieval(root),
        },
    )
