"""Articles to counted terms, exactly as the analyser would give them, but several times sooner.

No token spans a space or a control character, so each distinct word needs analysing only once.
News repeats its words so much that Lucene is spared nearly all of the text.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from autocast.index.analysis import Analysed, analyse
from autocast.index.signatures import hash_terms, sign

Integers = NDArray[np.integer]

# Few enough that the arrays of their words stay in the processor's cache.
ARTICLES_AT_ONCE = 256
# About 20 million English words. Those that are distinct must fit the JVM's heap.
_BYTES_HELD = 80 << 20


@dataclass(frozen=True)
class Bags:
    """`lines` has one line for each article, such as `port strike|3 `; a bare term occurs once."""

    lines: pa.Buffer
    signatures: pa.Array


@dataclass(frozen=True)
class _Words:
    """A few articles' words in reading order, as places in `distinct`, and how many each has."""

    distinct: pa.Array
    places: Integers
    counts: Integers


def count_terms(articles: Iterable[pa.RecordBatch]) -> Iterator[Bags]:
    """The bags of terms of each batch of `title` and `text`, in order."""
    held, size = [], 0
    for batch in articles:
        held.append(_split(batch))
        size += held[-1].distinct.nbytes + held[-1].places.nbytes
        if size >= _BYTES_HELD:
            yield from _count(held)
            held, size = [], 0
    if held:
        yield from _count(held)


def _split(articles: pa.RecordBatch) -> _Words:
    """Each word keeps the space after it, so the words are only new offsets into the text."""
    fields = (articles["title"].fill_null(""), articles["text"].fill_null(""), "")
    _, offsets, text = pc.binary_join_element_wise(*fields, " ").buffers()
    bounds = np.frombuffer(offsets, np.int32, len(articles) + 1)
    spaces = np.flatnonzero(np.frombuffer(text, np.uint8, bounds[-1]) <= ord(" "))
    starts = np.zeros(len(spaces) + 1, np.int32)
    np.add(spaces, 1, out=starts[1:], casting="unsafe")
    words = pa.Array.from_buffers(pa.binary(), len(spaces), [None, pa.py_buffer(starts), text])
    encoded = words.dictionary_encode()
    # Copied to their least size, since many batches are held.
    places = encoded.indices.to_numpy().astype(np.min_scalar_type(len(encoded.dictionary)))
    counts = np.diff(np.searchsorted(starts, bounds))
    return _Words(pa.concat_arrays([encoded.dictionary]), places, counts)


def _count(held: list[_Words]) -> Iterator[Bags]:
    encoded = pa.chunked_array([words.distinct for words in held]).dictionary_encode()
    counter = _Counter(analyse(encoded.chunks[-1].dictionary))
    for words, chunk in zip(held, encoded.chunks, strict=True):
        numbers = chunk.indices.to_numpy().astype(np.intp).take(words.places)
        yield counter.count(numbers, words.counts)


class _Counter:
    def __init__(self, words: Analysed) -> None:
        self._words = words
        self._sizes = np.diff(words.starts)
        self._has_several = self._sizes > 1
        firsts = np.append(words.terms, np.int32(0))[words.starts[:-1]]
        self._firsts = np.where(self._sizes > 0, firsts, np.int32(0))
        self._hashes = hash_terms(words.vocabulary)
        self._term_bits = len(words.vocabulary).bit_length()
        # Term 0 is no term, and ends an article's line.
        spaced = pc.binary_join_element_wise(words.vocabulary[1:], "", " ")
        barred = pc.binary_join_element_wise(words.vocabulary[1:], "", "|")
        newline = pa.array(["\n"])
        # Counts from 0 on follow, as they are needed.
        self._pieces = pa.concat_arrays([newline, spaced, newline, barred])

    def count(self, words: Integers, word_counts: Integers) -> Bags:
        """`words` are those of several articles, of which each has `word_counts` in turn."""
        owners = np.repeat(np.arange(len(word_counts), dtype=np.int32), word_counts)
        firsts = self._firsts.take(words)
        kept = np.flatnonzero(firsts != 0)
        first_owners, first_terms = owners.take(kept), firsts.take(kept)
        signatures = sign(self._hashes.take(first_terms), first_owners, len(word_counts))

        # A word such as "no-deal" has further terms.
        several = np.flatnonzero(self._has_several.take(words))
        more = self._sizes[words[several]] - 1
        places = np.repeat(self._words.starts[words[several] + 1] - np.cumsum(more), more)
        further_terms = self._words.terms[places + np.arange(len(places))]

        # The line ends sort last if they are filed as the next article's term 0.
        line_ends = np.arange(1, len(word_counts) + 1, dtype=np.int32)
        all_owners = np.concatenate([first_owners, np.repeat(owners[several], more), line_ends])
        all_terms = np.concatenate([first_terms, further_terms, np.zeros_like(line_ends)])
        if len(word_counts) + 1 << self._term_bits >= 2**31:
            all_owners = all_owners.astype(np.int64)
        keys = all_owners << self._term_bits | all_terms
        keys, counts = np.unique(keys, return_counts=True)
        return Bags(self._spell(keys & (1 << self._term_bits) - 1, counts), signatures)

    def _spell(self, terms: Integers, counts: Integers) -> pa.Buffer:
        """A term is one piece, and if it is repeated its count is a second."""
        size, is_repeated = len(self._words.vocabulary), counts > 1
        if more := [f"{n} " for n in range(len(self._pieces) - 2 * size, counts.max() + 1)]:
            self._pieces = pa.concat_arrays([self._pieces, pa.array(more)])
        lasts = np.cumsum(is_repeated + 1) - 1
        chosen = np.empty(lasts[-1] + 1, np.int32)
        chosen[lasts] = counts + 2 * size
        chosen[lasts - is_repeated] = terms + is_repeated * size
        spelt = self._pieces.take(chosen)
        return spelt.buffers()[2][: np.frombuffer(spelt.buffers()[1], np.int32)[len(spelt)]]
