"""Sampling designs and imputation, from a data frame to edge probabilities."""

import numpy as np
import pandas as pd
import pytest

import obn_dist
from obn_dist.analysis.agreement import shd
from obn_dist.reading.loading import load_survey
from obn_dist.settings import DataSettings
from obn_dist.survey.sample import draw
from tests.survey.designs import DESIGN, clustered_survey, selected_survey, standard_error


def learn(data, bootstrap=10, **settings):
    quick = {"search": "hill-climb", "restarts": 3, "workers": 1, "progress": False}
    return obn_dist.learn(data, columns="Q*", bootstrap=bootstrap, **quick, **settings)


def test_weights_remove_an_edge_that_selection_made():
    data = selected_survey(0)
    assert learn(data).edges["strength"].min() == 1
    weighted = learn(data, weights="weight")
    assert not weighted.network.edges and (weighted.edges["strength"] < 0.3).all()


def test_multiplying_the_weights_changes_nothing():
    data = obn_dist.simulate(items=5, rows=400, edge_probability=0.5, missing_share=0.05).data
    weights = np.random.default_rng(0).lognormal(sigma=0.5, size=400)
    plain, scaled = (learn(data.assign(weight=weights * factor), weights="weight") for factor in (1, 1_000))
    assert plain.score == scaled.score and len(plain.edges)
    pd.testing.assert_frame_equal(plain.edges, scaled.edges, check_exact=True)


def test_the_spread_of_a_mean_is_its_design_based_standard_error():
    data = clustered_survey(0)
    survey = load_survey(data, DataSettings(columns="Q*", **DESIGN))
    means = [np.average(survey.codes[0], weights=draw(survey, 0, replicate).weights) for replicate in range(500)]
    expected = standard_error(data["Q0"], data["weight"], data["stratum"], data["cluster"])
    assert np.std(means) == pytest.approx(expected, rel=0.15)
    assert expected > 3 * data["Q0"].sem()


def test_chance_cluster_effects_make_no_edges():
    data = clustered_survey(0, [0.6] * 8)
    assert len(learn(data, bootstrap=0).network.edges) > 3
    assert not learn(data, bootstrap=0, **DESIGN).network.edges


def test_imputing_recovers_more_than_dropping():
    surveys = [obn_dist.simulate(items=12, rows=600, missing_share=0.15, seed=seed) for seed in range(3)]
    imputed, dropped = (
        sum(shd(learn(survey.data, 0, missing=missing).network.edges, survey.effects) for survey in surveys)
        for missing in ("impute", "drop")
    )
    assert imputed < dropped * 0.7
