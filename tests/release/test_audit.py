import json
import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from autocast.common.errors import AutocastError
from autocast.common.releases import PAPER_QUESTIONS, POINTERS
from autocast.release import splits
from autocast.release.audit import audit_release
from tests.release.world import fill, folder_of, questions, rewrite, seal
from tests.support import json_lines
from tests.synthetic import at, on


def found(release):
    return {each.check: each for each in audit_release(release.store, release.name) if each.count}


def leaks(release):
    return {check: each.items for check, each in found(release).items() if each.is_leak}


def first(**changes):
    return lambda rows: [rows[0] | changes, *rows[1:]]


def of(question_id, **changes):
    return lambda rows: [
        row | changes if question_id in (row.get("id"), row.get("question_id")) else row
        for row in rows
    ]


def point(moment):
    return [{"timestamp": f"{moment}+00:00", "forecast": 0.9}]


def test_sound_releases_have_no_leak_and_carry_their_audit(release, held):
    for each in (release, held):
        assert leaks(each) == {}
        sealed = json.loads((folder_of(each) / "audit.json").read_text())
        assert sealed == list(map(vars, audit_release(each.store, each.name)))


CLOSING_DAY = at("2020-01-09T00:00")
CUTOFF = at("2020-01-06T00:00")


@pytest.mark.parametrize(
    ("file", "change", "check", "culprit"),
    [
        ("candidates/test.parquet", first(day=on("2020-01-09")), "article_too_late", "M4"),
        ("candidates/auxiliary.parquet", first(day=on("2020-01-06")), "article_too_late", "M7"),
        (POINTERS, first(crawled_at=at("2020-01-03")), "article_too_late", "M1"),
        (POINTERS, first(crawled_at=at("2020-01-02")), "article_too_late", "M4"),
        ("candidates/train.parquet", first(text_hash="other"), "article_unproven", "M1"),
        ("candidates/train.parquet", first(question_id="M4"), "article_unproven", "M4"),
        ("crowd/test.parquet", first(forecast_at=CLOSING_DAY), "crowd_too_late", "M4"),
        ("crowd/auxiliary.parquet", first(forecast_at=CUTOFF), "crowd_too_late", "M7"),
        ("crowd/train.parquet", first(question_id="M4"), "crowd_too_late", "M4"),
        (PAPER_QUESTIONS, of("M4", crowd=point("2020-01-09 00:00:00")), "crowd_too_late", "M4"),
        ("versions/test.parquet", first(fetched_at=CLOSING_DAY), "text_too_late", "M4"),
        ("versions/train.parquet", first(fetched_at=None), "text_too_late", "M1"),
        ("data/test.parquet", first(background="It closed."), "text_too_late", "M4"),
        (PAPER_QUESTIONS, of("M4", background="It closed."), "text_too_late", "M4"),
        (PAPER_QUESTIONS, of("M4", question="Why did it close?"), "text_too_late", "M4"),
        (PAPER_QUESTIONS, of("M4", id="M99", crowd=[]), "text_too_late", "M99"),
        ("data/test.parquet", first(first_day=on("2020-01-09")), "forecast_day_too_late", "M4"),
        ("data/test.parquet", first(last_day=on("2020-01-09")), "forecast_day_too_late", "M4"),
        ("data/test.parquet", first(first_day=on("2020-01-05")), "forecast_day_too_late", "M4"),
        ("data/test.parquet", first(choices_changed_at=at("2020-01-07")), "choices_too_late", "M4"),
        ("data/train.parquet", first(resolved_at=CUTOFF), "outcome_after_cutoff", "M1"),
        ("data/validation.parquet", first(resolved_at=None), "outcome_after_cutoff", "M3"),
        ("data/auxiliary.parquet", first(answer_outside="above"), "outcome_after_cutoff", "M7"),
        ("data/auxiliary.parquet", first(closed_at=CLOSING_DAY), "outcome_after_cutoff", "M7"),
        (PAPER_QUESTIONS, of("M7", answer="no"), "outcome_after_cutoff", "M7"),
        ("data/train.parquet", of("M1-not", negation_of="M4"), "twins_across_splits", "M1-not"),
        ("data/train.parquet", of("M2", group_id="M5"), "group_across_splits", "M2"),
        (
            "versions/train.parquet",
            first(text="Will the mill of Dunmere close?"),
            "near_identical_across_splits",
            "M1 ~ M4",
        ),
    ],
)
def test_a_planted_leak_is_found(release, file, change, check, culprit):
    rewrite(release, file, change)
    assert culprit in leaks(release)[check]


@pytest.mark.parametrize(
    ("file", "change"),
    [
        ("data/test.parquet", of("M4-not", answer="no")),
        ("data/test.parquet", of("M5", answer_value=5.0)),
        ("data/test.parquet", first(status="closed")),
        ("data/test.parquet", first(closed_at=CLOSING_DAY)),
        ("data/test.parquet", first(last_day=on("2020-01-08"))),
        ("crowd/test.parquet", lambda _: [{"question_id": "M4", "forecast_at": at("2020-01-02")}]),
        ("candidates/test.parquet", first(day=on("2020-01-06"))),
        (POINTERS, lambda rows: [*rows, rows[0] | {"article_id": "2020-01-09-unpinned"}]),
        (PAPER_QUESTIONS, of("M4", answer="yes")),
        (PAPER_QUESTIONS, of("M4", close_time="2020-01-09 12:00:00+00:00")),
        (PAPER_QUESTIONS, of("M4", crowd=point("2020-01-02 00:00:00"))),
    ],
)
def test_an_answer_in_held_back_files_is_found(held, file, change):
    rewrite(held, file, change)
    assert list(leaks(held)) == ["held_back_answer"]


def test_a_key_or_a_column_that_strayed_into_the_folder_is_found(held):
    shutil.copy(Path(held.store.root, "keys/held/data/test.parquet"), folder_of(held) / "key.pq")
    table = pq.read_table(path := folder_of(held) / "data/test.parquet")
    pq.write_table(table.append_column("votes", pa.repeat(7, len(table))), path)
    assert leaks(held) == {"unchecked_data": ["data/test.parquet: votes", "key.pq"]}


def test_a_file_is_not_excused_by_being_listed_in_the_description(release, held):
    shutil.copy(folder_of(release) / "left_out.parquet", folder_of(held))
    rewrite(held, "release.json", lambda it: it | {"files": release.description["files"]})
    assert leaks(held) == {"unchecked_data": ["left_out.parquet"]}


def test_a_question_of_an_excluded_test_split_is_found(release, monkeypatch):
    leave_out = splits.Splits.leave_out
    monkeypatch.setattr(
        splits.Splits,
        "leave_out",
        lambda self, split, *rest: split == "test" or leave_out(self, split, *rest),
    )
    with pytest.raises(AutocastError, match=r"tested_before .* M4"):
        seal(release.store, exclude_tests_of=("open",))


def test_a_fault_in_the_writer_blocks_the_release_and_leaves_nothing(release, monkeypatch):
    monkeypatch.setattr(splits, "forecast_span", lambda row: (on("2020-01-01"), on("2020-01-05")))
    with pytest.raises(AutocastError, match=r"(?s)failed its audit.*article_too_late.*crowd_too"):
        seal(release.store, hold_back=True)
    assert not release.store.exists("releases/r1")
    assert not release.store.exists("keys/r1")


@pytest.mark.parametrize(
    ("file", "change", "check", "culprit"),
    [
        (POINTERS, first(crawled_at=None), "claimed_dates", "M1"),
        ("data/train.parquet", first(resolve_time_assumed=True), "resolve_time_assumed", "M1"),
        ("candidates/validation.parquet", lambda _: [], "no_news", "M3"),
    ],
)
def test_a_planted_caution_is_reported_and_does_not_block(release, file, change, check, culprit):
    assert check not in found(release)
    rewrite(release, file, change)
    assert culprit in found(release)[check].items
    assert leaks(release) == {}


def test_the_cautions_of_a_store_are_reported(store):
    rows = of("M5", scheduled_close_at=at("2025-01-01"))(questions())
    rows = of("M2", text="Who will be mayor in 2019?")(rows)
    rows = of("M6", text="Who will be mayor in 2020?")(rows)
    rows = of("M1", text="Will Dunmere’s mill close?")(rows)
    versions = fill(store, rows).read_table("questions/question_versions.parquet")
    late = of("M3", fetched_at=at("2020-01-20"))(versions.to_pylist())
    store.write_table(
        "questions/question_versions.parquet", pa.Table.from_pylist(late, versions.schema)
    )
    findings = found(seal(store, keep_near_identical=True))
    assert not any(each.is_leak for each in findings.values())
    assert findings["resolved_early"].items == ["M5"]
    assert findings["text_seen_later"].items == ["M3"]
    assert "M6" in findings["series"].items
    assert "M1 ~ M4" in findings["near_identical_across_splits"].items
    balance = "test 100% yes of 1, train 100% yes of 1, validation 0% yes of 1"
    assert findings["label_balance"].detail == balance


def test_a_damaged_file_is_an_error_and_not_a_pass(release):
    (folder_of(release) / "candidates/test.parquet").write_bytes(b"PAR1")
    with pytest.raises(AutocastError, match="cannot be audited"):
        audit_release(release.store, release.name)


def test_the_command_exits_non_zero_on_a_leak(release, cli):
    rewrite(release, "crowd/test.parquet", first(forecast_at=CLOSING_DAY))
    done = cli("release", "audit", "open", "--json", check=False)
    assert done.returncode == 1
    assert "crowd_too_late" in done.stderr
    assert [row["items"] for row in json_lines(done.stdout) if row["result"] == "LEAK"] == [["M4"]]
