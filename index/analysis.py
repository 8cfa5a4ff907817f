"""Text to terms as Pyserini has it: standard tokens, lower case, no stop words, Porter stems."""

from contextlib import closing
from dataclasses import dataclass
from functools import cache
from itertools import count
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from autocast.index.handles import Handle, Routine, method, repeat_while, run
from autocast.index.jvm import java, java_class, java_string

_TERM = "org.apache.lucene.analysis.tokenattributes.CharTermAttribute"


@dataclass(frozen=True)
class Analysed:
    """Text `i` has the terms numbered `terms[starts[i]:starts[i + 1]]`. None is numbered 0."""

    starts: NDArray[np.intp]
    terms: NDArray[np.int32]
    vocabulary: pa.Array


def analyse(texts: pa.Array) -> Analysed:
    """All the texts cross into the JVM and back as one string."""
    raw = texts.buffers()[2].to_pybytes()
    # Digits pass through the analyser unchanged, so a number that no text holds can part them.
    separator = next(digits for n in count(908172) if (digits := b"%d" % n) not in raw)
    as_list = pa.ListArray.from_arrays([0, len(texts)], texts.cast(pa.binary()))
    joined = pc.binary_join(as_list, b" %b " % separator)[0].as_py()
    spaced = _spaced_terms(b" ".join([separator, joined, separator]))
    encoded = pc.ascii_split_whitespace(pa.array([spaced.rstrip(" ")])).values.dictionary_encode()
    terms = encoded.indices.to_numpy()
    separators = np.flatnonzero(terms == 0)
    return Analysed(separators - np.arange(len(separators)), terms[terms != 0], encoded.dictionary)


def _spaced_terms(utf8: bytes) -> str:
    out = java("java.io.StringWriter")()
    with closing(_english().tokenStream("", java_string(utf8))) as tokens:
        term = tokens.getAttribute(java_class(_TERM))
        tokens.reset()
        run(_copying_loop(), tokens, term, out, " ")
    return str(out.toString())


@cache
def _copying_loop() -> Handle:
    """For each token: append its term and a space."""
    stream, writer = "org.apache.lucene.analysis.TokenStream", "java.io.StringWriter"
    routine = Routine(stream, _TERM, writer, "java.lang.String")
    (tokens, term, out, space), call = routine.parameters, routine.call
    append = method(writer, "append", "java.lang.CharSequence", returns=writer)
    more = call(method(stream, "incrementToken", returns="boolean"), tokens)
    return repeat_while(more, call(append, out, term), call(append, out, space))


@cache
def _english() -> Any:
    return java("io.anserini.analysis.DefaultEnglishAnalyzer").newDefaultInstance()
