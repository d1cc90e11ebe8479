"""How well a network holds when respondents are dropped, in the terms of Epskamp, Borsboom and Fried's bootnet."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from obn_dist.arrays import Floats
from obn_dist.graph import Graph

LEAST_CORRELATION = 0.7
CONFIDENCE = 0.95

STATISTICS: dict[str, Callable[[Floats], Floats]] = {
    "pairs": lambda graph: (graph + graph.T)[np.triu_indices(len(graph), 1)],
    "arrows": lambda graph: graph[~np.eye(len(graph), dtype=bool)],
    "degree": lambda graph: graph.sum(axis=0) + graph.sum(axis=1),
    "out-degree": lambda graph: graph.sum(axis=1),
    "in-degree": lambda graph: graph.sum(axis=0),
}
"""Each is taken from a [from, to] matrix in which an undirected edge counts half each way."""


@dataclass(frozen=True, eq=False, repr=False)
class Stability:
    correlations: pd.DataFrame
    """`dropped`, `subsample`, and each statistic's correlation with its values in the full data's network."""
    edges: pd.DataFrame
    """For each edge of that network and each share dropped, the subsamples' `probability` and `strength`."""

    @classmethod
    def of(cls, best: Graph, subsamples: Mapping[float, Sequence[Graph]]) -> Self:
        names, reference = best.names, best.shares
        expected = {name: statistic(reference) for name, statistic in STATISTICS.items()}
        correlations, edges = [], []
        for dropped, networks in sorted(subsamples.items()):
            total = np.zeros_like(reference)
            for number, network in enumerate(networks):
                graph = network.shares
                total += graph
                found = {name: _correlation(expected[name], statistic(graph)) for name, statistic in STATISTICS.items()}
                correlations.append({"dropped": dropped, "subsample": number, **found})
            shares = total / len(networks)
            edges += [(names[a], names[b], dropped, shares[a, b], shares[a, b] + shares[b, a]) for a, b in best.edges]
        table = pd.DataFrame(edges, columns=["from", "to", "dropped", "probability", "strength"])
        return cls(pd.DataFrame(correlations), table.sort_values(["from", "to", "dropped"], ignore_index=True))

    def __repr__(self) -> str:
        return f"<Stability, CS: {', '.join(f'{name} {value:.2f}' for name, value in self.coefficients.items())}>"

    @property
    def coefficients(self) -> pd.Series:
        """Each statistic's CS coefficient: the largest share dropped up to which its correlation holds.

        NaN where the statistic is the same everywhere in the full data's network.
        """
        values = self.correlations.set_index("dropped")[list(STATISTICS)]
        holds = ((values >= LEAST_CORRELATION).groupby("dropped").mean() >= CONFIDENCE).cummin()
        return holds.mul(holds.index, axis=0).max().where(values.notna().all()).rename("cs")


def _correlation(expected: Floats, found: Floats) -> float:
    if np.ptp(expected) == 0:
        return np.nan
    # A subsample that has lost every edge has kept nothing of the network.
    return float(np.corrcoef(expected, found)[0, 1]) if np.ptp(found) else 0.0
