"""The first half of PC-stable: which pairs no set of their neighbours makes independent."""

from dataclasses import dataclass
from itertools import combinations, count
from math import comb
from statistics import NormalDist

import numpy as np

from obn_dist.arrays import Flags, Floats, Ints
from obn_dist.kernels.jonckheere import best_separator, z_statistic
from obn_dist.learners.rules import Rules
from obn_dist.survey.sample import Sample

ROWS_PER_SEARCH = 20_000_000
"""Sets times rows that one end of one edge may cost at one depth, since the sets grow exponentially."""
FEWEST_SETS = 100

_NOTHING = np.empty(0, np.int64)


class Tests:
    """Jonckheere-Terpstra tests on one sample. Weights count as frequencies."""

    def __init__(self, sample: Sample) -> None:
        sample = sample.drawn()
        self.data = (sample.codes, sample.weights, sample.levels)
        self.rows = len(sample.weights)

    def z(self, first: int, second: int, given: Ints = _NOTHING) -> float:
        return z_statistic(*self.data, first, second, given)


@dataclass(frozen=True, eq=False)
class Skeleton:
    joined: Flags
    separators: dict[tuple[int, int], Ints]
    """For each pair, lower position first, the set that gave its least |z|."""
    support: Floats
    """Each pair's least |z|."""
    cut_short: int
    """The number of edges whose ends had too many neighbours to try every set."""


def find_skeleton(tests: Tests, rules: Rules, alpha: float) -> Skeleton:
    items = len(rules.allowed)
    critical = -NormalDist().inv_cdf(alpha / 2)
    marginal = np.zeros((items, items))
    separators = dict.fromkeys(combinations(range(items), 2), _NOTHING)
    for first, second in separators:
        marginal[first, second] = marginal[second, first] = abs(tests.z(first, second))
    support = marginal.copy()
    required, possible = rules.required | rules.required.T, rules.allowed | rules.allowed.T
    partly_tested = np.zeros_like(required)
    budget = max(ROWS_PER_SEARCH // tests.rows, FEWEST_SETS)

    for depth in count(1):
        # Neighbours change only between depths, which is what makes the skeleton order-independent.
        joined = ((support >= critical) & possible) | required
        degrees = joined.sum(axis=1)
        if degrees.max() < depth:
            break
        widest = next((size for size in range(depth, items) if comb(size + 1, depth) > budget), items)
        neighbours = [np.flatnonzero(row) for row in joined]
        # Forbidden pairs are tested too: their separating sets decide on colliders.
        for first, second in np.argwhere(np.triu((support >= critical) & ~required)).tolist():
            # An item tied closely to both ends is the likeliest to separate them.
            remoteness = -marginal[first] * marginal[second]
            tried = np.zeros(items, dtype=bool)
            for end, other in ((first, second), (second, first)):
                if degrees[end] < depth or support[first, second] < critical:
                    continue
                candidates = neighbours[end][neighbours[end] != other]
                partly_tested[first, second] |= len(candidates) > widest
                candidates = candidates[remoteness[candidates].argsort(kind="stable")[:widest]]
                given = np.empty(depth, np.int64)
                z = best_separator(*tests.data, first, second, candidates, tried, critical, given)
                if z < support[first, second]:
                    support[first, second] = support[second, first] = z
                    separators[first, second] = given
                tried[candidates] = True
    return Skeleton(joined, separators, support, int((partly_tested & joined).sum()))
