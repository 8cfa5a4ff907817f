"""What the manual names must exist."""

import re

import pytest
import typer

from autocast.cli.main import app
from tests.docs.pages import PAGES, code_blocks
from tests.support import REPOSITORY

each_page = pytest.mark.parametrize("page", sorted(PAGES))


@each_page
def test_every_link_leads_somewhere(page):
    path = PAGES[page]
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text()):
        target = path.parent / file if file else path
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            slugs = [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
            assert anchor in slugs, f"{file}#{anchor}"


@each_page
def test_every_command_and_option_in_a_sentence_exists(page):
    for words in map(str.split, re.findall(r"`autocast ([^`]+)`", PAGES[page].read_text())):
        command = typer.main.get_command(app)
        for word in words:
            if word.startswith("--"):
                flags = (each.opts + each.secondary_opts for each in command.params)
                assert any(word in spellings for spellings in flags), words
            elif hasattr(command, "commands") and word.islower():
                assert word in command.commands, words
                command = command.commands[word]


@each_page
def test_no_example_hides_in_a_block_that_is_not_run(page):
    others = [code for language, code in code_blocks(page) if language not in ("sh", "python")]
    assert [code for code in others if re.search(r"^\W*(from )?autocast[ .]", code, re.M)] == []


def test_the_readme_links_every_page():
    linked = re.findall(r"\(docs/([\w-]+\.md)", PAGES["README.md"].read_text())
    assert {*linked, "README.md"} == set(PAGES)


@pytest.mark.parametrize("page", ["architecture.md", "papers.md"])
def test_every_source_path_exists(page):
    paths = re.findall(r"`(\w+/[\w/.]*)`", PAGES[page].read_text())
    assert paths
    assert [path for path in paths if not (REPOSITORY / path).exists()] == []
