import pytest

from autocast.common.errors import AutocastError
from autocast.release.diff import diff_releases
from tests.release.world import ending, fill, questions, seal
from tests.support import json_lines
from tests.synthetic import question


def test_new_resolved_changed_and_withdrawn_questions_are_listed(release, cli):
    changes = {
        "M2": {"answer": "A", "text": "Who will lead Brindle?"},
        "M5": {"status": "annulled", "answer": None},
        "M7": {"status": "resolved", "answer": "no"} | ending(10),
    }
    rows = [row | changes.get(row["group_id"], {}) for row in questions()]
    seal(fill(release.store, [*rows, question("M8", **ending(9))]), "later")
    listed = json_lines(cli("release", "diff", "open", "later", "--json").stdout)
    assert [list(row.values())[:5] for row in listed] == [
        ["new", "M8", None, "test", ""],
        ["resolved", "M7", "auxiliary", "test", "no"],
        ["resolved", "M7-not", "auxiliary", "test", "no"],
        ["changed", "M2", "train", "train", "text, answer"],
        ["withdrawn", "M5", "test", None, "annulled_or_ambiguous"],
    ]
    assert diff_releases(release.store, "open", "open") == []


@pytest.mark.parametrize("rule", [{"exclude_earlier_tests": True}, {"exclude_tests_of": ("held",)}])
def test_a_new_test_split_can_exclude_earlier_ones(release, rule):
    store = fill(release.store, [*questions(), question("M8", **ending(9))])
    later = seal(store, "later", **rule)
    assert later.questions("test")["question_id"].to_pylist() == ["M8"]
    assert later.description["counts"]["left_out_in_an_earlier_test_split"] == 4
    assert seal(store, "later", **rule) == later


def test_a_mistyped_release_to_exclude_is_an_error(release):
    with pytest.raises(AutocastError, match="no release opne"):
        seal(release.store, exclude_tests_of=("opne",))
