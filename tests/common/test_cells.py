import pytest

from autocast.common.cells import infer_day_first, infer_decimal_comma, parse_instant, parse_number
from tests.synthetic import at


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


@pytest.mark.parametrize(
    "cell", [1234.5, "1,234.5", "1.234,5", "1 234,5", "$ 1’234.50", "123450 %"]
)
def test_spellings_of_one_number(cell):
    assert parse_number(cell) == 1234.5


@pytest.mark.parametrize("cell", ["1,234", "1,2,3", "3 4", "nan", "", "1e999"])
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


def test_a_lone_point_is_doubtful_only_in_a_localised_file():
    assert parse_number("4.000") == 4
    with pytest.raises(ValueError, match=r"point in '4.000' .* write 4000 or 4.0000"):
        parse_number("4.000", is_localised=True)
    clear = [("4.000", True), ("4.000", False), ("0.125", None), ("4.25", None), (3.142, True)]
    assert [parse_number(*each, is_localised=True) for each in clear] == [
        4e3,
        4,
        0.125,
        4.25,
        3.142,
    ]


def test_a_leading_zero_never_groups_thousands():
    assert parse_number("0.125", decimal_comma=True) == 0.125
    with pytest.raises(ValueError, match="not a number"):
        parse_number("0,125", decimal_comma=False)
