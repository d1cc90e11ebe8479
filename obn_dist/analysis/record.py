"""One finished analysis, as plain data. Everything here is in its result folder too."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from obn_dist.analysis.measures import trait_tables
from obn_dist.analysis.replicates import Replicates
from obn_dist.graph import Graph
from obn_dist.model.fitted import FittedNetwork
from obn_dist.model.network import Network
from obn_dist.model.stored import unpack
from obn_dist.settings import Settings
from obn_dist.survey.items import Item


@dataclass(frozen=True, eq=False, repr=False)
class Analysis:
    items: tuple[Item, ...]
    """In the order of the file."""
    settings: Settings
    summary: dict[str, Any]
    """As summary.json: rows_read, rows_used, effective_size, left_out, notices, details, versions..."""
    edges: pd.DataFrame
    """As edges.arrow: from, to, probability, strength, direction, error, undirected, in_network, verdict, weight...

    The shares are NaN when there are no replicates.
    """
    best: pd.DataFrame
    """As network.arrow: from, to, directed. An undirected edge appears both ways."""
    score: float
    """Of the best network. Lower is better; NaN where the method has none."""
    trace: tuple[float, ...]
    """The best network's score at the start and after each move."""
    replicates: Replicates
    fitted: FittedNetwork
    evidence: pd.DataFrame
    """From `model.rivals.weigh_edges`."""
    nodes: pd.DataFrame = field(default_factory=pd.DataFrame, kw_only=True)
    """As nodes.arrow: each item's strength and expected influence, with intervals."""

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(item.name for item in self.items)

    @property
    def probabilities(self) -> pd.DataFrame:
        """The matrix of edge probabilities: rows are sources, columns are targets."""
        names = pd.Index(self.names)
        matrix = np.full((len(names), len(names)), 0.0 if self.settings.bootstrap else np.nan)
        at = names.get_indexer(self.edges["from"]), names.get_indexer(self.edges["to"])
        matrix[at] = self.edges["probability"]
        return pd.DataFrame(matrix, index=names, columns=names)

    def resampled_networks(self) -> Iterator[tuple[int, Network]]:
        """Each replicate's index, and its graph with its estimates."""
        best = self.fitted.network
        for replicate in self.replicates:
            yield replicate.index, unpack(best.items, best.link, replicate.graph, replicate.estimates, best.hidden)

    @cached_property
    def _trait_tables(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        return trait_tables(self.fitted.network, self.replicates, self.settings, self.fitted.size)

    @property
    def loadings(self) -> pd.DataFrame:
        """As loadings.arrow: trait, item, loading, lower, upper, probability. Empty without traits."""
        return self._trait_tables[0]

    @property
    def trait_edges(self) -> pd.DataFrame:
        """As trait_edges.arrow: the columns of `edges`, among the traits."""
        return self._trait_tables[1]

    @property
    def trait_correlations(self) -> pd.DataFrame:
        hidden = self.fitted.network.hidden
        names = list(hidden.graph.names) if hidden else []
        return pd.DataFrame(hidden.correlation[: len(names), : len(names)] if hidden else None, names, names)

    @property
    def coefficients(self) -> pd.DataFrame | None:
        """The method's own coefficient table, if it has one, as the lasso does."""
        records = self.summary.get("details", {}).get("coefficients")
        return None if records is None else pd.DataFrame(records)


@dataclass(frozen=True, eq=False)
class Best:
    """The best network on the full data."""

    graph: Graph
    score: float
    trace: tuple[float, ...]
    details: dict[str, Any]
    fitted: pd.DataFrame
    """From `model.stored.to_table`."""
