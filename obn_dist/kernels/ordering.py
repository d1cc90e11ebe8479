"""Search over orders of the items, each of which takes its best parents from those before it.

An item is taken out and put back at its best place, sliding there by
adjacent swaps. Each swap restarts from the current parents, as in FLOP (Wienöbst et al. 2025).
"""

from typing import Any

import numpy as np

from obn_dist.arrays import Floats, Ints
from obn_dist.kernels.elementary import mix
from obn_dist.kernels.families import (
    NONE,
    SCORE,
    TOLERANCE,
    Families,
    bounds_row,
    has_parent,
    item_parents,
    neighbour,
    parent_of,
)
from obn_dist.kernels.jit import Record, inline, inner, kernel, signed
from obn_dist.kernels.networks import FREE, REQUIRED, sort_topologically

_PATIENCE = 3
"""A slide ends after this many losing swaps. Further places need large families, and seldom win."""


class Chain(Record):
    families: Families
    permissions: Any
    max_parents: int
    network: Ints
    order: Ints
    ranks: Ints
    """Twice each item's place in the order, which leaves odd ranks for the item that slides. Hidden nodes are first."""
    restless: Ints
    """Whether an item's surroundings changed since it last looked for a better place."""
    own: Ints
    """For each place, the sliding item's family when it has passed that place."""
    passed: Ints
    """For each place, the family of the item there once it was passed."""
    hopes: Floats
    draws: int


@kernel
def _new(fields: tuple[Any, ...]) -> Chain:
    return Chain(*fields)


def new_chain(families: Families, permissions: Any, max_parents: int, network: Ints, order: Ints, seed: int) -> Chain:
    """The chain changes `network` and `order` in place."""
    scratch = {name: np.zeros_like(order) for name in ("restless", "own", "passed")}
    return Chain.build(
        _new,
        families=families,
        permissions=permissions,
        max_parents=max_parents,
        network=network,
        order=order,
        ranks=np.full(len(permissions), -2),
        hopes=np.zeros(len(permissions)),
        draws=seed,
        **scratch,
    )


@inline
def _draw(chain: Chain, count: int) -> int:
    chain.draws += 1
    return ((mix(chain.draws) >> 32) & 0xFFFFFFFF) * count >> 32


@inner
def _best_change(chain: Chain, child: int, family: int, needed: float) -> int:
    """The best family with one parent more or fewer, among the items of lower rank; NONE unless it gains `needed`."""
    families, ranks, permissions, hopes = chain.families, chain.ranks, chain.permissions, chain.hopes
    bounds, items = families.bounds, len(ranks)
    row, rank = bounds_row(families, family), ranks[child]
    open_changes = 0
    for item in range(items):
        is_open = (ranks[item] < rank) & (permissions[child, item] == FREE) & (bounds[row, item] > needed + TOLERANCE)
        hopes[item] = bounds[row, item] if is_open else -np.inf
        open_changes += is_open
    full = item_parents(families.pool, family, len(chain.order)) >= chain.max_parents
    best, best_item, best_gain = NONE, -1, needed + TOLERANCE
    for _ in range(open_changes):
        item = 0
        for other in range(items):
            item = other if hopes[other] > hopes[item] else item
        if hopes[item] < best_gain - TOLERANCE:
            break
        hopes[item] = -np.inf
        if full and item < len(chain.order) and not has_parent(families.pool, family, item):
            continue
        changed = neighbour(families, family, item, needed)
        if changed == NONE:
            continue
        gain = families.pool[family + SCORE] - families.pool[changed + SCORE]
        bounds[row, item] = min(bounds[row, item], gain + TOLERANCE)
        tied = best != NONE and abs(gain - best_gain) <= TOLERANCE
        if mix(chain.draws ^ item) > mix(chain.draws ^ best_item) if tied else gain > best_gain:
            best, best_item, best_gain = changed, item, gain
    return best


@inner
def _settle(chain: Chain, child: int, family: int) -> int:
    """Make the best change until none gains. A family with no room for another parent may exchange one."""
    families, dropped = chain.families, -1
    while True:
        origin = family
        if dropped >= 0:
            parent = parent_of(families.pool, family, dropped)
            if chain.permissions[child, parent] == FREE:
                origin = neighbour(families, family, parent, -np.inf)
        better = _best_change(chain, child, origin, families.pool[origin + SCORE] - families.pool[family + SCORE])
        if better != NONE:
            family, dropped = better, -1
        elif item_parents(families.pool, family, len(chain.order)) == chain.max_parents > dropped + 1:
            dropped += 1
        else:
            return family


@inner
def _after_swap(chain: Chain, child: int, family: int, item: int) -> int:
    """The child's family now that it and the item have changed sides."""
    families = chain.families
    if chain.ranks[item] < chain.ranks[child]:
        has_room = item_parents(families.pool, family, len(chain.order)) < chain.max_parents
        if has_room and families.bounds[bounds_row(families, family), item] <= TOLERANCE:
            return family
    elif has_parent(families.pool, family, item):
        family = neighbour(families, family, item, -np.inf)
    else:
        return family
    return _settle(chain, child, family)


@inner
def _slide(chain: Chain, item: int, end: int, patience: int) -> tuple[int, int, float]:
    """Try each place up to `end`, a required edge, or `patience` losses since the best place.

    Returns the last place, the best one and its gain.
    """
    families, ranks, order, network = chain.families, chain.ranks, chain.order, chain.network
    permissions, own, passed = chain.permissions, chain.own, chain.passed
    start = ranks[item] // 2
    step = 1 if end > start else -1
    place, family, gain = start, network[item], 0.0
    best, best_gain, losses = start, 0.0, 0
    while place != end and losses < patience:
        other = order[place + step]
        if permissions[item, other] == REQUIRED or permissions[other, item] == REQUIRED:
            break
        place += step
        ranks[item] = 2 * place + step
        own[place] = _after_swap(chain, item, family, other)
        passed[place] = _after_swap(chain, other, network[other], item)
        if own[place] != family or passed[place] != network[other]:
            pool = families.pool
            change = pool[family + SCORE] - pool[own[place] + SCORE]
            change += pool[network[other] + SCORE] - pool[passed[place] + SCORE]
            family, gain, losses = own[place], gain + change, losses + (change < -TOLERANCE)
        if gain > best_gain + TOLERANCE:
            best, best_gain, losses = place, gain, 0
    ranks[item] = 2 * start
    return place, best, best_gain


@inner
def _adopt(chain: Chain, child: int, family: int) -> None:
    network, restless, pool = chain.network, chain.restless, chain.families.pool
    if family != network[child]:
        restless[child] = True
        for version in (network[child], family):
            for position in range(item_parents(pool, version, len(network))):
                restless[parent_of(pool, version, position)] = True
        network[child] = family


@inner
def _move(chain: Chain, item: int, end: int) -> None:
    """Put the item at a place that `_slide` has just tried."""
    order, ranks = chain.order, chain.ranks
    start = ranks[item] // 2
    if end == start:
        return
    step = 1 if end > start else -1
    for place in range(start, end, step):
        other = order[place + step]
        _adopt(chain, other, chain.passed[place + step])
        order[place], ranks[other] = other, 2 * place
    order[end], ranks[item] = item, 2 * end
    _adopt(chain, item, chain.own[end])


@inner
def _descend(chain: Chain) -> None:
    """Move restless items to their best places until none is left."""
    restless, items = chain.restless, len(chain.order)
    item, calm = _draw(chain, items), 0
    while calm < items:
        item, calm = (item + 1) % items, calm + 1
        if restless[item]:
            _, earlier, earlier_gain = _slide(chain, item, signed(0), signed(_PATIENCE))
            _, later, later_gain = _slide(chain, item, items - 1, signed(_PATIENCE))
            _move(chain, item, later if later_gain > earlier_gain + TOLERANCE else earlier)
            restless[item], calm = False, 0


@inner
def _shuffle_order(chain: Chain) -> None:
    """Draw another order that the network obeys. It offers every item new candidates at no loss."""
    order, ranks, network = chain.order, chain.ranks, chain.network
    for place in range(1, len(order)):
        other = _draw(chain, place + 1)
        order[place], order[other] = order[other], order[place]
    sort_topologically(chain.families.pool, network, order)
    for place in range(len(order)):
        ranks[order[place]] = 2 * place
    for item in range(len(order)):
        _adopt(chain, item, _settle(chain, item, network[item]))


@inner
def _total(chain: Chain) -> float:
    pool, total = chain.families.pool, 0.0
    for family in chain.network:
        total += pool[family + SCORE]
    return total


@kernel
def advance(chain: Chain, kicks: int, strength: int) -> float:
    """Draw an order, force `strength` edges round and descend, `kicks` times. Keeps what is no worse.

    With no kicks, every item looks for its best place. Returns the score.
    """
    network, items = chain.network, len(chain.order)
    kept, best = np.zeros(items, np.int64), np.inf
    for item in range(items):
        chain.restless[item] = kicks == 0
    for kick in range(kicks + 1):
        if kick or not kicks:
            _shuffle_order(chain)
            for _ in range(strength if kick else 0):
                child = _draw(chain, items)
                parents = item_parents(chain.families.pool, network[child], items)
                if parents:
                    parent = parent_of(chain.families.pool, network[child], _draw(chain, parents))
                    mover, target = (child, parent) if _draw(chain, 2) else (parent, child)
                else:
                    mover, target = child, _draw(chain, items)
                _move(chain, mover, _slide(chain, mover, chain.ranks[target] // 2, items)[0])
            _descend(chain)
        total = _total(chain)
        source, copy = (network, kept) if total < best + TOLERANCE else (kept, network)
        for item in range(items):
            copy[item] = source[item]
        best = min(best, total)
    return best
