"""How strong each edge is, with its sign and shape, and how much each item is joined to the others.

A weight is the standard deviation of what the cause adds to the outcome's latent response, over that response's own.
Where the effect is linear, this is a standardised regression coefficient.
"""

from dataclasses import replace
from itertools import islice
from math import prod
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd

from obn_dist.analysis.record import Analysis
from obn_dist.analysis.replicates import intervals
from obn_dist.analysis.shapes import UNSIGNED, describe_shape, has_sign, information
from obn_dist.arrays import Floats, Ints
from obn_dist.graph import reach
from obn_dist.learners.structural_em import error_spread
from obn_dist.model.fitted import FittedNetwork
from obn_dist.model.network import Network
from obn_dist.model.population import Noise, Population

MOST_REPLICATES = 1_000
"""Every run pays for this pass, in one process."""
_PAIRS_AT_ONCE = 2_000

_Analysis = TypeVar("_Analysis", bound=Analysis)


class Weighted(NamedTuple):
    """A network's edges among items."""

    sources: Ints
    targets: Ints
    weights: Floats
    effects: Floats
    """Edges by the source's levels: centred, and in standard deviations of the target's latent response."""


class Standardiser:
    """Weighs the edges of any network of a result. The best network says how the answers are distributed."""

    def __init__(self, fitted: FittedNetwork) -> None:
        network, self.items = fitted.network, fitted.by_name
        self.counts = np.zeros((len(self.items), max(network.levels)))
        for row, item in zip(self.counts, self.items, strict=True):
            row[: len(item.levels)] = fitted.counts(item.name)
        self.signed = np.array(list(map(has_sign, self.items)))
        self._shares = self.counts / self.counts.sum(axis=1, keepdims=True)
        if not network.hidden:
            rows = int(np.clip(self.counts[0].sum(), 4_000, 20_000))
            self._people = Population(network, rows, Noise(fitted.link, rows, 0))
            self._people.answer(reach(network.parents, range(len(self.items))))
        self._trends: dict[tuple[int, int], Floats] = {}
        self.best = self.weigh(network)
        # The trend of a U is nearly flat, so a resample takes its sign from its likeness to the best network's effect.
        self._trends = {
            (source, target): np.sign(weight) * effects
            for source, target, weight, effects in zip(*self.best, strict=True)
        }

    def _spreads(self, network: Network, variances: Floats) -> Floats:
        """Of the latent responses. `variances` would be those of the parents' effects, were the parents independent."""
        if network.hidden:
            return network.hidden.spreads
        for own in network.regressions:
            if len(own.effects) > 1:
                sums = own.predictor(self._people.codes)
                variances[own.child] = max(sums @ sums / len(sums) - (sums.sum() / len(sums)) ** 2, 0)
        return np.sqrt(variances + error_spread(network.link) ** 2)

    def weigh(self, network: Network) -> Weighted:
        pairs = [(parent, own.child) for own in network.regressions for parent in own.effects]
        sources, targets = np.array(pairs, dtype=np.int64).reshape(-1, 2).T
        effects, steps = np.zeros((len(pairs), self.counts.shape[1])), np.arange(float(self.counts.shape[1]))
        for row, (source, target) in zip(effects, pairs, strict=True):
            own = network.regressions[target]
            row[: network.levels[source]] = own.effects[source]
            for factors, effect in own.products.items():
                if source in factors:
                    row[1] += effect * prod(self._shares[other, 1] for other in factors if other != source)
        shares = np.where(np.isnan(effects), 0, self._shares[sources])
        shares /= shares.sum(axis=1, keepdims=True)
        effects[shares == 0] = 0
        effects -= (effects * shares).sum(axis=1, keepdims=True)
        variances = (effects**2 * shares).sum(axis=1)
        spreads = self._spreads(network, np.bincount(targets, variances, len(self.items)).astype(float))[targets]
        trends = np.reshape([self._trends.get(pair, steps) for pair in pairs], effects.shape)
        falls = self.signed[sources] & ((effects * shares * trends).sum(axis=1) < 0)
        return Weighted(
            sources, targets, np.where(falls, -1, 1) * np.sqrt(variances) / spreads, effects / spreads[:, None]
        )

    def shape(self, source: int, target: int, effects: Floats) -> str:
        precisions = self.counts[source] * information(self._shares[target])
        return describe_shape(self.items[source], self.items[target].name, effects, precisions)

    def centralities(self, edges: Weighted) -> Floats:
        """Each item's strength, then its expected influence."""
        ends, size = np.concatenate([edges.sources, edges.targets]), len(self.items)
        terms = np.abs(edges.weights), edges.weights * self.signed[edges.sources]
        return np.array([np.bincount(ends, np.tile(own, 2), size) for own in terms], dtype=float)


def with_weights(analysis: _Analysis) -> _Analysis:
    """With the columns weight, weight_lower, weight_upper, monotone and shape in `edges`, and with `nodes`."""
    scale = Standardiser(analysis.fitted)
    resampled, centralities = [], []
    for _, network in islice(analysis.resampled_networks(), MOST_REPLICATES):
        edges = scale.weigh(network)
        resampled.append((_pair_numbers(edges.sources, edges.targets), edges.weights))
        centralities.append(scale.centralities(edges))
    return replace(
        analysis, edges=_edges(analysis.edges, scale, resampled), nodes=_nodes(analysis, scale, centralities)
    )


def _pair_numbers(sources: Ints, targets: Ints) -> Ints:
    return np.minimum(sources, targets) << 32 | np.maximum(sources, targets)


def _edges(table: pd.DataFrame, scale: Standardiser, resampled: list[tuple[Ints, Floats]]) -> pd.DataFrame:
    """A pair's weight counts in whichever direction a network joins it, and as zero where it is not joined."""
    names, best = pd.Index([item.name for item in scale.items]), scale.best
    sources, targets = (names.get_indexer(table[end]).astype(np.int64) for end in ("from", "to"))
    pairs, rows = np.unique(_pair_numbers(sources, targets), return_inverse=True)
    weights, lower, upper = np.zeros((3, len(pairs)))
    for start in range(0, len(pairs), _PAIRS_AT_ONCE):
        part = slice(start, start + _PAIRS_AT_ONCE)
        values = np.zeros((len(resampled), len(pairs[part])))
        for row, (numbers, own) in zip(values, resampled, strict=True):
            inside = (numbers >= pairs[part][0]) & (numbers <= pairs[part][-1])
            row[pairs[part].searchsorted(numbers[inside])] = own[inside]
        weights[part] = values.sum(axis=0) / max(len(values), 1)
        lower[part], upper[part], _ = intervals(list(values), values.shape[1:])

    shapes, fitted = (
        np.full(len(pairs), "", dtype=object),
        pairs.searchsorted(_pair_numbers(best.sources, best.targets)),
    )
    weights[fitted] = best.weights
    shapes[fitted] = list(map(scale.shape, best.sources, best.targets, best.effects))
    for source in np.flatnonzero(~scale.signed):
        shapes[rows[sources == source]] = UNSIGNED.format(names[source])
    return table.assign(
        weight=weights[rows],
        weight_lower=lower[rows],
        weight_upper=upper[rows],
        monotone=shapes[rows] == "",
        shape=pd.Series(shapes[rows], table.index, dtype="str"),
    )


def _nodes(analysis: Analysis, scale: Standardiser, resampled: list[Floats]) -> pd.DataFrame:
    best, order = scale.centralities(scale.best), list(map(analysis.fitted.position, analysis.names))
    lower, upper, _ = intervals(resampled, best.shape)
    columns = {
        f"{measure}{ending}": values[at, order]
        for at, measure in enumerate(("strength", "expected_influence"))
        for ending, values in (("", best), ("_lower", lower), ("_upper", upper))
    }
    return pd.DataFrame(columns, pd.Index(analysis.names, name="node")).reset_index()
