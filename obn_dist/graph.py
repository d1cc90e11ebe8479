"""A graph over named nodes, and every form in which one is stored or shown."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from obn_dist.arrays import Edges, Flags, Floats

if TYPE_CHECKING:
    import pandas as pd

Neighbours = Sequence[Sequence[int]]
"""For each node, the nodes one step away, such as its parents."""


@dataclass(frozen=True, eq=False)
class Graph:
    """Nodes are known by their position in `names`. An undirected edge goes both ways."""

    names: tuple[str, ...]
    matrix: Flags
    """[from, to]."""

    @classmethod
    def from_edges(cls, names: Sequence[str], edges: Edges | Sequence[Sequence[int]]) -> Self:
        matrix = np.zeros((len(names), len(names)), dtype=bool)
        matrix[tuple(np.asarray(edges, dtype=np.int64).reshape(-1, 2).T)] = True
        return cls(tuple(names), matrix)

    @classmethod
    def from_pairs(cls, names: Sequence[str], pairs: Iterable[tuple[str, str]]) -> Self:
        positions = {name: position for position, name in enumerate(names)}
        return cls.from_edges(names, [(positions[source], positions[target]) for source, target in pairs])

    @classmethod
    def from_table(cls, names: Sequence[str], table: "pd.DataFrame") -> Self:
        """From columns `from` and `to`. A row whose `directed` is false stands for both ways."""
        graph = cls.from_pairs(names, zip(table["from"], table["to"], strict=True))
        if "directed" in table:
            graph.matrix[...] |= cls.from_table(
                names, table.loc[~table["directed"].astype(bool), ["from", "to"]]
            ).matrix.T
        return graph

    @property
    def edges(self) -> Edges:
        return np.argwhere(self.matrix).astype(np.int32)

    @property
    def pairs(self) -> list[tuple[str, str]]:
        return [(self.names[source], self.names[target]) for source, target in self.edges.tolist()]

    @property
    def shares(self) -> Floats:
        """The matrix with an undirected edge as half each way."""
        return self.matrix - (self.matrix & self.matrix.T) / 2

    def table(self) -> "pd.DataFrame":
        import pandas as pd

        table = pd.DataFrame(self.pairs, columns=["from", "to"], dtype="str")
        return table.assign(directed=~self.matrix.T[self.matrix]).sort_values(["from", "to"], ignore_index=True)

    @cached_property
    def parents(self) -> list[list[int]]:
        """In ascending position. The two ends of an undirected edge are each other's parent."""
        parents: list[list[int]] = [[] for _ in self.names]
        for source, target in self.edges.tolist():
            parents[target].append(source)
        return parents

    @cached_property
    def children(self) -> list[list[int]]:
        return replace(self, matrix=self.matrix.T).parents

    @property
    def arrows(self) -> Self:
        """Without the undirected edges."""
        return replace(self, matrix=self.matrix & ~self.matrix.T)

    @property
    def undirected(self) -> list[list[int]]:
        """Each undirected edge once, lower position first."""
        return np.argwhere(np.triu(self.matrix & self.matrix.T)).tolist()

    @cached_property
    def extension(self) -> Self:
        """A DAG with the graph's arrows and, where there is one, with no new collider (Dor & Tarsi 1992).

        Stored estimates refer to this DAG, so the choice among equals is part of the result format.
        """
        ranks = np.argsort(reach(self.parents, range(len(self.names))))  # Only a DAG has every edge along them.
        if not (self.matrix & (ranks[:, None] > ranks)).any():
            return self
        inward, outward = list(map(set, self.parents)), list(map(set, self.children))

        def adds_no_collider(node: int) -> bool:
            return all(inward[node] - {other} <= inward[other] | outward[other] for other in outward[node])

        remaining, oriented = dict.fromkeys(range(len(self.names))), []
        while remaining:
            sinks = (node for node in remaining if outward[node] <= inward[node])
            last = next(filter(adds_no_collider, sinks), None)
            if last is None:
                # Conflicting tests can leave PC with a graph that no DAG represents.
                last = min(remaining, key=lambda node: len(outward[node] - inward[node]))
            oriented += [(parent, last) for parent in inward[last] | outward[last]]
            for other in inward[last] | outward[last]:
                inward[other].discard(last)
                outward[other].discard(last)
            del remaining[last]
        return self.from_edges(self.names, oriented)

    def extension_by(self, order: Sequence[int]) -> Self:
        """Another such DAG: one in which the earlier a node stands in `order`, the more edges point to it."""
        back = np.argsort(order)
        permuted = replace(self, matrix=self.matrix[np.ix_(order, order)])
        return replace(self, matrix=permuted.extension.matrix[np.ix_(back, back)])

    def deciding_edge(self, causes: Collection[int], outcomes: Iterable[int]) -> tuple[int, int] | None:
        """An undirected edge on whose direction the result of setting the causes depends, if there is one.

        That is so if a path that may be causal leaves a cause by such an edge (Perković 2020).
        """
        open_ends = [
            (cause, other) for cause in sorted(causes) for other in self.parents[cause] if self.matrix[cause, other]
        ]
        upstream = set(reach(self.parents, outcomes, blocked=causes)) if open_ends else set()
        return next((edge for edge in open_ends if edge[1] in upstream), None)


def reach(neighbours: Neighbours, starts: Iterable[int], blocked: Collection[int] = ()) -> list[int]:
    """The starts and all that they lead to, never entering `blocked`.

    Given the parents of a DAG, these are the ancestors, each before its children.
    """
    seen, found = set(blocked), []
    pending = [(-1, iter(starts))]
    while pending:
        for node in pending[-1][1]:
            if node not in seen:
                seen.add(node)
                pending.append((node, iter(neighbours[node])))
                break
        else:
            found.append(pending.pop()[0])
    return found[:-1]


def one_row_per_pair(edges: "pd.DataFrame") -> "pd.DataFrame":
    """Of a table of edges, strongest first, each pair's row in the direction that it leans."""
    ranked = edges.sort_values(["strength", "probability", "from", "to"], ascending=[False, False, True, True])
    pairs = np.sort(ranked[["from", "to"]].to_numpy(dtype=object), axis=1)
    return ranked[~ranked.assign(low=pairs[:, 0], high=pairs[:, 1]).duplicated(["low", "high"])].reset_index(drop=True)
