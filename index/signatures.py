"""Near-copy signatures: a one-permutation MinHash of an article's pairs of neighbouring terms.

Signatures are stored, and compared across days, so what these functions return must not change.
"""

import zlib

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from autocast.common.pooling import SIGNATURE_LENGTH

Hashes = NDArray[np.uint32]

_ALPHABET = np.frombuffer(
    b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_", np.uint8
)
_MIX = np.uint32(0x9E3779B1)
_EMPTY = np.uint32(2**32 - 1)


def hash_terms(vocabulary: pa.Array) -> Hashes:
    return np.fromiter(map(zlib.crc32, vocabulary.cast(pa.binary()).to_pylist()), np.uint32)


def sign(terms: Hashes, owners: NDArray[np.int32], articles: int) -> pa.Array:
    """The signature of each article, from the hashes of all their terms in reading order."""
    pairs = terms * _MIX
    pairs[:-1] += terms[1:] * (owners[1:] == owners[:-1])
    pairs ^= pairs >> 15
    pairs *= _MIX
    least = np.full(articles * SIGNATURE_LENGTH, _EMPTY)
    slots = owners * SIGNATURE_LENGTH + (pairs >> 27).view(np.int32)
    np.minimum.at(least, slots.astype(np.intp), pairs)
    table = least.reshape(articles, SIGNATURE_LENGTH)
    # A short text leaves slots empty. They borrow from a neighbour, or all short texts would agree.
    while (fillable := (table == _EMPTY) & (np.roll(table, 1, axis=1) != _EMPTY)).any():
        table = np.where(fillable, np.roll(table, 1, axis=1) * _MIX + 1 >> 1, table)
    characters = _ALPHABET[(table ^ table >> 15) * _MIX >> 26]
    return pa.array(characters.view(f"S{SIGNATURE_LENGTH}").ravel()).cast(pa.string())
