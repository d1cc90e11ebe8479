"""The terms by which a parent enters a regression: a smooth curve if it is continuous, and else one for each level."""

import numpy as np

from obn_dist.arrays import Floats

CURVE_TERMS = 2


def curve_basis(values: Floats, weights: Floats) -> Floats:
    """Terms by values: a line, and the bend of a natural cubic spline with knots at 10%, 50% and 90%.

    Such a spline runs straight beyond its outer knots, so a few extreme values do not shape it. The terms are
    centred, uncorrelated and of variance one. One that the values cannot support is zero.
    """
    shares = weights / weights.sum()
    low, middle, high = np.interp([0.1, 0.5, 0.9], shares.cumsum() - shares / 2, values)

    def rise(knot: float) -> Floats:
        return ((values - knot).clip(0) ** 3 - (values - high).clip(0) ** 3) / max(high - knot, 1e-300)

    basis = [np.ones(len(values))]
    for term in (values, rise(low) - rise(middle)):
        size = np.sqrt((term - term @ shares) ** 2 @ shares)
        rest = term - sum(earlier * (term * earlier @ shares) for earlier in basis)
        spread = np.sqrt(rest**2 @ shares)
        basis.append(rest / spread if spread > 1e-6 * size and len(values) > len(basis) else 0 * rest)
    return np.array(basis[1:])


def level_basis(levels: int) -> Floats:
    return np.eye(levels)[1:]
