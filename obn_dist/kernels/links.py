"""The links, and a row's terms of the log-likelihood.

A row at level y has probability F(upper) - F(lower), where upper = threshold[y] - eta and
lower = threshold[y - 1] - eta. Each link returns F, 1 - F, the density and the density's slope,
with both tails accurate in relative terms.
"""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba import types

from obn_dist.arrays import Floats
from obn_dist.kernels.elementary import atan, clamp, exp, exp_and_expm1, interpolate, log, polynomial
from obn_dist.kernels.jit import by_address, frozen, inline, kernel

FAR = 1e15
"""Stands for an infinite threshold or effect. Every link is exactly 0 or 1 at a tenth of it."""

OUTER_BOUND = FAR * 1e6
"""The thresholds outside a scale, which stay infinite under any sum of infinite effects."""

IMPOSSIBLE = -1e30
"""The log-probability of a row that the estimates rule out."""

Tails = tuple[float, float, float, float]

_NORMAL_END = 37.0
_MILLS_SCALE = 4.0


def _mills_ratio_factor(u: float) -> float:
    t = (u + 1) / 2
    x = _MILLS_SCALE / t - _MILLS_SCALE
    return math.erfc(x / math.sqrt(2)) / 2 * math.exp(x * x / 2) / t


_MILLS = interpolate(_mills_ratio_factor, 2 * _MILLS_SCALE / (_MILLS_SCALE + _NORMAL_END) - 1, 1.0, 18)


@inline
def _symmetric(x: float, tail: float, density: float, slope: float) -> Tails:
    return (tail if x < 0 else 1 - tail), (1 - tail if x < 0 else tail), density, slope


@inline
def _probit(x: float) -> Tails:
    size = clamp(abs(x), 0.0, _NORMAL_END)
    bell = exp(-0.5 * size * size)
    bell = bell if size < _NORMAL_END else 0.0
    t = _MILLS_SCALE / (_MILLS_SCALE + size)
    density = bell * (1 / math.sqrt(2 * math.pi))
    return _symmetric(x, bell * (t * polynomial(_MILLS, 2 * t - 1)), density, -x * density)


@inline
def _logit(x: float) -> Tails:
    size = clamp(abs(x), 0.0, 600.0)
    odds = exp(-size)
    tail = (odds if size < 600 else 0.0) / (1 + odds)
    density = tail * (1 - tail)
    return _symmetric(x, tail, density, density * (1 - 2 * tail if x < 0 else 2 * tail - 1))


@inline
def _cloglog(x: float) -> Tails:
    hazard = exp(clamp(x, -600.0, 6.5))
    hazard = hazard if x > -600 else 0.0
    above, minus_below = exp_and_expm1(-hazard)
    above = above if x < 6.5 else 0.0
    return -minus_below, above, hazard * above, hazard * above * (1 - hazard)


@inline
def _loglog(x: float) -> Tails:
    below, above, density, slope = _cloglog(-x)
    return above, below, density, -slope


@inline
def _cauchit(x: float) -> Tails:
    size = abs(x)
    inside = 1.0 if size < FAR / 10 else 0.0
    angle = atan(size if size < 1 else 1 / size) * (1 / math.pi)
    spread = inside / (1 + x * x)
    density = spread * (1 / math.pi)
    return _symmetric(x, inside * (0.5 - angle if size < 1 else angle), density, -2 * x * spread * density)


@inline
def normal_cdf(x: float) -> float:
    return _probit(x)[0]


@inline
def _sum_terms(tails: Any, count: int, rows: Floats, terms: Floats) -> float:
    """The log-likelihood of `count` rows.

    `rows` holds UPPER, LOWER and WEIGHT, and receives PROBABILITY and MIXED, the information between the two
    bounds. `terms` receives four values a row: the gradient by the upper bound, minus that by the lower,
    and each bound's information with a shift of both.
    """
    total = 0.0
    # The mask shows LLVM that no index can be negative.
    for row in range(count & (2 * CHUNK - 1)):
        upper, lower, weight = rows[UPPER + row], rows[LOWER + row], rows[WEIGHT + row]
        below_upper, above_upper, density_upper, slope_upper = tails(upper)
        below_lower, above_lower, density_lower, slope_lower = tails(lower)
        # Subtract upper tails where both distribution functions would round to one.
        probability = above_lower - above_upper if lower > 0 else below_upper - below_lower
        rows[PROBABILITY + row] = probability
        possible = probability > 1e-290
        probability = probability if possible else 1.0
        logarithm = log(probability)
        total += weight * (logarithm if possible else IMPOSSIBLE)
        inverse = 1 / probability
        at_upper, at_lower = density_upper * inverse, density_lower * inverse
        rows[MIXED + row] = -weight * at_upper * at_lower
        terms[4 * row] = weight * at_upper
        terms[4 * row + 1] = weight * at_lower
        terms[4 * row + 2] = weight * (at_upper * (at_upper - at_lower) - slope_upper * inverse)
        terms[4 * row + 3] = weight * (at_lower * (at_lower - at_upper) + slope_lower * inverse)
    return total


CHUNK = 512
"""Rows per call, few enough to stay in the first-level cache."""

# The sections of `rows`. The gaps between them keep them off the same cache sets.
UPPER, LOWER, WEIGHT, PROBABILITY, MIXED, ROWS_SIZE = range(0, 6 * (CHUNK + 24), CHUNK + 24)


def _probit_terms(count: int, rows: Floats, terms: Floats) -> float:
    return _sum_terms(_probit, count, rows, terms)


def _logit_terms(count: int, rows: Floats, terms: Floats) -> float:
    return _sum_terms(_logit, count, rows, terms)


def _loglog_terms(count: int, rows: Floats, terms: Floats) -> float:
    return _sum_terms(_loglog, count, rows, terms)


def _cloglog_terms(count: int, rows: Floats, terms: Floats) -> float:
    return _sum_terms(_cloglog, count, rows, terms)


def _cauchit_terms(count: int, rows: Floats, terms: Floats) -> float:
    return _sum_terms(_cauchit, count, rows, terms)


class Link(NamedTuple):
    terms: Any
    concave: bool
    """Whether the log-likelihood has one maximum, so that a fit may start anywhere."""
    slack: tuple[float, float, float]
    """(a, b, c): a likelihood ratio stays below S (1 + a + b sqrt(S / n)) + c, for its screening statistic S."""


LINKS = {
    "probit": Link(_probit_terms, True, (0.05, 1.0, 2.0)),
    "logit": Link(_logit_terms, True, (0.05, 0.75, 2.0)),
    "loglog": Link(_loglog_terms, True, (0.2, 1.5, 6.0)),
    "cloglog": Link(_cloglog_terms, True, (0.2, 1.5, 6.0)),
    "cauchit": Link(_cauchit_terms, False, (0.5, 4.0, 8.0)),
}


@cache
def link_terms(link: str) -> Any:
    return by_address(LINKS[link].terms, types.float64(types.int64, types.float64[::1], types.float64[::1]))


@kernel
def _fill_terms(terms_of: Any, lower: Floats, upper: Floats, out: Floats) -> None:
    rows, terms = np.ones(ROWS_SIZE), np.zeros(4 * CHUNK)
    for start in range(0, len(lower), CHUNK):
        count = min(CHUNK, len(lower) - start)
        for row in range(count):
            rows[LOWER + row] = clamp(lower[start + row], -FAR, FAR)
            rows[UPPER + row] = clamp(upper[start + row], -FAR, FAR)
        terms_of(count, rows, terms)
        for row in range(count):
            out[0, start + row] = max(rows[PROBABILITY + row], 0.0)
            for term in range(len(out) - 2):
                out[1 + term, start + row] = terms[4 * row + term]
            if len(out) > 1:
                out[5, start + row] = rows[MIXED + row]


def row_terms(link: str, lower: Floats, upper: Floats, derivatives: bool = True) -> Floats:
    """The probability between two bounds, which may be infinite; then `_sum_terms`' four terms, and MIXED."""
    out = np.empty((6 if derivatives else 1, lower.size))
    _fill_terms(link_terms(link), frozen(lower.ravel()), frozen(upper.ravel()), out)
    return out.reshape(len(out), *lower.shape)


def level_probabilities(link: str, thresholds: Floats, eta: Floats) -> Floats:
    """Rows by levels. Thresholds may be infinite."""
    bounds = np.concatenate([[-np.inf], thresholds, [np.inf]]) - np.asarray(eta)[:, None]
    return row_terms(link, bounds[:, :-1], bounds[:, 1:], derivatives=False)[0]


@cache
def _quantile_table(link: str) -> tuple[Floats, Floats]:
    grid = np.sinh(np.linspace(-16, 16, 4001))
    shares, first = np.unique(level_probabilities(link, np.zeros(1), -grid)[:, 0], return_index=True)
    return shares, grid[first]


def rough_quantiles(link: str, shares: Floats) -> Floats:
    """The inverse of the link to about four digits, to start a fit from."""
    return np.interp(shares, *_quantile_table(link))
