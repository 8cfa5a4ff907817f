import gzip
import json

import openpyxl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest

from autocast.common.cells import infer_day_first, infer_decimal_comma, parse_instant, parse_number
from autocast.common.errors import AutocastError
from autocast.common.tabular import Columns, MissingColumnsError, read_rows
from tests.synthetic import at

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
        json.dumps(RECORDS, indent=1).encode(),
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


@pytest.mark.parametrize("content", ["title,url\na,b\n", '{"title": "a", "url": "b"}\n'])
def test_a_missing_column_is_named(tmp_path, content):
    (tmp_path / "table").write_text(content)
    with pytest.raises(MissingColumnsError, match=r"named text \(found: title, url\)"):
        values(tmp_path / "table")


def test_an_unclosed_quote_does_not_swallow_rows(tmp_path):
    (tmp_path / "table").write_text('text\none\n"two\nthree\n')
    with pytest.raises(AutocastError, match="line 3"):
        values(tmp_path / "table")


@pytest.mark.parametrize(
    "cell",
    [
        *("2021-03-04", "20210304", "2021/03/04", "4.3.2021", "4 March 2021", "Mar 4th, 2021"),
        *("2021-03-03T19:00:00-05:00", "Wed, 3 Mar 2021 19:00 EST", "4 Mar 2021 02:00 GMT+2"),
        *(44259, 1614816000, "1614816000000", at("2021-03-04").date()),
    ],
)
def test_spellings_of_one_instant(cell):
    assert parse_instant(cell) == at("2021-03-04")


@pytest.mark.parametrize(
    "cell", ["03/04/2021", "March 2021", "2021", "soon", "4 Mar 2021 9:00 IST"]
)
def test_a_doubtful_date_is_refused(cell):
    with pytest.raises(ValueError, match="write"):
        parse_instant(cell)


def test_a_column_settles_the_order_of_day_and_month():
    order = infer_day_first(["04/03/2021", "25/03/2021", None])
    assert parse_instant("04/03/2021", order) == at("2021-03-04")
    assert infer_day_first(["25/03/2021", "03/25/2021"]) is None


@pytest.mark.parametrize("cell", [1234.5, "1,234.5", "1.234,5", "1 234,5", "$1234.50", "123450%"])
def test_spellings_of_one_number(cell):
    assert parse_number(cell) == 1234.5


@pytest.mark.parametrize("cell", ["1,234", "1,2,3", "nan", "", "1e999"])
def test_a_doubtful_number_is_refused(cell):
    with pytest.raises(ValueError, match=r"thousands or decimals|not a number"):
        parse_number(cell)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234", "2,5", 3.5], True),
        (["1.234", "1.234.567"], True),
        (["1,234", "0.125"], False),
        (["1,234", "$1,234.50", "1,234,567"], False),
        (["1,234", "1.234", "7", None], None),
        (["2,5", "2.5"], None),
    ],
)
def test_a_column_settles_the_decimal_mark(cells, expected):
    assert infer_decimal_comma(cells) is expected


def test_columns_that_are_not_known_beforehand(tmp_path):
    (tmp_path / "table").write_text("q1;note;Text;q2;q1\n1;no;a;;3\n")
    columns = Columns({"text": []}, ["text"], others=lambda name: name.startswith("q"))
    (row,) = read_rows(tmp_path / "table", columns)
    assert row.values == {"text": "a", "q1": "1", "q1 ": "3"}
