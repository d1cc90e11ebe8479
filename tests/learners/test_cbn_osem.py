import numpy as np
import pytest

import obn_dist
from obn_dist.analysis.agreement import shd
from obn_dist.learners.osem import implied_correlation
from obn_dist.streams import FULL_DATA
from tests.learners.surveys import COLLIDERS, answers_from, edges_of, named_edges, pipeline_on


@pytest.mark.parametrize("search", ["order", "hill-climb", "exact"])
def test_cbn_reports_the_multinomial_bic_under_every_search(search):
    data = answers_from(COLLIDERS, levels=3)
    expected = 0.0
    for child in data:
        parents = [source for source, target in COLLIDERS if target == child]
        cell = data.groupby([*parents, child])[child].transform("size")
        configuration = data.groupby(parents)[child].transform("size") if parents else len(data)
        expected += -2 * np.log(cell / configuration).sum() + 2 * 3 ** len(parents) * np.log(len(data))
    pipeline = pipeline_on(data, "cbn", search=search)
    found = pipeline.solve(FULL_DATA)
    assert named_edges(found) == COLLIDERS
    assert found.score == pytest.approx(expected)


def test_one_climb_of_cbn_reaches_bnlearns_bic_on_the_ocd_survey(shared):
    pipeline = pipeline_on(shared / "data/ocd_depression_24.csv", "cbn", search="hill-climb", restarts=1)
    assert pipeline.solve(FULL_DATA).score <= 24073.8545


def test_the_implied_correlation_of_a_chain_multiplies_along_it():
    observed = np.array([[1, 0.5, 0.6], [0.5, 1, -0.3], [0.6, -0.3, 1]])
    expected = [[1, 0.5, -0.15], [0.5, 1, -0.3], [-0.15, -0.3, 1]]
    assert implied_correlation(observed, np.eye(3, k=1, dtype=bool)) == pytest.approx(np.array(expected))


def test_osem_beats_pc_and_cbn_on_latent_gaussian_data():
    errors = dict.fromkeys(["osem", "pc", "cbn"], 0)
    for seed in range(4):
        simulation = obn_dist.simulate("gaussian", items=20, rows=300, levels="2-5", seed=seed)
        for method in errors:
            errors[method] += shd(edges_of(simulation.data, method), simulation.edges.itertuples(index=False))
    assert errors["osem"] < min(errors["pc"], errors["cbn"])


def test_a_larger_multiplier_makes_osem_sparser():
    data = obn_dist.simulate("latent", items=10, rows=400).data
    assert 0 < len(edges_of(data, "osem", penalty=8)) < len(edges_of(data, "osem", penalty=0.5))
