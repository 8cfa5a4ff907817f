"""The sizes of the numbers in a question, which an encoder of word pieces is slow to learn."""

import math
import re

from tokenizers import Encoding

NO_NUMBER = -1.0

_COUNTING = "one two three four five six seven eight nine ten eleven twelve"
_WORDS = {word: value for value, word in enumerate(_COUNTING.split(), 1)} | {
    "fifteen": 15, "twenty": 20, "thirty": 30, "forty": 40, "fifty": 50, "sixty": 60,
    "dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9,
    # Whether a number multiplies or divides is for the encoder to tell.
    "twice": 2, "double": 2, "half": 2, "thrice": 3, "triple": 3, "third": 3, "quarter": 4,
}  # fmt: skip
_NUMBER = re.compile(
    rf"(?P<digits>\d{{1,30}}(?:,\d{{3}}){{0,9}}(?:\.\d+)?)|\b(?:{'|'.join(_WORDS)})\b",
    re.IGNORECASE | re.ASCII,
)


def stated_sizes(question: str, encoding: Encoding) -> list[float]:
    """For each token, ln(1 + the number that ends in it), or `NO_NUMBER`."""
    sizes = [NO_NUMBER] * len(encoding)
    for found in _NUMBER.finditer(question):
        if (token := encoding.char_to_token(found.end() - 1)) is not None:
            value = (
                float(found[0].replace(",", "")) if found["digits"] else _WORDS[found[0].lower()]
            )
            sizes[token] = math.log1p(value)
    return sizes
