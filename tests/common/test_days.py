import pytest

from autocast.common.articles import fetch_articles
from autocast.common.days import forecast_span, version_as_of
from tests.synthetic import at, on, put_articles, question


@pytest.mark.parametrize(
    ("columns", "last_day"),
    [
        ({"closed_at": at("2020-01-20T23:59")}, "2020-01-19"),
        ({"closed_at": at("2020-01-20T00:00")}, "2020-01-19"),
        ({"resolved_at": at("2020-01-10T08:00")}, "2020-01-09"),
        ({"scheduled_close_at": at("2020-01-05T12:00")}, "2020-01-04"),
    ],
)
def test_the_last_day_is_the_last_whole_one_before_any_end(columns, last_day):
    assert forecast_span(question("M1", **columns)) == (on("2020-01-01"), on(last_day))


@pytest.mark.parametrize(
    "columns",
    [{"closed_at": at("2020-01-01T20:00")}, {"opened_at": None}, {"closed_at": None}],
)
def test_a_question_with_no_safe_day_has_no_span(columns):
    assert forecast_span(question("M1", resolved_at=None, **columns)) is None


def test_a_day_gets_the_last_text_fetched_by_then_or_else_the_earliest_marked():
    undated, second, first = versions = [
        {"fetched_at": None},
        {"fetched_at": at("2020-01-10T23:59")},
        {"fetched_at": at("2020-01-05")},
    ]
    assert version_as_of(versions, on("2020-01-04")) == (first, False)
    assert version_as_of(versions, on("2020-01-09")) == (first, True)
    assert version_as_of(versions, on("2020-01-10")) == (second, True)
    assert version_as_of([undated], on("2030-01-01")) == (undated, False)


def test_articles_are_fetched_by_id_across_days_and_row_groups(store):
    texts = {}
    for day in (on("2020-01-01"), on("2020-01-02")):
        articles = [{"text": f"{day} story {n}"} for n in range(15)]
        texts |= zip(put_articles(store, day, articles), (a["text"] for a in articles), strict=True)
    wanted = sorted(texts)[::3]
    found = fetch_articles(store, [*wanted, "2020-01-01-0", "2021-01-01-0"], ["text"])
    assert found.to_pylist() == [{"article_id": each, "text": texts[each]} for each in wanted]
