"""Prior knowledge as matrices over item positions, checked for contradictions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import product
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
from obn_dist.learners.curves import CURVE_TERMS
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
        if not item.is_cause_only and item.group and (item.group in declared or not declared):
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
        return _within_sample(
            rules, size, np.array([CURVE_TERMS + 1 if item.continuous else len(item.levels) for item in items])
        )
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

    def locate(text: str, with_members: bool = False) -> list[int]:
        """A name, or else a group or a pattern. A trait brings its items along only `with_members`."""
        members = [at for at, item in enumerate(items) if item.group == text]
        if text in positions:
            return [positions[text], *(members if with_members and text in traits else ())]
        if found := members or [at for at, item in enumerate(items) if fnmatchcase(item.name, text)]:
            return found
        raise unknown_item(text, positions, "The constraints name")

    def spell_out(edges: Sequence[tuple[str, str]]) -> list[tuple[int, int]]:
        each = [list(product(locate(source), locate(target))) for source, target in edges]
        return [edge for some in each for edge in some if edge[0] != edge[1] or len(some) == 1]

    names, free = tuple(positions), no_rules(list(positions))
    allowed, required, tiers = free.allowed, free.required, free.tiers
    # Later tiers first, so that an item goes to the first pattern that matches it, unless it is named itself.
    for tier, texts in reversed(list(enumerate(constraints.ordering))):
        tiers[[at for text in texts for at in locate(text, with_members=True)]] = tier
    named = {text: tier for tier, texts in enumerate(constraints.ordering) for text in texts if text in positions}
    for text, tier in named.items():
        if any(text in texts for texts in constraints.ordering[:tier]):
            raise InputError(f"The ordering puts {text!r} in two tiers. Keep it in one.")
        tiers[positions[text]] = tier
    backwards = (tiers[:, None] > tiers) & (tiers != NO_TIER)
    is_cause_only = np.array([*(item.is_cause_only for item in items), *[False] * len(traits)])
    allowed &= ~backwards & ~is_cause_only
    allowed[: len(items), len(items) :] &= is_cause_only[: len(items), None]
    for edge in spell_out(constraints.forbidden):
        allowed[edge] = False

    for source, target in spell_out(constraints.required):
        if not allowed[source, target]:
            if source == target:
                cause = "joins an item to itself"
            elif backwards[source, target]:
                cause = "points to an earlier tier of the ordering"
            elif is_cause_only[target]:
                kind = "a covariate" if items[target].covariate else "an unordered variable"
                cause = f"points to {kind}, which can only be a cause"
            elif source < len(items) <= target and not is_cause_only[source]:
                cause = "points from an item to a trait, and traits cause answers"
            else:
                cause = "is also forbidden"
            raise InputError(
                f"The required edge {names[source]!r} -> {names[target]!r} {cause}. Change the constraints."
            )
        required[source, target] = True

    refuse_cycle(required, names, "The required edges", "Remove one of them.")
    limit = free.max_parents if max_parents is None else min(max_parents, free.max_parents)
    for name, count in zip(names, required[: len(items), : len(items)].sum(axis=0), strict=False):
        if count > limit:
            raise InputError(
                f"{name!r} has {count} required parents, but --max-parents is {limit}. "
                "Raise it, or require fewer edges."
            )
    return Rules(names, allowed & ~required.T, required, tiers, limit)
