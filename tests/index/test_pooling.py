import math

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from autocast.common.errors import AutocastError
from autocast.common.passages import best_passage
from autocast.common.pooling import best_of_each_day, best_up_to
from autocast.common.releases import CANDIDATE_SCHEMA
from tests.index.news import day


def hit(name, number, share, rank=1, story=None, question_id="M1", **columns):
    row = {"article_id": name, "day": day(number), "bm25_share": share, "rank": rank}
    return row | {"question_id": question_id, "signature": story and story * 32} | columns


def table(*rows):
    return pa.Table.from_pylist(rows, CANDIDATE_SCHEMA)


def names(rows):
    return rows["article_id"].to_pylist()


def test_days_are_pooled_by_share_and_never_by_raw_bm25():
    rows = table(
        hit("big day", 1, 0.2, bm25=30), hit("small day", 2, 0.7, bm25=3), hit("late", 3, 1)
    )
    assert names(best_up_to(rows, day(2))) == ["small day", "big day"]


def test_rerank_scores_decide_only_where_all_rows_so_far_have_one():
    rows = table(
        hit("a", 1, 0.9, rerank_score=-4), hit("b", 1, 0.1, 2, rerank_score=2), hit("c", 2, 0.5)
    )
    assert names(best_up_to(rows, day(1))) == ["b", "a"]
    assert names(best_up_to(rows, day(2))) == ["a", "c", "b"]
    assert names(best_of_each_day(rows)) == ["b", "c"]


def test_a_story_is_its_earliest_copy_in_the_place_of_its_best():
    near = "A" * 24 + "B" * 8
    rows = table(
        hit("first", 1, 0.1, story="A"), hit("other", 2, 0.5), hit("copy", 3, 0.75, signature=near)
    )
    pooled = best_up_to(rows, day(3), 2)
    assert names(pooled) == ["first", "other"]
    assert pooled["score"].to_pylist() == pytest.approx([0.75, 0.5])


def test_in_the_daily_view_a_copy_gives_way_to_the_days_next_story():
    rows = table(
        hit("first", 1, 0.5, story="A"),
        hit("copy", 2, 0.9, story="A"),
        hit("new", 2, 0.1, 2, story="B"),
        hit("only a copy", 3, 0.9, story="B"),
        hit("another question's", 3, 0.9, story="B", question_id="M2"),
    )
    assert names(best_of_each_day(rows)) == ["first", "new", "another question's"]


def test_recency_halves_a_score_for_each_half_life():
    rows = table(hit("old", 1, 0.75), hit("new", 11, 0.25))
    pooled = best_up_to(rows, day(11), half_life_days=5)
    assert names(pooled) == ["new", "old"]
    assert pooled["score"].to_pylist() == pytest.approx([0.25, 0.1875])
    for bad in (0, math.nan):
        with pytest.raises(AutocastError, match="half-life"):
            best_up_to(rows, day(11), half_life_days=bad)


@st.composite
def candidates(draw):
    cells = draw(st.sets(st.tuples(st.sampled_from(["M1", "M2", "M3"]), st.integers(1, 5))))
    rows = [
        hit(f"{asker} {number} {rank}", number, draw(st.integers(1, 8)) / 8, rank, story, asker)
        for asker, number in sorted(cells)
        for rank, story in enumerate(draw(st.lists(st.sampled_from("ABCDEF"), max_size=3)), 1)
    ]
    return draw(st.permutations(rows))


@given(candidates(), st.integers(1, 3), st.integers(1, 5), st.integers(1, 5))
def test_the_views_agree_with_plain_loops(rows, k, first_until, second_until):
    until = {"M1": day(first_until), "M2": day(second_until)}
    in_time = sorted(rows, key=lambda row: (row["question_id"], row["day"], row["rank"]))
    pooled = []
    for asker, last in until.items():
        own = [row for row in in_time if row["question_id"] == asker and row["day"] <= last]
        stories = dict.fromkeys(r["signature"] for r in sorted(own, key=lambda r: -r["bm25_share"]))
        pooled += [next(r for r in own if r["signature"] == each) for each in list(stories)[:k]]
    assert names(best_up_to(table(*rows), until, k)) == [row["article_id"] for row in pooled]

    daily = []
    for row in in_time:
        own = [each for each in daily if each["question_id"] == row["question_id"]]
        has_room = sum(each["day"] == row["day"] for each in own) < k
        if has_room and all(each["signature"] != row["signature"] for each in own):
            daily.append(row)
    assert names(best_of_each_day(table(*rows), k)) == [row["article_id"] for row in daily]


def test_the_best_passage_covers_the_question_and_starts_at_a_sentence():
    dull = "The harbour was calm all week. " * 20
    text = f"{dull}Dockers voted to end the harbour strike. {dull}"
    chosen = best_passage("Will the dockers' strikes end?", text, 8)
    assert chosen == "Dockers voted to end the harbour strike. The"
    assert best_passage("A comet?", text, 3) == "The harbour was"
    assert best_passage("A comet?", "Short\ntext.", 3) == "Short\ntext."


@given(st.integers(0, 60), st.integers(0, 60), st.integers(1, 20), st.sampled_from(["a", "a."]))
def test_the_best_passage_finds_a_word_wherever_it_lies(before, after, words, filler):
    text = " ".join([filler] * before + ["comet"] + [filler] * after)
    chosen = best_passage("A comet?", text, words).split()
    assert "comet" in chosen
    assert len(chosen) <= words
