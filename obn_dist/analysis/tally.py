"""Merging replicates into edge probabilities, in any order and in constant memory."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from obn_dist.analysis.replicates import edge_rows
from obn_dist.arrays import Floats
from obn_dist.graph import Graph


class Tally:
    """An undirected edge counts half in each direction, so the two probabilities sum to the strength."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = tuple(names)
        self.replicates = 0
        self._present = np.zeros((len(names), len(names)), dtype=np.int64)
        self._undirected = np.zeros_like(self._present)

    def add(self, batch: pa.RecordBatch) -> None:
        owners, edges = edge_rows(batch, self.names)
        size = len(self.names)
        sources, targets = edges.T.astype(np.int64)
        cells = sources * size + targets
        # A pair that one replicate names twice is undirected.
        pairs = np.sort(owners * size**2 + np.minimum(cells, targets * size + sources))
        twice = pairs[1:][pairs[1:] == pairs[:-1]] % size**2
        np.add.at(self._present.reshape(-1), cells, 1)
        np.add.at(self._undirected.reshape(-1), np.concatenate([twice, twice % size * size + twice // size]), 1)
        self.replicates += batch.num_rows

    def probabilities(self) -> Floats:
        """[from, to]. NaN without replicates."""
        return (self._present - self._undirected / 2) / (self.replicates or np.nan)

    def table(self, network: Graph) -> pd.DataFrame:
        """A row for each edge of any replicate or of the best network, strongest first."""
        names, best = pd.Index(self.names), network.matrix
        seen = np.nonzero((self._present > 0) | best)
        count = self.replicates or np.nan
        probability = self.probabilities()[seen]
        strength = (self._present + self._present.T - self._undirected)[seen] / count
        undirected = self._undirected[seen] / count
        table = pd.DataFrame(
            {
                "from": names[seen[0]],
                "to": names[seen[1]],
                "probability": probability,
                "strength": strength,
                "direction": probability / np.where(strength > 0, strength, np.nan),
                "error": np.sqrt(np.maximum(probability * (1 - probability) - undirected / 4, 0) / count),
                "undirected": undirected,
                "in_network": best[seen],
            }
        )
        order = {"strength": False, "probability": False, "from": True, "to": True}
        return table.sort_values(list(order), ascending=list(order.values()), ignore_index=True)
