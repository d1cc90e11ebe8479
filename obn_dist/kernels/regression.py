"""Ordinal regressions with estimates fit to show: finite, and on the survey's own levels."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from obn_dist.arrays import Codes, Flags, Floats, Ints
from obn_dist.kernels.cells import REFERENCE
from obn_dist.kernels.jit import inner, kernel
from obn_dist.kernels.newton import ordinal_deviance
from obn_dist.kernels.rows import distinct_rows
from obn_dist.kernels.triangular import backward
from obn_dist.kernels.workspace import RIDGE, Workspace, deviance_function, new_workspace

_LEAST_INFORMATION = 1e-3


class Fit(NamedTuple):
    log_likelihood: float
    """The supremum, also under separation."""
    parameters: int
    """Counted on the levels present."""
    thresholds: Floats
    effects: list[Floats]
    """Of each parent's levels: 0 for the first present, and NaN for one that the sample lacks."""
    covariance: Floats
    """Of the thresholds, then the effects. Zero unless errors were asked for."""
    separated: bool
    """Whether the data leave some estimate infinite or undetermined."""
    converged: bool
    iterations: int

    @property
    def errors(self) -> Floats:
        return np.sqrt(np.diag(self.covariance))


@inner
def _publish(
    work: Workspace, present: Flags, levels: Ints, child: int, parents: Ints, own: Floats, out: Floats
) -> None:
    """The linear map from the fit's own parameters to the published layout, with 0 for what is not finite."""
    at, first_effect, baseline = levels[child] - 1, work.child_levels - 1, 0.0
    for parent in parents:
        reference, position, first = work.pair_facts[child, parent, REFERENCE] - 1, 0, 0.0
        for level in range(levels[parent]):
            out[at + level] = 0.0
            if present[parent, level]:
                effect = 0.0 if position == reference else own[first_effect + position - (position > reference)]
                first = first if position else effect
                out[at + level] = effect - first
                position += 1
        at, first_effect, baseline = at + levels[parent], first_effect + position - 1, baseline + first
    below = 0
    for level in range(levels[child] - 1):
        below += present[child, level]
        out[level] = own[below - 1] - baseline if 0 < below < work.child_levels else 0.0


@inner
def _mark_absent_levels(present: Flags, levels: Ints, child: int, parents: Ints, out: Floats) -> None:
    at = levels[child] - 1
    for level in range(at):
        if present[child, level]:
            break
        out[level] = -np.inf
    for level in range(at, 0, -1):
        if present[child, level]:
            break
        out[level - 1] = np.inf
    for parent in parents:
        for level in range(levels[parent]):
            if not present[parent, level]:
                out[at + level] = np.nan
        at += levels[parent]


@kernel
def _fit_finite(
    work: Workspace, deviance: Any, present: Flags, levels: Ints, child: int, parents: Ints, out: Floats, spread: Floats
) -> tuple[float, int, bool, bool, int]:
    """Fills `out`, and `spread` (unless it is empty) so that spread' spread is the covariance."""
    work.precise, work.ridge = True, 0.0
    supremum = deviance(work, child, parents, child, out[:0], np.inf) / -2
    size, information, estimates, step = work.parameters, work.information, work.estimates, work.gradient
    separated = False
    for parameter in range(size):
        separated |= not 0 < information[parameter, parameter] < 1 / _LEAST_INFORMATION
    if separated:
        work.ridge = RIDGE
        deviance(work, child, parents, child, out[:0], np.inf)
    for parameter in range(size if work.converged else 0):
        estimates[parameter] += step[parameter]
    _publish(work, present, levels, child, parents, estimates, out)
    _mark_absent_levels(present, levels, child, parents, out)
    for column in range(size if len(spread) else 0):
        for parameter in range(size):
            step[parameter] = 0.0
        if information[column, column]:
            step[column] = 1 / np.sqrt(information[column, column])
        backward(information, size, step)
        _publish(work, present, levels, child, parents, step, spread[column])
    return supremum, size, separated, work.converged, work.iterations


class Regressions:
    """Fits on one weighted sample without gaps."""

    def __init__(self, codes: Codes, weights: Floats, levels: Ints, link: str) -> None:
        rows = distinct_rows(codes, weights, levels)
        self.link = link
        self._present = rows.totals > 0
        self._levels = np.array(levels, dtype=np.int64)
        self._work = new_workspace(rows, link)
        self._deviance = deviance_function(ordinal_deviance, self._work)

    def fit(self, child: int, parents: Sequence[int] | Ints, errors: bool = False) -> Fit:
        """The effects follow the order of `parents`."""
        positions = np.array(parents, dtype=np.int64)
        ends = list(accumulate([self._levels[child] - 1, *self._levels[positions].tolist()]))
        estimates, spread = np.zeros(ends[-1]), np.zeros((ends[-1] if errors else 0, ends[-1]))
        log_likelihood, parameters, separated, converged, iterations = _fit_finite(
            self._work, self._deviance, self._present, self._levels, int(child), positions, estimates, spread
        )
        effects = [estimates[start:end] for start, end in pairwise(ends)]
        return Fit(
            log_likelihood,
            parameters,
            estimates[: ends[0]],
            effects,
            spread.T @ spread,
            separated,
            converged,
            iterations,
        )
