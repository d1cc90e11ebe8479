from itertools import combinations, count

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import obn_dist
from obn_dist.learners import skeleton
from obn_dist.streams import FULL_DATA
from tests.learners.surveys import COLLIDERS, answers_from, both_ways, edges_of, pipeline_on


def plain_pc_stable(tests, items, alpha):
    neighbours = {item: set(range(items)) - {item} for item in range(items)}
    for depth in count():
        frozen = {item: set(others) for item, others in neighbours.items()}
        if max(map(len, frozen.values())) <= depth:
            return {(item, other) for item in neighbours for other in neighbours[item]}
        for item, others in frozen.items():
            for other in others:
                sets = (np.array(given, np.int64) for given in combinations(others - {other}, depth))
                if any(2 * norm.sf(abs(tests.z(item, other, given))) > alpha for given in sets):
                    neighbours[item].discard(other)
                    neighbours[other].discard(item)


@pytest.mark.parametrize(("seed", "alpha"), [(0, 0.01), (1, 0.05), (2, 0.3)])
def test_the_skeleton_is_that_of_the_plain_algorithm(seed, alpha):
    pipeline = pipeline_on(
        obn_dist.simulate(items=9, rows=800, levels="2-5", edge_probability=0.4, seed=seed).data, "pc"
    )
    tests = skeleton.Tests(pipeline.problem(FULL_DATA).sample)
    joined = skeleton.find_skeleton(tests, pipeline.rules, alpha).joined
    assert set(map(tuple, np.argwhere(joined))) == plain_pc_stable(tests, 9, alpha)


@pytest.mark.parametrize("replicate", [FULL_DATA, 0, 1])
def test_the_items_names_change_nothing(replicate):
    data = obn_dist.simulate(items=14, rows=400, edge_probability=0.25, seed=5).data
    renamed = dict(zip(data, reversed(list(data)), strict=True))
    expected = {(renamed[source], renamed[target]) for source, target in edges_of(data, "pc", replicate)}
    assert edges_of(data.rename(columns=renamed), "pc", replicate) == expected


def test_forbidding_an_absent_edge_invents_no_collider():
    chain = {("a", "b"), ("b", "c")}
    forbidden = [["a", "c"], ["c", "a"]]
    assert edges_of(answers_from(chain), "pc", constraints={"forbidden": forbidden}) == both_ways(chain)


def test_says_when_it_could_not_try_every_set(monkeypatch):
    pipeline = pipeline_on(answers_from(COLLIDERS), "pc")
    assert pipeline.solve(FULL_DATA).details == {}
    monkeypatch.setattr(skeleton, "ROWS_PER_SEARCH", 0)
    monkeypatch.setattr(skeleton, "FEWEST_SETS", 1)
    assert "too many neighbours" in pipeline.solve(FULL_DATA).details["notices"][0]


def test_finds_bnlearns_skeleton_on_the_ocd_survey(shared):
    expected = pd.read_csv(shared / "reference/ocd_bnlearn_pc_skeleton.csv").itertuples(index=False, name=None)
    assert both_ways(edges_of(shared / "data/ocd_depression_24.csv", "pc")) == both_ways(list(expected))
