"""What an English word can be, and how often it is.

LemmInflect lists the parts of speech of far more words; HanTa adds their frequencies in the
British National Corpus. Both load on first use.
"""

from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

_LONGEST_WORD = 30
# HanTa scores words that it has never seen below this, by their spelling alone.
_UNSEEN = -19.0
_ALWAYS, _HARDLY_EVER = 4.0, -5.0
_INFINITIVES = ("VVI", "VBI", "VHI", "VDI")
# Mostly nouns in the corpus, but as often verbs in questions about the news.
_VERBS_OF_NEWS = ("land", "default", "host", "rule", "record", "top", "orbit", "air", "ship")
_VERB_PREFIXES = ("re", "un", "de", "co", "out", "over", "under", "pre")


@dataclass(frozen=True)
class Word:
    # The log odds that it is a bare infinitive rather than anything else; None if it cannot be.
    verb_odds: float | None = None
    # Its commonest tag in the corpus's tag set: NN1 noun, NN2 plural, AJ0 adjective, AV0 adverb,
    # VVN participle, VVD past, VVG -ing, VVZ -s.
    tag: str = "NN1"
    is_inflected_verb: bool = False
    can_be_noun: bool = False


@lru_cache(maxsize=100_000)
def look_up(word: str) -> Word:
    """`word` is in lower case."""
    if len(word) > _LONGEST_WORD or not word.replace("-", "").isalpha():
        return Word()
    lemmas = _lemmas(word)
    scores: dict[str, float] = dict(_tagger().tag_word(word, cutoff=9))
    tag = max(scores, key=scores.__getitem__, default="NN1")
    if tag == "AV0" and "ADV" not in lemmas and word.endswith(("ity", "cy", "gy")):
        tag = "NN1"  # HanTa takes an unseen word in -y for an adverb.
    verbs = lemmas.get("VERB", ())
    if word in _VERBS_OF_NEWS:
        return Word(-0.5, tag, can_be_noun=True)
    if word in verbs:
        odds = _verb_odds(scores, only_a_verb=lemmas.keys() <= {"VERB", "AUX"})
        return Word(odds, tag, can_be_noun="NOUN" in lemmas and "NN1" in scores)
    if not lemmas and (word.endswith(("ize", "ify")) or _is_prefixed_verb(word)):
        return Word(0.0, tag)
    if "-" in word and look_up(word.rpartition("-")[2]).verb_odds is not None:  # "test-fire"
        return Word(-3.0, tag)
    return Word(None, tag, is_inflected_verb=bool(verbs))


def _verb_odds(scores: dict[str, float], only_a_verb: bool) -> float:
    as_verb = max((scores[tag] for tag in _INFINITIVES if tag in scores), default=None)
    # A finite use is the same verb, and is no evidence for a noun.
    others = [
        score for tag, score in scores.items() if tag not in (*_INFINITIVES, "VVB", "VBB", "VHB")
    ]
    if max(scores.values(), default=_UNSEEN) <= _UNSEEN:
        return _ALWAYS if only_a_verb else -1.0
    if as_verb is None:
        # LemmInflect takes some nouns, such as "dam", for verbs alone.
        return 0.0 if only_a_verb and "NN1" not in scores else _HARDLY_EVER + 1
    return min(max(float(as_verb - max(others, default=-100)), _HARDLY_EVER), _ALWAYS)


def _is_prefixed_verb(word: str) -> bool:
    stems = (word.removeprefix(prefix).lstrip("-") for prefix in _VERB_PREFIXES)
    return any(len(stem) > 2 and stem in _lemmas(stem).get("VERB", ()) for stem in stems)


def _lemmas(word: str) -> dict[str, tuple[str, ...]]:
    import lemminflect

    return dict(lemminflect.getAllLemmas(word))


@cache
def _tagger() -> Any:
    from HanTa.HanoverTagger import HanoverTagger

    # Given a bare name, HanTa would unpickle a file of that name from the working folder.
    return HanoverTagger(str(files("HanTa") / "morphmodel_en.pgz"))
