import gzip
import json

import openpyxl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest

from autocast.common.errors import AutocastError
from autocast.common.tabular import Columns, MissingColumnsError, read_rows

COLUMNS = Columns({"text": ["question"], "closed_at": ["close date"]}, required=["text"])
RECORDS = [{"text": "Café, or\nnot?", "closed_at": "soon"}, {"text": "Two?", "closed_at": None}]
CSV = 'text,closed_at\n"Café, or\nnot?",soon\nTwo?,\n'


def values(path, **options):
    return [row.values for row in read_rows(path, COLUMNS, **options)]


@pytest.mark.parametrize(
    "content",
    [
        CSV.encode(),
        CSV.encode("utf-8-sig"),
        CSV.replace("\n", "\r\n").encode("utf-16"),
        CSV.replace("\n", "\r").encode(),
        'My list, 2020\n\n Question ;Close Date\n"Café, or\nnot?";soon;\n;\nTwo?\n'.encode(),
        'sep=\t\nTEXT\tclosed-at\n"Café, or\nnot?"\tsoon\nTEXT\tclosed-at\nTwo?\t \n'.encode(),
        f'```csv\n"Q1" list\n{CSV}-,-\n```\n'.encode(),
        json.dumps(RECORDS, indent=1).encode(),
        f"// Saved today\n```json\n{json.dumps(RECORDS, indent=1)}\n```".encode(),
        "\n".join(["# Mine", "```", *(f"{json.dumps(each)}," for each in RECORDS), "```"]).encode(),
        "\n\n".join(map(json.dumps, RECORDS)).encode(),
    ],
)
def test_text_tables_as_people_save_them(tmp_path, content):
    (tmp_path / "table").write_bytes(content)
    (tmp_path / "table.gz").write_bytes(gzip.compress(content))
    assert values(tmp_path / "table") == values(tmp_path / "table.gz") == RECORDS


def write_stream(table, path):
    with pa.ipc.new_stream(path, table.schema) as writer:
        writer.write_table(table)


def write_workbook(table, path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read me first"])
    sheet = workbook.create_sheet("Data")
    for row in (["A title"], [], table.column_names, *(r.values() for r in table.to_pylist())):
        sheet.append(list(row))
    workbook.save(path)


@pytest.mark.parametrize(
    "write", [pq.write_table, pyarrow.feather.write_feather, write_stream, write_workbook]
)
def test_binary_tables_are_recognised_by_content(tmp_path, write):
    write(pa.Table.from_pylist(RECORDS), tmp_path / "table")
    assert values(tmp_path / "table") == RECORDS


def test_a_legacy_encoding_is_not_guessed(tmp_path):
    (tmp_path / "table").write_bytes(CSV.encode("cp1252"))
    with pytest.raises(AutocastError, match="--encoding windows-1252"):
        values(tmp_path / "table")
    assert values(tmp_path / "table", encoding="windows-1252") == RECORDS


@pytest.mark.parametrize(
    ("content", "place"),
    [("text,closed_at\na,b,c\nd,e\n", "line 2"), ('{"text"\n{"text": "d"}\n', "line 1")],
)
def test_a_bad_row_is_placed_and_the_rest_are_read(tmp_path, content, place):
    (tmp_path / "table").write_text(content)
    bad, good = read_rows(tmp_path / "table", COLUMNS)
    assert (bad.place, bool(bad.error), good.values["text"]) == (place, True, "d")


@pytest.mark.parametrize(
    "content", ["title,url\na,b\n", '"title";"url"\n"a";"b"\n', '{"title": "a", "url": "b"}\n']
)
def test_a_missing_column_is_named(tmp_path, content):
    (tmp_path / "table").write_text(content)
    with pytest.raises(MissingColumnsError, match=r"named text \(found: title, url\)"):
        values(tmp_path / "table")


def test_an_unclosed_quote_does_not_swallow_rows(tmp_path):
    (tmp_path / "table").write_text('text\none\n"two\nthree\n')
    with pytest.raises(AutocastError, match="line 3"):
        values(tmp_path / "table")


def test_columns_that_are_not_known_beforehand(tmp_path):
    (tmp_path / "table").write_text("q1;note;Text;q2;q1\n1;no;a;;3\n")
    columns = Columns({"text": []}, ["text"], others=lambda name: name.startswith("q"))
    (row,) = read_rows(tmp_path / "table", columns)
    assert row.values == {"text": "a", "q1": "1", "q1 ": "3"}


@pytest.mark.parametrize(
    "content",
    ["sep=;\ntext\nOne, two?", "text;\nOne, two?;", "| text | n |\n|:--|--|\n|One, two?|1|"],
)
def test_commas_are_text_under_another_separator(tmp_path, content):
    (tmp_path / "table").write_text(content)
    assert values(tmp_path / "table") == [{"text": "One, two?", "closed_at": None}]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text\nOne?\n".encode("utf-16-le"), "--encoding utf-16le"),
        (json.dumps(RECORDS[0], indent=1).encode(), "line 1: it is not a JSON object"),
        (b'[{"text": "One?"},\n]', "not valid JSON: .* line [12]"),
    ],
)
def test_an_unreadable_file_names_the_cause(tmp_path, content, message):
    (tmp_path / "table").write_bytes(content)
    with pytest.raises(AutocastError, match=message):
        values(tmp_path / "table")


@pytest.mark.parametrize(
    ("content", "expected"),
    [("text,n\na,1", False), ('{"text": "a"}', False), ("text;n\na;1", True), ("text\tn\na", True)],
)
def test_the_separator_shows_whether_numbers_may_be_localised(tmp_path, content, expected):
    (tmp_path / "table").write_text(content)
    assert [row.is_localised for row in read_rows(tmp_path / "table", COLUMNS)] == [expected]
