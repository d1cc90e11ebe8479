"""What a row of answers says of its hidden values, and its likelihood once they and its gaps are integrated out."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from obn_dist.arrays import GAP, Codes, Flags, Floats, Ints
from obn_dist.graph import reach
from obn_dist.kernels.links import FAR, link_terms, rough_quantiles
from obn_dist.kernels.posterior import QUANTILE_BITS, Equations, visit_respondents
from obn_dist.model.network import Network

NEWTON_STEPS = 5
"""Enough to reach the mode from zero."""


@cache
def quantiles(link: str) -> Floats:
    shares = (np.arange(2**QUANTILE_BITS) + 0.5) / 2**QUANTILE_BITS
    return np.array([rough_quantiles("probit", shares), rough_quantiles(link, shares)])


def blank_equations(link: str, levels: Sequence[int] | Ints, hidden: int, further_slopes: int = 0) -> Equations:
    items, first_level = len(levels), np.concatenate([[0], np.cumsum(levels)])
    return Equations(
        order=np.arange(items),
        arrows=np.zeros((items + hidden, items + hidden), dtype=bool),
        first_level=first_level,
        thresholds=np.zeros((items, max(levels))),
        centres=np.zeros(items),
        effects=np.zeros((items + hidden, first_level[-1])),
        slopes=np.zeros((items, hidden + further_slopes)),
        stretched=np.zeros(items, dtype=bool),
        style=0.0,
        precision=np.eye(hidden),
        link_terms=link_terms(link),
        quantiles=quantiles(link),
    )


def equations_of(network: Network) -> Equations:
    items, hidden = len(network.items), network.hidden
    model = blank_equations(network.link, network.levels, len(hidden.nodes) if hidden else 0)
    model.order[:] = reach([list(own.effects) for own in network.regressions], range(items))
    for child, own in enumerate(network.regressions):
        model.thresholds[child, : len(own.thresholds)] = own.thresholds.clip(-FAR, FAR)
        model.centres[child], model.stretched[child] = own.centre, own.stretch is not None
    given = [
        *(own.finite_effects for own in network.regressions),
        *(map(hidden.effects_on, hidden.nodes) if hidden else ()),
    ]
    for child, parents in enumerate(given):
        for parent, effects in parents.items():
            model.arrows[child, parent] = True
            model.effects[child, model.first_level[parent] : model.first_level[parent + 1]] = effects
    if not hidden:
        return model
    return model._replace(
        slopes=network.slopes, style=float(hidden.style), precision=np.linalg.inv(hidden.unexplained).astype(float)
    )


class Integrals(NamedTuple):
    log_likelihoods: Floats
    means: Floats
    """Hidden values by rows."""
    deviations: Floats


def integrate(
    model: Equations, codes: Codes, gaps: Flags, seeds: Ints, draws: int, modes: Floats | None = None
) -> Integrals:
    """By importance sampling. `codes` are unsigned, and `modes` are those of a model close to this one."""
    hidden, steps = len(model.precision), NEWTON_STEPS if modes is None else 2
    draws = draws if hidden or gaps.any() else 1
    modes = np.zeros((hidden, len(seeds))) if modes is None else modes
    sums = np.zeros((1 + 2 * hidden, len(seeds)))
    visit_respondents(model, codes, gaps, seeds, modes, steps, sums, False, draws)
    means, squares = sums[1 : 1 + hidden], sums[1 + hidden :]
    constant = np.linalg.slogdet(model.precision)[1] / 2 - np.log(draws)
    return Integrals(sums[0] + constant, means, np.sqrt(np.maximum(squares - means**2, 0)))


def unsigned_codes(codes: Codes) -> tuple[Codes, Flags]:
    """A copy in the kernels' type, and where the gaps are."""
    return np.ascontiguousarray(np.maximum(codes, 0), dtype=np.uint8), np.ascontiguousarray(codes == GAP)


def integrate_rows(network: Network, codes: Codes, draws: int) -> Integrals:
    """A row's random numbers follow from its answers, so its result does not depend on the other rows."""
    mixers = np.random.default_rng(0).integers(2**62, size=len(codes))
    seeds = sum(
        (mixer * answers for mixer, answers in zip(mixers, codes, strict=True)), np.zeros(codes.shape[1], np.int64)
    )
    found = integrate(equations_of(network), *unsigned_codes(codes), seeds, draws)
    for item, answers in enumerate(codes):
        found.log_likelihoods[~np.append(network.present(item), True)[answers]] = -np.inf
    return found
