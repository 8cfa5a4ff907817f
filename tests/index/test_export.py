import json

import pytest

from autocast.common.errors import AutocastError
from autocast.index.coverage import Coverage, coverage
from autocast.index.export import View, export
from autocast.index.shards import build_shards
from tests.index.news import day, story, update
from tests.support import json_lines
from tests.synthetic import at, on, put_articles, put_questions, put_release, question

ENDS = {"closed_at": at("2020-01-08"), "resolved_at": at("2020-01-08")}
STRIKE = question("M1", text="Will the harbour strike end?", **ENDS)
NUMBER = question(
    "my question",
    text="When will the comet pass?",
    qtype="num",
    choices=None,
    answer="0.25",
    answer_value=0.25,
    range_min=-86400.0,
    range_max=86400.0,
    deriv_ratio=1.0,
    is_date=True,
    opened_at=at("2020-01-04"),
)


@pytest.fixture
def ids(store):
    news = {2: ["harbour strike end", "harbour"], 3: ["strike"], 4: ["comet"], 9: ["strike end"]}
    ids = [
        article_id
        for n, topics in news.items()
        for article_id in put_articles(
            store, day(n), [{"title": "T", "text": story(each, f"{each}{n}")} for each in topics]
        )
    ]
    points = [("2020-01-02T01:00", 0.25), ("2020-01-02T09:00", 0.75), ("2020-01-08", 1.0)]
    crowd = [{"question_id": "M1", "forecast_at": at(t), "forecast": [p]} for t, p in points]
    put_questions(store, [STRIKE, NUMBER], crowd)
    update(store)
    return ids


def exported(store, tmp_path, view, **source):
    export(store, tmp_path / "out", view, **source)
    return (tmp_path / "out").read_text()


def test_trec_runs_have_six_columns_and_falling_scores(store, ids, tmp_path):
    lines = [line.split() for line in exported(store, tmp_path, View("trec", k=2)).splitlines()]
    assert [line[:4] for line in (lines[0], lines[2])] == [
        ["M1", "Q0", ids[0], "1"],
        ["my%20question", "Q0", ids[3], "1"],
    ]
    assert {len(line) for line in lines} == {6}
    assert float(lines[0][4]) > float(lines[1][4])
    daily = [line.split() for line in exported(store, tmp_path, View("trec-daily")).splitlines()]
    assert [(line[0], line[2], line[3]) for line in daily[:3]] == [
        ("M1@2020-01-02", ids[0], "1"),
        ("M1@2020-01-02", ids[1], "2"),
        ("M1@2020-01-03", ids[2], "1"),
    ]


def test_the_static_json_has_the_papers_fields(store, ids, tmp_path):
    strike, number = json.loads(exported(store, tmp_path, View("fid-static", passage_words=3)))
    contexts = strike.pop("ctxs")
    assert strike == {
        "question_id": "M1",
        "question": STRIKE["text"],
        "answers": ["yes"],
        "choices": ["yes", "no"],
        "qtype": "t/f",
        "question_expiry": "2020-01-08",
    }
    assert {context["id"] for context in contexts} == set(ids[:3])
    assert (contexts[0]["title"], contexts[0]["text"]) == ("T", "harbour strike end")
    assert number["choices"] == {"min": "1969-12-31", "max": "1970-01-02", "deriv_ratio": 1.0}


def test_the_temporal_json_has_daily_crowd_means_and_nothing_from_the_close(store, ids, tmp_path):
    strike, _ = json.loads(exported(store, tmp_path, View("fid-temporal")))
    steps = [(t["date"], t["target"], [c["id"] for c in t["ctxs"]]) for t in strike["targets"]]
    assert steps == [("2020-01-02", 0.5, [ids[0]]), ("2020-01-03", 0.5, [ids[2]])]


def test_a_release_exports_one_split(store, ids, tmp_path):
    put_release(store, "first", on("2020-01-09"), on("2020-03-01"))
    records = json.loads(
        exported(store, tmp_path, View("fid-static"), release="first", split="test")
    )
    assert [(each["question_id"], each["ctxs"][0]["id"]) for each in records] == [
        ("my question", ids[3])
    ]


def test_stale_rows_are_not_exported_and_the_old_file_stays(store, ids, tmp_path):
    before = exported(store, tmp_path, View())
    put_articles(store, day(2), [])
    with pytest.raises(AutocastError, match="not up to date for 2020-01-02"):
        export(store, tmp_path / "out", View())
    assert (tmp_path / "out").read_text() == before
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize("options", [("csv",), ("trec-daily", 1, 7.0), ("trec", 1, None, 50)])
def test_an_option_that_a_format_would_ignore_is_refused(options):
    with pytest.raises(AutocastError, match=options[0]):
        View(*options)


def test_coverage_accounts_for_every_day(store, ids, cli):
    put_articles(store, day(5), [{"text": "strike"}])
    build_shards(store)
    put_articles(store, day(6), [{"text": "strike"}])
    no_shard = [(day(1), day(1)), (day(6), day(7))]
    expected = Coverage("M1", 7, 2, no_shard, [(day(5), day(5))], [(day(4), day(4))])
    assert coverage(store, day(31))[0] == expected
    assert [(row.days, row.days_with_hits) for row in coverage(store, day(2))] == [(2, 1), (0, 0)]
    (row,) = json_lines(cli("index", "coverage", "M1", "--json").stdout)
    assert row["no_hit"] == [["2020-01-04", "2020-01-04"]]
    with pytest.raises(AutocastError, match="no question M9"):
        coverage(store, day(31), ["M9"])
