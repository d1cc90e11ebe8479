"""Exact sum-product inference by variable elimination (Koller & Friedman 2009, chapter 9)."""

from collections.abc import Sequence
from functools import reduce
from math import log, prod

import numpy as np

from obn_dist.arrays import Floats
from obn_dist.model.conditionals import Conditions
from obn_dist.model.network import Network

_Factor = tuple[list[int], Floats]
"""The items of a table's axes, which always follow the order of elimination, and the table."""


def sum_out(
    network: Network, families: Sequence[int], fixed: Conditions, keep: Sequence[int], budget: int
) -> tuple[Floats, float] | None:
    """The product of the families' probabilities at the fixed levels, summed over all items but `keep`.

    Returns a table with an axis for each kept item, and the log of a factor that was taken out of it
    against underflow. Returns None if that would take tables of more than `budget` cells in all,
    or if a continuous node is involved.
    """
    levels, involved = network.levels, network.involved(families)
    scopes = [{*asked, *conditional.parents} for conditional, asked in involved.items()]
    if any(not scope.isdisjoint(network.continuous) for scope in scopes):
        return None
    scopes = [scope.difference(fixed) for scope in scopes]
    order = _elimination_order(scopes, levels, keep, budget)
    if order is None:
        return None
    rank = {item: at for at, item in enumerate([*order, *keep])}
    buckets: list[list[_Factor]] = [[] for _ in range(len(order) + 1)]

    def file(axes: list[int], table: Floats) -> None:
        buckets[min(rank[axes[0]], len(order)) if axes else -1].append((axes, table))

    for asked, scope in zip(involved.values(), scopes, strict=True):
        axes = sorted(scope, key=rank.__getitem__)
        file(axes, network.discrete[asked[0]].table(asked, axes, fixed))

    log_scale = 0.0

    def multiply(factors: list[_Factor], axes: Sequence[int]) -> Floats:
        def times(left: Floats, right: Floats) -> Floats:
            nonlocal log_scale
            product = left * right
            # Without observations every sum is a probability of ordinary size.
            if fixed and (largest := product.max()) > 0:
                log_scale += log(largest)
                return product / largest
            return product

        factors.sort(key=lambda factor: factor[1].size)
        return reduce(
            times,
            (table.reshape([levels[item] if item in own else 1 for item in axes]) for own, table in factors),
        )

    for bucket in buckets[:-1]:
        axes = sorted({item for own, _ in bucket for item in own}, key=rank.__getitem__)
        file(axes[1:], multiply(bucket, axes).sum(axis=0))
        bucket.clear()
    table = multiply([(list(keep), np.ones([levels[item] for item in keep])), *buckets[-1]], keep)
    return table, log_scale


def _elimination_order(scopes: list[set[int]], levels: list[int], keep: Sequence[int], budget: int) -> list[int] | None:
    """Always the item that makes the smallest table."""
    joined: dict[int, set[int]] = {}
    for scope in scopes:
        for item in scope:
            joined.setdefault(item, set()).update(scope)

    def cells(item: int) -> int:
        return prod(map(levels.__getitem__, joined[item]))

    costs = {item: cells(item) for item in sorted(joined) if item not in keep}
    order = []
    while costs:
        if min(costs.values()) > budget:
            return None
        item = min(costs, key=costs.__getitem__)
        budget -= costs.pop(item)
        order.append(item)
        others = joined.pop(item) - {item}
        for other in others:
            joined[other] |= others
            joined[other].remove(item)
            if other in costs:
                costs[other] = cells(other)
    return order
