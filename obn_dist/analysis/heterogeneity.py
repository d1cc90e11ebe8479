"""Whether groups' coefficients differ, one by one and all together, under the sampling design."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import chdtrc, chdtri, fdtrc

from obn_dist.analysis.associations import Slopes
from obn_dist.arrays import Floats
from obn_dist.survey.linearisation import GroupedDesign

_BUCKETS = 400


class Contrast(NamedTuple):
    p_values: Floats
    degrees: Floats
    """One less than the groups that inform on each coefficient."""


def _spread_of(slopes: Slopes, design: GroupedDesign) -> tuple[Floats, Floats]:
    """Groups by coefficients: the variances under the design, and the precisions that weigh the groups.

    A robust variance is noisy and is too small just when an estimate is far out, so the model's is its floor.
    """
    robust = np.array([group.variances(slopes.influence[group.rows]) for group in design.groups])
    return robust, 1 / np.maximum(robust, slopes.model_variances)


def contrast(slopes: Slopes, design: GroupedDesign, scales: Floats | None = None) -> Contrast:
    """Cochran's Q of each coefficient, with Rao and Scott's correction for groups that share clusters.

    With `scales` (groups by coefficients), a coefficient must differ as it is, times its scale, and half-way between.
    """
    robust, unscaled = _spread_of(slopes, design)
    degrees = np.maximum((unscaled > 0).sum(axis=0) - 1, 0)
    model_shares = np.where(unscaled > 0, slopes.model_variances, 0) * unscaled
    ratios = []
    for scale in [np.ones(robust.shape)] if scales is None else [scales**power for power in (0, 0.5, 1)]:
        values, precisions = slopes.values * scale, unscaled / scale**2
        total = np.maximum(precisions.sum(axis=0), 1e-300)
        q = (precisions * (values - (precisions * values).sum(axis=0) / total) ** 2).sum(axis=0)
        factors = precisions * scale
        weighed = np.vstack(
            [slopes.influence[group.rows] * own for group, own in zip(design.groups, factors, strict=True)]
        )
        shared = design.whole.variances(weighed) - (factors**2 * robust).sum(axis=0)
        expected = np.maximum(degrees - shared / total, (model_shares * (1 - precisions / total)).sum(axis=0))
        ratios.append(q / np.maximum(expected, 1e-300))
    freedom = np.where(unscaled > 0, np.c_[[group.degrees for group in design.groups]], 1e9).min(axis=0)
    p_values = fdtrc(np.maximum(degrees, 1), freedom, np.min(ratios, axis=0))
    return Contrast(np.where(degrees > 0, p_values, 1.0), degrees)


def holm(p_values: Floats) -> Floats:
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def sketching(design: GroupedDesign, rng: np.random.Generator) -> csr_array:
    """The matrix that shrinks rows of influence to a few, and keeps the coefficients' correlations.

    It adds up the design's units, with random signs.
    """
    units = design.whole.unit_of_row
    buckets, signs = rng.permutation(units.max() + 1) % _BUCKETS, rng.choice([-1.0, 1.0], units.max() + 1)
    return csr_array((signs[units], (buckets[units], np.arange(len(units)))))


def _independent_share(sketch: Floats) -> float:
    """How many independent coefficients these are worth, as a share of their number (Satterthwaite).

    Only products of different units enter, since a unit's product with itself would show correlations that are noise.
    """
    totals = sketch / np.maximum(np.linalg.norm(sketch, axis=0), 1e-300)
    products = totals @ totals.T
    own = np.diag(products)
    independent = (own.sum() ** 2 - own @ own) / max((products**2).sum() - own @ own, 1e-300)
    return float(np.clip(independent, 1, totals.shape[1])) / totals.shape[1]


def overall(found: Contrast, sketch: Floats, adjusted: Floats) -> float:
    """Simes' combination of two tests: the smallest `adjusted` p-value, which finds one large difference, and the
    sum of the statistics in `found`, which finds many small ones. `sketch` is of their influence.
    """
    largest, tested = float(adjusted.min(initial=1)), np.flatnonzero(found.degrees)
    if not len(tested):
        return largest
    share, degrees = _independent_share(sketch[:, tested]), found.degrees[tested]
    statistic = chdtri(degrees, np.maximum(found.p_values[tested], 1e-300)).sum()
    summed = float(chdtrc(share * degrees.sum(), share * statistic))
    return min(2 * min(largest, summed), max(largest, summed))
