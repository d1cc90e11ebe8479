"""A network as one family per item, and the prior knowledge that limits it."""

import numpy as np

from obn_dist.arrays import Flags, Floats, Ints
from obn_dist.kernels.families import NONE, Families, find, item_parents, parent_count, parent_of
from obn_dist.kernels.jit import inner, kernel, signed

FORBIDDEN, FREE, REQUIRED = range(3)
"""The entries of a [child, parent] matrix of permissions."""


@kernel
def families_of(families: Families, adjacency: Flags, network: Ints) -> None:
    """Fit the network with these [from, to] edges. Entries of `network` other than NONE stay as they are."""
    parents = families.parents
    for child in range(len(network)):
        if network[child] == NONE:
            count = 0
            for item in range(len(adjacency)):
                if adjacency[item, child]:
                    parents[count] = item
                    count += 1
            network[child] = find(families, child, parents[:count], signed(NONE), child, -np.inf)


@kernel
def fill_adjacency(pool: Floats, network: Ints, adjacency: Flags) -> None:
    for child in range(len(network)):
        for position in range(parent_count(pool, network[child])):
            adjacency[parent_of(pool, network[child], position), child] = True


@inner
def sort_topologically(pool: Floats, network: Ints, order: Ints) -> None:
    """Rearrange `order` so that parents come first, by depth-first search. Other items keep their order."""
    items = len(order)
    wanted, stack, next_parent = np.zeros(items, np.int64), np.zeros(items, np.int64), np.zeros(items, np.int64)
    for place in range(items):
        wanted[place] = order[place]
    placed = 0
    for item in wanted:
        depth, stack[0] = (0 if next_parent[item] >= 0 else -1), item
        while depth >= 0:
            child = stack[depth]
            if next_parent[child] == item_parents(pool, network[child], items):
                order[placed], next_parent[child] = child, -1
                placed, depth = placed + 1, depth - 1
            else:
                parent = parent_of(pool, network[child], next_parent[child])
                next_parent[child] += 1
                if next_parent[parent] >= 0:
                    depth += 1
                    stack[depth] = parent
