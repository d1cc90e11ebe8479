"""The traits and the response style: hidden, jointly normal, and causes of answers only."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from obn_dist.arrays import Floats
from obn_dist.graph import Graph
from obn_dist.survey.items import STYLE, Trait


@dataclass(frozen=True, eq=False)
class Hidden:
    nodes: Sequence[int]
    """The positions after the items': the traits', and last the style's if there is one."""
    graph: Graph
    """The equivalence class of the arrows among the traits. It names them."""
    correlation: Floats
    """Of all the nodes, each with variance one. It is estimated freely, and the graph is read from it."""
    style: float
    """A respondent with style s stretches a rating scale's thresholds by exp(style s). Zero if there is none."""
    reliability: Floats
    """For each node, the share of its variance that the answers reveal."""
    spreads: Floats
    """For each item, the standard deviation of its latent response, by which its loadings are standardised."""

    @property
    def traits(self) -> tuple[Trait, ...]:
        return tuple(map(Trait, self.graph.names))

    @property
    def members(self) -> tuple[Trait, ...]:
        return (*self.traits, STYLE) if self.style else self.traits

    @property
    def weights(self) -> Floats:
        """[from, to]: each trait's standardised regression on its parents and its undirected neighbours."""
        weights = np.zeros(self.graph.matrix.shape)
        for child, parents in enumerate(self.graph.parents):
            among = self.correlation[np.ix_(parents, parents)]
            weights[parents, child] = np.linalg.solve(among, self.correlation[parents, child])
        return weights
