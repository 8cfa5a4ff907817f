"""Create a release only from a store that is up to date."""

from collections.abc import Iterable
from datetime import date

from autocast.common.errors import AutocastError
from autocast.common.releases import description_path
from autocast.common.store import Store
from autocast.common.work import Report
from autocast.corpus.pending import PENDING
from autocast.pipeline.status import release_inputs
from autocast.release.create import seal_release
from autocast.release.rules import Rules


def create_release(
    store: Store,
    name: str,
    cutoff: date,
    until: date | None = None,
    assume_resolved_after: int | None = None,
    *,
    hold_back: bool = False,
    include_text: bool = False,
    keep_near_identical: bool = False,
    exclude_tests_of: Iterable[str] = (),
    exclude_earlier_tests: bool = False,
) -> Report:
    """Split the questions at `cutoff`, audit them, and seal them with their news as `name`.

    A release never changes, so it is refused while retrieval lags behind its inputs.
    """
    names = [exclude_tests_of] if isinstance(exclude_tests_of, str) else exclude_tests_of
    rules = Rules(
        cutoff,
        until,
        assume_resolved_after,
        hold_back=hold_back,
        include_text=include_text,
        keep_near_identical=keep_near_identical,
        exclude_tests_of=tuple(names),
        exclude_earlier_tests=exclude_earlier_tests,
    )
    with store.lock("corpus"), store.lock("questions"), store.lock("index"):
        if not store.exists(description_path(name)):
            _check_up_to_date(store, rules)
        return seal_release(store, name, rules)


def _check_up_to_date(store: Store, rules: Rules) -> None:
    corpus, *searching = release_inputs(store)
    undone = sorted(map(date.fromisoformat, [*corpus.missing, *corpus.stale, *corpus.failed]))
    if days := list(filter(rules.admits_news_of, undone)):
        raise AutocastError(
            f"The corpus has work left on {len(days):,} of the days from {days[0]} to {days[-1]}. "
            f"First run `{corpus.remedy}`. To do without files that cannot be had, delete "
            f"{store.locate(PENDING)}."
        )
    if behind := [stage for stage in searching if not stage.is_complete]:
        stages = " and ".join(stage.stage for stage in behind)
        remedies = ", then ".join(f"`{stage.remedy}`" for stage in behind)
        raise AutocastError(f"Work is left undone in {stages}. First run {remedies}.")
