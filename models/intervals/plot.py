"""Coverage by level and by order of magnitude."""

from pathlib import Path

from matplotlib.figure import Figure

from autocast.common.errors import AutocastError
from autocast.models.intervals.evaluation import Evaluation

_SHOWN_LEVEL = "80"
_FORMATS = (".png", ".svg", ".pdf")


def plot_coverage(evaluation: Evaluation, path: Path) -> None:
    if path.suffix.lower() not in _FORMATS:
        raise AutocastError(f"The plot's name must end in one of {', '.join(_FORMATS)}: {path}.")
    figure = Figure(figsize=(12, 4.5), layout="constrained")
    by_level, by_size = figure.subplots(1, 2, width_ratios=(2, 3))
    by_level.plot([50, 95], [50, 95], ":", color="black", label="nominal")
    by_size.axhline(int(_SHOWN_LEVEL), linestyle=":", color="black")
    groups = evaluation.rows("magnitude")
    for row in evaluation.rows():
        coverage = row["coverage"]
        by_level.plot([*map(int, coverage)], [*coverage.values()], ".-", label=row["model"])
        own = [group for group in groups if group["model"] == row["model"]]
        names = [f"{group['magnitude']}\n{group['questions']:,}" for group in own]
        by_size.plot(names, [group["coverage"][_SHOWN_LEVEL] for group in own], ".-")
    by_level.set(xlabel="nominal level, %", ylabel="answers covered, %", title="By level")
    by_level.legend(frameon=False)
    by_size.set(xlabel="order of magnitude of the answer, and number of questions", ylim=(-3, 103))
    by_size.set_title(f"The {_SHOWN_LEVEL}% interval, by order of magnitude")
    figure.savefig(path, dpi=130)
