"""Where a flow's units run."""

from autocast.common.errors import AutocastError
from autocast.common.extras import require_extra
from autocast.common.settings import Settings
from autocast.common.store import Store


class ClusterSettings(Settings):
    scheduler: str | None = None


def choose_scheduler(workers: int | None, scheduler: str | None) -> str | None:
    """The Dask scheduler to use, if any. Asking for local workers overrides the environment's."""
    if workers and scheduler:
        raise AutocastError("Give --workers or --scheduler, not both: a cluster has its own size.")
    if address := None if workers else ClusterSettings.load(scheduler=scheduler).scheduler:
        require_extra("cluster")
    return address


def require_shared(store: Store) -> None:
    """Each machine would write into a folder of its own, and report success."""
    if store.is_local:
        raise AutocastError(
            f"The workers of a cluster cannot share the folder {store.root}. Give an s3:// root, "
            "or run here with --workers."
        )
