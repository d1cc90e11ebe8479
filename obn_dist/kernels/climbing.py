"""Steepest ascent over networks by adding, deleting and reversing one edge (the paper's Algorithm 1).

Each move starts with an optimistic gain. Only the move that looks best is fitted, until one is best exactly.
"""

from typing import Any

import numpy as np

from obn_dist.arrays import Floats, Ints
from obn_dist.kernels.elementary import mix
from obn_dist.kernels.families import NONE, SCORE, TOLERANCE, Families, bounds_row, item_parents, neighbour, parent_of
from obn_dist.kernels.jit import inner, kernel
from obn_dist.kernels.networks import FREE, sort_topologically

TOGGLE, REVERSE = range(2)


@inner
def _fill_ancestors(pool: Floats, network: Ints, order: Ints, ancestors: Ints) -> None:
    """One row of bits per item."""
    sort_topologically(pool, network, order)
    for child in order:
        for word in range(ancestors.shape[1]):
            ancestors[child, word] = 0
        for position in range(item_parents(pool, network[child], len(network))):
            parent = parent_of(pool, network[child], position)
            for word in range(ancestors.shape[1]):
                ancestors[child, word] |= ancestors[parent, word]
            ancestors[child, parent >> 6] |= 1 << (parent & 63)


@inner
def _list_moves(
    pool: Floats, network: Ints, permissions: Any, max_parents: int, gains: Floats, ancestors: Ints, moves: Ints
) -> int:
    """The legal moves that may gain, as rows of child, parent and kind."""
    count, items = 0, len(network)
    for child in range(items):
        parents, position = item_parents(pool, network[child], items), 0
        for hidden in range(items, gains.shape[1]):
            moves[count, 0], moves[count, 1], moves[count, 2] = child, hidden, TOGGLE
            count += permissions[child, hidden] == FREE and gains[child, hidden] > TOLERANCE
        for item in range(items):
            if position < parents and parent_of(pool, network[child], position) == item:
                position += 1
                legal = permissions[child, item] == FREE
                reversible = (
                    legal
                    and permissions[item, child] == FREE
                    and item_parents(pool, network[item], items) < max_parents
                )
                if reversible and gains[child, item] + gains[item, child] > TOLERANCE:
                    for other in range(parents):
                        reversible &= (
                            not ancestors[parent_of(pool, network[child], other), item >> 6] >> (item & 63) & 1
                        )
                    moves[count, 0], moves[count, 1], moves[count, 2] = child, item, REVERSE
                    count += reversible
            elif gains[child, item] > TOLERANCE:
                cycle = ancestors[item, child >> 6] >> (child & 63) & 1
                legal = permissions[child, item] == FREE and parents < max_parents and not cycle
            else:
                continue
            moves[count, 0], moves[count, 1], moves[count, 2] = child, item, TOGGLE
            count += legal and gains[child, item] > TOLERANCE
    return count


@inner
def _best_move(families: Families, network: Ints, moves: Ints, gains: Floats, reached: Ints, salt: int) -> int:
    """A row of `moves`, or -1. `reached` holds the family behind each exact gain, and NONE for a bound."""
    while True:
        best, best_gain = -1, TOLERANCE
        hopeful, hopeful_gain = -1, TOLERANCE
        for move in range(len(moves)):
            child, item, kind = moves[move, 0], moves[move, 1], moves[move, 2]
            gain = gains[child, item] + (gains[item, child] if kind == REVERSE else 0.0)
            if gain > best_gain - TOLERANCE:
                if reached[child, item] != NONE and (kind == TOGGLE or reached[item, child] != NONE):
                    if gain > best_gain:
                        best, best_gain = move, gain
                elif gain > hopeful_gain:
                    hopeful, hopeful_gain = move, gain
        if hopeful < 0 or hopeful_gain < best_gain - TOLERANCE:
            break
        child, item, kind = moves[hopeful, 0], moves[hopeful, 1], moves[hopeful, 2]
        if reached[child, item] != NONE:
            child, item = item, child
        needed = -gains[item, child] if kind == REVERSE else 0.0
        family = neighbour(families, network[child], item, needed)
        reached[child, item] = family
        if family != NONE:
            gains[child, item] = families.pool[network[child] + SCORE] - families.pool[family + SCORE]
        else:
            gains[child, item] = min(needed, families.bounds[bounds_row(families, network[child]), item])

    # Equal moves, such as the two directions between binary items, are told apart by chance and not by position.
    best_luck = -(2**63)
    for move in range(len(moves) if best >= 0 else 0):
        child, item, kind = moves[move, 0], moves[move, 1], moves[move, 2]
        gain = gains[child, item] + (gains[item, child] if kind == REVERSE else 0.0)
        if gain > max(best_gain - TOLERANCE, TOLERANCE):
            luck = mix(salt + 2 * (child * len(network) + item) + kind)
            if luck >= best_luck:
                best, best_luck = move, luck
    return best


@kernel
def climb_network(
    families: Families, network: Ints, permissions: Any, max_parents: int, salt: int, trace: Floats
) -> int:
    """Make moves until none gains or `trace`, which receives their gains, is full. Returns how many."""
    items, nodes = len(network), len(permissions)
    gains, reached = np.zeros((items, nodes)), np.zeros((items, nodes), np.int64)
    ancestors, moves = np.zeros((items, items // 64 + 1), np.int64), np.zeros((items * nodes + 2, 3), np.int64)
    order, bounded = np.zeros(items, np.int64), np.zeros(items, np.int64)
    for item in range(items):
        order[item] = item
    for made in range(len(trace)):
        for child in range(items):
            if bounded[child] != network[child]:
                bounded[child], row, bounds = network[child], bounds_row(families, network[child]), families.bounds
                for item in range(nodes):
                    gains[child, item], reached[child, item] = bounds[row, item], NONE
        _fill_ancestors(families.pool, network, order, ancestors)
        count = _list_moves(families.pool, network, permissions, max_parents, gains, ancestors, moves)
        move = _best_move(families, network, moves[:count], gains, reached, salt)
        if move < 0:
            return made
        child, item = moves[move, 0], moves[move, 1]
        network[child], trace[made] = reached[child, item], gains[child, item]
        if moves[move, 2] == REVERSE:
            network[item] = reached[item, child]
            trace[made] += gains[item, child]
    return len(trace)
