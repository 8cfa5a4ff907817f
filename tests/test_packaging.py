import json
import subprocess
import sys
import tomllib

import pytest

from tests.support import REPOSITORY


def test_every_package_and_data_file_is_declared():
    """setuptools leaves an unlisted subpackage out of the wheel without a word."""
    setuptools = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["tool"]["setuptools"]
    files = [
        path.relative_to(REPOSITORY)
        for folder in setuptools["package-dir"].values()
        for path in (REPOSITORY / folder).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    ]
    packages = {".".join(("autocast", *file.parent.parts)) for file in files}
    assert packages == set(setuptools["packages"])
    patterns = ["*.py", *setuptools["package-data"]["*"]]
    assert [file for file in files if not any(map(file.match, patterns))] == []


def modules_after(code):
    script = f"{code}\nimport json, sys; print(json.dumps(list(sys.modules)))"
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    return {name.partition(".")[0] for name in json.loads(output)}


@pytest.mark.parametrize("module", ["cli.main", "pipeline.status", "pipeline.sql"])
def test_commands_that_only_read_import_nothing_heavy(module):
    assert not modules_after(f"import autocast.{module}") & {"prefect", "torch", "jnius", "scipy"}


def test_the_store_and_schemas_need_only_pyarrow():
    imported = modules_after("import autocast.common.releases, autocast.common.articles")
    assert not imported & {"pydantic", "duckdb", "requests", "rich", "typer"}
