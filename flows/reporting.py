"""Show stages' reports in Prefect, and fail a flow run that leaves work undone."""

from collections.abc import Callable

from prefect import get_run_logger
from prefect.artifacts import create_markdown_artifact

from autocast.common.errors import AutocastError
from autocast.common.work import Report, WorkLeftUndoneError, raise_failures


def conclude(reports: list[Report]) -> list[Report]:
    """Log the reports, then return them, or raise `WorkLeftUndoneError` with them."""
    for report in reports:
        get_run_logger().info("%s", report)
    raise_failures(reports)
    return reports


def run_in_turn(key: str, stages: dict[str, Callable[[], list[Report]]]) -> list[Report]:
    """Run every stage, also after one fails: each can still use what the others did finish."""
    reports = []
    for name, run in stages.items():
        try:
            reports += run()
        except WorkLeftUndoneError as error:
            reports += error.reports
        except AutocastError as error:
            reports.append(Report(name, failed={"all": str(error)}))
    lines = [str(report) for report in reports]
    lines += [f"{r.stage} {unit}: {error}" for r in reports for unit, error in r.failed.items()]
    # Indented as code, so that no file name or error message is read as Markdown.
    text = "\n".join(f"    {line}" for line in "\n".join(lines).splitlines())
    create_markdown_artifact(text, key, "What was added, dropped and failed")
    raise_failures(reports)
    return reports
