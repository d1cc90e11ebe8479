from dataclasses import replace
from itertools import permutations

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from obn_dist.kernels.orientation import apply_meek_rules
from obn_dist.learners.rules import no_rules


def colliders(dag):
    apart = ~(dag | dag.T | np.eye(len(dag), dtype=bool))
    return dag[:, None, :] & dag[None, :, :] & apart[:, :, None]


def union_of_equivalents(dag, allowed):
    union = np.zeros_like(dag)
    for ranks in map(np.array, permutations(range(len(dag)))):
        other = (dag | dag.T) & (ranks[:, None] < ranks)
        if not (other & ~allowed).any() and (colliders(other) == colliders(dag)).all():
            union |= other
    return union


@settings(max_examples=250)
@given(st.integers(0, 10**6), st.floats(0.3, 0.9), st.sampled_from([0, 0.15, 0.3]))
def test_is_the_union_of_all_equivalent_dags_that_the_constraints_allow(seed, density, share_known):
    rng = np.random.default_rng(seed)
    ranks = rng.permutation(5)
    dag = (rng.random((5, 5)) < density) & (ranks[:, None] < ranks)
    rules = no_rules("abcde")
    allowed = rules.allowed & ~(dag.T & (rng.random((5, 5)) < share_known))
    found = replace(rules, allowed=allowed).equivalence_class(rules.graph(dag))
    assert (found.matrix == union_of_equivalents(dag, allowed)).all()


def test_an_edge_that_the_rules_direct_both_ways_stays_undirected():
    graph = np.zeros((4, 4), dtype=bool)
    graph[[0, 1, 2, 3], [1, 2, 1, 2]] = True
    before = graph.copy()
    apply_meek_rules(graph)
    assert (graph == before).all()


@settings(max_examples=200)
@given(st.integers(0, 10**6))
def test_contradictory_arrows_give_no_cycle_and_the_same_graph_in_any_order(seed):
    rng = np.random.default_rng(seed)
    graph = np.triu(rng.random((7, 7)) < 0.45, 1)
    graph |= graph.T & (rng.random((7, 7)) < 0.65)
    order = np.ix_(*[rng.permutation(7)] * 2)
    joined, shuffled = graph | graph.T, np.ascontiguousarray(graph[order])
    apply_meek_rules(graph)
    apply_meek_rules(shuffled)
    assert (shuffled == graph[order]).all()
    assert ((graph | graph.T) == joined).all()
    assert not np.linalg.matrix_power(graph & ~graph.T, 7).any()
