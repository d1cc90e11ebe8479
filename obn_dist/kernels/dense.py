"""The log-likelihood of a family on a sample with hidden or continuous values, where every row is its own cell.

P(Y <= l) = F(m + g (threshold[l] - m) - the parents' effects - slopes . values), where m is the mean threshold
and g is the row's stretch. This is linear in the parameters. The design is spelled out a chunk at a time, and the
information comes from dot products in single precision, which suffices for a Newton step.
"""

from typing import Any

import numpy as np

from obn_dist.arrays import Floats, Ints
from obn_dist.kernels.cells import level_of_effect
from obn_dist.kernels.jit import inline, inner, signed, unsigned
from obn_dist.kernels.links import CHUNK, LOWER, MIXED, OUTER_BOUND, UPPER, WEIGHT
from obn_dist.kernels.workspace import Workspace

# The rows of the scratch array. Each but the first three comes as a pair: by the upper bound, and by the lower.
_PRODUCT, _ANSWER, _BETWEEN, _SLOPE, _CURVATURE, _WITH_SHIFT, _DESIGN = 0, 1, 2, 3, 5, 7, 9


@inner
def lay_out_dense(work: Workspace, child: int, parents: Ints) -> None:
    work.child, work.child_levels, work.cells, work.pooled = child, work.levels[child], work.rows, False
    work.parent_count, parameters = len(parents), work.levels[child] - 1
    for position in range(len(parents)):
        work.parents[position] = parents[position]
        parameters += work.terms[parents[position]]
    work.parameters = parameters
    if len(work.information) <= parameters:
        work.information = np.zeros((parameters + 8, parameters + 8))


@inline
def _dot(left: Any, row: int, start: int, right: Any, other: int, count: int) -> Any:
    total = np.float32(0)
    for cell in range(unsigned(count)):
        total += left[unsigned(row), unsigned(start) + cell] * right[unsigned(other), cell]
    return total


@inner
def _fill_chunk(work: Workspace, first: int, count: int, bounds: Floats, centre: float, scratch: Any) -> None:
    """The rows' bounds, and a row of the design for each parameter but the thresholds, and last for the centre."""
    rows, codes, values, estimates, weights = work.chunk_rows, work.codes, work.values, work.estimates, work.weights
    start, cells, child = unsigned(first), unsigned(count), unsigned(work.child)
    stretches, stretched = work.stretches, unsigned(work.stretched[child])
    last = unsigned(_DESIGN + work.parameters - work.child_levels + 1)
    for cell in range(cells):
        answer, stretch = codes[child, start + cell], stretches[stretched, start + cell]
        rows[unsigned(LOWER) + cell] = centre + stretch * bounds[answer]
        rows[unsigned(UPPER) + cell] = centre + stretch * bounds[unsigned(1) + answer]
    for cell in range(cells):
        rows[unsigned(WEIGHT) + cell] = weights[start + cell]
        scratch[_ANSWER, cell], scratch[last, cell] = codes[child, start + cell], stretches[stretched, start + cell] - 1

    shifts, at, row = work.chunk_terms, work.child_levels - 1, unsigned(_DESIGN)
    for cell in range(cells):
        shifts[cell] = 0.0
    for position in range(work.parent_count):
        parent = work.parents[position]
        for effect in range(work.terms[parent]):
            if work.value_row[parent] < 0:
                level = np.uint8(level_of_effect(effect, work.commonest[parent]))
                for cell in range(cells):
                    scratch[row, cell] = codes[unsigned(parent), start + cell] == level
            else:
                own = unsigned(work.value_row[parent] + effect)
                for cell in range(cells):
                    scratch[row, cell] = values[own, start + cell]
            estimate = estimates[at]
            for cell in range(cells):
                shifts[cell] += estimate * scratch[row, cell]
            at, row = at + 1, row + unsigned(1)
    for cell in range(cells):
        rows[unsigned(LOWER) + cell] -= shifts[cell]
        rows[unsigned(UPPER) + cell] -= shifts[cell]


@inner
def _add_chunk(work: Workspace, first: int, count: int, scratch: Any, with_information: bool) -> None:
    rows, terms, residuals = work.chunk_rows, work.chunk_terms, work.residuals
    gradient, information, thresholds = work.gradient, work.information, work.child_levels - 1
    start, cells, stretches, stretched = unsigned(first), unsigned(count), work.stretches, work.stretched[work.child]
    columns = work.parameters - thresholds + stretched
    for cell in range(cells):
        # The bounds are spent, and their places take the terms apart.
        at = unsigned(4) * cell
        rows[unsigned(UPPER) + cell], rows[unsigned(LOWER) + cell] = terms[at], terms[at + unsigned(1)]
        rows[unsigned(WEIGHT) + cell] = terms[at + unsigned(2)]
        residuals[1, start + cell] = terms[at + unsigned(2)] + terms[at + unsigned(3)]
    for cell in range(cells):
        residuals[0, start + cell] = rows[unsigned(LOWER) + cell] - rows[unsigned(UPPER) + cell]
    for side in range(unsigned(2)):
        slopes = unsigned(LOWER if side else UPPER)
        for cell in range(cells):
            stretch, with_upper = stretches[unsigned(stretched), start + cell], rows[unsigned(WEIGHT) + cell]
            with_shift = residuals[1, start + cell] - with_upper if side else with_upper
            scratch[unsigned(_SLOPE) + side, cell] = stretch * rows[slopes + cell]
            scratch[unsigned(_WITH_SHIFT) + side, cell] = stretch * with_shift
        for cell in range(cells):
            stretch, mixed = stretches[unsigned(stretched), start + cell], rows[unsigned(MIXED) + cell]
            scratch[_BETWEEN, cell] = stretch * stretch * mixed
            scratch[unsigned(_CURVATURE) + side, cell] = stretch * (
                scratch[unsigned(_WITH_SHIFT) + side, cell] - stretch * mixed
            )

    for level in range(thresholds):
        slope = curvature = between = np.float32(0)
        for cell in range(cells):
            below = np.float32(scratch[_ANSWER, cell] == np.float32(level))
            above = np.float32(scratch[_ANSWER, cell] == np.float32(level + 1))
            slope += below * scratch[_SLOPE, cell] - above * scratch[_SLOPE + 1, cell]
            curvature += below * scratch[_CURVATURE, cell] + above * scratch[_CURVATURE + 1, cell]
            between += below * scratch[_BETWEEN, cell]
            scratch[_PRODUCT, cell] = below * scratch[_WITH_SHIFT, cell] + above * scratch[_WITH_SHIFT + 1, cell]
        gradient[level] += slope
        if with_information:
            information[level, level] += curvature
            if level:
                information[level, level - 1] += between
            for column in range(columns):
                information[thresholds + column, level] -= _dot(scratch, _PRODUCT, 0, scratch, _DESIGN + column, count)
    for column in range(columns):
        gradient[thresholds + column] += _dot(residuals, 0, first, scratch, _DESIGN + column, count)
        if with_information:
            for cell in range(cells):
                scratch[_PRODUCT, cell] = residuals[1, start + cell] * scratch[unsigned(_DESIGN + column), cell]
            for other in range(column + 1):
                product = _dot(scratch, _PRODUCT, 0, scratch, _DESIGN + other, count)
                information[thresholds + column, thresholds + other] += product


@inner
def evaluate_dense(work: Workspace, with_information: bool) -> float:
    """As `likelihood.evaluate`."""
    gradient, information, size, thresholds = work.gradient, work.information, work.parameters, work.child_levels - 1
    for row in range(size + 1):
        gradient[row] = 0.0
        for column in range(size + 1 if with_information else 0):
            information[row, column] = 0.0
    centre, bounds = 0.0, np.empty(thresholds + 2)
    for level in range(thresholds):
        centre += work.estimates[level] / thresholds
    bounds[0], bounds[-1] = -OUTER_BOUND, OUTER_BOUND
    for level in range(thresholds):
        bounds[level + 1] = work.estimates[level] - centre

    scratch, total, link_terms = (
        np.empty((_DESIGN + size - thresholds + 1, CHUNK + 16), np.float32),
        0.0,
        work.link_terms,
    )
    for first in range(0, len(work.weights), CHUNK):
        count = signed(min(CHUNK, len(work.weights) - first))
        _fill_chunk(work, first, count, bounds, centre, scratch)
        total += link_terms(count, work.chunk_rows, work.chunk_terms)
        _add_chunk(work, first, count, scratch, with_information)

    # The centre was treated as one more parameter, in the spare last place. It is the thresholds' mean.
    for level in range(thresholds if work.stretched[work.child] else 0):
        gradient[level] += gradient[size] / thresholds
        for row in range(level, size if with_information else 0):
            own = information[size, level] + information[size, size] / thresholds if row < thresholds else 0.0
            information[row, level] += (information[size, row] + own) / thresholds
    return total
