"""In a small sample, a family with many parents would predict every row."""

import numpy as np
import pytest

import obn_dist
from obn_dist.analysis.schemes import CaseDropping
from obn_dist.learners.protocol import solve
from obn_dist.streams import FULL_DATA
from tests.learners.surveys import pipeline_on

TRUTH = obn_dist.simulate(items=20, rows=120, levels=5, seed=3)


def most_parents(pipeline, replicate=0):
    return pipeline.solve(replicate).graph.matrix.sum(axis=0).max()


def test_few_false_pairs_are_strong_and_the_limit_is_reported():
    result = obn_dist.learn(TRUTH.data, bootstrap=30, progress=False)
    strong = set(map(frozenset, result.edges.query("strength > 0.5")[["from", "to"]].to_numpy()))
    true = set(map(frozenset, TRUTH.edges[["from", "to"]].to_numpy()))
    assert len(strong - true) <= 4
    assert len(strong & true) >= 18
    assert result.summary["details"]["max_parents"] == 3
    assert "an item could have at most 3 direct causes" in result.page()


def test_a_best_network_that_reaches_the_limit_says_so():
    result = obn_dist.learn(TRUTH.data.head(100), bootstrap=0, progress=False)
    assert max(count for _, count in result.network.in_degree) == 2
    assert any("at most 2 direct causes" in notice for notice in result.summary["notices"])


@pytest.mark.parametrize("search", ["order", "hill-climb"])
def test_a_stated_limit_replaces_that_of_the_sample_size(search):
    assert most_parents(pipeline_on(TRUTH.data, "obn", search=search)) == 3
    assert most_parents(pipeline_on(TRUTH.data, "obn", search=search, max_parents=6)) > 3


def test_the_lasso_obeys_the_limit():
    tiers = {"ordering": [[name] for name in TRUTH.data.columns]}
    assert most_parents(pipeline_on(TRUTH.data, "lasso", constraints=tiers)) == 3


def test_required_edges_raise_the_limit():
    child, *parents = TRUTH.data.columns[:6]
    pipeline = pipeline_on(TRUTH.data, "obn", constraints={"required": [[parent, child] for parent in parents]})
    assert pipeline.solve(0).graph.matrix[1:6, 0].all()
    assert most_parents(pipeline) == 5


def test_the_limit_follows_the_cases_that_are_kept():
    pipeline = pipeline_on(obn_dist.simulate(items=20, rows=480, levels=5).data, "obn")
    limits = [CaseDropping(pipeline, share).draw(0).rules.max_parents for share in (0, 0.75, 0.9)]
    assert limits == [16, 3, 2]


def test_the_limit_leaves_room_for_the_papers_densest_design():
    truth = obn_dist.simulate("paper", items=50, rows=500, edge_probability=0.2, sigma=2, seed=2)
    pipeline = pipeline_on(truth.data, "obn", search="hill-climb", restarts=1)
    assert most_parents(pipeline, FULL_DATA) == truth.edges["to"].value_counts().max() == 15


def test_other_methods_and_large_samples_have_no_limit():
    assert pipeline_on(TRUTH.data, "pc").rules.max_parents == 19
    pipeline = pipeline_on(TRUTH.data.iloc[np.arange(1200) % 120], "obn")
    assert pipeline.rules.max_parents == 19
    assert not {"max_parents", "notices"} & set(solve(pipeline.best(), pipeline.problem(0)).details)
