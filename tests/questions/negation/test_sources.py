"""Which source wins, and which negations from elsewhere are refused. All texts are synthetic."""

import pytest

from autocast.common.errors import AutocastError
from autocast.questions.negation.checks import find_generated_fault, is_negation_of
from autocast.questions.negation.resolve import negate_texts, negation_inputs
from autocast.questions.negation.rules import negate
from autocast.questions.negation.saved import ANSWERS, OVERRIDES, update_entries

BOTH = "Will Arcadia ban red rice and wheat?"
NOT_BOTH = "Will Arcadia not ban both red rice and wheat?"


def resolve(store, text, imported=None):
    return negate_texts(store, [text], {text: imported} if imported else {})[text]


def test_override_beats_import_beats_endpoint_beats_rules(store):
    seen = [negation_inputs(store)]
    assert resolve(store, BOTH).method == "plain"
    update_entries(store, ANSWERS, {BOTH: {"model": "m", "negated": NOT_BOTH}})
    seen.append(negation_inputs(store))
    assert resolve(store, BOTH).text == NOT_BOTH
    imported = "Will Arcadia fail to ban both red rice and wheat?"
    assert resolve(store, BOTH, imported).text == imported
    update_entries(store, OVERRIDES, {BOTH: {"negated": "Will Arcadia allow red rice or wheat?"}})
    seen.append(negation_inputs(store))
    assert resolve(store, BOTH, imported).text == "Will Arcadia allow red rice or wheat?"
    assert seen[0] != seen[1] != seen[2]


def test_a_saved_answer_is_checked_again(store):
    update_entries(store, ANSWERS, {BOTH: {"model": "m", "negated": "Will it not rain?"}})
    assert resolve(store, BOTH).method == "plain"


@pytest.mark.parametrize(
    ("original", "imported"),
    [
        ("Will the bridge open?", "will the bridge open ?"),
        ("Will the bridge open by 2031?", "Will the bridge not open by 2032?"),
        ("Will the Greens win more than 9 seats?", "Will the Greens win fewer than 9 seats?"),
        ("Will the Greens win at least 9 seats?", "Will the Greens win at most 9 seats?"),
        ("If it rains, will the match end?", "If it does not rain, will the match end?"),
        ("Will any bank fail?", "Will any bank not fail?"),
        ("Will at least 3 banks fail?", "Will at least 3 banks not fail?"),
        ("Will every bank fail?", "Will every bank not fail?"),
        ("Will Arcadia or Borduria qualify?", "Will Arcadia or Borduria not qualify?"),
        ("Will the city vote to secede?", "Will the city vote not to secede?"),
        ("Will the court rule that it is legal?", "Will the court rule that it is not legal?"),
    ],
)
def test_an_import_that_is_no_complement_gives_way_to_the_rules(store, original, imported):
    negation = resolve(store, original, imported)
    assert negation.text == negate(original).text
    assert negation.needs_review
    assert imported in negation.reason


@pytest.mark.parametrize(
    ("original", "imported", "needs_review"),
    [
        ("Will the bridge open?", "Will the bridge fail to open?", False),
        ("Will the bridge open?", "Won't the bridge open?", False),
        ("Will more than 9 banks fail?", "Will 9 or fewer banks fail?", False),
        ("Will at least 3 banks fail?", "Will 2 or fewer banks fail?", False),
        ("Will there be a strike?", "Will there not be a strike?", False),
        ("Reyes to resign?", "Reyes to not resign?", False),
        ("Will Ana Reyes win?", "Will Ana Reyes lose?", True),
        ("Will a bill pass?", "Will a bill not pass?", True),
    ],
)
def test_any_other_import_wins(store, original, imported, needs_review):
    negation = resolve(store, original, imported)
    assert (negation.text, negation.method) == (imported, "imported")
    assert negation.needs_review == needs_review


@pytest.mark.parametrize(
    "answer",
    [
        "",
        BOTH,
        "Will Arcadia ban rice or wheat?",
        "Will Arcadia not ban rice?",
        "Will Borduria not ban both red rice and wheat?",
        "Will Arcadia not fail to ban red rice and wheat?",
        "Will Arcadia not ban red rice and wheat?",
        f"Sure! Here you go:\n{NOT_BOTH}",
    ],
)
def test_a_models_answer_must_negate_once_and_say_nothing_else(answer):
    assert find_generated_fault(BOTH, answer)


@pytest.mark.parametrize(
    ("original", "twin"),
    [
        ("Will the bridge open?", "Will the bridge not open?"),
        (BOTH, NOT_BOTH),
    ],
)
def test_tells_the_twin_from_the_original(original, twin):
    assert is_negation_of(twin, original)
    assert not is_negation_of(original, twin)
    assert not is_negation_of(original, original)
    assert not is_negation_of("Is snow not white?", original)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Will tin close above $9,000?", "Will tin close below $9,000?"),
        ("Will the bridge open?", "Will the bridge fail to open?"),
        ("Will any bank fail in May?", "Will no bank fail in May?"),
        ("Will more than 9 banks merge?", "Will 9 or fewer banks merge?"),
        ("Will Arcadia vow to join?", "Will Arcadia vow not to join?"),
        ("Will a probe land in May?", "Will a probe land in May, not counting crashes?"),
    ],
)
def test_wordings_that_originals_also_use_show_no_direction(one, other):
    assert not is_negation_of(one, other)
    assert not is_negation_of(other, one)


@pytest.mark.parametrize(
    ("content", "message"), [(b"[", "damaged"), (b'{"format": 2, "entries": {}}', "Upgrade")]
)
def test_unreadable_overrides_are_never_passed_over(store, content, message):
    store.write_bytes(OVERRIDES, content)
    with pytest.raises(AutocastError, match=message):
        resolve(store, BOTH)
