"""The rival of an edge x -> y: a bivariate ordered probit, in which y sees x's latent value but not its answer."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from obn_dist.arrays import Floats, Ints
from obn_dist.kernels.bivariate_probit import END, RHO, SLOPE, X_EFFECT, Y_EFFECT, log_likelihood, newton_step
from obn_dist.kernels.links import rough_quantiles
from obn_dist.kernels.rows import Rows
from obn_dist.model.families import Estimates, Family

_Layout = tuple[NDArray[np.uint32], Floats, NDArray[np.uint32], Floats]
"""The kernel's slots, factors, kinds and weights."""

_MOST_CORRELATION = 0.995
_MOST_EVALUATIONS = 60
_LAST_GAIN = 0.2
"""A Newton step that promises no more is not taken, but credited: the promise is then nearly exact."""


class Rival(NamedTuple):
    log_likelihood: float
    links: int
    """The parameters that join x and y: the correlation, the slope where it is identified, and the bend."""


def fit_rivals(rows: Rows, x: Family, y: Family, x_fit: Estimates, y_fit: Estimates) -> tuple[Rival, Rival]:
    """The straight rival, and one in which y may also lie higher or lower at both ends of x.

    The fits, to start from, are probit regressions of x in its family, and of y in its own with x as the last parent.
    """
    codes, weights = rows.codes[:, : rows.distinct], rows.weights[: rows.distinct]
    *y_effects, edge = y_fit.effects

    # Read the edge's effects as a line in x's latent value, whose mean and spread give the rest.
    eta = x_fit.predictor(rows, x)
    shift, shares = edge[codes[x.child]], weights / weights.sum()
    latent = eta + _mean_errors(x_fit.bounds(rows, x), codes[x.child])
    centred = latent - shares @ latent
    line = np.clip((shares * centred) @ shift / (shares @ centred**2), -5, 5)
    scale = np.sqrt(1 + line**2 * (shares @ (latent - eta) ** 2))
    rho, intercept = np.clip(line / scale, -0.95, 0.95), shares @ (shift - line * latent)
    y_slopes = y_fit.slopes.copy()
    if y.stretches is not None:
        y_slopes[-1] -= intercept

    def block(kind: int, start: Floats, places: Ints | int = 0, factors: Floats | None = None) -> _Block:
        return _Block([kind], start, [places], 1.0 if factors is None else factors)

    def thresholds(family: Family, first: int, start: Floats) -> _Block:
        own = block(first, _with_ends(start), factors=family.stretches)
        return own._replace(kinds=[first, first + 1], places=[codes[family.child], codes[family.child] + 1])

    def predictor(family: Family, kind: int, effects: list[Floats], slopes: Floats) -> list[_Block]:
        return [
            *(block(kind, own, codes[parent]) for parent, own in zip(family.parents, effects, strict=True)),
            *(block(kind, own, factors=term) for term, own in zip(family.terms, slopes[:, None], strict=True)),
        ]

    of_x = predictor(x, X_EFFECT, x_fit.effects, x_fit.slopes)
    blocks = [
        thresholds(x, 0, x_fit.thresholds),
        thresholds(y, 2, (y_fit.thresholds - intercept) / scale),
        _Block([RHO, SLOPE], np.array([rho, line / scale]), [0, 1], 1.0),
        *of_x,
        *predictor(y, Y_EFFECT, [own / scale for own in y_effects], y_slopes / scale),
        block(Y_EFFECT, np.zeros(1), factors=_bend(codes[x.child], shares)),
    ]
    starts = np.cumsum([0, *(len(own.start) for own in blocks)])
    y_at, rho_at, bend_at = starts[1], starts[2], starts[-2]
    references = [*starts[3:][: len(x.parents)], *starts[3 + len(of_x) :][: len(y.parents)]]
    has_slope = not set(x.parents) <= set(y.parents) or any(
        not any(np.array_equal(own, other) for other in y.values) for own in x.values
    )
    held = [0, y_at - 1, y_at, rho_at - 1, *references, *([] if has_slope else [rho_at + 1])]

    layout, theta = _lay_out(blocks, starts, weights), np.concatenate([own.start for own in blocks])
    maximum, theta = _maximise(layout, theta, [*held, bend_at], y_at, rho_at)
    straight = Rival(maximum, 1 + has_slope)
    if len(edge) == 2:
        return straight, straight
    return straight, Rival(max(maximum, _maximise(layout, theta, held, y_at, rho_at)[0]), straight.links + 1)


class _Block(NamedTuple):
    """Consecutive parameters, of which each row uses one for each of `kinds`."""

    kinds: list[int]
    start: Floats
    places: list[Ints | int]
    factors: Floats | float


def _lay_out(blocks: list[_Block], starts: Ints, weights: Floats) -> _Layout:
    kinds = np.array([kind for block in blocks for kind in block.kinds], dtype=np.uint32)
    slots, factors = np.empty((len(kinds), len(weights)), np.uint32), np.empty((len(kinds), len(weights)))
    columns = ((start, block, own) for start, block in zip(starts, blocks, strict=False) for own in block.places)
    for column, (start, block, places) in enumerate(columns):
        slots[column], factors[column] = start + places, block.factors
    return np.ascontiguousarray(slots.T), np.ascontiguousarray(factors.T), kinds, np.ascontiguousarray(weights)


def _bend(answers: Ints, shares: Floats) -> Floats:
    """The square of each answer's normal score, less the part of it that a line explains."""
    of_levels = np.bincount(answers, shares)
    scores = rough_quantiles("probit", of_levels.cumsum() - of_levels / 2)[answers]
    scores -= shares @ scores
    return scores**2 - shares @ scores**2 - scores * (shares @ scores**3) / (shares @ scores**2)


def _with_ends(thresholds: Floats) -> Floats:
    return np.concatenate([[-100 * END], thresholds, [100 * END]])


def _mean_errors(bounds: Floats, answers: Ints) -> Floats:
    """Roughly E(error | answer): the middle of the answer's interval, drawn towards zero."""
    lower, upper = (bounds[np.arange(len(answers)), answers + above] for above in (0, 1))
    return (np.maximum(lower, np.minimum(upper, 0.3) - 1.7) + np.minimum(upper, np.maximum(lower, -0.3) + 1.7)) / 2


def _maximise(layout: _Layout, theta: Floats, held: list[int], y_at: int, rho_at: int) -> tuple[float, Floats]:
    best, base, step = -np.inf, theta, np.zeros(len(theta))
    for _ in range(_MOST_EVALUATIONS):
        theta = base + step
        gradient, information = np.zeros(len(theta)), np.zeros((len(theta) + 1, len(theta)))
        ascending = (np.diff(theta[:y_at]) > 0).all() and (np.diff(theta[y_at:rho_at]) > 0).all()
        theta[rho_at] = np.clip(theta[rho_at], -_MOST_CORRELATION, _MOST_CORRELATION)
        nodes = _quadrature(theta[rho_at])
        value = log_likelihood(*layout, theta, nodes, gradient, information) if ascending else -np.inf
        if not value > best:
            step /= 3
            continue
        at_limit = abs(theta[rho_at]) == _MOST_CORRELATION and gradient[rho_at] * theta[rho_at] > 0
        still = [*held, rho_at] if at_limit else held
        gradient[still] = information[still] = information[:, still] = 0
        gain = newton_step(information, gradient)
        if gain < _LAST_GAIN:
            return value + gain, theta
        # Rare levels have so little information that their steps would leave the quadratic's range.
        best, base, step = value, theta, gradient / max(1, np.abs(gradient).max() / 2)
    return best, base


@cache
def _legendre(count: int) -> tuple[Floats, Floats]:
    return np.polynomial.legendre.leggauss(count)


def _quadrature(rho: float) -> Floats:
    """Weights, and the coefficients of hk and h^2 + k^2. The node counts are those of Genz (2004), but the last."""
    points, weights = _legendre(6 if abs(rho) < 0.3 else 12 if abs(rho) < 0.75 else 20 if abs(rho) < 0.925 else 48)
    angle = np.arcsin(rho)
    sines = np.sin(angle * (points + 1) / 2)
    return np.array([weights * angle / (4 * np.pi), sines / (1 - sines**2), 0.5 / (1 - sines**2)])
