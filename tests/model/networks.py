"""Small analyses for tests, and answers about them by brute force with SciPy."""

import json
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pyarrow as pa

from obn_dist.analysis.record import Analysis
from obn_dist.analysis.replicates import Replicate, Replicates, encode, write_batches
from obn_dist.analysis.tally import Tally
from obn_dist.graph import Graph
from obn_dist.model.fitted import FittedNetwork
from obn_dist.model.network import Network
from obn_dist.model.stored import pack, to_table
from obn_dist.settings import Settings
from obn_dist.survey.items import Item
from obn_dist.survey.sample import Sample
from tests.reference.ordinal import DISTRIBUTIONS


def graph_on(items, pairs):
    return Graph.from_edges([item.name for item in items], list(pairs))


def replicates_of(replicates, names):
    file = pa.BufferOutputStream()
    write_batches(file, [encode(replicates)] if replicates else [])
    return Replicates(tuple(names), file.getvalue())


def fit_network(sample, edges, link="probit", own=None):
    network = Network.fitted(sample, graph_on(sample.items, edges), link, own, errors=True)
    return FittedNetwork.from_table(to_table(network, sample), sample.items, link)


def items_of(levels, unordered=()):
    """Named a, b, c..., with codes 10, 20, 30..."""
    return tuple(
        Item(
            chr(ord("a") + at),
            tuple(range(10, 10 * int(count) + 1, 10)),
            tuple(f"step {level}" for level in range(count)),
            ordered=at not in unordered,
        )
        for at, count in enumerate(levels)
    )


def sample_of(codes, weights=None, levels=None):
    codes = np.array(codes, dtype=np.int8)
    weights = np.ones(codes.shape[1]) if weights is None else weights
    levels = codes.max(axis=1) + 1 if levels is None else levels
    return Sample(items_of(levels), codes, weights, float(weights.sum()))


def dependent_codes(rng, levels, rows):
    """Items that all correlate, and have every level."""
    latent = rng.normal(size=(len(levels), rows)) + rng.normal(size=rows)
    return np.array([values.argsort().argsort() * count // rows for values, count in zip(latent, levels, strict=True)])


def analysis_of(sample, items, edges, graphs=(), verdict="directed", **options):
    """`graphs` has one graph for each replicate, which is fitted on a resample."""
    settings, names = Settings(bootstrap=len(graphs), **options), [item.name for item in items]
    sample, replicates, rows = replace(sample, items=items), [], len(sample.weights)
    for index, pairs in enumerate(graphs):
        weights = np.random.default_rng(index).multinomial(rows, np.full(rows, 1 / rows)).astype(float)
        network = Network.fitted(replace(sample, weights=weights), graph_on(items, pairs), settings.link)
        replicates.append(Replicate(index, 0.0, network.graph, pack(network)))
    stored, best, tally = replicates_of(replicates, names), graph_on(items, edges), Tally(names)
    for batch in stored.batches():
        tally.add(batch)
    table, fitted = tally.table(best).assign(verdict=verdict), fit_network(sample, edges, settings.link)
    summary = {"effective_size": sample.size}
    return Analysis(items, settings, summary, table, best.table(), 0.0, (), stored, fitted, pd.DataFrame())


def random_analysis(seed, link="probit", unordered=0, size=5):
    rng = np.random.default_rng(seed)
    levels, order = rng.integers(2, 5, size), rng.permutation(size).tolist()
    edges = [(order[i], order[j]) for j in range(max(unordered, 1), size) for i in range(j) if rng.random() < 0.6]
    sample = sample_of(dependent_codes(rng, levels, 300))
    return analysis_of(sample, items_of(levels, order[:unordered]), edges, link=link)


def enumerate_joint(fitted, do=None):
    """Every combination of answers, with its probability in the column p. Reads only the stored table."""
    do, table = do or {}, fitted.to_table()
    joint = pd.DataFrame(product(*(item.levels for item in fitted.items)), columns=[item.name for item in fitted.items])
    chance = np.ones(len(joint))
    for item in fitted.items:
        own = table[table["item"] == item.name]
        if item.name in do:
            chance *= joint[item.name] == do[item.name]
        elif item.ordered:
            eta = np.zeros(len(joint))
            for row in own[own["term"] == "effect"].dropna(subset="estimate").itertuples():
                eta += row.estimate * (joint[row.parent] == int(row.level))
            for row in own[own["term"] == "product"].itertuples():
                eta += row.estimate * (joint[json.loads(row.parent)] == 20).all(axis=1)
            bounds = np.r_[-np.inf, own.loc[own["term"] == "threshold", "estimate"], np.inf]
            at, cdf = joint[item.name].map(item.levels.index).to_numpy(), DISTRIBUTIONS[fitted.link].cdf
            chance *= cdf(bounds[at + 1] - eta) - cdf(bounds[at] - eta)
    if free := [item.name for item in fitted.items if not item.ordered and item.name not in do]:
        rows = table[table["term"] == "profile"]
        profiles = pd.DataFrame({name: rows.loc[rows["item"] == name, "level"].astype(int).array for name in free})
        profiles["share"] = rows.loc[rows["item"] == free[0], "estimate"].array
        chance *= joint.merge(profiles.groupby(free, as_index=False).sum(), how="left")["share"].fillna(0)
    return joint.assign(p=chance)


def brute_force(fitted, target, given=None, do=None):
    joint = enumerate_joint(fitted, do)
    for name, level in (given or {}).items():
        joint = joint[joint[name] == level]
    return (joint.groupby(target)["p"].sum() / joint["p"].sum()).to_numpy()
