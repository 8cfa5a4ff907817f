"""The manual's pages, and the examples on them."""

import re
from dataclasses import dataclass

from tests.support import REPOSITORY

PAGES = {path.name: path for path in [REPOSITORY / "README.md", *REPOSITORY.glob("docs/*.md")]}


@dataclass(frozen=True)
class Example:
    """One shell command, or a whole block of Python or SQL."""

    language: str
    code: str


def code_blocks(page):
    """The language and the code of each."""
    return re.findall(r"^ *```(\w*)\n(.*?)^ *```", PAGES[page].read_text(), re.M | re.S)


def examples(page):
    for language, code in code_blocks(page):
        if language == "sh":
            yield from commands(code)
        elif language in ("python", "sql"):
            yield Example(language, code)


def commands(script):
    lines = re.sub(r"(^|\s)# .*", "", script.replace("\\\n", " "), flags=re.M)
    return [Example("sh", each.strip()) for each in re.split(r"\n|&&", lines) if each.strip()]
