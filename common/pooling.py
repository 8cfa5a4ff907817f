"""The two views of retrieved articles: the best of each day, and the best up to a day.

Both take rows of `retrieved` with `day`, in any order and for any number of questions. They need
the columns in `NEEDED` and carry all others along. Nothing after a day bears on that day's view.
"""

from collections.abc import Mapping
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from autocast.common.errors import AutocastError

NEEDED = ["day", "question_id", "rank", "bm25_share", "rerank_score", "signature"]

# Two signatures agree in about the share of characters that their texts share of phrases.
SIGNATURE_LENGTH = 32
_AGREEMENT_OF_COPIES = 18

# The daily view compares a candidate with this many of its question's latest articles.
_PICKS_REMEMBERED = 64
_ROWS_COMPARED_AT_ONCE = 1 << 16

Indexes = NDArray[np.intp]
Signatures = NDArray[np.uint8]


def best_of_each_day(rows: pa.Table, k: int = 1) -> pa.Table:
    """Each question's best `k` articles of each day, by question, day and then best first.

    A near-copy of an article that the question already has gives way to the day's next best.
    """
    questions, days = _question_numbers(rows), _day_numbers(rows["day"])
    cell_keys = questions.astype(np.int64) << 32 | days - days.min(initial=0)
    cells = np.unique(cell_keys, return_inverse=True)[1]
    ranks = rows["rank"].to_numpy()
    reranked = _all_reranked(rows, cells)
    order = np.lexsort((ranks, np.where(reranked, -_floats(rows["rerank_score"]), 0), cells))
    starts = _run_starts(cells[order])
    ends = np.append(starts[1:], len(order))
    owners = questions[order[starts]]
    signatures = signature_matrix(rows["signature"])

    # Step n handles the nth day of every question at once.
    steps = np.arange(len(starts)) - np.searchsorted(owners, owners)
    by_step = np.argsort(steps, kind="stable")
    seen = np.zeros((questions.max(initial=0) + 1, _PICKS_REMEMBERED, SIGNATURE_LENGTH), np.uint8)
    picks = np.zeros(len(seen), np.intp)
    cursors, wanted = starts.copy(), np.full(len(starts), k)
    chosen = np.zeros(len(order), bool)
    for active in np.split(by_step, _run_starts(steps[by_step])[1:]):
        while len(active := active[(wanted[active] > 0) & (cursors[active] < ends[active])]):
            candidates = signatures[order[cursors[active]]]
            is_new = ~are_copies(seen[owners[active]], candidates[:, None]).any(axis=1)
            takers = owners[active[is_new]]
            seen[takers, picks[takers] % _PICKS_REMEMBERED] = candidates[is_new]
            picks[takers] += 1
            chosen[cursors[active[is_new]]] = True
            wanted[active[is_new]] -= 1
            cursors[active] += 1
    return rows.take(order[chosen])


def best_up_to(
    rows: pa.Table,
    day: date | Mapping[str, date],
    k: int = 10,
    half_life_days: float | None = None,
) -> pa.Table:
    """Each question's best `k` stories up to `day`, by question and then best first.

    `day` is one day for all, or one for each question id; a question that it lacks gets no rows.
    A story is its earliest copy's row, with its best copy's `score`: the logistic of the rerank
    score if all the question's rows so far have one, and else `bm25_share`. With `half_life_days`,
    a score halves for each such span between its article's day and `day`.
    """
    if half_life_days is not None and not half_life_days > 0:
        raise AutocastError(f"The half-life must be above 0 days, not {half_life_days}.")
    ages = _last_days(rows, day) - _day_numbers(rows["day"])
    if not (in_time := ages >= 0).all():
        rows, ages = rows.filter(in_time), ages[in_time]
    questions = _question_numbers(rows)
    # Logarithms, so that old scores do not underflow into ties.
    with np.errstate(divide="ignore"):
        scores = np.where(
            _all_reranked(rows, questions),
            -np.logaddexp(0, -_floats(rows["rerank_score"])),
            np.log(_floats(rows["bm25_share"])),
        )
    if half_life_days is not None:
        scores -= ages * np.log(2) / half_life_days
    ranks = rows["rank"].to_numpy()
    order = np.lexsort((ranks, -ages, -scores, questions))
    arrival = (-ages << 16 | ranks)[order]
    signatures = signature_matrix(rows["signature"])[order]
    best, earliest = best_stories(questions[order], signatures, arrival, k)
    return rows.take(order[earliest]).append_column("score", pa.array(np.exp(scores[order[best]])))


def best_stories(
    groups: Indexes, signatures: Signatures, arrival: NDArray[np.int64], k: int
) -> tuple[Indexes, Indexes]:
    """The positions of the best and of the earliest copy of each group's first `k` stories.

    Rows come sorted by group and then best first, and so do the stories.
    """
    left = np.arange(len(groups))
    best, earliest = [left[:0]], [left[:0]]
    while len(left) and len(best) <= k:
        starts = _run_starts(groups[left])
        leaders = np.repeat(left[starts], np.diff(starts, append=len(left)))
        in_story = left == leaders
        for start in range(0, len(left), _ROWS_COMPARED_AT_ONCE):
            part = slice(start, start + _ROWS_COMPARED_AT_ONCE)
            in_story[part] |= are_copies(
                signatures.take(left[part], axis=0), signatures.take(leaders[part], axis=0)
            )
        copies = left[in_story]
        copies = copies[np.lexsort((arrival[copies], groups[copies]))]
        best.append(left[starts])
        earliest.append(copies[_run_starts(groups[copies])])
        left = left[~in_story]
    order = np.argsort(np.concatenate(best))
    return np.concatenate(best)[order], np.concatenate(earliest)[order]


def signature_matrix(signatures: pa.Array | pa.ChunkedArray) -> Signatures:
    """One row of bytes for each signature. A null becomes zeros, which are a copy of nothing."""
    filled = pc.fill_null(signatures, "\0" * SIGNATURE_LENGTH).cast(pa.binary(SIGNATURE_LENGTH))
    whole = filled.combine_chunks() if isinstance(filled, pa.ChunkedArray) else filled
    flat = np.frombuffer(whole.buffers()[1] or b"", np.uint8)[whole.offset * SIGNATURE_LENGTH :]
    return flat[: len(whole) * SIGNATURE_LENGTH].reshape(-1, SIGNATURE_LENGTH)


def are_copies(left: Signatures, right: Signatures) -> NDArray[np.bool_]:
    """Whether texts are near-copies, for arrays of signatures that broadcast together."""
    # Counting bits in words is several times quicker than summing along a short axis.
    counts = np.bitwise_count((left == right).view(np.uint64))
    agreement = sum(counts[..., word] for word in range(SIGNATURE_LENGTH // 8))
    return np.asarray((agreement >= _AGREEMENT_OF_COPIES) & (left[..., 0] != 0))


def _run_starts(values: NDArray[np.integer]) -> Indexes:
    return np.flatnonzero(np.diff(values, prepend=values[:1] - 1))


def _question_numbers(rows: pa.Table) -> Indexes:
    ids = pc.unique(rows["question_id"]).sort()
    return np.asarray(pc.index_in(rows["question_id"], ids).to_numpy(), np.intp)


def _day_numbers(days: pa.Array | pa.ChunkedArray) -> NDArray[np.int64]:
    """Days since 1970. A null counts as earlier than every day."""
    return np.asarray(pc.fill_null(days.cast(pa.int32()), -(2**31)).to_numpy(), np.int64)


def _last_days(rows: pa.Table, day: date | Mapping[str, date]) -> NDArray[np.int64]:
    if isinstance(day, date):
        return _day_numbers(pa.array([day], pa.date32()))
    positions = pc.index_in(rows["question_id"], pa.array(list(day), pa.string()))
    return _day_numbers(pa.array(list(day.values()), pa.date32()).take(positions))


def _floats(column: pa.ChunkedArray) -> NDArray[np.float64]:
    return np.asarray(pc.fill_null(column, 0).to_numpy(), np.float64)


def _all_reranked(rows: pa.Table, groups: Indexes) -> NDArray[np.bool_]:
    """For each row, whether its whole group has rerank scores. The two scales must never mix."""
    missing = np.bincount(groups, rows["rerank_score"].is_null().to_numpy())
    return np.asarray(missing[groups] == 0)
