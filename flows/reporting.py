"""Show stages' reports in Prefect, and fail a flow run that leaves work undone."""

from collections.abc import Callable
from itertools import islice

from prefect import get_run_logger
from prefect.artifacts import create_markdown_artifact

from autocast.common.work import Report, WorkLeftUndoneError, describe, raise_failures

# Of each report. A first rebuild has tens of thousands, and `autocast status` lists them all.
_FAILURES_SHOWN = 200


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
        except Exception as error:
            reports.append(Report(name, failed={"all": describe(error)}))
    lines = [line for report in reports for line in _lines(report)]
    # Indented as code, so that no file name or error message is read as Markdown.
    text = "\n".join(f"    {line}" for line in "\n".join(lines).splitlines())
    create_markdown_artifact(text, key, "What was added, dropped and failed")
    raise_failures(reports)
    return reports


def _lines(report: Report) -> list[str]:
    added = [f"  Built {report.built[0]} to {report.built[-1]}."] if len(report.built) > 1 else []
    failures = islice(report.failed.items(), _FAILURES_SHOWN)
    return [str(report), *added, *(f"  {unit}: {error}" for unit, error in failures)]
