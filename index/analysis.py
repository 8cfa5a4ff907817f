"""Text to terms as Pyserini has it: standard tokens, lower case, no stop words, Porter stems."""

from dataclasses import dataclass
from functools import cache
from itertools import count
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from autocast.index.jvm import java, java_string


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
    tokens = java("io.anserini.analysis.AnalyzerUtils").analyze(
        _english(), java_string(b" ".join([separator, joined, separator]))
    )
    spaced = java("org.apache.commons.lang3.StringUtils").join(tokens.iterator(), " ")
    encoded = pc.split_pattern(pa.array([spaced]), " ").values.dictionary_encode()
    terms = encoded.indices.to_numpy()
    separators = np.flatnonzero(terms == 0)
    return Analysed(separators - np.arange(len(separators)), terms[terms != 0], encoded.dictionary)


@cache
def _english() -> Any:
    return java("io.anserini.analysis.DefaultEnglishAnalyzer").newDefaultInstance()
