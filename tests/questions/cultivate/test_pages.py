import json
from datetime import UTC, datetime

import pytest

from autocast.common.errors import AutocastError
from autocast.questions.cultivate import pages
from autocast.questions.records import SetAside
from tests.questions.cultivate import synthetic
from tests.questions.cultivate.synthetic import (
    NOW,
    chart,
    instant,
    parsed,
    pseudonym,
    question,
    question_page,
    stored,
)
from tests.synthetic import at

TEAMS = {"Reds": 0.0, "Blues & Co": 1.0, "Another team": 0.0}


def read(asked, graph=None, ticked=None):
    return parsed(pages.QUESTION_PAGE, question_page(asked, graph, ticked))


def points(crowd):
    return {instant(t): row for t, row in zip(crowd.times, crowd.values.tolist(), strict=True)}


@pytest.fixture
def recorded(shared):
    return lambda name: (shared / "data/questions/gjopen/pages" / name).read_text()


def test_the_recorded_list(recorded, shared):
    listed = pages.read_list(stored(pages.LIST_PAGE, recorded("challenge_97_resolved_page3.html")))
    scraped = json.loads((shared / "data/questions/gjopen/sports_questions.json").read_text())
    known = {int(each["problem_id"]): each["metadata"] for each in scraped}
    assert (len(listed.rows), listed.has_next) == (10, True)
    assert listed.rows[3599] == "Closed Sep 08, 2024 08:32PM UTC · 33 · 231"
    both = listed.rows.keys() & known.keys()
    assert len(both) > 5
    for number in both:
        counts = "· {num_forecasters} · {num_forecasts}".format(**known[number])
        assert listed.rows[number].endswith(counts)


def test_the_recorded_comments(recorded):
    capture = stored(pages.COMMENTS_PAGE, html := recorded("comments_3700_page2.html"), 3700)
    [record] = parsed(pages.COMMENTS_PAGE, html, number=3700)
    first = record.forecasts[0]
    assert (record.question_id, len(record.forecasts)) == ("G3700", 10)
    assert first.forecast_at == datetime(2024, 12, 1, 16, 15, 33, tzinfo=UTC)
    assert {name: p for name, p in first.probabilities.items() if p} == {
        "Iowa State": 0.4,
        "Another team": 0.6,
    }
    for forecast in record.forecasts:
        assert (len(forecast.probabilities), round(sum(forecast.probabilities.values()), 9)) == (
            9,
            1,
        )
    members = (1, 3, 3, 5, 5, 7, 9, 3, 3, 11)
    assert [each.forecaster for each in record.forecasts] == [
        pseudonym("gjopen", n) for n in members
    ]
    assert b"forecaster" not in capture.data
    assert b"user_id" not in capture.data


@pytest.mark.parametrize("form", [pages.LIST_PAGE, pages.QUESTION_PAGE, pages.COMMENTS_PAGE])
def test_wrong_pages_fail_loudly(form, recorded):
    with pytest.raises(AutocastError, match="error page"):
        parsed(form, recorded("error_page.html"))
    with pytest.raises(AutocastError, match="not laid out as expected"):
        parsed(form, synthetic.page("<main>A new design</main>"))


@pytest.mark.parametrize(
    "name",
    ["probability-value", "answer-col", "prediction-set", "flyover-comment-date", "/memberships/"],
)
def test_renamed_parts_of_the_recorded_comments_fail_loudly(recorded, name):
    with pytest.raises(AutocastError, match="not laid out as expected"):
        parsed(pages.COMMENTS_PAGE, recorded("comments_3700_page2.html").replace(name, "other"))


def test_only_an_empty_list_or_an_empty_body_ends_the_comments():
    assert parsed(pages.COMMENTS_PAGE, synthetic.comments_page([])) == []
    assert parsed(pages.COMMENTS_PAGE, "\n") == []
    with pytest.raises(AutocastError, match="not laid out as expected"):
        parsed(pages.COMMENTS_PAGE, "Down for maintenance")


def test_an_open_question():
    notes = [{"content": "<p>Tugs do not count.</p>"}]
    [record] = read(question(answers={"No": 0.7, "Yes": 0.3}, clarifications=notes))
    assert (record.question_id, record.qtype, record.status) == ("G7", "t/f", "open")
    assert record.background == "See the notice & map.\nTugs do not count."
    assert record.source_links == (
        "https://news.example/ferry",
        "https://port.example/plan?a=1&b=2",
    )
    assert (record.scheduled_close_at, record.closed_at) == (at("2024-06-01"), None)
    assert record.choice_ids == record.crowd.labels == ("answer 71", "answer 70")
    assert (record.crowd.status, points(record.crowd)) == ("snapshot", {NOW: [0.3, 0.7]})


def test_an_ended_question_gives_away_nothing_as_a_plan_a_crowd_or_a_clarification():
    notes = [{"content": "The Blues have won."}]
    [record] = read(question(state="resolved", answers=TEAMS, clarifications=notes))
    assert (record.qtype, record.choices, record.answer) == ("mc", tuple(TEAMS), "Blues & Co")
    assert (record.scheduled_close_at, record.closed_at) == (None, at("2024-02-10"))
    assert record.crowd.status == "withheld"
    assert "won" not in record.background


@pytest.mark.parametrize(
    ("answers", "ticked", "answer"),
    [
        ({"No": 1, "Yes": 0}, None, "no"),
        ({"Yes": "1.0"}, None, "yes"),
        ({"It sails": 0}, None, "no"),
        ({"Yes": 0.2, "No": 0.8}, "Yes", "yes"),
        (dict.fromkeys(TEAMS, 0.33), "Blues & Co", "Blues & Co"),
        (dict.fromkeys(TEAMS, 0.33), None, None),
        (TEAMS, "Reds", None),
    ],
)
def test_outcomes(answers, ticked, answer):
    record, *aside = read(question(state="resolved", answers=answers), ticked=ticked)
    assert (record.answer, record.status) == (answer, "resolved" if answer else "closed")
    assert len(aside) == (answer is None)


def test_the_outcome_is_known_when_the_right_answer_is():
    asked = question(state="resolved", answers=TEAMS)
    asked["answers"][0]["correctness_known_at"] = "2024-01-05T00:00:00Z"
    asked["answers"][1]["correctness_known_at"] = "2024-02-08T19:00:00-05:00"
    assert read(asked)[0].resolved_at == at("2024-02-09")


def test_voided_and_non_exclusive_questions():
    assert read(question(state="voided"))[0].status == "annulled"
    [aside] = read(question(answers=TEAMS, type="Forecast::NonExclusiveQuestion"))
    assert isinstance(aside, SetAside)


def test_a_page_may_give_no_more_than_the_text_and_a_tick():
    bare = {
        "name": "Who wins?",
        "answers": [{"name": name} for name in TEAMS],
        "tags": [{"name": "Sports"}],
    }
    [record] = read(bare, ticked="Reds")
    assert (record.question_id, record.answer, record.tags) == ("G7", "Reds", ("Sports",))
    with pytest.raises(AutocastError, match="state"):
        read(question(state="adjudicated"))


def test_a_page_about_another_question_is_refused():
    with pytest.raises(AutocastError, match="does not hold the question"):
        read(question(8))


DAY_END = datetime(2024, 1, 5, 23, 59, 59, 999_999, tzinfo=UTC)


@pytest.mark.parametrize(
    "graph",
    [
        chart(Yes={"2024-01-05": 20, "2024-01-06": None}, No={"2024-01-05": 80}),
        chart(Yes={"Jan 05, 2024": 20}, No={"Jan 05, 2024": 80}),
        chart(No={1_704_412_800_000: 80}, WrenHalloway={"2024-01-05": 5}, Yes={"2024-01-05": 20}),
        {"chart": {"labels": ["2024-01-05"], "datasets": [
            {"label": "Yes", "data": [20]}, {"label": "No", "data": ["80.0"]}]}},
        {"trend_graph_probabilities": {"70": [["2024-01-05", 0.2]], "71": [["2024-01-05", 0.8]]}},
        {"trend_graph_probabilities": [
            {"answer_id": 71, "date": "2024-01-05", "probability": 0.8},
            {"answer_id": 70, "date": "2024-01-05", "probability": 0.2}]},
    ],
)  # fmt: skip
def test_a_daily_point_counts_from_the_end_of_its_day(graph):
    [record] = read(question(), graph)
    assert (record.crowd.status, points(record.crowd)) == ("published", {DAY_END: [0.2, 0.8]})


def test_timed_points_keep_their_times_and_none_is_later_than_the_fetch():
    times = ["2024-01-05T08:00:00Z", "2024-01-05T09:12:00Z", "2024-01-06T10:01:00Z"]
    line = dict.fromkeys([*times, "2024-06-01T00:00:00Z"], 20)
    [record] = read(question(answers={"Yes": 0.3}), chart(Crowd=line))
    assert list(points(record.crowd)) == list(map(datetime.fromisoformat, times))


@pytest.mark.parametrize(
    "graph",
    [
        {"chart": {"series": [1]}},
        chart(Yes={"2024-01-05": 0.2}, No={"2024-01-05": 0.8}),
        chart(Aye={"2024-01-05": 20}, Nay={"2024-01-05": 80}),
        {"trend_graph_probabilities": {"70": [["2024-01-05", 20]]}},
    ],
)
def test_an_unreadable_graph_is_reported_and_never_guessed_at(graph):
    aside, record = read(question(), graph)
    assert "trend graph is unreadable" in aside.reason
    assert record.crowd.status == "snapshot"


def test_a_comment_gives_links_but_its_words_are_neither_kept_nor_taken_for_a_forecast():
    words = """@BramTeague, see <a href="https://a.example/x?y=1&amp;z=2">https://a.exam…</a> and
      https://b.example/Tide_(sea). <span class="probability-value">99%</span>"""
    html = synthetic.comments_page(
        [
            synthetic.comment(2, 1, "2024-01-06T10:00:00Z", words),
            synthetic.comment(1, 2, "2024-01-05T10:00:00Z", words, Sails=35),
        ]
    )
    [record] = parsed(pages.COMMENTS_PAGE, html)
    assert record.source_links == ("https://a.example/x?y=1&z=2", "https://b.example/Tide_(sea)")
    assert [each.probabilities for each in record.forecasts] == [{"yes": 0.35}]
    assert b"Bram" not in stored(pages.COMMENTS_PAGE, html).data
