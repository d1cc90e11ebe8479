"""A graph with its estimates, by position: the form that inference works on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from obn_dist.arrays import Flags, Floats
from obn_dist.graph import Graph
from obn_dist.kernels.regression import Regressions
from obn_dist.model.conditionals import Conditional, Discrete, Ordinal, Profiles
from obn_dist.model.hidden import Hidden
from obn_dist.survey.items import Item, Node, Trait
from obn_dist.survey.sample import Sample

MAIN_LOADING = 0.2


def causes_only(items: Sequence[Item]) -> list[int]:
    return [position for position, item in enumerate(items) if item.is_cause_only]


def fit_regressions(sample: Sample, dag: Graph, link: str, errors: bool = False) -> list[Ordinal]:
    regressions = Regressions(sample.codes, sample.weights, sample.levels, link)
    return [Ordinal.fitted(regressions, child, parents, errors) for child, parents in enumerate(dag.parents)]


@dataclass(frozen=True, eq=False)
class Network:
    items: tuple[Item, ...]
    graph: Graph
    """As the method gave it. Where it has undirected edges, the estimates are those of its extension."""
    regressions: Sequence[Ordinal]
    """One for each item."""
    profiles: Profiles
    hidden: Hidden | None = None

    @classmethod
    def fitted(
        cls, sample: Sample, graph: Graph, link: str, own: Sequence[Ordinal] | None = None, errors: bool = False
    ) -> Self:
        """A method's `own` regressions are kept as they are."""
        regressions = own or fit_regressions(sample, graph.extension, link, errors)
        return cls(sample.items, graph, regressions, Profiles.fitted(sample, causes_only(sample.items)))

    @property
    def link(self) -> str:
        return self.regressions[0].link

    @cached_property
    def levels(self) -> list[int]:
        return [len(item.levels) for item in self.items]

    @cached_property
    def nodes(self) -> tuple[Node, ...]:
        """The items, then whatever is hidden."""
        return (*self.items, *(self.hidden.members if self.hidden else ()))

    @cached_property
    def continuous(self) -> list[int]:
        """The nodes that have a value in standard deviations, where the others have a level."""
        return [position for position, node in enumerate(self.nodes) if not isinstance(node, Item)]

    @cached_property
    def discrete(self) -> list[Discrete]:
        """Each item's. A covariate's regression only restates its shares, and gives way to the profiles."""
        return [self.profiles if own.child in self.profiles.nodes else own for own in self.regressions]

    @cached_property
    def conditionals(self) -> list[Conditional]:
        """Each node's."""
        return [*self.discrete, *([self.hidden] * len(self.hidden.nodes) if self.hidden else ())]

    @cached_property
    def parents(self) -> list[Sequence[int]]:
        """Each node's, hidden ones included, in the DAG that the estimates belong to."""
        return [conditional.causes(node) for node, conditional in enumerate(self.conditionals)]

    @cached_property
    def whole_graph(self) -> Graph:
        """The items' graph, with the hidden nodes, their arrows into items and their own edges."""
        if not self.hidden:
            return self.graph
        items, traits = len(self.items), slice(len(self.items), len(self.items) + len(self.hidden.graph.names))
        matrix = np.zeros((len(self.nodes), len(self.nodes)), dtype=bool)
        matrix[:items, :items], matrix[traits, traits] = self.graph.matrix, self.hidden.graph.matrix
        for own in self.regressions:
            matrix[[parent for parent in own.parents if parent >= items], own.child] = True
        for covariate, effects in self.hidden.effects.items():
            matrix[covariate, items:] = effects.any(axis=1)
        return Graph(tuple(node.name for node in self.nodes), matrix)

    @property
    def unconverged(self) -> list[str]:
        """The items whose fit did not reach its maximum."""
        return [self.items[own.child].name for own in self.regressions if own.fit and not own.fit.converged]

    @property
    def traits(self) -> tuple[Trait, ...]:
        return self.hidden.traits if self.hidden else ()

    @property
    def slopes(self) -> Floats:
        """Items by hidden nodes."""
        nodes = self.hidden.nodes if self.hidden else ()
        return np.array([[own.slopes.get(node, 0.0) for node in nodes] for own in self.regressions])

    @cached_property
    def loadings(self) -> Floats:
        """The slopes, standardised."""
        return self.slopes / self.hidden.spreads[:, None] if self.hidden else self.slopes

    @cached_property
    def main_items(self) -> list[list[int]]:
        """For each trait, the items whose largest loading is on it and is not slight, strongest first."""
        sizes = np.abs(self.loadings[:, : len(self.traits)])
        main = (sizes == sizes.max(axis=1, keepdims=True, initial=0)) & (sizes >= MAIN_LOADING)
        return [
            sorted(np.flatnonzero(own).tolist(), key=(-size).__getitem__)
            for own, size in zip(main.T, sizes.T, strict=True)
        ]

    def with_trait_order(self, order: Sequence[int]) -> Self:
        """With a direction for every edge among the traits, as `Graph.extension_by` gives it. Traits count from 0."""
        if not (self.hidden and self.hidden.graph.undirected):
            return self
        return replace(self, hidden=replace(self.hidden, graph=self.hidden.graph.extension_by(order)))

    def present(self, node: int) -> Flags:
        return self.discrete[node].present(node)

    def involved(self, nodes: Iterable[int]) -> dict[Conditional, list[int]]:
        """The nodes' conditionals, parents first if the nodes are, each with those of the nodes that it gives."""
        asked: dict[Conditional, list[int]] = {}
        for node in sorted(nodes, key=lambda node: node not in self.profiles.nodes):
            asked.setdefault(self.conditionals[node], []).append(node)
        return asked
