"""A question as tokens that remember their place, so that an edit changes nothing else."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from autocast.questions.negation.lexicon import Word, look_up

# Quotations and brackets are single tokens: no rule may look inside them.
_TOKEN = re.compile(
    r"""
    "[^"]*" | [“„][^“”"]*[”“"] | «[^»]*»
    | (?<![\w.])['‘](?:[^'‘’]|(?<=\w)['’](?=\w))+['’](?!\w)
    | \d+'\d+"
    | \((?:[^()]|\([^()]*\))*\) | \[[^\]]*\]
    # Names in which "and" joins no two things.
    | Bosnia\ and\ Herzegovina | Trinidad\ and\ Tobago | Britain\ and\ Northern
    | Control\ and\ Prevention | Health\ and\ Human | Barnes\ (?:&|and)\ Noble
    | \b(?:oil\ and\ gas | land\ and\ ocean | research\ and\ development | terms\ and\ conditions)\b
    | [A-Z][a-z]+\ and\ [A-Z][a-z]+
        \ (?:Act|Administration|Agency|Authority|Commission|Company|Party)\b
    | [A-Z][a-z]+\ and\ (?:[A-Z][a-z]+\ ){1,3}(?:Act|Survey|Index|Treaty)\b
    | (?:Committee|Commission|Convention|Panel)\ on\ (?:[A-Z][a-z]+\ )+and\ [A-Z][a-z]+
    # An abbreviation that starts with the name's first letter, and is no second name's.
    | (?!Will\b)(?P<initial>[A-Z])[a-z]+\ (?:[A-Z][a-z]+\ )*and
        \ (?!(?P=initial))(?:[A-Z][a-z]+\ )*[A-Z][a-z]+ (?=\ \((?P=initial)[A-Z]{2,}\))
    | (?P<twice>[A-Z][a-z]+)\ (?:&|and)\ (?P=twice)\b
    | (?:[A-Za-z]\.){2,}(?:['’]s|-\w+)?
    | (?:Mr|Mrs|Ms|Dr|St|Jr|Sr|Inc|Corp|Co|Ltd|Gov|Sen|Rep|Gen|Lt|Mt|No|Prof|etc|al|vs?|[A-Z]
        |Jan|Feb|Mar|Apr|Aug|Sept?|Oct|Nov|Dec)\.(?=[\s,?])(?!\sWill)
    | [$€£#@~]?\w+(?:(?:[-–‑/.&'’+]|(?<=\d)[,:](?=\d))\w+)*(?:[%+]|(?<=s)['’])?
    | \S
    """,
    re.VERBOSE,
)


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


ARTICLES = words("a an the")
DETERMINERS = ARTICLES | words("its his her their our my your any no another each every whose")
PREPOSITIONS = words(
    "about above across after against along among amongst around as at before behind below "
    "beside besides "
    "between beyond by despite during following for from in including inside into near of on "
    "onto outside over per prior since than through throughout to toward towards under until "
    "upon versus via with within without"
)
RELATIVES = words("that which who whom whose where")
SUBORDINATORS = RELATIVES | words("if when whether while because unless what how")
MODALS = words("will would can could shall should may might must cannot can't won't")
FINITE_AUXILIARIES = words("is are was were has had does did")
CONJUNCTIONS = words("and or nor but")
# Written in capitals for emphasis, these are no acronyms.
_STRESSED = words("AND OR AND/OR NOT NO ANY ALL BOTH EITHER EACH EVERY EVER NEVER AT LEAST")
_SPELLINGS = {"and/or": "or", "&": "and"}
_FIGURE = re.compile(r"[$€£~]?\d[\d,./–-]*(?:[%+]|k|m|bn?)?")


class Unsure(Exception):
    """No rule is certain to give the complement. The message says what stands in the way."""


class Unparsed(Unsure):
    """The doubt is only about where the verb is, so a well-placed "not" may be all it needs."""


@dataclass(frozen=True)
class Token:
    text: str
    start: int
    # In lower case, or empty for a capitalised word within a name, such as "No" or "Will".
    word: str

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def entry(self) -> Word:
        return look_up(self.word)

    @property
    def is_bracketed(self) -> bool:
        return len(self.text) > 1 and self.text[0] in "(["

    @property
    def is_name(self) -> bool:
        return not self.word or (len(self.text) > 1 and self.text[0] in "\"“„«'‘")

    @property
    def is_number(self) -> bool:
        return bool(_FIGURE.fullmatch(self.word)) or look_up(self.word.split("-")[0]).tag == "CRD"

    @property
    def is_possessive(self) -> bool:
        return self.text.endswith(("'s", "’s", "s'", "s’")) and self.text[0] not in "'‘"

    @property
    def is_adverb(self) -> bool:
        return self.entry.tag == "AV0" and self.entry.verb_odds is None


@dataclass(frozen=True)
class Edit:
    start: int
    end: int
    text: str


def replace(tokens: Sequence[Token], text: str) -> Edit:
    if tokens[0].text[0].isupper():
        text = text.upper() if tokens[0].text in _STRESSED else text.capitalize()
    return Edit(tokens[0].start, tokens[-1].end, text)


def insert_before(token: Token, text: str) -> Edit:
    return Edit(token.start, token.start, f"{text} ")


def remove_up_to(first: Token, kept: Token) -> Edit:
    return Edit(first.start, kept.start, "")


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    """Insertions at one place keep their order."""
    for edit in sorted(edits, key=lambda edit: edit.start)[::-1]:
        text = text[: edit.start] + edit.text + text[edit.end :]
    return text


def tokenize(text: str) -> list[Token]:
    matches = list(_TOKEN.finditer(text))
    small_words = PREPOSITIONS | DETERMINERS | CONJUNCTIONS
    is_headline = not any(
        match[0].isalpha() and match[0].islower() and match[0] not in small_words
        for match in matches
    )
    return [Token(match[0], match.start(), _word(match[0], is_headline)) for match in matches]


def _word(text: str, is_headline: bool) -> str:
    # In a headline, a capital does not mark a name.
    is_common = text in _STRESSED or (is_headline and text.istitle() and text != "May")
    if text[0].isupper() and not is_common:
        return ""
    word = text.lower().replace("’", "'")
    return _SPELLINGS.get(word, word)


def spell(tokens: Iterable[Token]) -> str:
    """The tokens as one string for patterns to match, with each name or quotation as NAME."""
    return " ".join("NAME" if token.is_name else token.word for token in tokens)


def up_to(tokens: Sequence[Token], stops: frozenset[str]) -> Sequence[Token]:
    end = next((at for at, token in enumerate(tokens) if at and token.word in stops), len(tokens))
    return tokens[:end]
