"""Whether an edge's sign tells its story: not if the effect turns back, or if the cause has no order."""

import numpy as np

from obn_dist.arrays import Floats
from obn_dist.kernels.links import rough_quantiles
from obn_dist.survey.items import Item, describe_level

UNSIGNED = "{} has no order, so the weight has no sign."
_LEAST_TURN = 0.1
"""In standard deviations of the latent response. A long survey would otherwise flag every wobble."""
_TURN_ERRORS = 3.0
_CURVE_SHARE = 1 / 8
"""A point of a smooth curve is known about as well as a level with this share of the respondents."""


def has_sign(cause: Item) -> bool:
    return cause.ordered or len(cause.levels) == 2


def information(shares: Floats) -> float:
    """What one answer with these shares of its levels tells of the mean of a standard normal response."""
    shares = shares[shares > 0]
    densities = np.exp(-(rough_quantiles("probit", shares.cumsum()[:-1]) ** 2) / 2) / np.sqrt(2 * np.pi)
    return max(float((np.diff([0, *densities, 0]) ** 2 / shares).sum()), 1e-9)


def describe_shape(cause: Item, outcome: str, effects: Floats, precisions: Floats) -> str:
    """Nothing, if the effect is monotone but for chance.

    For each level of the cause, `effects` is standardised and `precisions` is its respondents times their information.
    """
    if not has_sign(cause):
        return UNSIGNED.format(cause.name)
    if cause.continuous:
        below = (precisions.cumsum() - precisions / 2) / precisions.sum()
        precisions = np.where(abs(below - 0.5) < 0.45, _CURVE_SHARE * precisions.sum(), 0) * (precisions > 0)
    given = np.flatnonzero(precisions)
    values, variances = effects[given], 1 / precisions[given]
    least, found = np.maximum(_TURN_ERRORS * np.sqrt(variances + variances[:, None]), _LEAST_TURN), []
    for sign, word in ((1, "higher"), (-1, "lower")):
        beyond = sign * (values[:, None] - values) > least
        turning = np.flatnonzero(np.tril(beyond).any(axis=1) & np.triu(beyond).any(axis=1))
        if len(turning):
            at = given[turning[(sign * values[turning]).argmax()]]
            found.append(f"{word} where {cause.name} is {describe_level(cause.levels[at], cause.labels[at])}")
    return f"{outcome} is {' and '.join(found)} than on either side." if found else ""
