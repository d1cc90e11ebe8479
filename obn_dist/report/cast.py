"""Who appears in a figure, and the edges and loadings among them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from obn_dist.analysis.consensus import MAJORITY, Consensus, Threshold, best_network, consensus
from obn_dist.analysis.record import Analysis
from obn_dist.arrays import Ints
from obn_dist.errors import InputError
from obn_dist.graph import one_row_per_pair
from obn_dist.learners.rules import NO_TIER, stated_rules
from obn_dist.survey.items import Item, Node, Trait

COVARIATES = 0
"""Their tier. Those of the constraints count from 1."""


@dataclass(frozen=True, eq=False)
class Cast:
    items: tuple[Item, ...]
    traits: Mapping[str, list[str]] = field(default_factory=dict)
    """Each trait's main items. No item is under two."""
    tiers: Mapping[str, int] = field(default_factory=dict)

    @classmethod
    def of(cls, analyses: Iterable[Analysis]) -> Self:
        """Where analyses disagree on an item's trait, the one with the most respondents decides."""
        analyses = list(analyses)
        items = {item.name: item for analysis in analyses for item in analysis.items}
        traits: dict[str, list[str]] = {}
        tiers: dict[str, int] = {}
        placed: set[str] = set()
        for analysis in sorted(analyses, key=lambda own: -own.summary["rows_used"]):
            for trait in analysis.summary.get("traits", ()):
                traits.setdefault(trait["name"], []).extend(name for name in trait["items"] if name not in placed)
                placed.update(trait["items"])
            rules = stated_rules(analysis.items, analysis.settings)
            tiers |= {name: tier + 1 for name, tier in zip(rules.names, rules.tiers, strict=True) if tier != NO_TIER}
            tiers |= {item.name: COVARIATES for item in analysis.items if item.covariate}
        return cls(tuple(items.values()), traits, tiers)

    @cached_property
    def nodes(self) -> tuple[Node, ...]:
        return (*self.items, *map(Trait, self.traits))

    @cached_property
    def positions(self) -> dict[str, int]:
        return {node.name: position for position, node in enumerate(self.nodes)}

    @cached_property
    def trait_of(self) -> dict[str, str]:
        return {item: trait for trait, items in self.traits.items() for item in items}

    def ends(self, edges: pd.DataFrame) -> Ints:
        names = pd.Index(list(self.positions))
        return np.column_stack([names.get_indexer(edges["from"]), names.get_indexer(edges["to"])])

    def pair_keys(self, edges: pd.DataFrame) -> list[str]:
        """What ties an edge on the page to its row in a table, whichever way either points."""
        return [f"{min(ends)}-{max(ends)}" for ends in self.ends(edges).tolist()]


def chosen_network(analysis: Analysis, kind: str, threshold: Threshold | None) -> Consensus:
    if kind == "network":
        return consensus(analysis, MAJORITY if threshold is None else threshold)
    if kind != "best":
        raise InputError(f"The kind {kind!r} is not possible here. Choose 'network' or 'best'.")
    if threshold is not None:
        raise InputError("The best network has no threshold. Leave it out, or choose the kind 'network'.")
    return best_network(analysis)


def trait_names(analysis: Analysis) -> list[str]:
    return [trait["name"] for trait in analysis.summary.get("traits", ())]


def best_loadings(analysis: Analysis) -> pd.DataFrame:
    """Those of the best network. `main` marks the one that puts an item under its trait."""
    table = analysis.loadings[analysis.loadings["loading"] != 0]
    main = {(trait["name"], item) for trait in analysis.summary.get("traits", ()) for item in trait["items"]}
    return table.assign(main=np.array([pair in main for pair in zip(table["trait"], table["item"], strict=True)], bool))


def with_traits(analysis: Analysis, edges: pd.DataFrame, chosen: Consensus | None = None) -> pd.DataFrame:
    """A table of pairs of items, after the pairs with a trait: all, or those that the chosen rule keeps.

    An edge among traits points only where the best network's does, so that no selection holds a cycle.
    """
    if not trait_names(analysis):
        return edges
    table = analysis.trait_edges
    in_best = table[table["in_network"]]
    best = set(zip(in_best["from"], in_best["to"], strict=True))
    if chosen is not None and np.isnan(chosen.threshold):
        table = one_row_per_pair(in_best)
    else:
        table = one_row_per_pair(table)
        table = table if chosen is None else table[table[chosen.measure] > chosen.threshold]
    pointing = [pair in best and pair[::-1] not in best for pair in zip(table["from"], table["to"], strict=True)]
    table = table.assign(directed=np.array(pointing, bool) | (table["verdict"] == "assumed"), dropped="")
    return pd.concat([table, edges], ignore_index=True)
