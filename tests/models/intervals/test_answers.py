import contextlib
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autocast.models.intervals.answers import Dropped, Quantity, parse_answer, parse_answers

WRITTEN = {
    "1,234,567.5": 1_234_567.5,
    "1 234 567": 1_234_567,
    "-$1,200": -1200,
    "−3": -3,
    ".5": 0.5,
    "0": 0,
    "6.02e23": 6.02e23,
    "12%": 12,
    "3.2 million": 3_200_000,
    "about US$8.2 Billion": 8_200_000_000,
    "£30m": 30_000_000,
    "a dozen": 12,
    "Twenty-one": 21,
    "one thousand, nine hundred and seventeen": 1917,
    "two million three hundred thousand": 2_300_000,
    "3/4": 0.75,
    "-1 1/2": -1.5,
    "6½": 6.5,
    "3 × 10⁻⁴": 3e-4,
    r"\$1,\!250": 1250,
    r"10{,}000": 10_000,
    r"$-\dfrac{3}{8}$": -0.375,
    r"\frac12": 0.5,
    r"-2\frac{1}{4}": -2.25,
    r"\frac{1+\sqrt5}{2}": (1 + 5**0.5) / 2,
    r"18 - 2\pi": 18 - 2 * math.pi,
    r"2\sqrt[3]{27}": 6,
    r"1.5 \times 10^{-3}": 0.0015,
    r"2^{10}": 1024,
    r"x = 7": 7,
}


@pytest.mark.parametrize(("text", "value"), WRITTEN.items())
def test_numbers_are_read_as_people_write_them(text, value):
    assert parse_answer(text, "What percent?") == Quantity(pytest.approx(value, rel=1e-12))


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        *(
            (text, "not_a_number")
            for text in ("Paris", "1970s", "007", "0,1", "1/0", "nan", "1e999", "9^{9^9}", True)
        ),
        *((text, "not_a_number") for text in (r"\sqrt{-1}", r"\frac{x}{2}", "(1,2)", "9" * 999)),
        *((text, "range_or_bound") for text in ("1990–1995", "5 to 10", "more than 20")),
        *((text, "number_among_words") for text in ("101 Dalmatians", "48 Hours", "19th", "44 BC")),
        *((text, "number_among_words") for text in ("1, 2", "one fifth", "3:45", "1010_2")),
    ],
)
def test_what_is_not_one_number_is_dropped_with_a_reason(text, reason):
    with pytest.raises(Dropped, match=reason):
        parse_answer(text, "Which one is it?")


def test_a_unit_is_kept_only_where_the_question_lacks_it():
    assert parse_answer("24 points", "How many points were scored?") == Quantity(24)
    assert parse_answer("5m", "How long is the pier?") == Quantity(5, "m")
    assert parse_answer(r"90^\circ", "Find the angle.") == Quantity(90, "degrees")
    assert parse_answer("12%", "What share voted?") == Quantity(12, "percent")


def test_a_number_among_the_aliases_of_a_name_is_not_its_answer():
    assert parse_answers(["Nine (film)", "Nine (album)", "9"], "How many rooms?").value == 9
    for aliases, question in ((["Ann Vey", "Vey", "6079"], "Who?"), (["5", "6"], "How many?")):
        with pytest.raises(Dropped, match="doubtful_alias"):
            parse_answers(aliases, question)


@given(st.floats(allow_nan=False, min_value=-1e300, max_value=1e300))
def test_any_float_survives(value):
    assert parse_answer(value).value == pytest.approx(value, rel=1e-14)


@given(st.lists(st.sampled_from([*"019.,{}()^/-$ e", r"\frac", r"\sqrt", "two", "million"])))
def test_any_text_is_a_finite_number_or_is_dropped(pieces):
    with contextlib.suppress(Dropped):
        assert math.isfinite(parse_answer("".join(pieces)).value)
