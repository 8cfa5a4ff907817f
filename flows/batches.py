"""The Prefect task that does a few units of a stage. Only recipes go in and counts come out."""

from collections.abc import Callable, Sequence

from prefect import task
from prefect.cache_policies import NO_CACHE

from autocast.common.errors import AutocastError
from autocast.common.work import Attempt, Outcome, Stage

# Several tasks for each worker, so that all finish at about the same time.
_TASKS_PER_WORKER = 4


class Batch:
    """The units of one task. Opaque to Prefect, which would otherwise walk every recipe."""

    def __init__(self, attempts: Sequence[Attempt], run_one: Callable[[Attempt], Outcome]) -> None:
        self.attempts = attempts
        self.run_one = run_one

    def __str__(self) -> str:
        first, last = self.attempts[0], self.attempts[-1]
        units = first.job.unit if first is last else f"{first.job.unit} to {last.job.unit}"
        return f"{first.stage} {units}"

    def run(self) -> list[Outcome]:
        return [self.run_one(attempt) for attempt in self.attempts]


class _UnitsFailedError(AutocastError):
    """Turns the task red in Prefect, and still carries all of its outcomes."""

    def __str__(self) -> str:
        return "\n".join(f"{done.unit}: {done.error}" for done in self.args[0] if done.error)


def make_batches(
    stage: Stage, attempts: Sequence[Attempt], workers: int, run_one: Callable[[Attempt], Outcome]
) -> list[Batch]:
    size = min(stage.batch, 1 + len(attempts) // (workers * _TASKS_PER_WORKER))
    return [Batch(attempts[at : at + size], run_one) for at in range(0, len(attempts), size)]


# The store alone knows what is done, so Prefect caches nothing.
@task(name="units", task_run_name="{batch}", cache_policy=NO_CACHE, persist_result=False)
def run_batch(batch: Batch) -> list[Outcome]:
    outcomes = batch.run()
    if any(done.error for done in outcomes):
        raise _UnitsFailedError(outcomes)
    return outcomes


def outcomes_of(result: Callable[[], list[Outcome]]) -> list[Outcome]:
    """From the `result` method of a task's future. Raises if the task itself broke."""
    try:
        return result()
    except _UnitsFailedError as error:
        return list(error.args[0])
