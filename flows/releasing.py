"""Create a release, and hand it to the GPU pool."""

from datetime import date

from prefect import flow
from prefect.deployments.flow_runs import run_deployment

from autocast.common.settings import open_existing_store
from autocast.common.work import Report
from autocast.flows import stages
from autocast.flows.reporting import conclude
from autocast.flows.runner import task_runner
from autocast.models.presets import DEFAULT_PRESET, resolve_settings
from autocast.pipeline.releasing import create_release


@flow(flow_run_name="release {name}")
def release(
    name: str,
    cutoff: date,
    until: date | None = None,
    assume_resolved_after: int | None = None,
    *,
    hold_back: bool = False,
    include_text: bool = False,
    keep_near_identical: bool = False,
    exclude_tests_of: list[str] | None = None,
    exclude_earlier_tests: bool = False,
    hand_off_to: str | None = None,
    preset: str = DEFAULT_PRESET,
    root: str | None = None,
    workers: int | None = None,
) -> list[Report]:
    """Bring retrieval up to date and seal the release.

    `hand_off_to` names a training deployment, which is started and not waited for.
    """
    # A mistyped preset should fail here, and not later on the GPU.
    resolve_settings("fid-static", preset, {})
    store = open_existing_store(root)
    with task_runner(workers):
        reports = stages.questions(False, root) + stages.shards(root) + stages.retrieval(root)
    created = create_release(
        store,
        name,
        cutoff,
        until,
        assume_resolved_after,
        hold_back=hold_back,
        include_text=include_text,
        keep_near_identical=keep_near_identical,
        exclude_tests_of=exclude_tests_of or (),
        exclude_earlier_tests=exclude_earlier_tests,
    )
    if hand_off_to:
        parameters = {"release": name, "preset": preset, "root": store.root}
        run_deployment(hand_off_to, parameters=parameters, timeout=0, as_subflow=False)
        created.notes.append(f"Handed {name} to {hand_off_to}.")
    return reports + conclude([created])
