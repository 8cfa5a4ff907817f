import pytest
from hypothesis import given
from hypothesis import strategies as st

from autocast.release.wording import SHARED_WORDS, _parse, near_identical

LONG = "Will armed groups from {} cross the northern river border and seize any town by June 2020?"


@pytest.mark.parametrize(
    ("one", "other", "are_alike"),
    [
        ("Will Arvale flood?", "WILL  arvale flood", True),
        ("Will Arvalé’s dams open?", "Will the dam of Arvale open?", True),
        ("Will Arvale flood?", "Will Arvale not flood?", True),
        ("Will it top 1,000 by 1st June 2020?", "Before 2020-06-01, will it top 1000?", True),
        (LONG.format("Arvale"), LONG.format("Arvale").replace("seize", "capture"), True),
        ("Will Bo win the Arvale mayoral race?", "Will Bo win the 2020 Arvale mayoral race?", True),
        (LONG.format("Arvale"), LONG.format("Arvale").replace("2020", "2019"), False),
        (LONG.format("Arvale"), LONG.format("Arvale").replace("June", "July"), False),
        (LONG.format("Arvale on 3/3"), LONG.format("Arvale on 1/3"), False),
        (LONG.format("Arvale"), LONG.format("Brindle"), False),
        ("Will Arvale flood?", "Will Arvale vote?", False),
        ("???", "!!!", False),
    ],
)
def test_which_wordings_are_near_identical(one, other, are_alike):
    assert bool(near_identical([("a", one)], [("b", other)])) == are_alike
    assert bool(near_identical([("a", other)], [("b", one)])) == are_alike


WORDS = ["dam", "mill", "vote", "open", "river", "Arvale", "arvale", "Bo", "7", "June"]
texts = st.lists(st.lists(st.sampled_from(WORDS), min_size=6, max_size=14).map(" ".join))


@given(texts, texts)
def test_the_search_finds_what_comparing_every_pair_finds(ones, others):
    def are_alike(a, b):
        shared = len(a.words & b.words) >= SHARED_WORDS * len(a.words | b.words)
        return shared and (a.marks <= b.words or b.marks <= a.words)

    expected = {
        a: b for a in ones for b in sorted(others, reverse=True) if are_alike(_parse(a), _parse(b))
    }
    assert near_identical([(a, a) for a in ones], [(b, b) for b in others]) == expected
