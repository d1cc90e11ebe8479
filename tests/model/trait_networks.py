"""Small analyses with traits, and their respondents simulated with NumPy from the stored table alone."""

import numpy as np
import pandas as pd

from obn_dist.analysis.record import Analysis
from obn_dist.analysis.replicates import Replicate
from obn_dist.analysis.tally import Tally
from obn_dist.graph import Graph
from obn_dist.model.conditionals import Ordinal, Profiles, Stretch
from obn_dist.model.fitted import FittedNetwork
from obn_dist.model.hidden import Hidden
from obn_dist.model.network import Network
from obn_dist.model.stored import pack, to_table
from obn_dist.settings import Settings
from tests.model.networks import graph_on, items_of, replicates_of, sample_of
from tests.reference.ordinal import DISTRIBUTIONS

TRAITS = ("T", "U", "V")
CHAIN = [("T", "U"), ("U", "V")]
CORRELATION = np.array([[1, 0.5, 0.3, 0.2], [0.5, 1, -0.3, 0], [0.3, -0.3, 1, 0.1], [0.2, 0, 0.1, 1]])
"""T and V correlate otherwise than the chain would have them. The style is last."""
ARROWS = [(0, 3), (3, 6), (1, 2), (7, 8)]


def trait_network(seed=0, link="probit", trait_edges=CHAIN, count=9):
    """a, b, c load on T, d, e, f on U, g, h, i on V, and so on again. The arrows: a -> d -> g, b -> c and h -> i."""
    rng, items = np.random.default_rng(seed), items_of([4] * count)
    graph = graph_on(items, ARROWS)
    regressions = [
        Ordinal(
            child,
            link,
            np.array([-1.0, 0.2, 1.1]) + rng.uniform(-0.3, 0.6),
            {parent: np.cumsum([0, *rng.uniform(0.1, 0.6, 3)]) for parent in parents},
            slopes={count + child // 3 % 3: rng.uniform(0.7, 1.4) * (-1 if child == 4 else 1)},
            stretch=Stretch(count + 3, 0.4) if child != 2 else None,
        )
        for child, parents in enumerate(graph.parents)
    ]
    regressions[5].slopes[count + 3] = 0.3
    among = Graph.from_pairs(TRAITS, trait_edges)
    hidden = Hidden(
        range(count, count + 4), among, CORRELATION, 0.4, np.full(4, 0.7), np.full(count, 1.5), {}, CORRELATION
    )
    return Network(items, graph, regressions, Profiles.of([], [], np.empty(0)), hidden)


def trait_analysis(network, resampled=()):
    items, names = network.items, network.graph.names
    codes = np.random.default_rng(0).integers(4, size=(len(items), 2000))
    fitted = FittedNetwork.from_table(to_table(network, sample_of(codes)), items, network.link)
    stored = replicates_of([Replicate(at, 0.0, own.graph, pack(own)) for at, own in enumerate(resampled)], names)
    tally = Tally(names)
    for batch in stored.batches():
        tally.add(batch)
    edges = tally.table(network.graph).assign(verdict="directed")
    settings = Settings(bootstrap=len(resampled), link=network.link)
    return Analysis(items, settings, {}, edges, network.graph.table(), 0.0, (), stored, fitted, pd.DataFrame())


def simulate(fitted, do=None, rows=200_000):
    """Levels are counted from 0. Items must be listed after their parents, and traits too."""
    do, rng, table = do or {}, np.random.default_rng(1), fitted.to_table()
    terms = dict(list(table.groupby("term")))
    correlation = terms["correlation"].pivot(index="item", columns="parent", values="estimate")
    natural = pd.DataFrame(
        rng.multivariate_normal([0] * len(correlation), correlation, rows), columns=correlation.index
    )
    people = natural.copy()
    for trait in TRAITS:
        parents = table.loc[(table["term"] == "trait edge") & (table["item"] == trait), "parent"].tolist()
        if trait in do:
            people[trait] = do[trait]
        elif parents:
            paths = np.linalg.solve(correlation.loc[parents, parents], correlation.loc[parents, trait])
            residual = natural[trait] - natural[parents] @ paths
            people[trait] = people[parents] @ paths + residual
    for item in fitted.items:
        own = table[table["item"] == item.name]
        latent = DISTRIBUTIONS[fitted.link].rvs(size=rows, random_state=rng)
        for row in own[own["term"] == "slope"].itertuples():
            latent += row.estimate * people[row.parent].to_numpy()
        for parent, effects in own[own["term"] == "effect"].groupby("parent")["estimate"]:
            latent += effects.to_numpy()[people[parent]]
        thresholds = own.loc[own["term"] == "threshold", "estimate"].to_numpy()[:, None]
        stretch = np.exp(own.loc[own["term"] == "stretch", "estimate"].sum() * people["response style"].to_numpy())
        answers = (latent > thresholds.mean() + stretch * (thresholds - thresholds.mean())).sum(axis=0)
        people[item.name] = item.levels.index(do[item.name]) if item.name in do else answers
    return people


def shares(answers):
    return np.bincount(answers, minlength=4) / len(answers)
