"""What the numbers of a stored question mean: its type, and its choices or its range."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from autocast.questions.records import YES_NO, QuestionType, Record, plain_words
from autocast.questions.scales import Scale


@dataclass(frozen=True)
class Layout:
    qtype: QuestionType
    choices: tuple[str, ...]
    scale: Scale | None
    # The index of each choice, by its text, its `plain_words`, and the platform's id for it.
    indexes: dict[str, int]

    @classmethod
    def of(cls, qtype: QuestionType, records: Sequence[Record]) -> Layout:
        """From a question's records, best first."""
        if qtype == "num":
            return cls(qtype, (), next(filter(None, map(Scale.of, records)), None), {"position": 0})
        choices = YES_NO if qtype == "t/f" else next((r.choices for r in records if r.choices), ())
        indexes = {plain_words(choice): index for index, choice in enumerate(choices)}
        indexes |= {choice: index for index, choice in enumerate(choices)}
        for record in records:
            for name, choice in zip(record.choice_ids, record.choices or choices, strict=False):
                if (index := indexes.get(plain_words(choice))) is not None:
                    indexes.setdefault(name, index)
        return cls(qtype, choices, None, indexes)

    @property
    def width(self) -> int:
        return len(self.choices) if self.qtype == "mc" else 1

    def index_of(self, label: str, among: Sequence[str] | None = None) -> int:
        """Where a choice is stored. `among` are the choices of the source that names it."""
        if (index := self._named(label)) is not None:
            return index
        # A choice was reworded if the others, half of them at least, kept their places.
        places = [self._named(each) for each in among or ()]
        if (
            among
            and len(places) == len(self.choices)
            and all(place in (None, number) for number, place in enumerate(places))
            and 2 * places.count(None) <= len(places)
        ):
            return among.index(label)
        raise ValueError(f"{label!r} is not among the choices that the best source gives")

    def _named(self, label: str) -> int | None:
        return (
            self.indexes[label] if label in self.indexes else self.indexes.get(plain_words(label))
        )
