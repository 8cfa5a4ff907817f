"""Run examples as a reader would, but in one process, which pays once for its imports and JVM."""

import ast
import io
import os
import re
import subprocess
from contextlib import redirect_stdout
from pathlib import Path

import duckdb
from typer.testing import CliRunner

from autocast.cli.main import app

_ASSIGNMENT = re.compile(r"\w+=")
# What a stage, a table and a count print when there was nothing for them.
_NOTHING = re.compile(r"\A\s*\Z|: 0 built|No rows|\A\[\]\s*\Z")


def follow(examples, folder, environment):
    """Each example must succeed, and write a file or print a result. Changes this process."""
    os.chdir(folder)
    names = {"__name__": "__main__"}
    for example in examples:
        before = _files(folder)
        _set_environment(environment)
        try:
            if example.language == "sh":
                printed = _run_command(_expand(example.code), environment)
            elif example.language == "sql":
                printed = str(duckdb.sql(example.code).fetchall())
            else:
                printed = _run_python(example.code, names)
        except Exception as error:
            # As text, since not every error can be sent to another process.
            raise AssertionError(f"{example.code}\n\n{type(error).__name__}: {error}") from error
        if printed is not None and _files(folder) == before:
            assert not _NOTHING.search(printed), f"{example.code}\n\ndid nothing:\n{printed}"


def _run_command(words, environment):
    """What it printed, or None if it only prepares for another."""
    if words[0] == "cd":
        return os.chdir(words[1])
    if words[0] in ("cp", "mkdir", "rm"):
        return subprocess.run(words, check=True).stdout
    if words[0] == "export" or all(map(_ASSIGNMENT.match, words)):
        return environment.update(word.split("=", 1) for word in words if word != "export")
    while _ASSIGNMENT.match(words[0]):
        os.environ.update([words.pop(0).split("=", 1)])
    assert words[0] == "autocast", "It is neither run nor listed in NOT_RUN."
    done = CliRunner().invoke(app, words[1:], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def _run_python(code, names):
    """As at Python's prompt, where an expression prints its value."""
    with redirect_stdout(io.StringIO()) as printed:
        exec(compile(ast.Interactive(ast.parse(code).body), "example", "single"), names)
    return printed.getvalue()


def _expand(command):
    """A command's words, after the shell's own quoting, variables and patterns."""
    script = ["bash", "-c", f"printf '%s\\0' {command}"]
    return subprocess.check_output(script, text=True).split("\0")[:-1]


def _set_environment(environment):
    for name in [name for name in os.environ if name.startswith("AUTOCAST_")]:
        del os.environ[name]
    os.environ.update(environment)


def _files(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file() and path.suffix != ".lock")
    return {path: path.stat().st_mtime_ns for path in files}
