"""Optimistic changes of deviance for every one-parent change of a fitted family.

Additions use Rao's score statistic, deletions Wald's. Both get some slack, so that a search may skip
the moves whose bound cannot win. Searches accept moves on exact scores only.
"""

from typing import Any

import numpy as np

from obn_dist.arrays import Floats, Ints
from obn_dist.kernels.cells import level_of_effect
from obn_dist.kernels.jit import inner, signed, unsigned
from obn_dist.kernels.triangular import factor, forward
from obn_dist.kernels.workspace import Workspace

# Short enough for the cache, and for sums in single precision.
_STRETCH = 2048

_WALD_FACTOR, _WALD_SLACK = 1.4, 3.0

_SPARSE_WEIGHT = 25.0
_COINCIDENCE = 0.1
"""Roughly the squared correlation of two levels' indicators."""


@inner
def _most_terms(work: Workspace) -> int:
    most = 1
    for terms in work.terms:
        most = max(most, terms)
    return most


@inner
def _sum_by_dummy(work: Workspace, sums: Floats) -> None:
    """Add up both rows of `work.row_residuals` within each dummy, by masked vector sums."""
    codes, values, first_dummy, commonest = work.codes, work.row_residuals, work.first_dummy, work.commonest
    continuous = work.values
    for first in range(0, codes.shape[1], _STRETCH):
        start, count = unsigned(first), unsigned(min(_STRETCH, codes.shape[1] - first))
        for node in range(len(first_dummy) - 1):
            for effect in range(first_dummy[node + 1] - first_dummy[node]):
                slope = curvature = np.float32(0)
                if work.value_row[node] < 0:
                    level = np.uint8(level_of_effect(effect, commonest[node]))
                    for row in range(count):
                        # A product vectorises here, and a conditional sum does not.
                        inside = np.float32(codes[node, start + row] == level)
                        slope += inside * values[0, start + row]
                        curvature += inside * values[1, start + row]
                else:
                    own = unsigned(work.value_row[node] + effect)
                    for row in range(count):
                        value = np.float32(continuous[own, start + row])
                        slope += value * values[0, start + row]
                        curvature += value * value * values[1, start + row]
                sums[0, first_dummy[node] + effect] += slope
                sums[1, first_dummy[node] + effect] += curvature


@inner
def _fill_products(work: Workspace, item: int) -> None:
    codes, weights, values, products = work.codes, work.weights, work.row_residuals, work.products
    for effect in range(work.terms[item]):
        if work.value_row[item] < 0:
            level = level_of_effect(effect, work.commonest[item])
            share = work.shares[item, level]
            for row in range(len(weights)):
                values[0, row] = weights[row] * ((codes[item, row] == level) - share)
        else:
            for row in range(len(weights)):
                values[0, row] = weights[row] * work.values[work.value_row[item] + effect, row]
        sums = np.zeros((2, len(products)))
        _sum_by_dummy(work, sums)
        for dummy in range(len(products)):
            products[work.first_dummy[item] + effect, dummy] = sums[0, dummy]
        # The items' own products outlive a draw, and are brought up to date here.
        for dummy in range(work.first_dummy[len(codes)] if item >= len(codes) else 0):
            products[dummy, work.first_dummy[item]] = sums[0, dummy]


@inner
def _overlap_with_parents(work: Workspace, parents: Ints, width: int) -> Any:
    """[gap, dummy]: the part of the product of dummies `gap` apart that the parents explain. By Gram-Schmidt."""
    products, first_dummy = work.products, work.first_dummy
    dummies = len(products)
    basis = np.zeros((work.parameters + 1, dummies + width), np.float32)
    overlap = np.zeros((width, dummies), np.float32)
    rank = 0
    for parent in parents:
        for pivot in range(first_dummy[parent], first_dummy[parent + 1]):
            for dummy in range(dummies):
                basis[rank, dummy] = products[pivot, dummy]
            for before in range(rank):
                loading = basis[before, pivot]
                for dummy in range(dummies):
                    basis[rank, dummy] -= loading * basis[before, dummy]
            if basis[rank, pivot] > 1e-4 * products[pivot, pivot]:
                scale = np.float32(1) / np.sqrt(basis[rank, pivot])
                for dummy in range(dummies):
                    basis[rank, dummy] *= scale
                for gap in range(width):
                    for dummy in range(dummies):
                        overlap[gap, dummy] += basis[rank, dummy] * basis[rank, dummy + gap]
                rank += 1
    return overlap


@inner
def _spread_residuals(work: Workspace) -> tuple[float, float]:
    """Share each cell's residuals among its rows. Returns the total weight and information."""
    weights, cell_weights, cell_of_row = work.weights, work.cell_weights, work.cell_of_row
    residuals, values = work.residuals, work.row_residuals
    weight = information = 0.0
    for cell in range(work.cells):
        weight += cell_weights[cell]
        information += residuals[1, cell]
    if work.pooled:
        for row in range(work.rows):
            cell = cell_of_row[row]
            share = np.float32(weights[row]) / np.float32(cell_weights[cell])
            values[0, row], values[1, row] = residuals[0, cell] * share, residuals[1, cell] * share
    else:
        for row in range(work.rows):
            values[0, row], values[1, row] = residuals[0, row], residuals[1, row]
    if not work.concave:
        # A row's own information may be negative there.
        for row in range(work.rows):
            values[1, row] = weights[row] * information / weight
    return weight, information


@inner
def _bound_additions(work: Workspace, parents: Ints, drops: Any) -> float:
    """The statistic's gradient is exact. Its correction for the parents treats a level's rows as alike.

    Returns the total weight.
    """
    products, first_dummy, shares, commonest = work.products, work.first_dummy, work.shares, work.commonest
    for position in range(len(parents) + len(drops) - len(work.codes)):
        node = parents[position] if position < len(parents) else len(work.codes) + position - len(parents)
        if work.terms[node] > 0 and not products[first_dummy[node], first_dummy[node]]:
            _fill_products(work, node)
    weight, information = _spread_residuals(work)
    sums = np.zeros((2, len(products)))
    _sum_by_dummy(work, sums)
    width = _most_terms(work)
    overlap = _overlap_with_parents(work, parents, width)

    matrix, slopes, scales = np.zeros((width, width)), np.zeros(width), np.zeros(width)
    for item in range(len(drops)):
        first, effects = unsigned(first_dummy[item]), unsigned(first_dummy[item + 1] - first_dummy[item])
        for row in range(effects):
            is_dummy = work.value_row[item] < 0
            share = shares[item, level_of_effect(signed(row), commonest[item])] if is_dummy else 1.0
            # Badly fitted rows can have a curvature that fades as soon as the fit improves.
            curvature = sums[1, first + row] = max(min(sums[1, first + row], 1.2 * share * information), 0.0)
            slopes[row], scales[row] = sums[0, first + row], np.sqrt(curvature / (share * weight))
            for column in range(row + unsigned(1)):
                # A continuous value is centred already.
                with_intercept = curvature if is_dummy else 0.0
                matrix[row, column] = -with_intercept * sums[1, first + column] / (information + 1e-30)
                matrix[row, column] -= scales[row] * scales[column] * overlap[row - column, first + column]
            matrix[row, row] += curvature
        statistic = 0.0
        for column in range(effects):
            # The approximation can overshoot. The floor then makes the bound generous instead of negative.
            inverse = 1 / max(matrix[column, column], 1e-3 * sums[1, first + column], 1e-9)
            statistic += slopes[column] ** 2 * inverse
            for row in range(column + unsigned(1), effects):
                loading = matrix[row, column] * inverse
                slopes[row] -= loading * slopes[column]
                for other in range(column + unsigned(1), row + unsigned(1)):
                    matrix[row, other] -= loading * matrix[other, column]
        share, growth, constant = work.slack
        bound = statistic * (1 + share + growth * np.sqrt(statistic / weight)) + constant
        drops[item] = bound if bound < 1e30 else np.inf
    return weight


@inner
def _is_sparse(work: Workspace, item: int, weight: float) -> bool:
    sparse = False
    for level in range(work.levels[item] if work.value_row[item] < 0 else 0):
        sparse |= work.shares[item, level] * weight < _SPARSE_WEIGHT
    return sparse


@inner
def _widen_coinciding(work: Workspace, together: Floats, at_level: float, weight: float, drops: Any) -> None:
    """`together` is the weight that each dummy has in common with a level of weight `at_level`."""
    first_dummy, shares, commonest = work.first_dummy, work.shares, work.commonest
    for item in range(len(drops) if at_level < _SPARSE_WEIGHT else 0):
        for effect in range(work.terms[item] if work.value_row[item] < 0 else 0):
            at_dummy = shares[item, level_of_effect(effect, commonest[item])] * weight
            common = together[first_dummy[item] + effect]
            if common**2 > _COINCIDENCE * at_level * at_dummy:
                drops[item] += work.slack[2] * common


@inner
def _widen_for_sparse_levels(work: Workspace, child: int, parents: Ints, weight: float, drops: Any) -> None:
    """A child with a sparse end is close to separation, which no local statistic foresees.

    So an item gets the slack's constant again for each row in which a level of its own coincides with that end,
    or with a parent's sparse level.
    """
    codes, weights, values, shares = work.codes, work.weights, work.row_residuals, work.shares
    top = work.levels[child] - 1
    if min(shares[child, 0], shares[child, top]) * weight >= _SPARSE_WEIGHT:
        return
    for row in range(len(weights)):
        values[0, row] = weights[row] * (codes[child, row] == 0)
        values[1, row] = weights[row] * (codes[child, row] == top)
    together, products = np.zeros((2, len(work.products))), work.products
    _sum_by_dummy(work, together)
    for end in range(2):
        _widen_coinciding(work, together[end], shares[child, end * top] * weight, weight, drops)
    for parent in parents:
        for effect in range(work.terms[parent] if work.value_row[parent] < 0 else 0):
            at_level = shares[parent, level_of_effect(effect, work.commonest[parent])] * weight
            if at_level < _SPARSE_WEIGHT:
                for dummy in range(len(products)):
                    together[0, dummy] = max(products[work.first_dummy[parent] + effect, dummy], 0.0)
                _widen_coinciding(work, together[0], at_level, weight, drops)


@inner
def _bound_deletions(work: Workspace, parents: Ints, estimates: Floats, drops: Any) -> None:
    information, size, terms = work.information, work.parameters, work.terms
    width = _most_terms(work) + 1
    columns, covariance, effects = np.zeros((width, size)), np.zeros((width, width)), np.zeros(width)
    first = work.child_levels - 1
    for parent in parents:
        count = 0
        for parameter in range(first, first + terms[parent]):
            # Infinite and aliased effects have no information. Leaving them out only lowers the statistic.
            if information[parameter, parameter]:
                for row in range(size):
                    columns[count, row] = row == parameter
                forward(information, size, columns[count], parameter)
                for other in range(count + 1):
                    total = 0.0
                    for row in range(unsigned(parameter), unsigned(size)):
                        total += columns[count, row] * columns[other, row] * information[row, row]
                    covariance[count, other] = total
                effects[count] = estimates[parameter]
                count += 1
        factor(covariance, count, 1e-8)
        statistic = forward(covariance, count, effects, signed(0))
        drops[parent] = min(_WALD_SLACK - statistic / _WALD_FACTOR, 0.0)
        first += terms[parent]


def ordinal_drops(work: Workspace, child: int, parents: Ints, estimates: Floats, drops: Any) -> None:
    """A `workspace.drops_function`, for the family that `ordinal_deviance` visited last."""
    weight = _bound_additions(work, parents, drops)
    _widen_for_sparse_levels(work, child, parents, weight, drops)
    _bound_deletions(work, parents, estimates, drops)
    if not work.concave:
        # A sparse level gives such a likelihood several maxima, and no local statistic sees the others.
        sparse = _is_sparse(work, child, weight)
        for parent in parents:
            sparse |= _is_sparse(work, parent, weight)
        for item in range(len(drops)):
            if sparse or _is_sparse(work, item, weight):
                drops[item] = np.inf
