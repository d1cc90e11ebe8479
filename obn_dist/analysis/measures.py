"""What a psychologist reports of the traits: loadings, reliabilities, correlations and arrows, with their spread."""

from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from obn_dist.analysis.replicates import Replicate, Replicates, encode, intervals
from obn_dist.analysis.shapes import describe_shape, has_sign
from obn_dist.analysis.tally import Tally
from obn_dist.arrays import Floats
from obn_dist.graph import Graph, reach
from obn_dist.learners.measurement import trait_rules
from obn_dist.learners.rules import Rules
from obn_dist.model.hidden import Hidden
from obn_dist.model.network import Network
from obn_dist.model.stored import unpack_hidden
from obn_dist.settings import Settings

MOST_REPLICATES = 5_000
"""More would change no interval visibly, and would all have to be held at once."""

_LOADINGS = {"trait": "str", "item": "str", **dict.fromkeys(["loading", "lower", "upper", "probability"], float)}


def describe_traits(network: Network) -> dict[str, Any]:
    """For summary.json."""
    hidden, names, traits = network.hidden, network.graph.names, []
    for at, (trait, members) in enumerate(zip(network.traits, network.main_items, strict=True)):
        assert hidden
        correlations = dict(zip(hidden.graph.names, hidden.correlation[at], strict=False))
        traits.append(
            {
                "name": trait.name,
                "items": [names[item] for item in members],
                "reversed": [names[item] for item in members if network.loadings[item, at] < 0],
                "reliability": hidden.reliability[at],
                "correlations": {name: value for name, value in correlations.items() if name != trait.name},
            }
        )
    return {"traits": traits, "response_style": (hidden and hidden.style) or None}


def trait_tables(
    network: Network, replicates: Replicates, settings: Settings, size: float
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The loadings, and the edges among the traits."""
    traits, resampled, loadings = len(network.traits), [], []
    for replicate in islice(replicates, MOST_REPLICATES if traits else 0):
        assert network.hidden
        hidden, slopes, *_ = unpack_hidden(network.hidden, replicate.estimates)
        resampled.append(hidden)
        loadings.append((slopes[:, :traits] / hidden.spreads[:, None]).astype(np.float32))
    return _loadings(network, loadings), _trait_edges(network, resampled, settings, size)


def _loadings(network: Network, resampled: list[Any]) -> pd.DataFrame:
    """A resample without a loading counts as zero. Each trait's items come strongest first."""
    best = network.loadings[:, : len(network.traits)]
    lower, upper, _ = intervals(resampled, best.shape)
    shares = sum((own != 0 for own in resampled), np.zeros(best.shape)) / (len(resampled) or np.nan)
    rows = [
        (trait.name, network.items[item].name, *(values[item, at] for values in (best, lower, upper, shares)))
        for at, trait in enumerate(network.traits)
        for item in np.lexsort((-shares[:, at], -np.abs(best[:, at])))
        if best[item, at] or shares[item, at] > 0
    ]
    return pd.DataFrame(rows, columns=list(_LOADINGS)).astype(_LOADINGS)


def _with_covariates(network: Network, hidden: Hidden | None, rules: Rules) -> tuple[Graph, Floats]:
    """The graph over the covariates and the traits, and each pair's weight in whichever direction it is joined."""
    joined, weights = np.zeros_like(rules.allowed), np.zeros(rules.allowed.shape)
    if hidden:
        first, traits = len(hidden.effects), len(hidden.traits)
        joined[first:, first:] = hidden.graph.matrix
        weights[first:, first:] = np.where(hidden.graph.matrix, hidden.weights, hidden.weights.T)
        for at, (node, effects) in enumerate(hidden.effects.items()):
            shares = network.profiles.table([node], [node], {})
            centred = effects[:traits] - (effects[:traits] @ shares)[:, None]
            # The trend of a U is nearly flat, so a resample takes its sign from its likeness to the best effect.
            assert network.hidden
            steps, best = np.arange(len(shares)), network.hidden.effects[node][:traits]
            signs = np.sign((best - (best @ shares)[:, None]) @ (shares * steps))[:, None]
            falls = has_sign(network.items[node]) & ((centred * np.where(signs, signs * best, steps)) @ shares < 0)
            joined[at, first:], weights[at, first:] = (
                centred.any(axis=1),
                np.sqrt(centred**2 @ shares) * (1 - 2 * falls),
            )
    return rules.graph(joined), weights


def _trait_edges(network: Network, resampled: list[Hidden], settings: Settings, size: float) -> pd.DataFrame:
    """The pairs that the best network joins, or most resamples do."""
    rules = trait_rules(network, settings)
    best, weights = _with_covariates(network, network.hidden, rules)
    others, tally = [_with_covariates(network, hidden, rules) for hidden in resampled], Tally(best.names)
    if others:
        tally.add(encode([Replicate(0, 0.0, graph, np.empty(0)) for graph, _ in others]))
    table = tally.table(best)
    ends = tuple(pd.Index(best.names).get_indexer(table[end]) for end in ("from", "to"))
    lower, upper, _ = intervals([own for _, own in others], weights.shape)
    if others:  # As among items, a pair that the best network lacks gets the resamples' mean.
        weights = np.where(best.matrix | best.matrix.T, weights, np.mean([own for _, own in others], axis=0))
    fixed = [_is_fixed(rules, *edge) for edge in zip(*ends, strict=True)]
    shapes = pd.Series([_shape(network, size, *edge) for edge in zip(*ends, strict=True)], dtype="str")
    from_covariate = table["from"].isin([item.name for item in network.items])
    assumption = np.where(from_covariate, "A covariate can only be a cause.", "The constraints fix this direction.")
    reasons = assumption, "Answers cannot tell which of two traits causes the other."
    table = table.assign(
        verdict=pd.Series(np.where(fixed, "assumed", "undetermined"), dtype="str"),
        reason=pd.Series(np.where(fixed, *reasons), dtype="str"),
        margin=np.nan,
        weight=weights[ends],
        weight_lower=lower[ends],
        weight_upper=upper[ends],
        monotone=shapes == "",
        shape=shapes,
    )
    return table[(best.matrix | best.matrix.T)[ends] | (table["strength"] > 0.5)].reset_index(drop=True)


def _shape(network: Network, size: float, source: int, target: int) -> str:
    """Only a covariate's effect can turn back. The positions are those of `_with_covariates`."""
    hidden = network.hidden
    if not hidden or source >= len(hidden.effects):
        return ""
    node, trait = list(hidden.effects)[source], target - len(hidden.effects)
    precisions = network.profiles.table([node], [node], {}) * size * hidden.reliability[trait]
    return describe_shape(network.items[node], hidden.traits[trait].name, hidden.effects[node][trait], precisions)


def _is_fixed(rules: Rules, source: int, target: int) -> bool:
    return not rules.allowed[target, source] or source in reach(rules.graph(rules.required).parents, [target])
