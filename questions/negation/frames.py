"""Find the clause that a title asks about, among labels, dates, conditions and other sentences."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from dataclasses import replace as replace_fields

from autocast.questions.negation.tokens import PREPOSITIONS, Token, Unsure, spell, words

TAKES_INFINITIVE = words("will would do does did")
_AUXILIARIES = TAKES_INFINITIVE | words("is are was were has have")
_OTHER_MODALS = words("can could shall should may might must")
_LABEL_ENDS = words(": - – — | . !")
_CONDITIONS = re.compile(r"\b(?:if|given|assuming|conditional|conditioned|supposing|when|once)\b")
_AFTER_CONDITION = re.compile(r", (?:then )?(?:at|in|on|for|during|within) [^,]*,?$")
_QUESTION_WORDS = words("who which what when where why how whom whose")
# A label such as "(Spain)" names a group's member; these words show that it does more.
_NOT_A_MEMBER = re.compile(
    r"\b(?:yes|no|not|none|nobody|neither|others?|else|another|resolves?|if|or|any\w*)\b|\?", re.I
)


@dataclass(frozen=True)
class Frame:
    """`lead` is the date or condition before `auxiliary`, and `body` is the rest of the clause.

    A statement or a headline has no `auxiliary`.
    """

    lead: list[Token]
    auxiliary: Token | None
    body: list[Token]
    has_member_label: bool

    @property
    def setting(self) -> str:
        """The part of the lead that is no condition. What a condition says is never negated."""
        before, *conditions = _CONDITIONS.split(spell(self.lead))
        after = _AFTER_CONDITION.search(conditions[-1]) if conditions else None
        return before + (after[0] if after else "")


def find_frame(tokens: Sequence[Token]) -> Frame:
    tokens, has_member_label = _cut_ending(tokens)
    tokens = [
        _as_common_word(token) if _starts_sentence(tokens, at) else token
        for at, token in enumerate(tokens)
    ]
    at = next((at for at in range(len(tokens) - 1) if _is_inversion(tokens, at)), None)
    start = _sentence_start(tokens, len(tokens) - 1 if at is None else at)
    if at is None:
        if start and tokens[start - 1].text in ".!":
            raise Unsure("it has several parts, and none is a question")
        return Frame([], None, _without_brackets(tokens[start:]), has_member_label)
    if any(_asks_again(tokens, later) for later in range(at + 1, len(tokens) - 1)):
        raise Unsure("it asks more than one thing")
    lead, body = _without_brackets(tokens[start:at]), _without_brackets(tokens[at + 1 :])
    if any(token.text in ".!;" for token in body):
        raise Unsure("another sentence follows the question")
    # "When the vote is held, will…" sets a condition, and "When, if ever, will…" does not.
    is_open = any(token.word in _QUESTION_WORDS - {"when"} for token in lead[:1])
    if is_open or spell(lead[:2]) == "when ," or spell(body[:1]) == "you":
        raise Unsure("it is not a yes-or-no question")
    if tokens[at].text.lower() in _OTHER_MODALS:
        raise Unsure("“not” after this modal verb has two readings")
    return Frame(lead, _as_common_word(tokens[at]), body, has_member_label)


def _cut_ending(tokens: Sequence[Token]) -> tuple[Sequence[Token], bool]:
    """Leave off the question mark and any bracketed label after it."""
    marks = [at for at, token in enumerate(tokens) if token.text == "?"]
    end = marks[0] if marks else len(tokens) - (tokens[-1].text in ".!")
    tail = [token for token in tokens[end + 1 :] if token.text != "?"]
    if any(not token.is_bracketed or _NOT_A_MEMBER.search(token.text) for token in tail):
        raise Unsure("more text follows the question")
    if any(token.text.lower() in ("(yes)", "(no)", "(not)") for token in tokens):
        raise Unsure("it says what yes and no mean")
    if any(token.text in '"“”()[]' for token in tokens) or not end:
        raise Unsure("a quotation or a bracket is left open, or there are no words")
    return tokens[:end], bool(tail)


def _starts_sentence(tokens: Sequence[Token], at: int) -> bool:
    if at == 0 or (at == 1 and tokens[0].is_bracketed):
        return True
    before = tokens[at - 1]
    # A dash before a figure is a range or a minus sign, and one after a word is a hyphen.
    if before.text == "-" and at > 1 and tokens[at - 2].end == before.start:
        return False
    return before.text in _LABEL_ENDS and tokens[at].text[0].isalpha()


def _sentence_start(tokens: Sequence[Token], at: int) -> int:
    return next(each for each in range(at, -1, -1) if _starts_sentence(tokens, each))


def _is_inversion(tokens: Sequence[Token], at: int) -> bool:
    """Whether an auxiliary opens a clause here, as it does in a question."""
    word = tokens[at].text.lower()
    if _starts_sentence(tokens, at):
        return word in _AUXILIARIES | _OTHER_MODALS - {"may"}
    if word not in _AUXILIARIES or _could_follow_auxiliary(tokens[at + 1]):
        return False
    if tokens[at - 1].text == "," or (at == 1 and tokens[0].word in ("but", "so")):
        return True
    # With no comma, as in "By 2030 will it happen?".
    lead = tokens[_sentence_start(tokens, at) : at]
    return (
        tokens[at].word == "will"
        and lead[0].word in PREPOSITIONS | {"if"}
        and not any(token.word in _QUESTION_WORDS for token in lead)
    )


def _asks_again(tokens: Sequence[Token], at: int) -> bool:
    word, before = tokens[at].word, tokens[at - 1].word
    if word not in _AUXILIARIES - {"do", "have"} or _could_follow_auxiliary(tokens[at + 1]):
        return False
    is_joined = before in ("and", "or", "but") or (before == "," and word in ("will", "would"))
    return is_joined or _starts_sentence(tokens, at)


def _could_follow_auxiliary(token: Token) -> bool:
    odds = token.entry.verb_odds
    return (odds is not None and odds > 0) or token.word == "not"


def _as_common_word(token: Token) -> Token:
    """A sentence's first word has a capital whether it is a name or not."""
    is_acronym = len(token.text) > 1 and token.text.isupper() and token.text != "WILL"
    return token if is_acronym else replace_fields(token, word=token.text.lower())


def _without_brackets(tokens: Sequence[Token]) -> list[Token]:
    return [token for token in tokens if not token.is_bracketed]
