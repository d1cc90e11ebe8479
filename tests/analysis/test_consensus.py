from itertools import permutations

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from obn_dist import InputError
from obn_dist.analysis.consensus import best_network, consensus
from tests.report.analyses import analysis_of, mixed

CYCLE = [[("a", "b"), ("b", "c")]] * 4 + [[("a", "b"), ("c", "a")]] * 3 + [[("b", "c"), ("c", "a")]] * 3


def drawn(network):
    rows = network.edges[["from", "to", "directed"]].itertuples(index=False)
    return {f"{source}{'>' if directed else '-'}{target}" for source, target, directed in rows}


@pytest.mark.parametrize(
    ("threshold", "expected"),
    [
        (0.5, {"a>b", "b>c", "c-d"}),
        ("estimated", {"a>b", "b>c", "c-d"}),
        (0.7, {"a>b", "c-d"}),
        ("0.2", {"a>b", "b>c", "c-d", "d>e"}),
        ("paper", {"a>b"}),
    ],
)
def test_each_rule_keeps_its_pairs(threshold, expected):
    assert drawn(consensus(mixed(), threshold)) == expected


def test_a_certain_link_of_even_direction_stays_without_an_arrow():
    network = consensus(analysis_of("abc", [[("a", "b")], [("b", "a")]]))
    assert drawn(network) == {"a-b"}
    assert set(network.network.edges) == {("a", "b"), ("b", "a")}
    assert set(network.network) == set("abc")


def test_the_least_probable_arrow_of_a_cycle_is_dropped_and_its_link_kept():
    network = consensus(analysis_of("abc", CYCLE))
    assert drawn(network) == {"a>b", "b>c", "c-a"}
    assert network.dropped[["from", "to", "dropped"]].to_numpy().tolist() == [["c", "a", "it would close a cycle"]]


def test_a_directed_verdict_outranks_probability_in_a_cycle():
    assert "c>a" in drawn(consensus(analysis_of("abc", CYCLE, verdicts={("c", "a"): "directed"})))


def test_arrows_obey_the_limit_on_parents():
    graphs = [[("a", "d"), ("b", "d")]] * 4 + [[("a", "d"), ("c", "d")]] * 3 + [[("b", "d"), ("c", "d")]] * 3
    assert drawn(consensus(analysis_of("abcd", graphs, max_parents=2))) == {"a>d", "b>d", "c-d"}


@pytest.mark.parametrize(
    ("size", "settings", "last"),
    [(40, {}, "c-d"), (1000, {}, "c>d"), (40, {"max_parents": 3}, "c>d"), (40, {"method": "pc"}, "c>d")],
)
def test_arrows_obey_the_limit_that_the_sample_size_sets(size, settings, last):
    graphs = [[("a", "d"), ("b", "d")]] * 4 + [[("a", "d"), ("c", "d")]] * 3 + [[("b", "d"), ("c", "d")]] * 3
    analysis = analysis_of("abcd", graphs, **settings)
    analysis.summary["effective_size"] = size
    assert drawn(consensus(analysis)) == {"a>d", "b>d", last}


def test_a_forbidden_arrow_is_never_drawn():
    analysis = analysis_of("ab", [[("a", "b")]], constraints={"forbidden": [("a", "b")]})
    assert drawn(consensus(analysis)) == {"a-b"}


def test_a_mostly_undirected_edge_shows_no_lean():
    both = [("a", "b"), ("b", "a")]
    assert drawn(consensus(analysis_of("ab", [[("a", "b")]] * 2 + [both] * 3, method="pc"))) == {"a-b"}
    assert drawn(consensus(analysis_of("ab", [[("a", "b")]] * 3 + [both] * 2, method="pc"))) == {"a>b"}
    assert drawn(consensus(analysis_of("ab", [[("a", "b")]] * 3, best=both, method="pc"))) == {"a-b"}


def test_without_resamples_it_is_the_best_network():
    analysis = analysis_of("abc", [], best=[("a", "b"), ("b", "c"), ("c", "b")])
    assert drawn(consensus(analysis, 0.9)) == drawn(best_network(analysis)) == {"a>b", "b-c"}


def test_no_edges_at_all():
    assert consensus(analysis_of("ab", [[], []]), "estimated").edges.empty


@pytest.mark.parametrize("threshold", [-0.1, 1, 85, "high", None, float("nan")])
def test_a_bad_threshold_names_the_choices(threshold):
    with pytest.raises(InputError, match="'estimated', or 'paper'"):
        consensus(mixed(), threshold)


def random_graphs(seed, count):
    rng = np.random.default_rng(seed)
    orders = (rng.permutation(list("abcdef")).tolist() for _ in range(count))
    return [[(a, b) for at, a in enumerate(order) for b in order[at + 1 :] if rng.random() < 0.6] for order in orders]


@given(st.integers(0, 10_000), st.sampled_from([0, 0.3, 0.5, 0.7]))
def test_arrows_form_no_cycle_and_no_strong_pair_is_lost(seed, threshold):
    graphs = random_graphs(seed, 7)
    edges = consensus(analysis_of("abcdef", graphs), threshold).edges
    assert nx.is_directed_acyclic_graph(nx.DiGraph(edges.loc[edges["directed"], ["from", "to"]].to_numpy().tolist()))
    strong = {
        frozenset(pair)
        for pair in permutations("abcdef", 2)
        if sum(pair in graph or pair[::-1] in graph for graph in graphs) / 7 > threshold
    }
    assert sorted(map(sorted, edges[["from", "to"]].to_numpy().tolist())) == sorted(map(sorted, strong))


@given(st.integers(0, 10_000))
def test_the_estimated_threshold_minimises_the_papers_distance(seed):
    analysis = analysis_of("abcdef", random_graphs(seed, 9))
    matrix = analysis.probabilities.to_numpy()
    strengths = np.sort((matrix + matrix.T)[np.triu_indices(6, 1)])
    cdf = (strengths <= np.linspace(0, 1, 1801)[:, None]).mean(axis=1)
    noise = min(range(16), key=lambda count: np.abs(cdf - count / 15).sum())
    network = consensus(analysis, "estimated")
    assert len(network.edges) == 15 - noise
    assert network.threshold == pytest.approx(strengths[noise - 1] if noise else 0)
