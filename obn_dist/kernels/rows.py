"""A weighted sample reduced to its distinct rows and the levels that they use."""

from typing import Any, NamedTuple

import numpy as np

from obn_dist.arrays import Codes, Floats, Ints
from obn_dist.kernels.elementary import mix
from obn_dist.kernels.jit import frozen, inner, kernel, signed

PADDING = 64
"""Rows come in multiples of this, so that vector loops have no remainder. The extra rows weigh nothing."""


class Rows(NamedTuple):
    distinct: int
    codes: Any
    """Items by padded rows, as uint8 positions among the levels present."""
    weights: Floats
    totals: Floats
    """Items by the survey's levels: each level's weight, zero where it is absent."""


@kernel
def _merge_duplicates(codes: Codes, weights: Floats, first_rows: Ints, merged: Floats) -> int:
    items, rows = codes.shape
    hashes = np.zeros(rows, np.int64)
    for item in range(items):
        for row in range(rows):
            hashes[row] = mix(hashes[row] + codes[item, row])
    mask = 1
    while mask < 2 * rows:
        mask = 2 * mask + 1
    seen = np.zeros(mask + 1, np.int64)
    count = 0
    for row in range(rows):
        if weights[row] > 0:
            place = hashes[row] & mask
            while seen[place] and hashes[first_rows[seen[place] - 1]] != hashes[row]:
                place = (place + 1) & mask
            if not seen[place]:
                first_rows[count] = row
                count += 1
                seen[place] = count
            merged[seen[place] - 1] += weights[row]
    return count


@kernel
def _recode(codes: Codes, first_rows: Ints, weights: Floats, recoded: Any, totals: Floats) -> None:
    positions = np.zeros(totals.shape[1], np.int64)
    for item in range(len(codes)):
        for row in range(len(first_rows)):
            recoded[item, row] = codes[item, first_rows[row]]
            totals[item, recoded[item, row]] += weights[row]
        for level in range(1, len(positions)):
            positions[level] = positions[level - 1] + (totals[item, level - 1] > 0)
        for row in range(len(first_rows)):
            recoded[item, row] = positions[recoded[item, row]]


def distinct_rows(codes: Codes, weights: Floats, levels: Ints, merge: bool = True) -> Rows:
    """Without `merge` the rows stay as they are, and all must have weight."""
    codes = frozen(np.asarray(codes, dtype=np.int8))
    if codes.min(initial=0) < 0:
        raise ValueError("A sample with gaps cannot be scored.")
    first_rows, merged = np.empty(len(weights), np.int64), np.zeros(len(weights) + PADDING)
    if merge:
        count = _merge_duplicates(codes, frozen(np.asarray(weights, dtype=np.float64)), first_rows, merged)
    else:
        count, first_rows, merged[: len(weights)] = len(weights), np.arange(len(weights)), weights
    padded = -(-count // PADDING) * PADDING
    recoded, totals = np.zeros((len(codes), padded), np.uint8), np.zeros((len(codes), max(levels)))
    _recode(codes, first_rows[:count], merged, recoded, totals)
    return Rows(count, recoded, merged[:padded], totals)


@inner
def append_digit(keys: Any, codes: Any, levels: int, count: int) -> None:
    """Extend each row's mixed-radix key by one item."""
    for row in range(count):
        keys[row] = keys[row] * np.uint32(levels) + codes[row]


@inner
def number_keys(keys: Any, count: int, numbers: Any, examples: Any) -> int:
    """Replace keys by 0, 1, 2... in order of appearance, and note one row of each. Returns how many.

    `numbers` has a place for every possible key, and is all zero before and after.
    """
    distinct = np.uint32(0)
    for row in range(count):
        # Written without a branch, which would be mispredicted at every other row.
        number = numbers[keys[row]]
        distinct = np.uint32(distinct + (number == 0))
        number = distinct if number == 0 else number
        numbers[keys[row]] = number
        examples[np.uint32(number - 1)] = row
    for number in range(distinct):
        examples[count + number] = keys[examples[number]]
    for row in range(count):
        keys[row] = numbers[keys[row]] - 1
    for number in range(distinct):
        numbers[examples[count + number]] = 0
    return signed(distinct)
