"""Simulated respondents of a network."""

from collections.abc import Iterable, Sequence
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray

from obn_dist.arrays import Codes, Floats
from obn_dist.kernels.links import rough_quantiles
from obn_dist.model.conditionals import Conditions
from obn_dist.model.network import Network
from obn_dist.streams import FULL_DATA, stream

_QUANTILES = 2**19


@cache
def _errors(link: str) -> NDArray[np.float32]:
    """Equally likely values of the link's distribution. Picking one is far cheaper than inverting the link."""
    return rough_quantiles(link, (np.arange(_QUANTILES) + 0.5) / _QUANTILES).astype(np.float32)


class Noise:
    """A pool of errors for each node. They cost more than the rest, so all replicates draw on one pool."""

    def __init__(self, link: str, size: int, seed: int) -> None:
        self.link, self.size, self.seed = link, size, seed
        self._pools: dict[int, NDArray[np.float32]] = {}

    def pool(self, node: int, normal: bool = False) -> NDArray[np.float32]:
        if node not in self._pools:
            chosen = stream(self.seed, FULL_DATA, "errors", node).integers(_QUANTILES, size=self.size)
            self._pools[node] = _errors("probit" if normal else self.link).take(chosen)
        return self._pools[node]


class Population:
    """Each respondent keeps their errors, so two interventions differ only by what they change."""

    def __init__(self, network: Network, rows: int, noise: Noise, replicate: int = FULL_DATA) -> None:
        self.network, self.rows, self._noise = network, rows, noise
        self.rng = stream(noise.seed, replicate, "population")
        self._windows = self.rng.integers(noise.size - rows + 1, size=len(network.nodes))
        self.codes: Codes = np.zeros((len(network.levels), rows), dtype=np.int8)
        self.values: dict[int, Floats] = {}
        """Of the continuous nodes, hidden or observed, in standard deviations. An array is replaced, never changed."""
        self.forced: Conditions = {}
        if network.hidden and network.hidden.parents:
            # A trait that is set passes on its change from the value that its covariates would have given it.
            network.profiles.draw(self, (), {})

    def errors(self, node: int, normal: bool = False) -> NDArray[np.float32]:
        return self._noise.pool(node, normal)[self._windows[node] :][: self.rows]

    @cached_property
    def continuous_errors(self) -> Floats:
        """Independent standard normals, a row for each continuous node. Inference may put better ones here."""
        return np.array([self.errors(node, normal=True) for node in self.network.continuous], dtype=float)

    def normals(self, nodes: Sequence[int]) -> Floats:
        return self.continuous_errors[list(map(self.network.continuous.index, nodes))]

    def force(self, conditions: Conditions) -> None:
        """Set these nodes for everyone, in the place of any set before. Their descendants must answer anew."""
        self.forced = conditions
        for node, value in conditions.items():
            if node in self.network.continuous:
                self.values[node] = np.full(self.rows, float(value))
            else:
                self.codes[node] = value

    def answer(self, nodes: Iterable[int], given: Conditions | None = None) -> Floats:
        """Answer these nodes, parents first. Returns each respondent's log-probability of the given answers."""
        log_weights = np.zeros(self.rows)
        with np.errstate(divide="ignore"):
            for conditional, asked in self.network.involved(nodes).items():
                log_weights += conditional.draw(self, asked, given or {})
        return log_weights

    def chances(self, node: int) -> Floats:
        return self.network.discrete[node].chances(self, node)
