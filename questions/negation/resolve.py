"""Choose each question's negation from the sources that offer one."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from autocast.common.digests import digest_value
from autocast.common.store import Store
from autocast.questions.negation.checks import find_doubt, find_fault, find_generated_fault
from autocast.questions.negation.rules import RULES_VERSION, Negation, negate
from autocast.questions.negation.saved import ANSWERS, OVERRIDES, key_of, read_negations


def negate_texts(
    store: Store, texts: Iterable[str], imported: Mapping[str, str]
) -> dict[str, Negation]:
    """The negation of each text. `imported` maps an original to its published negation."""
    overrides, answers = read_negations(store, OVERRIDES), read_negations(store, ANSWERS)
    published = {key_of(original): negated for original, negated in imported.items()}
    negations = {}
    for text in dict.fromkeys(texts):
        key = key_of(text)
        if key in overrides:
            negations[text] = Negation(overrides[key], "override", False)
        elif key not in published:
            negations[text] = _generated(text, answers.get(key))
        elif fault := find_fault(text, published[key]):
            reason = f"the imported “{published[key]}” was refused: {fault}"
            generated = _generated(text, answers.get(key))
            negations[text] = replace(generated, needs_review=True, reason=reason)
        else:
            doubt = find_doubt(text, published[key])
            negations[text] = Negation(published[key], "imported", bool(doubt), doubt or "")
    return negations


def negation_inputs(store: Store) -> dict[str, str]:
    """Digests of everything, besides its arguments, that can change what `negate_texts` gives."""
    return {
        "negation_rules": digest_value(RULES_VERSION),
        "negation_overrides": digest_value(read_negations(store, OVERRIDES)),
        "negation_endpoint": digest_value(read_negations(store, ANSWERS)),
    }


def _generated(text: str, answer: str | None) -> Negation:
    # Checked again, because the checks may have become stricter since it was saved.
    if answer is None or find_generated_fault(text, answer):
        return negate(text)
    return Negation(answer, "endpoint", True, "a model wrote it, and the checks prove only so much")
