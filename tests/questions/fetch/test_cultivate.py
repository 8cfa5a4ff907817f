import pytest

from autocast.questions.fetch.fetcher import UNREADABLE
from tests.questions.cultivate import synthetic
from tests.questions.cultivate.synthetic import chart, comment, prediction_set, question
from tests.questions.fetch.sites import reply
from tests.questions.fetch.support import fetch, leaks, links, tables

GRAPH = chart(Yes={"2024-01-05": 20, "2024-01-06": 40}, No={"2024-01-05": 80, "2024-01-06": 60})
YES_WON = {"Yes": 1, "No": 0}
FORECASTS = [
    comment(
        n,
        person,
        f"2024-01-{n:02}T10:00:00Z",
        f"@BramTeague https://tides.example/{n}",
        Yes=yes,
        No=100 - yes,
    )
    for n, (person, yes) in enumerate([(1, 10), (2, 30), (3, 50), (1, 90), (2, 70), (3, 20)], 2)
]
REBUILT = [[0.1], [0.3], [0.4], [0.7], [0.8], [0.45]]


def resolved(number):
    return question(number, "resolved", YES_WON)


def test_a_first_fetch_of_pages(store, gjopen, caplog):
    caplog.set_level("DEBUG")
    gjopen.session_length = 4
    gjopen.put(question(1), GRAPH)
    gjopen.put(resolved(2), GRAPH)
    gjopen.put(resolved(3), None, FORECASTS)
    gjopen.put(resolved(4))
    gjopen.put(resolved(5))
    gjopen.stats[4] = GRAPH
    report = fetch(store, "gjopen")
    questions, crowds = tables(store)
    assert (report.built, report.counts["crowds_left_to_rebuild"]) == (["gjopen"], 2)
    assert gjopen.sign_ins > 2
    assert [row["answer"] for row in questions.values()] == [None, "yes", "yes", "yes", "yes"]
    assert crowds == {f"G{n}": [[0.2], [0.4]] for n in (1, 2, 4)} | {"G3": REBUILT, "G5": []}
    assert [questions[each]["crowd_status"] for each in ("G2", "G3", "G5")] == [
        "published",
        "rebuilt",
        "withheld",
    ]
    assert links(store, "G3") >= {"https://port.example/plan?a=1&b=2", "https://tides.example/2"}
    assert leaks(store, report, caplog.text) == []


def test_a_refresh_reads_only_the_top_of_the_lists_and_of_the_comments(store, gjopen):
    for number in range(3, 9):
        gjopen.put(resolved(number), GRAPH)
    gjopen.put(question(1), None, FORECASTS[:5])
    gjopen.put(question(2, "pending_resolution"), GRAPH)
    fetch(store, "gjopen")
    gjopen.put(resolved(1), None, FORECASTS)
    gjopen.asked()
    fetch(store, "gjopen", days=1)
    paths = gjopen.asked()
    assert {path for path in paths if path.startswith("/questions/")} == {
        "/questions/1",
        "/questions/1/stats",
    }
    assert (paths.count("/questions"), paths.count("/comments")) == (4, 2)
    questions, crowds = tables(store)
    snapshot = [0.3]
    assert (questions["G1"]["answer"], crowds["G1"]) == ("yes", [*REBUILT, snapshot])
    assert str(questions["G1"]["scheduled_close_at"].date()) == "2024-06-01"


def test_half_of_the_forecasts_never_make_a_crowd(store, gjopen):
    gjopen.put(resolved(1), None, FORECASTS)
    gjopen.faults["/comments"] = [None, reply(synthetic.page("<h1>A new design</h1>"))]
    assert "not laid out as expected" in fetch(store, "gjopen").failed["gjopen"]
    assert tables(store)[1] == {"G1": []}
    fetch(store, "gjopen", days=1)
    assert tables(store)[1] == {"G1": REBUILT}


def test_an_unreadable_graph_is_reported_and_the_crowd_rebuilt(store, gjopen):
    gjopen.put(resolved(1), {"chart": {"series": [1]}}, FORECASTS)
    assert "trend graph is unreadable" in fetch(store, "gjopen").notes[0]
    assert tables(store)[1] == {"G1": REBUILT}


def test_the_recorded_error_page_is_kept_apart(store, gjopen, shared):
    error_page = (shared / "data/questions/gjopen/pages/error_page.html").read_bytes()
    gjopen.put(resolved(1), GRAPH)
    gjopen.put(resolved(2), GRAPH)
    gjopen.faults["/questions/2"] = [reply(error_page)]
    assert "/questions/2 is the site's error page" in fetch(store, "gjopen").failed["gjopen"]
    assert list(tables(store)[0]) == ["G1"]
    assert len(store.names(f"{UNREADABLE}/gjopen")) == 1


def test_a_changed_list_is_not_taken_for_an_empty_one(store, gjopen):
    gjopen.faults["/questions"] = [reply(synthetic.page("<ul><li>Will it sail?</li></ul>"))]
    assert "not laid out as expected" in fetch(store, "gjopen").failed["gjopen"]
    assert leaks(store) == []


def test_a_question_that_is_gone(store, gjopen):
    gjopen.put(question(1), GRAPH)
    fetch(store, "gjopen")
    del gjopen.questions[1]
    report = fetch(store, "gjopen", days=1)
    assert (report.failed, report.counts["gone"]) == ({}, 1)


def test_a_comment_cannot_pass_for_a_sign_in_page(store, gjopen):
    words = "Sign up or sign in to forecast. Could not find that question."
    gjopen.put(resolved(1), None, [comment(1, 1, "2024-01-05T10:00:00Z", words, Yes=10, No=90)])
    assert fetch(store, "gjopen").failed == {}
    assert (gjopen.sign_ins, tables(store)[1]) == (1, {"G1": [[0.1]]})


@pytest.mark.parametrize("platform", ["gjopen", "cset"])
def test_a_wrong_password_is_tried_once(store, request, monkeypatch, platform):
    site = request.getfixturevalue(platform)
    monkeypatch.setenv(f"AUTOCAST_{platform.upper()}_PASSWORD", "a wrong password")
    error = fetch(store, platform).failed[platform]
    assert f"AUTOCAST_{platform.upper()}_PASSWORD" in error
    assert "a wrong" not in error
    assert [each.method for each in site.requests].count("POST") == 1


@pytest.mark.parametrize("platform", ["gjopen", "cset"])
def test_a_session_that_never_holds_is_renewed_once(store, request, platform):
    site = request.getfixturevalue(platform)
    site.session_length = 0
    assert fetch(store, platform).failed
    assert site.sign_ins == 2


def test_a_successor_of_foretell_through_its_pages(store, gjopen, monkeypatch, cset):
    monkeypatch.setenv("AUTOCAST_CSET_URL", gjopen.url)
    monkeypatch.setenv("AUTOCAST_CSET_SOURCE", "pages")
    gjopen.put(resolved(1), GRAPH)
    fetch(store, "cset")
    assert tables(store)[1] == {"C1": [[0.2], [0.4]]}


def sets(question, consensus=True):
    return [
        prediction_set(
            n,
            n % 3 + 1,
            f"2024-01-{n:02}T10:00:00Z",
            n / 10,
            n / 20 if consensus else None,
            question,
        )
        for n in range(2, 7)
    ]


@pytest.mark.parametrize("first_page", [0, 1])
def test_a_first_fetch_through_the_api(store, cset, first_page, caplog):
    caplog.set_level("DEBUG")
    cset.first_page, cset.session_length = first_page, 5
    cset.lists["questions"] = [question(1), *map(resolved, range(2, 6))]
    cset.lists["prediction_sets"] = sets(2) + sets(3, consensus=False)
    cset.lists["comments"] = [
        {
            "id": 1,
            "commentable_id": 2,
            "updated_at": "2024-01-02",
            "membership_username": "IlseMarrow",
            "content": '<a href="https://news.example/a?b=1&amp;c=2">BramTeague</a>',
        }
    ]
    report = fetch(store, "cset")
    questions, crowds = tables(store)
    assert (report.built, list(questions)) == (["cset"], ["C1", "C2", "C3", "C4", "C5"])
    assert crowds["C2"] == [[0.1], [0.15], [0.2], [0.25], [0.3]]
    assert crowds["C3"] == [[0.2], [0.3], [0.35], [0.45], [0.55]]
    assert [questions[each]["crowd_status"] for each in ("C2", "C3")] == ["published", "rebuilt"]
    assert links(store, "C2") >= {"https://news.example/a?b=1&c=2", "https://tides.example/6"}
    assert cset.sign_ins > 2
    assert leaks(store, report, caplog.text) == []


def test_consensus_histories_stand_in_and_their_strategies_never_interleave(store, cset):
    cset.lists["questions"] = [question(1, "resolved", {"Yes": 1})]
    cset.lists["prediction_sets"] = sets(1, consensus=False)
    cset.lists["consensus_histories"] = [
        {
            "id": n,
            "question_id": 1,
            "answer_id": 10,
            "consensus_at": f"2024-01-{n:02}T00:00:00Z",
            "updated_at": "2024",
            "strategy": ("Mean", "Voting")[n % 2],
            "normalized_value": (0.6, 0.9)[n % 2],
        }
        for n in range(2, 7)
    ]
    fetch(store, "cset")
    assert tables(store)[1] == {"C1": [[0.6]] * 3}


def test_an_api_refresh_asks_only_for_what_was_updated(store, cset):
    cset.lists["questions"] = [question(1), resolved(2)]
    cset.lists["prediction_sets"] = sets(1) + sets(2)
    fetch(store, "cset")
    cset.lists["prediction_sets"].append(prediction_set(9, 1, "2024-03-02T01:00:00Z", 0.9, 0.5, 1))
    cset.asked()
    fetch(store, "cset", days=1)
    asked = [each for each in cset.requests if each.path.endswith("prediction_sets")]
    assert [each.value("question_id") for each in asked] == ["1"]
    assert asked[0].value("updated_after") == "2024-03-01T11:00:00+00:00"
    assert tables(store)[1]["C1"][:5] == [[0.1], [0.15], [0.2], [0.25], [0.3]]
    assert [0.5] in tables(store)[1]["C1"]
