"""The network that the resamples agree on."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from obn_dist.analysis.record import Analysis
from obn_dist.analysis.verdicts import PLAIN_ARROWS
from obn_dist.errors import InputError
from obn_dist.graph import Graph, one_row_per_pair
from obn_dist.learners.rules import rules_for

if TYPE_CHECKING:
    import networkx as nx

Threshold = float | str
"""A strength to exceed, "estimated" for Scutari and Nagarajan's, or "paper" for a probability above 0.5."""

MAJORITY = 0.5


@dataclass(frozen=True, eq=False)
class Consensus:
    names: tuple[str, ...]
    edges: pd.DataFrame
    """One row per pair, as in `pairs`."""
    threshold: float
    """NaN for the best network."""
    rule: str
    """Which pairs it holds, as a phrase."""
    measure: str = "strength"
    """The column that exceeds the threshold."""

    @property
    def dropped(self) -> pd.DataFrame:
        """The arrows that had to go, and why. Their pairs stay in `edges`, undirected."""
        return self.edges[self.edges["dropped"] != ""].reset_index(drop=True)

    @property
    def graph(self) -> Graph:
        return Graph.from_table(self.names, self.edges)

    @property
    def network(self) -> "nx.DiGraph":
        """An undirected edge appears both ways, with `directed` false."""
        import networkx as nx

        graph = nx.DiGraph()
        graph.add_nodes_from(self.names)
        for edge in self.edges.to_dict("records"):
            source, target = edge.pop("from"), edge.pop("to")
            graph.add_edge(source, target, **edge)
            if not edge["directed"]:
                back = {"probability": edge["strength"] - edge["probability"], "direction": 1 - edge["direction"]}
                graph.add_edge(target, source, **edge | back)
        return graph


def consensus(analysis: Analysis, threshold: Threshold = MAJORITY) -> Consensus:
    return select(analysis, pairs(analysis), threshold)


def select(analysis: Analysis, table: pd.DataFrame, threshold: Threshold) -> Consensus:
    """The consensus among a table of `pairs`. Without resamples it is the best network."""
    check_threshold(threshold)
    measure = "strength"
    if threshold == "estimated":
        cut = _estimated_threshold(table["strength"])
        rule = f"strength above the estimated threshold of {cut:.3g}"
    elif threshold == "paper":
        measure, cut, rule = "probability", MAJORITY, f"a directed probability above {MAJORITY}"
    else:
        cut = float(threshold)
        rule = f"strength above {cut:g}"
    if not analysis.settings.bootstrap:
        return best_network(analysis)
    return Consensus(analysis.names, table[table[measure] > cut].reset_index(drop=True), cut, rule, measure)


def best_network(analysis: Analysis) -> Consensus:
    """The best network on the full data, in the same form."""
    table = one_row_per_pair(analysis.best.merge(analysis.edges, on=["from", "to"]))
    # The resamples favour the other direction, so this arrow is not one to believe.
    table["verdict"] = table["verdict"].replace("reverse", "undetermined")
    return Consensus(analysis.names, table.assign(dropped=""), np.nan, "an edge in the best network")


def pairs(analysis: Analysis) -> pd.DataFrame:
    """Each pair that was ever joined, strongest first, from its row of `edges` in the direction it leans.

    `directed` says whether it has an arrow, and `dropped` why it lost one. Arrows are settled here, once
    for all thresholds, so an edge never turns as the threshold moves and no selection holds a cycle.
    """
    if not analysis.settings.bootstrap:
        return best_network(analysis).edges
    table = one_row_per_pair(analysis.edges)
    open_in_best = _index(table).isin(_index(analysis.best[~analysis.best["directed"]]))
    # Shares are multiples of half a replicate, so this margin only absorbs rounding.
    margin = 0.25 / analysis.settings.bootstrap
    pointing = table["probability"] - table["undirected"] / 2
    leans = (pointing > table["strength"] / 2 + margin) & ~open_in_best
    dropped = _refused_arrows(analysis, table[leans]).reindex(table.index, fill_value="")
    return table.assign(directed=leans & (dropped == ""), dropped=dropped)


def _index(table: pd.DataFrame) -> pd.MultiIndex:
    return pd.MultiIndex.from_frame(table[["from", "to"]])


def _refused_arrows(analysis: Analysis, arrows: pd.DataFrame) -> pd.Series:
    """Accept arrows surest first. For each, why it cannot stand beside those before it, or nothing."""
    rules = rules_for(analysis.items, analysis.settings, analysis.summary["effective_size"])
    names = pd.Index(analysis.names)
    sources, targets = names.get_indexer(arrows["from"]), names.get_indexer(arrows["to"])
    priorities = (
        -arrows["probability"],
        arrows["strength"] <= MAJORITY,
        ~arrows["verdict"].isin(PLAIN_ARROWS),
        ~rules.required[sources, targets],
    )
    reaches = np.eye(len(names), dtype=bool)
    parents = np.zeros(len(names), dtype=int)
    reasons = [""] * len(arrows)
    for row in np.lexsort(priorities):
        source, target = sources[row], targets[row]
        if not rules.allowed[source, target]:
            reasons[row] = "the constraints forbid it"
        elif reaches[target, source]:
            reasons[row] = "it would close a cycle"
        elif parents[target] >= rules.max_parents:
            reasons[row] = "it would exceed max_parents"
        else:
            parents[target] += 1
            if not reaches[source, target]:
                reaches[reaches[:, source]] |= reaches[target]
    return pd.Series(reasons, index=arrows.index, dtype=object)


def _estimated_threshold(strengths: pd.Series) -> float:
    """Scutari and Nagarajan (2013): the quantile of the strengths at the constant nearest their CDF in L1.

    That constant is the CDF's median over [0, 1]. A CDF only rises, so this is its value at one half,
    and the quantile is the largest strength up to one half. Pairs never seen have strength 0.
    """
    return float(np.max(strengths[strengths <= MAJORITY].to_numpy(), initial=0.0))


def check_threshold(threshold: Threshold) -> None:
    try:
        valid = threshold in ("estimated", "paper") or 0 <= float(threshold) < 1
    except (TypeError, ValueError):
        valid = False
    if not valid:
        raise InputError(
            f"The threshold {threshold!r} is not valid. Give a strength from 0 to below 1, such as 0.85, "
            "or 'estimated', or 'paper'."
        )
