"""Writing results to a folder."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from autocast.common.errors import AutocastError
from autocast.common.spreadsheets import csv_bytes
from autocast.models.proficiency.fitting import Fit
from autocast.models.proficiency.scale import SCALE_FILE
from autocast.models.proficiency.scoring import Scores
from autocast.models.proficiency.validation import Validation

_OPTIONAL_FILES = ("report.html", "posterior.nc", "diagnostics.csv")
FIT_FILES = ("theta.csv", "items.csv", "answers.csv", *_OPTIONAL_FILES)
SCORE_FILES = ("scores.csv", "scored_answers.csv")
VALIDATION_FILES = ("validation.csv", "validation.html")


def protect_inputs(outputs: Iterable[Path], inputs: Iterable[Path | None]) -> None:
    read = [path for path in inputs if path and path.exists()]
    for output in outputs:
        if output.exists() and any(map(output.samefile, read)):
            raise AutocastError(
                f"{output} is an input, and would be replaced. Choose another --out."
            )


def require_fit_folder(folder: Path) -> None:
    """A user's own table is likely to be called items.csv too."""
    taken = [name for name in FIT_FILES if (folder / name).exists()]
    if taken and not (folder / SCALE_FILE).exists():
        raise AutocastError(
            f"{folder / taken[0]} is not from a fit, and would be replaced. Choose another --out."
        )


def write_fit(fit: Fit, folder: Path, report: bool = True) -> None:
    """Replaces an earlier fit in the folder."""
    require_fit_folder(folder)
    contents = {
        "theta.csv": csv_bytes(fit.scores.forecaster_rows()),
        "items.csv": csv_bytes(fit.item_rows()),
        "answers.csv": csv_bytes(fit.scores.answer_rows()),
    }
    if report:
        from autocast.models.proficiency.report import fit_report

        contents["report.html"] = fit_report(fit).encode()
    folder.mkdir(parents=True, exist_ok=True)
    fit.scale.save(folder)
    for name in _OPTIONAL_FILES:
        (folder / name).unlink(missing_ok=True)
    if fit.posterior:
        summary = fit.posterior.summary.reset_index(names="parameter")
        contents["diagnostics.csv"] = csv_bytes(summary.to_dict("records"))
        fit.posterior.trace.to_netcdf(str(folder / "posterior.nc"), compress=False)
    _write(folder, contents.items())


def write_scores(scores: Scores, folder: Path) -> None:
    tables = scores.forecaster_rows(), scores.answer_rows()
    _write(folder, zip(SCORE_FILES, map(csv_bytes, tables), strict=True))


def write_validation(validation: Validation, folder: Path) -> None:
    from autocast.models.proficiency.report import validation_report

    table = csv_bytes([figure.row() for figure in validation.figures])
    _write(
        folder, zip(VALIDATION_FILES, (table, validation_report(validation).encode()), strict=True)
    )


def _write(folder: Path, contents: Iterable[tuple[str, bytes]]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in contents:
        (folder / name).write_bytes(content)
