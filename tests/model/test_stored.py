from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from obn_dist.model.network import Network
from obn_dist.model.stored import from_table, pack, to_table, unpack
from tests.model.networks import dependent_codes, graph_on, items_of, sample_of


@st.composite
def fitted_networks(draw):
    """With unordered variables, undirected edges, a level that nobody gave, and products."""
    rng = np.random.default_rng(draw(st.integers(0, 10_000)))
    levels, order, causes = rng.integers(2, 5, 5), draw(st.permutations(range(5))), draw(st.integers(0, 2))
    codes = dependent_codes(rng, levels, 200)
    codes[0, codes[0] == draw(st.integers(0, 4))] = 1
    sample = replace(sample_of(codes, rng.uniform(0.5, 2, 200), levels), items=items_of(levels, order[:causes]))
    edges = [(a, b) for a, b in combinations(order, 2) if b not in order[:causes] and draw(st.booleans())]
    edges += [(b, a) for a, b in edges if a not in order[:causes] and rng.random() < 0.2]
    network = Network.fitted(sample, graph_on(sample.items, edges), "logit", errors=True)
    for own in network.regressions:
        for size in (2, 3):
            own.products.update({factors: rng.normal() for factors in combinations(own.parents, size)})
    return network, sample


def assert_same(found, expected):
    assert (found.items, found.link, found.graph.pairs) == (expected.items, expected.link, expected.graph.pairs)
    for one, other in zip(found.regressions, expected.regressions, strict=True):
        assert (one.child, one.parents, one.products) == (other.child, other.parents, other.products)
        np.testing.assert_equal((one.thresholds, one.effects), (other.thresholds, other.effects))
    np.testing.assert_equal(vars(found.profiles), vars(expected.profiles))


@given(fitted_networks())
def test_a_network_comes_back_from_a_replicates_numbers(fitted):
    network, _ = fitted
    assert_same(unpack(network.items, "logit", network.graph, pack(network)), network)


@given(fitted_networks())
def test_a_network_comes_back_from_its_table(fitted):
    network, sample = fitted
    table = to_table(network, sample)
    back = from_table(network.items, "logit", pa.table(table).to_pandas())
    assert_same(back, network)
    of_the_fit = ["error", "separated"]
    pd.testing.assert_frame_equal(to_table(back, sample).drop(columns=of_the_fit), table.drop(columns=of_the_fit))
