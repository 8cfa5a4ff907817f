"""Create a release only from a store that is up to date."""

from datetime import date

from autocast.common.errors import AutocastError
from autocast.common.releases import description_path
from autocast.common.store import Store
from autocast.common.work import Report
from autocast.pipeline.status import search_status
from autocast.release import create


def create_release(
    store: Store,
    name: str,
    cutoff: date,
    until: date | None = None,
    assume_resolved_after: int | None = None,
) -> Report:
    """Split the questions at `cutoff` and seal them, with their crowds and articles, as `name`.

    A release never changes, so it is refused while retrieval lags behind its inputs.
    """
    with store.lock("corpus"), store.lock("questions"), store.lock("index"):
        is_new = not store.exists(description_path(name))
        if is_new and (behind := [s for s in search_status(store) if not s.is_complete]):
            stages = " and ".join(stage.stage for stage in behind)
            remedies = ", then ".join(f"`{stage.remedy}`" for stage in behind)
            raise AutocastError(f"Work is left undone in {stages}. First run {remedies}.")
        return create.create_release(store, name, cutoff, until, assume_resolved_after)
