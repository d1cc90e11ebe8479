"""The traits and the response style: hidden, jointly normal, and causes of answers only."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from obn_dist.arrays import Floats
from obn_dist.graph import Graph, reach
from obn_dist.model.conditionals import Conditions
from obn_dist.survey.items import STYLE, Trait

if TYPE_CHECKING:
    from obn_dist.model.population import Population


@dataclass(frozen=True, eq=False)
class Hidden:
    """The `Conditional` of all the hidden nodes together."""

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
        return self._regressions(self.graph)

    def _regressions(self, graph: Graph) -> Floats:
        weights = np.zeros(graph.matrix.shape)
        for child, parents in enumerate(graph.parents):
            among = self.correlation[np.ix_(parents, parents)]
            weights[parents, child] = np.linalg.solve(among, self.correlation[parents, child])
        return weights

    @property
    def parents(self) -> Sequence[int]:
        return ()

    def causes(self, node: int) -> Sequence[int]:
        at = self.nodes.index(node)
        return [self.nodes[parent] for parent in self._dag.parents[at]] if at < len(self.graph.names) else ()

    @property
    def _dag(self) -> Graph:
        return self.graph.extension

    @cached_property
    def _paths(self) -> Floats:
        return self._regressions(self._dag)

    @cached_property
    def _root(self) -> Floats:
        return np.linalg.cholesky(self.correlation).astype(float)

    def draw(self, population: "Population", asked: Sequence[int], given: Conditions) -> Floats | float:
        # Each value is a linear function of the independent normals, and the last column is its constant.
        terms = np.column_stack([self._root, np.zeros(len(self.nodes))])
        if forced := self._own(population.forced):
            terms += self._changes(terms, forced)
        if seen := self._own(given):
            slopes = terms[:, :-1]
            covariance, misses = slopes @ slopes[list(seen)].T, -terms[list(seen)]
            misses[:, -1] += list(seen.values())
            terms += covariance @ np.linalg.solve(covariance[list(seen)], misses)
        values = terms[:, :-1] @ population.normals(self.nodes) + terms[:, -1:]
        population.values.update(zip(self.nodes, values, strict=True))
        return 0.0

    def _own(self, conditions: Conditions) -> Conditions:
        return {at: conditions[node] for at, node in enumerate(self.nodes) if node in conditions}

    def _changes(self, terms: Floats, forced: Conditions) -> Floats:
        """A trait that is set passes its change down the arrows. What the arrows leave unexplained stays as it was."""
        changes, traits = np.zeros_like(terms), len(self.graph.names)
        for at in reach(self._dag.parents, range(traits)):
            if at in forced:
                changes[at] = -terms[at]
                changes[at, -1] += forced[at]
            else:
                changes[at] = self._paths[:, at] @ changes[:traits]
        return changes
