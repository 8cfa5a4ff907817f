import gzip
import json

import pytest

from autocast.questions.captures import list_captures
from autocast.questions.fetch.client import Client
from tests.questions.fetch.sites import TOKEN, post, reply
from tests.questions.fetch.support import fetch, leaks, links, tables


def details(site):
    return [int(path.split("/")[3]) for path in site.asked("/api/posts/") if path != "/api/posts/"]


def comment(number, text, **fields):
    author = {"id": 771, "username": "OttolineVask"}
    return {
        "id": number,
        "created_at": f"2024-01-{number:02}T00:00:00Z",
        "text": text,
        "author": author,
    } | fields


def test_a_first_fetch_pages_waits_out_throttling_and_keeps_no_name(store, metaculus, caplog):
    caplog.set_level("DEBUG")
    article = post(9, question=None, notebook={"markdown": "An essay."})
    metaculus.put(*map(post, (1, 2, 3)), post(4, "resolved", "yes", echo=TOKEN), article)
    metaculus.faults["/api/posts/"] = [None, reply(status=429, Retry_After=0), reply(status=502)]
    report = fetch(store, "metaculus")
    questions, crowds = tables(store)
    assert (report.built, report.counts["questions"]) == (["metaculus"], 4)
    assert details(metaculus) == [4, 3, 2, 1]
    assert [questions[f"M{n}"]["answer"] for n in (1, 4)] == [None, "yes"]
    assert crowds["M2"] == [[0.3]]
    assert leaks(store, report, caplog.text) == []


def test_the_recorded_posts_and_list(store, metaculus, shared):
    folder = shared / "data/questions/metaculus"
    posts = [json.loads(gzip.decompress(path.read_bytes())) for path in folder.glob("posts/*")]
    listing = gzip.decompress((folder / "list_page_2025-09-11.json.gz").read_bytes())
    listed = json.loads(listing)["results"]
    metaculus.put(*listed, *(each | {"status": "resolved"} for each in posts))
    metaculus.faults["/api/posts/"] = [reply(listing), reply({"results": []})]
    assert fetch(store, "metaculus").failed == {}
    assert set(details(metaculus)) == set(metaculus.posts)
    questions, _ = tables(store)
    for each in metaculus.posts.values():
        if "question" in each:
            assert questions[f"M{each['id']}"]["text"] == " ".join(
                each["question"]["title"].split()
            )


def test_a_refresh_asks_only_for_what_is_new_or_can_still_change(store, metaculus):
    metaculus.put(post(1), post(2, "closed"), post(3, "closed"), post(4, "resolved", "no"))
    fetch(store, "metaculus")
    stored = len(list(list_captures(store)))
    metaculus.asked()
    fetch(store, "metaculus", days=1)
    assert details(metaculus) == [1]
    # Only the list of resolved posts is new: it now starts a month back, and so is empty.
    assert len(list(list_captures(store))) == stored + 1

    brief = post(5, "resolved", "no", published_at="2024-03-02T00:00:00Z")
    metaculus.put(post(3, "resolved", "yes"), brief)
    fetch(store, "metaculus", days=2)
    assert sorted(details(metaculus)) == [1, 3, 5]
    assert tables(store)[0]["M3"]["answer"] == "yes"

    fetch(store, "metaculus", days=3, everything=True)
    assert sorted(details(metaculus)) == [1, 2, 3, 4, 5]


def test_a_fresh_resolution_is_checked_once_more(store, metaculus):
    metaculus.put(post(1, "resolved", "no"))
    fetch(store, "metaculus", days=-28)
    metaculus.posts[1]["question"]["resolution"] = "yes"
    metaculus.asked()
    for days in (-27, -20, 0):
        fetch(store, "metaculus", days)
    assert details(metaculus) == [1]
    assert tables(store)[0]["M1"]["answer"] == "yes"


@pytest.mark.parametrize("requests_before", range(1, 11))
def test_it_resumes_wherever_it_is_interrupted(store, metaculus, monkeypatch, requests_before):
    metaculus.put(post(1), post(2), *(post(n, "resolved", "yes") for n in (3, 4, 5)))
    get = Client.get

    def interrupted(client, *arguments, **options):
        if client.requests_sent >= requests_before:
            raise KeyboardInterrupt
        return get(client, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Client, "get", interrupted)
        with pytest.raises(KeyboardInterrupt):
            fetch(store, "metaculus")
    assert fetch(store, "metaculus", days=0.1).failed == {}
    offsets = [
        each.value("offset") for each in metaculus.requests if each.value("statuses") == "resolved"
    ]
    assert offsets.count("2") == 1
    assert sorted(details(metaculus)) == [1, 2, 3, 4, 5]


def test_a_withheld_crowd_erases_nothing(store, metaculus):
    metaculus.put(post(1), post(2, crowd=()))
    fetch(store, "metaculus")
    metaculus.put(post(1, crowd=()))
    assert fetch(store, "metaculus", days=1).counts["crowds_withheld_or_empty"] == 1 + 1
    assert tables(store)[1] == {"M1": [[0.3]], "M2": []}


def test_comment_links_are_fetched_once_and_only_from_public_comments(store, metaculus):
    metaculus.comments[1] = [
        comment(n, f"@IlseMarrow [see](https://news.example/{n})") for n in range(1, 8)
    ]
    metaculus.comments[1][0]["is_private"] = True
    metaculus.put(post(1, comment_count=7), post(2))
    fetch(store, "metaculus")
    assert len(metaculus.asked("/api/comments/")) == 4
    fetch(store, "metaculus", days=1)
    assert metaculus.asked("/api/comments/") == []
    metaculus.comments[1].append(comment(8, "https://news.example/8."))
    metaculus.put(post(1, comment_count=8))
    fetch(store, "metaculus", days=2)
    assert len(metaculus.asked("/api/comments/")) == 2
    assert links(store, "M1") == {f"https://news.example/{n}" for n in range(2, 9)}
    assert leaks(store) == []


@pytest.mark.parametrize(
    "body", ["<html>Sign in, OttolineVask</html>", {"detail": "?"}, "", [], post(2)]
)
def test_a_bad_post_fails_loudly_poisons_nothing_and_is_retried(store, metaculus, body):
    metaculus.put(post(1, "resolved", "yes"), post(2, "resolved", "no"))
    metaculus.faults["/api/posts/1/"] = [reply(body)]
    report = fetch(store, "metaculus")
    assert "/api/posts/1/" in report.failed["metaculus"]
    assert list(tables(store)[0]) == ["M2"]
    metaculus.asked()
    assert fetch(store, "metaculus", days=1).failed == {}
    assert details(metaculus) == [1]
    assert leaks(store, report) == []


def test_a_post_with_no_usable_question_is_a_failure(store, metaculus):
    metaculus.put(post(1))
    metaculus.posts[1]["question"]["type"] = "ranking"
    report = fetch(store, "metaculus")
    assert "no usable question" in report.failed["metaculus"]
    assert "ranking" in report.notes[0]


def test_a_deleted_post_is_asked_for_once(store, metaculus):
    metaculus.put(post(1))
    fetch(store, "metaculus")
    del metaculus.posts[1]
    assert fetch(store, "metaculus", days=1).counts["gone"] == 1
    metaculus.asked()
    fetch(store, "metaculus", days=2)
    assert details(metaculus) == []


def test_a_listed_post_that_is_not_found_is_a_failure(store, metaculus):
    metaculus.put(post(1))
    metaculus.faults["/api/posts/1/"] = [reply(status=404)]
    assert "HTTP 404" in fetch(store, "metaculus").failed["metaculus"]


def test_it_stops_at_a_refusal_and_next_time_asks_for_that_post_last(store, metaculus):
    metaculus.put(*map(post, (1, 2, 3)))
    metaculus.faults["/api/posts/3/"] = [reply(status=403)] * 2
    assert "HTTP 403" in fetch(store, "metaculus").failed["metaculus"]
    assert details(metaculus) == [3]
    fetch(store, "metaculus", days=1)
    assert details(metaculus) == [2, 1, 3]


def test_it_stops_when_everything_fails(store, metaculus):
    metaculus.put(*map(post, range(1, 9)))
    metaculus.faults = {f"/api/posts/{n}/": [reply({})] for n in range(1, 9)}
    assert "Stopped after 5 in a row" in fetch(store, "metaculus").failed["metaculus"]
    assert len(details(metaculus)) == 5


def test_a_pause_that_was_asked_for_outlasts_the_run(store, metaculus):
    metaculus.faults["/api/posts/"] = [reply(status=429, Retry_After=7200)]
    assert "pause of 2:00:00" in fetch(store, "metaculus").failed["metaculus"]
    metaculus.asked()
    assert (
        "until 2024-03-01 14:00:00"
        in fetch(store, "metaculus", 0.05, everything=True).failed["metaculus"]
    )
    assert metaculus.asked() == []
    assert fetch(store, "metaculus", days=0.1).failed == {}
