"""Walking through a paged list, on a site that may never say that it has ended."""

from collections.abc import Callable, Collection, Hashable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from autocast.questions.fetch.client import BadResponseError

MAX_PAGES = 5_000
# Page 0 may repeat as page 1, and a busy list may shift by a whole page.
_REPEATS = 3

Content = TypeVar("Content")


@dataclass(frozen=True)
class Page(Generic[Content]):
    ids: Collection[Hashable]
    content: Content
    # The next page's number or offset; None if this is the last that is wanted.
    following: int | None


def walk(what: str, read: Callable[[int], Page[Content]], first: int) -> Iterator[Page[Content]]:
    """The pages up to an empty one or the last."""
    seen: set[Hashable] = set()
    position, repeats = first, 0
    for _ in range(MAX_PAGES):
        page = read(position)
        if not page.ids:
            return
        yield page
        if page.following is None:
            return
        repeats = repeats + 1 if seen.issuperset(page.ids) else 0
        if repeats == _REPEATS:
            raise BadResponseError(f"The pages of {what} repeat themselves.")
        seen.update(page.ids)
        position = page.following
    raise BadResponseError(f"{what} has more than {MAX_PAGES:,} pages.")
