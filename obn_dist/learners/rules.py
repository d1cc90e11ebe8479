"""Prior knowledge as matrices over item positions, checked for contradictions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from obn_dist.arrays import Flags, Ints
from obn_dist.catalogue import METHODS
from obn_dist.documents import Constraints
from obn_dist.errors import InputError, refuse_cycle, unknown_item
from obn_dist.graph import Graph
from obn_dist.kernels.jit import frozen
from obn_dist.kernels.networks import FORBIDDEN, FREE, REQUIRED
from obn_dist.kernels.orientation import apply_meek_rules, colliders_only
from obn_dist.settings import Settings
from obn_dist.survey.items import STYLE, Item

NO_TIER = -1

_SUPPORT_PER_PARENT_LEVEL = 36
"""In units of n log n, since a larger sample also has a stiffer penalty. At 120 rows a level takes about eight."""
_PARENTS_AT_ANY_SIZE = 2


@dataclass(frozen=True, eq=False)
class Rules:
    names: tuple[str, ...]
    allowed: Flags
    """[from, to]. False on the diagonal and against a required edge."""
    required: Flags
    tiers: Ints
    """Each item's tier, or NO_TIER."""
    max_parents: int

    @cached_property
    def permissions(self) -> NDArray[np.int8]:
        """The form that the search kernels read."""
        kinds = np.where(self.required, REQUIRED, np.where(self.allowed, FREE, FORBIDDEN))
        return frozen(kinds.T.astype(np.int8))

    def graph(self, matrix: Flags) -> Graph:
        return Graph(self.names, matrix)

    def among(self, nodes: Sequence[int]) -> "Rules":
        pairs, names = np.ix_(nodes, nodes), tuple(self.names[node] for node in nodes)
        limit = min(self.max_parents, len(nodes) - 1)
        return Rules(names, self.allowed[pairs], self.required[pairs], self.tiers[list(nodes)], limit)

    def equivalence_class(self, dag: Graph) -> Graph:
        """An edge is directed if every equivalent DAG with only allowed edges agrees on it."""
        matrix = colliders_only(dag.matrix) & self.allowed
        apply_meek_rules(matrix)
        return self.graph(matrix)

    def __getstate__(self) -> dict[str, Any]:
        # Unpickling would make the permissions writable, and numba would compile the searches again.
        return {name: value for name, value in vars(self).items() if name != "permissions"}


def no_rules(names: Sequence[str]) -> Rules:
    diagonal = np.eye(len(names), dtype=bool)
    return Rules(tuple(names), ~diagonal, np.zeros_like(diagonal), np.full(len(names), NO_TIER), len(names) - 1)


def scales(items: Sequence[Item], settings: Settings) -> dict[str, list[str]]:
    """With `--traits groups`, each trait's items: the codebook's groups or, if it names none, the batteries."""
    if settings.traits != "groups":
        return {}
    declared = {entry.group for entry in settings.codebook.columns.values() if entry.group} if settings.codebook else ()
    found: dict[str, list[str]] = {}
    for item in items:
        if item.ordered and item.group and (item.group in declared or not declared):
            found.setdefault(item.group, []).append(item.name)
    taken = {STYLE.name, *(item.name for item in items)}
    return {f"{group} trait" if group in taken else group: members for group, members in sorted(found.items())}


def stated_rules(items: Sequence[Item], settings: Settings) -> Rules:
    """What the user laid down, over the items and then the traits of `--traits groups`."""
    return build_rules(items, settings.constraints, settings.max_parents, tuple(scales(items, settings)))


def rules_for(items: Sequence[Item], settings: Settings, size: float, limited: bool | None = None) -> Rules:
    """The rules of an analysis of this size. `limited` overrides whether its method lets the size limit parents."""
    rules = stated_rules(items, settings).among(range(len(items)))
    if settings.max_parents is None and (METHODS[settings.method].limits_parents if limited is None else limited):
        return _within_sample(rules, size, np.array([len(item.levels) for item in items]))
    return rules


def _within_sample(rules: Rules, size: float, levels: Ints) -> Rules:
    """With no more parents than a sample of this size can support.

    A family with nearly as many effects as distinct rows predicts them all, and no penalty outweighs that.
    """
    supported = int(size * np.log(size) / (_SUPPORT_PER_PARENT_LEVEL * levels.mean()))
    limit = max(supported, _PARENTS_AT_ANY_SIZE, int(rules.required.sum(axis=0).max()))
    return replace(rules, max_parents=limit) if limit < rules.max_parents else rules


def build_rules(
    items: Sequence[Item], constraints: Constraints | None, max_parents: int | None, traits: Sequence[str] = ()
) -> Rules:
    constraints = constraints or Constraints()
    positions = {name: position for position, name in enumerate([*(item.name for item in items), *traits])}

    def locate(name: str) -> int:
        if name not in positions:
            raise unknown_item(name, positions, "The constraints name")
        return positions[name]

    free = no_rules(list(positions))
    allowed, required, tiers = free.allowed, free.required, free.tiers
    for tier, names in enumerate(constraints.ordering):
        for name in names:
            if tiers[locate(name)] not in (NO_TIER, tier):
                raise InputError(f"The ordering puts {name!r} in two tiers. Keep it in one.")
            tiers[locate(name)] = tier
    backwards = (tiers[:, None] > tiers) & (tiers != NO_TIER)
    allowed &= ~backwards & np.array([*(item.ordered for item in items), *[True] * len(traits)])
    allowed[: len(items), len(items) :] = False
    for source, target in constraints.forbidden:
        allowed[locate(source), locate(target)] = False

    for source, target in constraints.required:
        edge = locate(source), locate(target)
        if not allowed[edge]:
            if source == target:
                cause = "joins an item to itself"
            elif backwards[edge]:
                cause = "points to an earlier tier of the ordering"
            elif edge[0] < len(items) <= edge[1]:
                cause = "points from an item to a trait, and traits cause answers"
            elif edge[1] < len(items) and not items[edge[1]].ordered:
                cause = "points to an unordered variable, which can only be a cause"
            else:
                cause = "is also forbidden"
            raise InputError(f"The required edge {source!r} -> {target!r} {cause}. Change the constraints.")
        required[edge] = True

    names = tuple(positions)
    refuse_cycle(required, names, "The required edges", "Remove one of them.")
    limit = free.max_parents if max_parents is None else min(max_parents, free.max_parents)
    for name, count in zip(names, required[: len(items)].sum(axis=0), strict=True):
        if count > limit:
            raise InputError(
                f"{name!r} has {count} required parents, but --max-parents is {limit}. "
                "Raise it, or require fewer edges."
            )
    return Rules(names, allowed & ~required.T, required, tiers, limit)
