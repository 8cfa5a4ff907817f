import pytest

from autocast.common.spreadsheets import csv_bytes, from_text_cell


@pytest.mark.parametrize("text", ["=1+1", "+1", "-A1", "@SUM(A1)", "\t=1"])
def test_text_cannot_become_a_formula(text):
    assert csv_bytes([{"name": text, "x": -1.5}]).decode() == f'name,x\r\n"\'{text}",-1.5\r\n'


def test_text_is_quoted_and_marked_as_utf8():
    assert csv_bytes([{"name": "Zoë;=1"}]) == 'name\r\n"Zoë;=1"\r\n'.encode("utf-8-sig")


def test_only_the_added_apostrophe_is_removed():
    assert [from_text_cell(cell) for cell in ("'=1", "'t Hooft", "")] == ["=1", "'t Hooft", ""]
