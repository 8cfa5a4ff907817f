"""Read a Lucene segment's statistics, postings and lengths into arrays, thousands at a call."""

import ctypes
import threading
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from autocast.index.handles import (
    Handle,
    Routine,
    choose,
    compiled_apart,
    method,
    repeat,
    run,
)
from autocast.index.jvm import java, java_string, lucene
from autocast.index.writer import CONTENTS, SEGMENT_ARTICLES

Integers = NDArray[np.int32]

_POSTINGS_AT_ONCE = 2 * SEGMENT_ARTICLES

_OUT, _COUNT, _WORDS = "java.nio.IntBuffer", "java.lang.Integer", "java.util.StringTokenizer"
_TERMS, _POSTINGS = "org.apache.lucene.index.TermsEnum", "org.apache.lucene.index.PostingsEnum"
_NORMS, _BYTES = "org.apache.lucene.index.NumericDocValues", "org.apache.lucene.util.BytesRef"


class Segment:
    """A run of a shard's documents, which it numbers from 0 and the shard from `start`."""

    def __init__(self, reader: Any, terms: Any, start: int) -> None:
        self._reader, self._terms = reader, terms.iterator()
        self.start = start
        self.size: int = reader.maxDoc()
        self.articles_with_terms: int = terms.getDocCount()
        self.total_length: int = terms.getSumTotalTermFreq()

    def document_frequencies(self, terms: Sequence[str]) -> Integers:
        parts = [
            self._for_each(_frequencies_loop(), terms[start : start + _POSTINGS_AT_ONCE])
            for start in range(0, len(terms), _POSTINGS_AT_ONCE)
        ]
        return np.concatenate([np.zeros(0, np.int32), *parts])

    def postings(
        self, terms: Sequence[str], frequencies: Integers
    ) -> Iterator[tuple[slice, Integers, Integers]]:
        """For successive slices of terms that all occur: their documents, and counts in them."""
        ends = np.cumsum(frequencies)
        first = 0
        while first < len(terms):
            room = ends[first] - frequencies[first] + _POSTINGS_AT_ONCE
            part = slice(first, first := int(np.searchsorted(ends, room, "right")))
            pairs = self._for_each(_postings_loop(), terms[part])
            yield part, pairs[::2], pairs[1::2]

    def lengths(self) -> NDArray[np.float32]:
        """Each document's number of terms, rounded as Lucene stores it."""
        pairs = _collect(_norms_loop(), self._reader.getNormValues(CONTENTS))
        lengths = np.zeros(self.size, np.float32)
        lengths[pairs[::2]] = _length_table()[pairs[1::2] & 0xFF]
        return lengths

    def _for_each(self, loop: Handle, terms: Sequence[str]) -> Integers:
        words = java(_WORDS)(java_string(" ".join(terms).encode()))
        return _collect(loop, len(terms), words, self._terms)


def segments_of(reader: Any) -> list[Segment]:
    """Those segments of an open index that hold any term."""
    leaves = [(leaf.reader(), leaf.docBase) for leaf in reader.leaves().toArray()]
    return [
        Segment(leaf, terms, start) for leaf, start in leaves if (terms := leaf.terms(CONTENTS))
    ]


@cache
def _length_table() -> NDArray[np.float32]:
    decode = lucene("util.SmallFloat").byte4ToInt
    return np.array([decode(byte) for byte in np.arange(256).astype(np.int8).tolist()], np.float32)


def _collect(loop: Handle, *arguments: Any) -> Integers:
    out, shared = _buffer(threading.get_ident())
    out.clear()
    run(loop, out, *arguments)
    return shared[: out.position()].copy()


@cache
def _buffer(thread: int) -> tuple[Any, Integers]:
    """A buffer of the JVM's, and an array over the same memory. The cache keeps it alive."""
    size = 2 * _POSTINGS_AT_ONCE
    memory = java("java.nio.ByteBuffer").allocateDirect(4 * size)
    out = memory.order(java("java.nio.ByteOrder").nativeOrder()).asIntBuffer()
    return out, np.ctypeslib.as_array((ctypes.c_int32 * size).from_address(out.address))


def _pairs_loop(iterator: str, value: Handle) -> Handle:
    """Put each document of an iterator, and its value. For these two, `cost` is the exact count."""
    routine = Routine(_OUT, iterator)
    (out, documents), call = routine.parameters, routine.call
    return repeat(
        call(method(iterator, "cost", returns="long"), documents),
        call(_put(), out, call(method(iterator, "nextDoc", returns="int"), documents)),
        call(_put(), out, call(value, documents)),
    )


@cache
def _norms_loop() -> Handle:
    return _pairs_loop(_NORMS, method(_NORMS, "longValue", returns="long"))


@cache
def _frequencies_loop() -> Handle:
    routine = Routine(_OUT, _COUNT, _WORDS, _TERMS)
    (out, count, _, terms), call = routine.parameters, routine.call
    found = call(method(_TERMS, "docFreq", returns="int"), terms)
    return repeat(count, call(_put(), out, choose(_seek(routine), found, routine.nothing("int"))))


@cache
def _postings_loop() -> Handle:
    routine = Routine(_OUT, _COUNT, _WORDS, _TERMS)
    (out, count, _, terms), call = routine.parameters, routine.call
    open_postings = method(_TERMS, "postings", _POSTINGS, returns=_POSTINGS)
    postings = call(open_postings, terms, routine.nothing(_POSTINGS))
    drain = compiled_apart(_pairs_loop(_POSTINGS, method(_POSTINGS, "freq", returns="int")))
    return repeat(count, _seek(routine), call(drain, out, postings))


def _seek(routine: Routine) -> Handle:
    """Move to the next word's term, and tell whether the segment has it."""
    (_, _, words, terms), call = routine.parameters, routine.call
    word = call(method(_WORDS, "nextToken", returns="java.lang.String"), words)
    term = call(method(_BYTES, "new", "java.lang.CharSequence"), word)
    return call(method(_TERMS, "seekExact", _BYTES, returns="boolean"), terms, term)


@cache
def _put() -> Handle:
    return method(_OUT, "put", "int", returns=_OUT)
