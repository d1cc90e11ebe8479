"""The two forms in which a network is stored: a replicate's flat numbers, and the best network's long table.

docs/results.md and docs/effects.md describe them. No other module knows either layout.
"""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from obn_dist.arrays import Floats
from obn_dist.graph import Graph
from obn_dist.model.conditionals import Ordinal, Profiles
from obn_dist.model.network import Network, unordered
from obn_dist.survey.items import Item
from obn_dist.survey.sample import Sample

COLUMNS = ["item", "term", "parent", "level", "label", "estimate", "error", "separated", "directed"]
_PRODUCT_SIZE = 5
"""The child, three factors (-1 for none) and the effect."""


def pack(network: Network) -> Floats:
    families = [part for own in network.regressions for part in (own.thresholds, *own.effects.values())]
    products = [
        [own.child, *(*factors, -1)[:3], effect]
        for own in network.regressions
        for factors, effect in own.products.items()
    ]
    profiles = np.vstack([network.profiles.codes, network.profiles.shares]).T.ravel()
    return np.concatenate([*families, [len(products)], *products, profiles])


def unpack(items: tuple[Item, ...], link: str, graph: Graph, numbers: Floats) -> Network:
    levels, at = [len(item.levels) for item in items], 0

    def take(count: int) -> Floats:
        nonlocal at
        at += count
        return numbers[at - count : at]

    regressions = [
        Ordinal(child, link, take(levels[child] - 1), {parent: take(levels[parent]) for parent in parents})
        for child, parents in enumerate(graph.extension.parents)
    ]
    for child, *factors, effect in take(_PRODUCT_SIZE * int(take(1)[0])).reshape(-1, _PRODUCT_SIZE):
        if not np.isnan(effect):
            regressions[int(child)].products[tuple(int(factor) for factor in factors if factor >= 0)] = effect
    return Network(items, graph, regressions, Profiles.of(unordered(items), levels, numbers[at:]))


def describe_family(child: Item, parents: Sequence[Item]) -> Iterator[tuple[str, str, str, str]]:
    """The term, parent, level and label of each of a family's estimates."""
    for level, label in zip(child.levels[:-1], child.labels[:-1], strict=True):
        yield "threshold", "", str(level), label
    for parent in parents:
        for level, label in zip(parent.levels, parent.labels, strict=True):
            yield "effect", parent.name, str(level), label


def to_table(network: Network, sample: Sample) -> pd.DataFrame:
    items, undirected = network.items, network.graph.undirected
    unsettled = {node for pair in undirected for node in pair}
    rows: list[tuple[Any, ...]] = []

    def add(node: int, term: str, level: int, estimate: float) -> None:
        item = items[node]
        rows.append((item.name, term, "", str(item.levels[level]), item.labels[level], estimate, np.nan, False, True))

    for child, (item, own) in enumerate(zip(items, network.regressions, strict=True)):
        for level, count in enumerate(np.bincount(sample.codes[child], sample.weights, len(item.levels))):
            add(child, "count", level, count)
        values = np.concatenate([own.thresholds, *own.effects.values()])
        errors = np.where(np.isfinite(values), own.fit.errors if own.fit else np.nan, np.nan)
        terms = describe_family(item, [items[parent] for parent in own.effects])
        rows += [
            (item.name, *term, value, error, bool(own.fit and own.fit.separated), child not in unsettled)
            for term, value, error in zip(terms, values, errors, strict=True)
        ]
    for item, own in zip(items, network.regressions, strict=True):
        for factors, effect in own.products.items():
            names = json.dumps([items[factor].name for factor in factors], ensure_ascii=False)
            rows.append((item.name, "product", names, "", "", effect, np.nan, False, True))
    for node, codes in zip(network.profiles.nodes, network.profiles.codes, strict=True):
        for level, share in zip(codes, network.profiles.shares, strict=True):
            add(node, "profile", level, share)
    rows += [(items[a].name, "undirected", items[b].name, "", "", np.nan, np.nan, False, False) for a, b in undirected]
    return pd.DataFrame(rows, columns=COLUMNS)


def from_table(items: tuple[Item, ...], link: str, table: pd.DataFrame) -> Network:
    names = [item.name for item in items]
    found: dict[tuple[str, ...], list[Any]] = {}
    for name, term, parent, level, estimate in table[["item", "term", "parent", "level", "estimate"]].to_numpy():
        found.setdefault((name, term, parent), []).append((level, estimate))

    def estimates(*key: str) -> Floats:
        return np.array([estimate for _, estimate in found.get(key, ())], dtype=np.float64)

    dag, undirected = (
        Graph.from_pairs(names, [(parent, name) for name, own, parent in found if own == term])
        for term in ("effect", "undirected")
    )
    graph = Graph(dag.names, dag.matrix | undirected.matrix | undirected.matrix.T)
    regressions = [
        Ordinal(child, link, estimates(name, "threshold", ""), {at: estimates(name, "effect", names[at]) for at in own})
        for child, (name, own) in enumerate(zip(names, dag.parents, strict=True))
    ]
    for (name, term, factors), ((_, effect), *_) in found.items():
        if term == "product" and not np.isnan(effect):
            regressions[names.index(name)].products[tuple(map(names.index, json.loads(factors)))] = effect

    nodes = unordered(items)
    codes = [
        [list(map(str, items[node].levels)).index(level) for level, _ in found[names[node], "profile", ""]]
        for node in nodes
    ]
    profiles = np.column_stack([*codes, estimates(names[nodes[0]], "profile", "") if nodes else np.empty(0)])
    return Network(items, graph, regressions, Profiles.of(nodes, [len(item.levels) for item in items], profiles))
