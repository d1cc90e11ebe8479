import networkx as nx
import pytest

import obn_dist
from tests.learners.surveys import (
    COLLIDERS,
    answers_from,
    binary_answers,
    both_ways,
    edges_of,
    named_edges,
    pipeline_on,
)


def test_orients_what_pc_leaves_open_by_the_better_bivariate_bic():
    data = answers_from({("a", "b"), ("b", "c"), ("d", "e")}, rows=500)

    def bic(parent, child):
        return obn_dist.fit_family(data, parent, []).bic + obn_dist.fit_family(data, child, [parent]).bic

    pattern = edges_of(data, "pc")
    assert len(pattern) == 6
    assert edges_of(data, "pc-obn") == {edge for edge in pattern if bic(*edge) < bic(*edge[::-1])}


def test_a_users_graph_keeps_its_arrows_and_gets_the_true_directions(tmp_path):
    simulation = obn_dist.simulate("paper", items=6, rows=5000, sigma=2, edge_probability=0.3, seed=0)
    (source, target), *others = simulation.edges.itertuples(index=False, name=None)
    lines = [f"{first},{second}" for first, second in [(target, source), *sorted(both_ways(others))]]
    (tmp_path / "graph.csv").write_text("\n".join(["from,to", *lines]))
    assert len(others) >= 2
    assert edges_of(simulation.data, "pc-obn", graph=tmp_path / "graph.csv") == {(target, source), *others}


def test_binary_items_point_each_way_equally_often_and_never_in_a_cycle():
    triangle = sorted(both_ways({("a", "c"), ("c", "e"), ("a", "e")}))
    pipeline = pipeline_on(binary_answers(300), "pc-obn", graph=triangle)
    graphs = [nx.DiGraph(named_edges(pipeline.solve(replicate))) for replicate in range(200)]
    assert all(graph.size() == 3 and nx.is_directed_acyclic_graph(graph) for graph in graphs)
    assert 75 < sum(graph.has_edge("a", "c") for graph in graphs) < 125


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"graph": [("a", "z")]}, "names 'z'"),
        ({"graph": [("a", "a")]}, "to itself"),
        ({"graph": [("a", "b"), ("b", "c"), ("c", "a")]}, "cycle"),
        ({"graph": [("a", "b")], "constraints": {"required": [["b", "a"]]}}, "against the constraints"),
        ({"graph": [("a", "c"), ("b", "c")], "max_parents": 1}, "2 parents"),
    ],
)
def test_refuses_a_graph_that_cannot_be_oriented(options, message):
    with pytest.raises(obn_dist.InputError, match=message):
        pipeline_on(answers_from(COLLIDERS, rows=50), "pc-obn", **options)
