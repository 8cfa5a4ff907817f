"""The real flows on a bundled, fictional sample, with no network."""

import tempfile
from pathlib import Path

from prefect import flow

from autocast.common.extras import has_extra
from autocast.common.settings import open_store
from autocast.common.work import Report
from autocast.flows.build import rebuild
from autocast.flows.releasing import release
from autocast.flows.reporting import conclude
from autocast.flows.training import train
from autocast.models.intervals.dataset import build_dataset
from autocast.models.intervals.sample import write_quantities
from autocast.pipeline.demo import DEFAULT_ROOT, RELEASE, claim_store
from autocast.pipeline.sample import write_sample
from autocast.questions.imports import import_questions


@flow
def demo(root: str = DEFAULT_ROOT) -> list[Report]:
    """Build and release the sample and, with the `models` extra, train tiny models on it."""
    store = open_store(root)
    claim_store(store)
    with tempfile.TemporaryDirectory() as folder:
        sample = write_sample(Path(folder))
        reports = conclude(import_questions(store, [sample.questions]))
        # One worker, because a second JVM would take longer to start than the work does.
        reports += rebuild(sample.first_day, sample.last_day, folder, False, root, workers=1)
        reports += conclude([build_dataset(store, [write_quantities(Path(folder, "sample.csv"))])])
    reports += release(RELEASE, sample.cutoff, sample.last_day, root=root, workers=1)
    if has_extra("models"):
        reports += train(RELEASE, "tiny", root)
    return reports
