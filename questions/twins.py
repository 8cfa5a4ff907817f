"""Tell twins from originals in files that list both under one id."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from autocast.questions.negation.checks import is_negation_of
from autocast.questions.records import Record, SetAside, plain_words

OPPOSITE = {"yes": "no", "no": "yes"}

# A file's order is believed once the wording of this many pairs, and this share, bears it out.
_ORDER_PAIRS, _ORDER_SHARE = 20, 0.9
# In the release, 92% of twins and 5% of originals have one of these words.
_DENIAL = re.compile(
    r"\b(not|no|never|neither|none|fail|remain|retain|stay|keep|continue|fewer|less|below)\b|n['’]t",
    re.IGNORECASE,
)
# Far more than chance would put among originals.
_FEWEST_DENIALS, _DENIAL_SHARE = 10, 0.25
_UNDECIDED = (
    "it may be the negated twin of its question; import the negation file, or, if it is an "
    "original, give it a `status` such as Resolved"
)
_OPPOSED = (
    "both its text and its answer differ from the platform's, so it may be the negated twin; "
    "import the negation file"
)


def holds_twins(records: Sequence[Record]) -> bool:
    """Whether a file's true/false records show that twins are among them."""
    ids = {each.question_id for each in records}
    has_pairs = len({(each.question_id, each.text) for each in records}) > len(ids)
    denials = sum(bool(_DENIAL.search(each.text or "")) for each in records)
    return has_pairs or denials >= max(_FEWEST_DENIALS, _DENIAL_SHARE * len(records))


def restore_originals(
    records: Sequence[Record], negations: Sequence[Record]
) -> Iterator[Record | SetAside]:
    """Each record as it bears on its original, and each twin's text as a negation.

    The evidence, strongest first: the negation file, a source without twins, the wording, and the
    file's order where it is consistent. With none of those, the row is set aside: many twins
    read just like originals, as "lose" does beside "win".
    """
    known = _Known(records, negations)
    rows: dict[tuple[str, str | None], list[Record]] = defaultdict(list)
    for record in records:
        if record.may_be_twin or known.is_negation(record):
            rows[record.capture_id, record.question_id].append(record)
        elif known.is_opposed(record):
            yield SetAside.of(record, _OPPOSED)
        else:
            yield record
    ordered = _in_release_order(rows)
    for (capture_id, _), listed in rows.items():
        for row in listed:
            partner = next((each for each in listed if each.text != row.text), None)
            original = known.original_of(row, partner) or _by_pair(
                row, partner, capture_id in ordered
            )
            if original is None:
                yield SetAside.of(row, _UNDECIDED)
            elif original == row.text:
                yield row
            else:
                yield _flipped(row, original)
                yield Record(
                    place=row.place,
                    origin=row.origin,
                    capture_id=row.capture_id,
                    text=original,
                    negated_text=row.text,
                    distance=row.distance,
                )


class _Known:
    """What sources without twins say of each id: its original texts, and their negations."""

    def __init__(self, records: Sequence[Record], negations: Sequence[Record]) -> None:
        self.originals: dict[str | None, set[str]] = defaultdict(set)
        self.negated: dict[tuple[str | None, str], str] = {}
        for each in sorted(negations, key=lambda each: each.text or ""):
            self.negated[each.question_id, plain_words(each.negated_text)] = each.text or ""
        self.texts: dict[str | None, set[str]] = defaultdict(set)
        self.answers: dict[str | None, set[str]] = defaultdict(set)
        for record in records:
            if record.text and not record.may_be_twin:
                self.texts[record.question_id].add(record.text)
            if record.answer and not record.distance:
                self.answers[record.question_id].add(record.answer)
        self.platform_texts = {
            (each.question_id, plain_words(each.text)) for each in records if not each.distance
        }
        for record in (*records, *negations):
            if record.text and not (record.may_be_twin or self.is_negation(record)):
                self.originals[record.question_id].add(record.text)

    def is_negation(self, record: Record) -> bool:
        """Whether the negation file, or another text of its id, shows a copy to be a twin."""
        if not self._is_reworded_copy(record):
            return False
        others = self.texts[record.question_id] - {record.text}
        return (record.question_id, plain_words(record.text)) in self.negated or any(
            is_negation_of(record.text or "", other) for other in others
        )

    def is_opposed(self, record: Record) -> bool:
        """As "lose" with a no is to the platform's "win" with a yes. Its crowd would be 1 - p."""
        stated = self.answers.get(record.question_id)
        return self._is_reworded_copy(record) and stated == {OPPOSITE.get(record.answer or "")}

    def _is_reworded_copy(self, record: Record) -> bool:
        if not (record.distance and record.question_id and record.text and record.qtype == "t/f"):
            return False
        return (record.question_id, plain_words(record.text)) not in self.platform_texts

    def original_of(self, row: Record, partner: Record | None) -> str | None:
        originals = sorted(self.originals.get(row.question_id, ()))
        spellings = set(map(plain_words, originals))
        if plain_words(row.text) in spellings:
            return row.text
        if named := self.negated.get((row.question_id, plain_words(row.text))):
            return named
        if partner and plain_words(partner.text) in spellings:
            return partner.text
        if partner and (row.question_id, plain_words(partner.text)) in self.negated:
            return row.text
        # A lone row that differs from a known original may as well be an edit of it.
        lone = () if partner else originals
        return next((each for each in lone if is_negation_of(row.text or "", each)), None)


def _by_pair(row: Record, partner: Record | None, is_ordered: bool) -> str | None:
    if partner is None:
        return None
    is_twin = _reads_as_twin(row, partner)
    if is_twin is None and is_ordered:
        is_twin = row.is_first_of_its_id
    return None if is_twin is None else partner.text if is_twin else row.text


def _reads_as_twin(row: Record, partner: Record) -> bool | None:
    one, other = row.text or "", partner.text or ""
    is_twin = is_negation_of(one, other)
    return None if is_twin == is_negation_of(other, one) else is_twin


def _in_release_order(rows: Mapping[tuple[str, str | None], Sequence[Record]]) -> set[str]:
    """The captures that list each twin first. Sorting by length would list it last."""
    votes: dict[str, list[bool]] = defaultdict(list)
    for (capture_id, _), listed in rows.items():
        by_place = {row.is_first_of_its_id: row for row in listed}
        vote = _reads_as_twin(by_place[True], by_place[False]) if len(by_place) == 2 else None
        if vote is not None:
            votes[capture_id].append(vote)
    return {
        capture_id
        for capture_id, cast in votes.items()
        if sum(cast) >= max(_ORDER_PAIRS, _ORDER_SHARE * len(cast))
    }


def _flipped(twin: Record, original: str) -> Record:
    crowd = twin.crowd and replace(twin.crowd, values=1 - twin.crowd.values)
    answer = twin.answer and OPPOSITE[twin.answer]
    return replace(twin, text=original, answer=answer, crowd=crowd, distance=twin.distance + 1)
