from itertools import combinations, permutations, product

import networkx as nx
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from obn_dist.graph import Graph, reach

SIZE = 5
NAMES = ("d", "a", "e", "c", "b")

mixed_graphs = st.sets(st.sampled_from(list(permutations(range(SIZE), 2))))


def ours(edges):
    return Graph.from_edges(NAMES, list(edges))


@st.composite
def dags(draw):
    order = draw(st.permutations(range(SIZE)))
    return [pair for pair in combinations(order, 2) if draw(st.booleans())]


def graph_of(edges):
    graph = nx.DiGraph(edges)
    graph.add_nodes_from(range(SIZE))
    return graph


def colliders(edges):
    joined = set(map(frozenset, edges))
    return {(a, c, b) for (a, c), (b, d) in permutations(edges, 2) if c == d and frozenset((a, b)) not in joined}


def equivalents(dag):
    turned = product(*((edge, edge[::-1]) for edge in dag))
    return [set(d) for d in turned if colliders(d) == colliders(dag) and nx.is_directed_acyclic_graph(graph_of(d))]


@given(dags(), st.integers(0, SIZE - 1))
def test_reach_lists_ancestors_before_their_children(dag, item):
    found = reach(ours(dag).parents, [item])
    assert set(found) == nx.ancestors(graph_of(dag), item) | {item}
    assert all(found.index(source) < found.index(target) for source, target in dag if target in found)


@given(dags())
def test_an_extension_belongs_to_the_class(dag):
    members = equivalents(dag)
    assert set(map(tuple, ours(set().union(*members)).extension.edges.tolist())) in members


def test_a_graph_that_no_dag_represents_still_gets_one_on_its_skeleton():
    ring = [(0, 1), (1, 2), (2, 3), (3, 0)]
    for edges in (ring, ring + [edge[::-1] for edge in ring]):
        extension = graph_of(ours(edges).extension.edges.tolist())
        assert nx.is_directed_acyclic_graph(extension)
        assert extension.size() == 4


@given(dags())
def test_an_effect_is_identified_when_all_equivalent_linear_models_agree_on_it(dag):
    rng, coefficients = np.random.default_rng(0), np.zeros((SIZE, SIZE))
    for edge in dag:
        coefficients[edge] = rng.uniform(0.5, 1.5)
    total = np.linalg.inv(np.eye(SIZE) - coefficients)
    covariance, members = total.T @ total, equivalents(dag)
    for cause, outcome in permutations(range(SIZE), 2):
        effects = []
        for member in members:
            seen = [cause, *(source for source, target in member if target == cause)]
            effects.append(np.linalg.solve(covariance[np.ix_(seen, seen)], covariance[seen, outcome])[0])
        identified = ours(set().union(*members)).deciding_edge([cause], [outcome]) is None
        assert identified == (np.ptp(effects) < 1e-9)


@given(mixed_graphs)
def test_every_form_of_a_graph_holds_the_same_edges(edges):
    graph, peer = ours(edges), graph_of(list(edges))
    assert list(map(tuple, graph.edges.tolist())) == sorted(edges)
    assert graph.pairs == [(NAMES[a], NAMES[b]) for a, b in sorted(edges)]
    assert graph.parents == [sorted(peer.predecessors(node)) for node in range(SIZE)]
    assert graph.children == [sorted(peer.successors(node)) for node in range(SIZE)]
    assert graph.table().to_numpy().tolist() == sorted([NAMES[a], NAMES[b], (b, a) not in edges] for a, b in edges)
    assert graph.undirected == sorted([a, b] for a, b in edges if a < b and (b, a) in edges)
    assert graph.arrows.edges.tolist() == sorted([a, b] for a, b in edges if (b, a) not in edges)
    for a, b in product(range(SIZE), repeat=2):
        assert graph.shares[a, b] == ((a, b) in edges) / (1 + ((b, a) in edges))


@given(mixed_graphs, st.permutations(NAMES))
def test_a_graph_comes_back_from_its_pairs_and_its_table_in_any_order_of_names(edges, names):
    graph = ours(edges)
    table = graph.table()
    once = table[table["directed"] | (table["from"] < table["to"])]
    for back in (Graph.from_pairs(names, graph.pairs), Graph.from_table(names, table), Graph.from_table(names, once)):
        assert back.names == tuple(names)
        assert sorted(back.pairs) == sorted(graph.pairs)
