from typing import Literal

import pytest
from pydantic import PositiveFloat, SecretStr

from autocast.common.errors import AutocastError
from autocast.common.settings import Settings


class Example(Settings):
    folder: str = "usual"
    label: str = ""
    password: SecretStr = SecretStr("")
    pause: PositiveFloat = 1
    hits: int = 10
    way: Literal["fast", "slow"] = "fast"


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("folder", '"My Data"\r', "My Data"),
        ("folder", " \r", "usual"),
        ("label", '""', ""),
        ("password", '"a" ', SecretStr('"a" ')),
        ("pause", "0,5", 0.5),
        ("pause", "1.500", 1.5),
        ("hits", "1 000", 1000),
        ("way", "Slow ", "slow"),
    ],
)
def test_variables_as_people_write_them(monkeypatch, name, text, expected):
    monkeypatch.setenv(f"AUTOCAST_{name.upper()}", text)
    assert getattr(Example.load(), name) == expected


@pytest.mark.parametrize("text", ["1.000", "1,000", "2.5", "many"])
def test_a_doubtful_count_names_its_variable(monkeypatch, text):
    monkeypatch.setenv("AUTOCAST_HITS", text)
    with pytest.raises(AutocastError, match="AUTOCAST_HITS"):
        Example.load()
