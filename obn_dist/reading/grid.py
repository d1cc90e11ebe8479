"""The grid of values on which a continuous column stands."""

import math

import numpy as np

from obn_dist.reading.off_scale import Counts
from obn_dist.reading.table import MOST_LEVELS

_WILD = 5
"""Times the width of the middle 98%."""


def grid(counts: Counts) -> dict[float, tuple[float, ...]]:
    """Rising, each with the values that it stands for: itself if there are few, else a quantile cell of that mean."""
    values = sorted(counts)
    if len(values) <= MOST_LEVELS:
        return {value: (value,) for value in values}
    numbers, sizes = np.array(values, float), np.array([counts[value] for value in values])
    cells = (MOST_LEVELS * (sizes.cumsum() - sizes / 2) / sizes.sum()).astype(int)
    starts = np.flatnonzero(np.diff(cells, prepend=-1))
    means = np.add.reduceat(numbers * sizes, starts) / np.add.reduceat(sizes, starts)
    # A tenth of the usual step, and never so coarse that neighbours meet.
    steps = np.diff(means)
    digits = math.ceil(-math.log10(min(np.median(steps) / 10, steps.min() / 2)))
    if all(isinstance(value, int) for value in values):
        digits = max(digits, 0)
    rounded = (round(mean, digits) for mean in means.tolist())
    return {
        int(mean) if mean % 1 == 0 else mean: tuple(values[start:end])
        for mean, start, end in zip(rounded, starts, [*starts[1:], len(values)], strict=True)
    }


def wild_values(counts: Counts) -> list[float]:
    """Those so far from the rest that they may be slips, as an age of 1987 is."""
    values = sorted(counts)
    shares = np.cumsum([counts[value] for value in values]) / sum(counts.values())
    low, high = (values[min(max(at, 1), len(values) - 2)] for at in np.searchsorted(shares, [0.01, 0.99]))
    return [value for value in values if low < high and max(low - value, value - high) > _WILD * (high - low)]
