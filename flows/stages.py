"""One flow for each stage.

Each returns its reports, or raises `WorkLeftUndoneError` with them. Parameters are shown in
Prefect, so credentials come only from the environment.
"""

from datetime import date

from prefect import flow

from autocast.common.settings import open_store
from autocast.common.work import Report
from autocast.corpus.build import build_days
from autocast.corpus.settings import CorpusSettings
from autocast.flows.reporting import conclude
from autocast.flows.runner import task_runner
from autocast.index.retrieval import retrieve
from autocast.index.shards import build_shards
from autocast.questions.build import build_questions
from autocast.questions.fetch.platforms import STAGE as FETCH
from autocast.questions.fetch.platforms import fetch_questions
from autocast.questions.negation.update import update_twins

_NO_PLATFORM = "No platform has credentials. `autocast questions fetch` names the variables."


@flow(flow_run_name="corpus")
def corpus(
    days: list[date], source: str | None = None, root: str | None = None, workers: int | None = None
) -> list[Report]:
    """Extract the WARCs of these days and write their partitions."""
    settings = CorpusSettings.load(source=source)
    with task_runner(workers) as runner:
        return conclude(build_days(open_store(root), days, settings, runner))


@flow(flow_run_name="questions")
def questions(fetch: bool = True, root: str | None = None) -> list[Report]:
    """Fetch from the platforms that are configured, then merge and negate."""
    store = open_store(root)
    if not fetch:
        return conclude(build_questions(store))
    fetched = fetch_questions(store) or [Report(FETCH, notes=[_NO_PLATFORM])]
    return conclude(fetched + update_twins(store))


@flow(flow_run_name="shards")
def shards(root: str | None = None, workers: int | None = None) -> list[Report]:
    """Index each day whose articles are new or have changed."""
    with task_runner(workers) as runner:
        return conclude([build_shards(open_store(root), runner)])


@flow(flow_run_name="retrieval")
def retrieval(root: str | None = None, workers: int | None = None) -> list[Report]:
    """Find each question's best articles on each day that it was open."""
    with task_runner(workers) as runner:
        return conclude([retrieve(open_store(root), runner)])
