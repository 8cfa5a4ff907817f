"""How many questions the rules negate in place, on a quarter of the released pairs.

That quarter is chosen by a hash of the id, and the rules are not tuned on it. The peer is the
released negation: where it only adds "not", we must put ours before the same verb.
"""

import gzip
import hashlib
import json
import time
from pathlib import Path

from autocast.questions.negation.rules import negate
from benchmarks.targets import Target


def held_out_pairs(data: Path) -> list[dict[str, str]]:
    with gzip.open(data / "questions/autocast/negated_tf_questions.json.gz") as file:
        pairs = json.load(file)
    return [pair for pair in pairs if hashlib.sha256(pair["id"].encode()).digest()[0] % 4 == 0]


def run(data: Path) -> list[Target]:
    pairs = held_out_pairs(data)
    started = time.process_time()
    negations = [negate(pair["original"]) for pair in pairs]
    seconds = time.process_time() - started
    in_place = [
        (pair["original"], negation.text, pair["negated"])
        for pair, negation in zip(pairs, negations, strict=True)
        if negation.method == "rule"
    ]
    agreements = [
        ours.lower().split() == theirs.lower().split()
        for original, ours, theirs in in_place
        if _only_adds_not(original, ours) and _only_adds_not(original, theirs)
    ]
    print(f"{len(pairs)} held-out pairs; in {len(agreements)}, both sides only add “not”.")
    return [
        Target("share negated in place", len(in_place) / len(pairs), at_least=0.9),
        Target("share with “not” as released", sum(agreements) / len(agreements), at_least=0.95),
        Target("CPU-seconds, with loading the lexicons", seconds, at_most=5),
    ]


def _only_adds_not(original: str, negated: str) -> bool:
    return negated.lower().replace(" not ", " ", 1).split() == original.lower().split()
