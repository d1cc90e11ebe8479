"""Moves every family's estimates towards their maximum, on the latest draws of the hidden values."""

from typing import Any

import numpy as np

from obn_dist.arrays import Flags, Floats, Ints
from obn_dist.kernels.cells import level_of_effect
from obn_dist.kernels.jit import inner, kernel, signed
from obn_dist.kernels.workspace import Workspace

Arrays = tuple[Ints, Floats, Floats, Floats]
"""The first levels, thresholds, effects and slopes of `posterior.Equations`, with a slope for each row of values."""


@inner
def _exchange(work: Workspace, child: int, parents: Ints, arrays: Arrays, own: Floats, store: int) -> int:
    """Between a family's row of the network's arrays and the fit's own layout. Returns the number of parameters."""
    (first_level, thresholds, effects, slopes), at = arrays, work.levels[child] - 1
    for level in range(at):
        own[level] = thresholds[child, level] = own[level] if store else thresholds[child, level]
    for parent in parents:
        for effect in range(work.terms[parent]):
            if work.value_row[parent] < 0:
                place = first_level[parent] + level_of_effect(effect, work.commonest[parent])
                own[at] = effects[child, place] = own[at] if store else effects[child, place]
            else:
                place = work.value_row[parent] + effect
                own[at] = slopes[child, place] = own[at] if store else slopes[child, place]
            at += 1
    return at


@kernel
def refit(work: Workspace, deviance: Any, arrows: Flags, arrays: Arrays, cold: Flags, deviances: Floats) -> None:
    """One Newton step for each family, or a whole fit for the `cold` ones. `arrows` is [child, parent]."""
    parents, start = np.zeros(arrows.shape[1], np.int64), np.zeros(len(work.estimates))
    for child in range(len(deviances)):
        count = 0
        for node in range(len(parents)):
            parents[count] = node
            count += arrows[child, node]
        if not (count or cold[child] or work.stretched[child]) and work.value_row[child] >= 0:
            continue  # A continuous covariate's many thresholds are dear, and nothing moves them.
        size = _exchange(work, child, parents[:count], arrays, start, signed(0))
        # A single step is not checked against the likelihood, so it is not trusted where there are several maxima.
        sound = work.concave and not cold[child]
        if sound:
            deviances[child] = deviance(work, child, parents[:count], child, start[:size], np.inf)
            sound = deviances[child] < 1e20
            for level in range(1, work.levels[child] - 1):
                sound &= work.estimates[level] > work.estimates[level - 1]
        if not sound:
            deviances[child] = deviance(work, child, parents[:count], child, start[:0], np.inf)
        _exchange(work, child, parents[:count], arrays, work.estimates, signed(1))


@kernel
def forget_products(work: Workspace) -> None:
    """The hidden values have changed, and with them their products with everything."""
    for dummy in range(work.first_dummy[len(work.codes)], len(work.products)):
        work.products[dummy, dummy] = 0.0
