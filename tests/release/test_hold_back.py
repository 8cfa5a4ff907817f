import json
import shutil
from pathlib import Path

import pytest

from autocast.common.errors import AutocastError
from autocast.common.store import Store
from autocast.models.evaluation import evaluate
from autocast.models.submissions import read_submission, wanted_forecasts
from tests.release.world import ending, fill, questions, seal
from tests.support import snapshot
from tests.synthetic import at


def test_the_public_files_are_the_same_however_and_whenever_test_questions_ended(held, tmp_path):
    def otherwise(row):
        if row["question_id"][:2] not in ("M4", "M5", "M6"):
            return row
        answer = {"yes": "no", "no": "yes"}.get(row["answer"], "1.0")
        outcome = {"answer": answer, "answer_value": 99.0, "answer_outside": "above"}
        return row | ending(7) | outcome | {"forecaster_count": 3, "tags": ["Resolved early"]}

    other = fill(Store(tmp_path / "other"), list(map(otherwise, questions())))
    changed = seal(other, "held", hold_back=True)
    assert changed.description["files"] == held.description["files"]
    assert changed.digest != held.digest
    audits = [each.store.read_bytes(each.path("audit.json")) for each in (held, changed)]
    assert audits[0] == audits[1]


def test_questions_whose_mere_presence_is_a_hint_are_left_out(store):
    far_off = {"scheduled_close_at": at("2030-01-01")}
    rows = [row | far_off if row["group_id"] == "M4" else row for row in questions()]
    release = seal(fill(store, rows), hold_back=True)
    assert dict(map(dict.values, release.read("left_out.parquet").to_pylist())) == {
        **dict.fromkeys(("M4", "M4-not"), "resolved_ahead_of_plan"),
        **dict.fromkeys(("M7", "M7-not"), "unresolved_and_held_back"),
    }
    assert not store.exists(release.path("left_out.parquet"))


def test_the_maker_scores_what_a_holder_of_the_public_files_forecasts(held, tmp_path):
    public = Store(tmp_path / "public")
    shutil.copytree(Path(held.store.root, "releases"), Path(public.root, "releases"))
    with pytest.raises(AutocastError, match="held back"):
        evaluate(public, "held")
    right = {"M4": 1, "M4-not": 0, "M5": 0.25, "M6": 0.5}
    rows = [
        row | {"forecast": right[row["question_id"]]} for row in wanted_forecasts(public, "held")
    ]
    file = tmp_path / "entry.jsonl"
    file.write_text("\n".join(json.dumps(row, default=str) for row in rows))

    entry = read_submission(held.store, "held", file)
    results = evaluate(held.store, "held", others=[entry])
    scores = {row["model"]: row for row in results if row["view"] == "last"}
    assert (scores["entry.jsonl"]["forecasts"], scores["entry.jsonl"]["brier"]) == (4, 0)
    assert scores["crowd"]["forecasts"] == 4


def test_the_key_holds_the_closing_crowd_and_must_be_this_releases(release, held):
    assert held.crowd("test") == release.crowd("test")
    held.store.write_table("keys/held/data/test.parquet", release.questions("test"))
    with pytest.raises(AutocastError, match="another release's key"):
        held.questions("test")


def test_the_key_of_a_release_that_was_moved_away_is_never_replaced(held):
    held.store.delete_folder("releases/held")
    before = snapshot(held.store)
    with pytest.raises(AutocastError, match=r"keys/held.*another name"):
        seal(held.store, "held")
    assert snapshot(held.store) == before


def test_what_an_interrupted_attempt_left_is_replaced(held):
    held.store.delete(held.path("release.json"))
    assert seal(held.store, "held", hold_back=True) == held
