"""Groups drawn from one simulated model, which can be made to differ in one known way."""

from graphlib import TopologicalSorter

import numpy as np
import pandas as pd


def drawn(truth, rows, rng, shifts=0.0, trait_means=0.0, trait_spread=1.0, effects=None, slopes=None):
    """From a `Simulation`'s model, with each item's latent value moved by its shift."""
    effects, slopes = truth.effects if effects is None else effects, truth.slopes if slopes is None else slopes
    names, count = list(truth.data), slopes.shape[1]
    traits = rng.normal(size=(rows, count)) @ np.linalg.cholesky(truth.trait_correlation).T * trait_spread + trait_means
    stretch, answers = np.exp(truth.style * rng.normal(size=rows)), {}
    parents = {name: [source for source, target in effects if target == name] for name in names}
    for name in TopologicalSorter(parents).static_order():
        latent = rng.normal(size=rows) + np.broadcast_to(shifts, len(names))[names.index(name)]
        latent += traits @ slopes.loc[name] + sum(effects[parent, name][answers[parent]] for parent in parents[name])
        cuts = truth.thresholds[name]
        answers[name] = np.digitize(cuts.mean() + (latent - cuts.mean()) / stretch, cuts)
    return pd.DataFrame(answers)[names] + 1


def with_arrow(truth, weight, rng):
    """A pair that is not joined, and the effects with a straight arrow of that standardised weight between them."""
    order = TopologicalSorter({name: truth.edges["from"][truth.edges["to"] == name] for name in truth.data})
    order = list(order.static_order())
    free = [(a, b) for at, a in enumerate(order) for b in order[at + 1 :] if (a, b) not in truth.effects]
    source, target = free[rng.integers(len(free))]
    data, slopes = truth.data - 1, truth.slopes.loc[target]
    rest = sum(own[data[parent]] for (parent, child), own in truth.effects.items() if child == target)
    rest, unit = rest + truth.trait_values.to_numpy() @ slopes.to_numpy(), data[source] / data[source].std()
    slope = weight
    for _ in range(20):
        slope = weight * np.sqrt(1 + np.var(rest + slope * unit))
    steps = np.arange(len(truth.thresholds[source]) + 1) - data[source].mean()
    return {source, target}, truth.effects | {(source, target): slope * steps / data[source].std()}


def stacked(*groups):
    return pd.concat([own.assign(group=f"g{at}") for at, own in enumerate(groups)], ignore_index=True)
