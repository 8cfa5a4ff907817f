"""The manual's commands, imports and links must fit the product."""

import ast
import importlib
import re
import shlex

import pytest
import typer

from autocast.cli.main import app
from tests.support import REPOSITORY

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def code_blocks(page, language):
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    return [code for found, code in blocks if found == language]


def commands(page):
    for code in code_blocks(page, "sh"):
        for name, value in re.findall(r'^(\w+)="(.*)"$', code, re.MULTILINE):
            code = code.replace(f"${name}", value)
        for line in code.replace("\\\n", " ").splitlines():
            for part in shlex.join(shlex.split(line, comments=True)).split("'&&'"):
                if "autocast" in (words := shlex.split(part)):
                    yield words[words.index("autocast") + 1 :]


def test_every_command_that_is_shown_parses():
    shown = [words for page in PAGES for words in commands(page)]
    assert len(shown) > 50
    for words in shown:
        command = typer.main.get_command(app)
        while hasattr(command, "commands"):
            name, *words = words
            command = command.commands[name]
        command.make_context(name, words)


@each_page
def test_every_name_that_is_imported_exists(page):
    nodes = (node for code in code_blocks(page, "python") for node in ast.walk(ast.parse(code)))
    for node in nodes:
        if isinstance(node, ast.ImportFrom) and node.module.startswith("autocast"):
            try:
                module = importlib.import_module(node.module)
                for name in (alias.name for alias in node.names):
                    assert hasattr(module, name) or importlib.import_module(f"{node.module}.{name}")
            except ModuleNotFoundError as error:
                # Only an extra may be absent.
                assert not error.name.startswith("autocast")  # noqa: PT017


@each_page
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
            assert anchor in slugs, f"{file}#{anchor}"
