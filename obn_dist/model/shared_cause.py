"""The rival of an edge x -> y: a bivariate ordered probit, in which y sees x's latent value but not its answer."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from obn_dist.arrays import Floats, Ints
from obn_dist.kernels.bivariate_probit import END, X_EFFECT, Y_EFFECT, log_likelihood, newton_step
from obn_dist.kernels.regression import Fit
from obn_dist.kernels.rows import Rows

_Slots = NDArray[np.uint32]

_MOST_CORRELATION = 0.995
_MOST_EVALUATIONS = 60
_LAST_GAIN = 0.2
"""A Newton step that promises no more is not taken, but credited: the promise is then nearly exact."""


class Family(NamedTuple):
    child: int
    parents: Sequence[int]


class Rival(NamedTuple):
    log_likelihood: float
    links: int
    """The parameters that join x and y: the correlation, and the slope where it is identified."""


def fit_rival(rows: Rows, x: Family, y: Family, x_fit: Fit, y_fit: Fit) -> Rival:
    """The fits, to start from, are probit regressions of x on its parents and y on its parents and then x."""
    codes, weights = rows.codes[:, : rows.distinct], rows.weights[: rows.distinct]
    x_thresholds, x_effects = x_fit.thresholds, x_fit.effects
    y_thresholds, (*y_effects, edge) = y_fit.thresholds, y_fit.effects

    # Read the edge's effects as a line in x's latent value, whose mean and spread give the rest.
    eta = sum((effects[codes[parent]] for parent, effects in zip(x.parents, x_effects, strict=True)), 0 * weights)
    shift, shares = edge[codes[x.child]], weights / weights.sum()
    latent = eta + _mean_errors(x_thresholds, codes[x.child], eta)
    centred = latent - shares @ latent
    line = np.clip((shares * centred) @ shift / (shares @ centred**2), -5, 5)
    scale = np.sqrt(1 + line**2 * (shares @ (latent - eta) ** 2))
    rho = np.clip(line / scale, -0.95, 0.95)
    blocks = [
        _with_ends(x_thresholds),
        _with_ends((y_thresholds - shares @ (shift - line * latent)) / scale),
        np.array([rho, line / scale]),
        *x_effects,
        *(effects / scale for effects in y_effects),
    ]
    starts = np.cumsum([0, *map(len, blocks)])
    rho_at = starts[2]
    columns = [x.child, x.child, y.child, y.child, x.child, x.child, *x.parents, *y.parents]
    slots = np.ascontiguousarray(codes[columns].T, dtype=np.uint32)
    slots[:, 4:6] = 0
    slots += np.array([0, 1, starts[1], starts[1] + 1, rho_at, rho_at + 1, *starts[3:-1]], dtype=np.uint32)
    kinds = np.array([*range(X_EFFECT), *[X_EFFECT] * len(x.parents), *[Y_EFFECT] * len(y.parents)], dtype=np.uint32)

    has_slope = not set(x.parents) <= set(y.parents)
    held = [0, starts[1] - 1, starts[1], rho_at - 1, *starts[3:-1], *([] if has_slope else [rho_at + 1])]
    maximum = _maximise(slots, kinds, np.ascontiguousarray(weights), np.concatenate(blocks), held, starts[1], rho_at)
    return Rival(maximum, 1 + has_slope)


def _with_ends(thresholds: Floats) -> Floats:
    return np.concatenate([[-100 * END], thresholds, [100 * END]])


def _mean_errors(thresholds: Floats, answers: Ints, eta: Floats) -> Floats:
    """Roughly E(error | answer): the middle of the answer's interval, drawn towards zero."""
    bounds = np.concatenate([[-np.inf], thresholds, [np.inf]])
    lower, upper = bounds[:-1][answers] - eta, bounds[1:][answers] - eta
    return (np.maximum(lower, np.minimum(upper, 0.3) - 1.7) + np.minimum(upper, np.maximum(lower, -0.3) + 1.7)) / 2


def _maximise(
    slots: _Slots, kinds: _Slots, weights: Floats, theta: Floats, held: list[int], y_at: int, rho_at: int
) -> float:
    best, base, step = -np.inf, theta, np.zeros(len(theta))
    for _ in range(_MOST_EVALUATIONS):
        theta = base + step
        gradient, information = np.zeros(len(theta)), np.zeros((len(theta) + 1, len(theta)))
        ascending = (np.diff(theta[:y_at]) > 0).all() and (np.diff(theta[y_at:rho_at]) > 0).all()
        theta[rho_at] = np.clip(theta[rho_at], -_MOST_CORRELATION, _MOST_CORRELATION)
        nodes = _quadrature(theta[rho_at])
        value = log_likelihood(slots, kinds, weights, theta, nodes, gradient, information) if ascending else -np.inf
        if not value > best:
            step /= 3
            continue
        at_limit = abs(theta[rho_at]) == _MOST_CORRELATION and gradient[rho_at] * theta[rho_at] > 0
        still = [*held, rho_at] if at_limit else held
        gradient[still] = information[still] = information[:, still] = 0
        gain = newton_step(information, gradient)
        if gain < _LAST_GAIN:
            return value + gain
        # Rare levels have so little information that their steps would leave the quadratic's range.
        best, base, step = value, theta, gradient / max(1, np.abs(gradient).max() / 2)
    return best


@cache
def _legendre(count: int) -> tuple[Floats, Floats]:
    return np.polynomial.legendre.leggauss(count)


def _quadrature(rho: float) -> Floats:
    """Weights, and the coefficients of hk and h^2 + k^2. The node counts are those of Genz (2004), but the last."""
    points, weights = _legendre(6 if abs(rho) < 0.3 else 12 if abs(rho) < 0.75 else 20 if abs(rho) < 0.925 else 48)
    angle = np.arcsin(rho)
    sines = np.sin(angle * (points + 1) / 2)
    return np.array([weights * angle / (4 * np.pi), sines / (1 - sines**2), 0.5 / (1 - sines**2)])
