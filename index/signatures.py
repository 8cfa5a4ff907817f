"""Near-copy signatures: a one-permutation MinHash of each text's phrases, in 32 characters.

Signatures are stored and compared across days and releases, so this function must never change.
"""

import numpy as np
import pyarrow as pa

from autocast.common.pooling import SIGNATURE_LENGTH

_PHRASE_BYTES = 16
_ALPHABET = np.frombuffer(
    b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_", np.uint8
)
_MIX = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xD6E8FEB86659FD93)
_EMPTY = np.uint64(2**64 - 1)


def sign(texts: list[bytes]) -> pa.Array:
    """The signature of each UTF-8 text. A phrase is the 16 bytes from the start of a word."""
    # Zeros after each text keep its last phrases from reading into the next one.
    joined = b"".join(b" %b%b" % (text, bytes(_PHRASE_BYTES)) for text in texts)
    ends = np.cumsum([len(text) + 1 + _PHRASE_BYTES for text in texts])
    spaces = np.flatnonzero(np.frombuffer(joined, np.uint8) == ord(" "))
    words = np.ndarray((max(len(joined) - 8, 0),), "<u8", joined, offset=1, strides=(1,))
    hashes = words[spaces] * _MIX[0]
    hashes ^= hashes >> np.uint64(32)
    hashes += words[spaces + 8]
    hashes *= _MIX[1]
    hashes ^= hashes >> np.uint64(32)
    hashes *= _MIX[0]

    phrase_counts = np.diff(np.searchsorted(spaces, ends), prepend=0)
    slots = np.repeat(np.arange(len(texts)) * SIGNATURE_LENGTH, phrase_counts)
    slots += (hashes >> np.uint64(59)).view(np.int64)
    least = np.full(len(texts) * SIGNATURE_LENGTH, _EMPTY)
    np.minimum.at(least, slots, hashes)
    least = least.reshape(-1, SIGNATURE_LENGTH)
    # A short text leaves slots empty. They borrow from a neighbour, or all short texts would agree.
    while (empty := least == _EMPTY).any():
        neighbours = np.roll(least, 1, axis=1)
        least = np.where(empty & (neighbours != _EMPTY), neighbours * _MIX[1], least)
    characters = _ALPHABET[(least >> np.uint64(26)).view(np.int64) & 63]
    return pa.array(characters.view(f"S{SIGNATURE_LENGTH}").ravel()).cast(pa.string())
