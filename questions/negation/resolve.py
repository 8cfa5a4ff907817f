"""Choose each question's negation from the sources that offer one."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from autocast.common.store import Store

_NEGATIVE = re.compile(r"\b(?:not|no|never|neither|none|fail)\b|n['’]t\b", re.IGNORECASE)


@dataclass(frozen=True)
class Negation:
    text: str
    method: str
    needs_review: bool


def negate_texts(
    store: Store, texts: Iterable[str], imported: Mapping[str, str]
) -> dict[str, Negation]:
    """The negation of each text. `imported` maps an original to its published negation."""
    return {
        text: Negation(imported[text], "imported", False)
        if imported.get(text, text) != text
        else Negation(f"Will the question “{text}” resolve as No?", "plain", True)
        for text in texts
    }


def negation_inputs(store: Store) -> dict[str, str]:
    """Digests of everything, besides its arguments, that can change what `negate_texts` gives."""
    return {"negation_rules": "0"}


def is_negation_of(candidate: str, original: str) -> bool:
    """Whether `candidate` reads as the twin of `original`, and not the other way round."""
    return len(_NEGATIVE.findall(candidate)) > len(_NEGATIVE.findall(original))
