import numpy as np
import pytest
from scipy.stats import pearsonr

from obn_dist.analysis.stability import Stability
from obn_dist.graph import Graph

NAMES = ("a", "b", "c", "d")
STAR = np.array([[0, 1], [0, 2], [0, 3]])
NONE = np.empty((0, 2), int)


def stability_of(best, subsamples):
    graphs = {share: [Graph.from_edges(NAMES, edges) for edges in own] for share, own in subsamples.items()}
    return Stability.of(Graph.from_edges(NAMES, best), graphs)


def test_each_statistic_is_correlated_with_the_full_datas():
    result = stability_of(STAR, {0.5: [np.array([[0, 1], [2, 0], [1, 3]])]})
    row = result.correlations.iloc[0]
    assert row["pairs"] == pytest.approx(pearsonr([1, 1, 1, 0, 0, 0], [1, 1, 0, 0, 1, 0]).statistic)
    assert row["degree"] == pytest.approx(pearsonr([3, 1, 1, 1], [2, 2, 1, 1]).statistic)
    assert row["out-degree"] == pytest.approx(pearsonr([3, 0, 0, 0], [1, 1, 1, 0]).statistic)
    assert result.edges[["probability", "strength"]].to_numpy().tolist() == [[1, 1], [0, 1], [0, 0]]


def test_the_coefficient_ends_at_the_first_share_that_fails():
    subsamples = {0.1: [STAR] * 20, 0.3: [STAR] * 19 + [NONE], 0.5: [STAR] * 18 + [NONE] * 2, 0.7: [STAR] * 20}
    assert stability_of(STAR, subsamples).coefficients.tolist() == [0.3] * 5


def test_reversed_edges_keep_the_pairs_and_lose_the_arrows():
    coefficients = stability_of(STAR, {0.25: [STAR[:, ::-1]]}).coefficients
    assert coefficients[["pairs", "arrows"]].tolist() == [0.25, 0]


def test_an_undirected_edge_counts_half_each_way():
    result = stability_of(STAR[:1], {0.5: [np.array([[0, 1], [1, 0]])]})
    assert result.edges[["probability", "strength"]].to_numpy().tolist() == [[0.5, 1]]


def test_an_empty_network_has_no_coefficient():
    result = stability_of(NONE, {0.5: [STAR]})
    assert result.coefficients.isna().all() and result.edges.empty
