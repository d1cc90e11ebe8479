"""What holds for all the comparison methods alike."""

import networkx as nx
import numpy as np
import pytest

import obn_dist
from tests.learners.surveys import COLLIDERS, answers_from, both_ways, edges_of, named_edges, pipeline_on

CLASS_METHODS = ["pc", "cbn", "osem"]
METHODS = [*CLASS_METHODS, "pc-obn", "lasso"]
CHAIN = {("a", "b"), ("b", "c"), ("c", "d")}


def chain_for(method):
    return answers_from(CHAIN, rows=1000, through_latents=method == "osem")


def told(method, names, **constraints):
    ordering = {"ordering": [[name] for name in sorted(names)]} if method == "lasso" else {}
    return {"constraints": ordering | constraints}


@pytest.mark.parametrize("method", METHODS)
def test_colliders_are_found_and_directed(method):
    data = answers_from(COLLIDERS)
    assert edges_of(data, method, **told(method, data)) == COLLIDERS


@pytest.mark.parametrize("method", CLASS_METHODS)
def test_a_chain_gets_no_direction(method):
    assert edges_of(chain_for(method), method) == both_ways(CHAIN)


@pytest.mark.parametrize("method", CLASS_METHODS)
@pytest.mark.parametrize(
    "constraints", [{"ordering": [["b"], ["c"]]}, {"required": [["b", "c"]]}, {"forbidden": [["c", "b"]]}]
)
def test_knowledge_of_one_direction_settles_those_that_follow(method, constraints):
    found = edges_of(chain_for(method), method, constraints=constraints)
    assert found == CHAIN | {("b", "a")}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("seed", range(4))
def test_resamples_obey_random_constraints_and_hold_no_cycle(method, seed):
    data = obn_dist.simulate(items=8, rows=300, levels="2-5", edge_probability=0.4, seed=seed).data
    rng = np.random.default_rng(seed)
    names = list(rng.permutation(list(data)))
    tiers = [names[:3], names[3:5], names[5:]]
    forbidden = {(names[0], name) for name in names[4:]} | {(name, names[3]) for name in names[1:]}
    required = {(names[0], names[3]), (names[3], names[7])}
    constraints = {"ordering": tiers, "forbidden": sorted(forbidden), "required": sorted(required)}
    found = edges_of(data, method, replicate=0, constraints=constraints, max_parents=2)

    tier = {name: position for position, members in enumerate(tiers) for name in members}
    arrows = nx.DiGraph([edge for edge in found if edge[::-1] not in found])
    assert required <= set(arrows.edges)
    assert not found & forbidden
    assert all(tier[source] <= tier[target] for source, target in found)
    assert nx.is_directed_acyclic_graph(arrows)
    assert max(dict(arrows.in_degree).values()) <= 2


@pytest.mark.parametrize("method", METHODS)
def test_no_parents_means_no_edges(method):
    data = answers_from(CHAIN, rows=300)
    assert edges_of(data, method, max_parents=0, **told(method, data)) == set()


@pytest.mark.parametrize("method", METHODS)
def test_column_order_changes_nothing(method):
    data = obn_dist.simulate(items=10, rows=300, seed=3).data
    found = edges_of(data, method, replicate=2, **told(method, data))
    assert found
    assert edges_of(data.iloc[:, ::-1], method, replicate=2, **told(method, data)) == found


@pytest.mark.parametrize("method", METHODS)
def test_an_item_that_a_resample_leaves_constant_gets_no_edge(method):
    data = answers_from(CHAIN, rows=200).assign(bb=[1] + [0] * 199)
    pipeline = pipeline_on(data, method, **told(method, data))
    replicate = next(index for index in range(50) if not pipeline.problem(index).sample.weights[0])
    found = named_edges(pipeline.solve(replicate))
    assert found
    assert not any("bb" in edge for edge in found)


@pytest.mark.parametrize("method", METHODS)
def test_weights_decide_whose_answers_count(method):
    data = answers_from({("a", "b")}, rows=3000).assign(weight=1.0)
    data.loc[:1499, "b"] = data.loc[:1499, "b"].sample(frac=1, random_state=1).to_numpy()
    options = {"columns": "a,b", "weights": "weight", **told(method, "ab")}
    assert edges_of(data, method, **options)
    assert not edges_of(data.assign(weight=np.repeat([1, 1e-3], 1500)), method, **options)


@pytest.mark.parametrize("method", CLASS_METHODS)
def test_a_whole_run_keeps_undirected_edges_and_refuses_their_effects(method, tmp_path):
    data = answers_from(CHAIN, rows=600).astype("Int8").mask(np.random.default_rng(0).random((600, 4)) < 0.03)
    obn_dist.learn(data, tmp_path, method=method, bootstrap=4, workers=1)
    result = obn_dist.load(tmp_path)
    assert set(result.network.edges) == both_ways(CHAIN)
    assert not result.best["directed"].any()
    assert not result.consensus().edges["directed"].any()
    assert not {"directed", "reverse"} & set(result.edges["verdict"])
    with pytest.raises(obn_dist.InputError, match="direct"):
        result.effect("b", "c")
