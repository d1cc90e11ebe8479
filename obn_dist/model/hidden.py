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
    effects: dict[int, Floats]
    """For each covariate, its centred effects as nodes by levels. A row of zeros is no arrow."""
    unexplained: Floats
    """The nodes' covariance, given the covariates."""

    @property
    def traits(self) -> tuple[Trait, ...]:
        return tuple(map(Trait, self.graph.names))

    @property
    def members(self) -> tuple[Trait, ...]:
        return (*self.traits, STYLE) if self.style else self.traits

    def effects_on(self, node: int) -> dict[int, Floats]:
        at = self.nodes.index(node)
        return {parent: own[at] for parent, own in self.effects.items() if own[at].any()}

    @property
    def weights(self) -> Floats:
        """[from, to]: each trait's standardised regression on its parents and its undirected neighbours."""
        return self._regressions(self.graph)

    def _regressions(self, graph: Graph) -> Floats:
        weights = np.zeros(graph.matrix.shape)
        for child, parents in enumerate(graph.parents):
            among = self.unexplained[np.ix_(parents, parents)]
            weights[parents, child] = np.linalg.solve(among, self.unexplained[parents, child])
        return weights

    @property
    def parents(self) -> Sequence[int]:
        return [parent for parent, own in self.effects.items() if own.any()]

    def causes(self, node: int) -> Sequence[int]:
        at = self.nodes.index(node)
        traits = self._dag.parents[at] if at < len(self.graph.names) else ()
        return [*self.effects_on(node), *(self.nodes[parent] for parent in traits)]

    @property
    def _dag(self) -> Graph:
        return self.graph.extension

    @cached_property
    def _paths(self) -> Floats:
        return self._regressions(self._dag)

    @cached_property
    def _root(self) -> Floats:
        return np.linalg.cholesky(self.unexplained).astype(float)

    def draw(self, population: "Population", asked: Sequence[int], given: Conditions) -> Floats | float:
        means = sum((self.effects[at][:, population.codes[at]] for at in self.parents), np.zeros((len(self.nodes), 1)))
        values, log_weights = means + self._root @ population.normals(self.nodes), 0.0
        # What setting traits does is linear, and is also applied to the root of their covariance.
        root = self._root
        if forced := self._own(population.forced):
            values, means = (own + self._changes(own, forced) for own in (values, means))
            root = root + self._changes(root, dict.fromkeys(forced, 0.0))
        if seen := self._own(given):
            covariance, targets = root @ root[list(seen)].T, np.array(list(seen.values()))[:, None]
            precision, surprises = np.linalg.inv(covariance[list(seen)]), targets - means[list(seen)]
            values = values + covariance @ precision @ (targets - values[list(seen)])
            log_weights = -(precision @ surprises * surprises).sum(axis=0) / 2
        population.values.update(zip(self.nodes, values, strict=True))
        return log_weights

    def _own(self, conditions: Conditions) -> Conditions:
        return {at: conditions[node] for at, node in enumerate(self.nodes) if node in conditions}

    def _changes(self, values: Floats, forced: Conditions) -> Floats:
        """A trait that is set passes its change down the arrows. What the arrows leave unexplained stays as it was."""
        changes, traits = np.zeros_like(values), len(self.graph.names)
        for at in reach(self._dag.parents, range(traits)):
            if at in forced:
                changes[at] = forced[at] - values[at]
            else:
                changes[at] = self._paths[:, at] @ changes[:traits]
        return changes
