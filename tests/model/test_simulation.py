import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from obn_dist import InputError, simulate


@pytest.mark.parametrize("design", ["monotone", "paper"])
def test_answers_follow_the_stated_parameters(design):
    truth = simulate(design, items=6, rows=100_000, levels="2-6", edge_probability=0.6, seed=1)
    assert len(truth.edges) > 4
    for child, thresholds in truth.thresholds.items():
        eta = np.zeros(len(truth.data))
        for parent in truth.edges["from"][truth.edges["to"] == child]:
            eta += truth.effects[parent, child][truth.data[parent] - 1]
        residuals = (truth.data[[child]].to_numpy() <= np.arange(1, len(thresholds) + 1)) - norm.cdf(
            thresholds - eta[:, None]
        )
        for rows in (eta <= np.median(eta), eta >= np.median(eta)):
            assert abs(residuals[rows].mean(axis=0)).max() < 0.01


def test_a_questionnaire_follows_its_stated_traits_arrows_and_style():
    truth = simulate("traits", traits=2, items_per_trait=3, free_items=1, arrows=5, rows=100_000, levels="2-6")
    assert list(truth.data) == ["A1", "A2", "A3", "B1", "B2", "B3", "X1"] and len(truth.edges) == 5
    assert (truth.slopes != 0).sum().tolist() == [3, 3]
    assert np.allclose(truth.trait_values.corr(), truth.trait_correlation, atol=0.01)
    stretches = np.exp(truth.style * truth.style_values)[:, None]
    for child, thresholds in truth.thresholds.items():
        eta = (truth.trait_values @ truth.slopes.loc[child]).to_numpy(copy=True)
        for parent in truth.edges["from"][truth.edges["to"] == child]:
            eta += truth.effects[parent, child][truth.data[parent] - 1]
        assert np.allclose(truth.loadings.loc[child], truth.slopes.loc[child] / np.sqrt(1 + eta.var()), atol=0.02)
        chances = norm.cdf(thresholds.mean() + stretches * (thresholds - thresholds.mean()) - eta[:, None])
        residuals = (truth.data[[child]].to_numpy() <= np.arange(1, len(thresholds) + 1)) - chances
        for rows in (eta <= np.median(eta), eta >= np.median(eta), truth.style_values > 0):
            assert abs(residuals[rows].mean(axis=0)).max() < 0.01


def test_the_papers_design_has_equal_shares_and_normal_effects():
    truth = simulate("paper", items=30, rows=20_000, sigma=2, edge_probability=0.2)
    assert abs(truth.data.apply(lambda item: item.value_counts(normalize=True)) - 0.2).max(axis=None) < 0.02
    assert np.std([effects[1:] for effects in truth.effects.values()]) == pytest.approx(2, rel=0.1)
    assert len(truth.edges) == pytest.approx(0.2 * 435, rel=0.25)


@given(st.integers(0, 10**6))
def test_monotone_networks_are_acyclic_with_rising_effects(seed):
    truth = simulate(items=8, rows=50, levels=(2, 7), edge_probability=0.4, seed=seed)
    assert nx.is_directed_acyclic_graph(nx.DiGraph(list(truth.effects)))
    assert {len(cuts) + 1 for cuts in truth.thresholds.values()} <= {2, 7}
    for effects in truth.effects.values():
        assert effects[0] == 0 and (np.diff(effects) > 0).all() and 1 <= effects[-1] <= 2.5


@pytest.mark.parametrize("options", [{"items": 100}, {"design": "traits", "items_per_trait": 30, "arrows": 200}])
def test_names_do_not_reveal_the_causal_order(options):
    edges = simulate(rows=1, **options).edges
    assert 0.35 < (edges["from"] < edges["to"]).mean() < 0.65


def test_each_item_can_have_its_own_number_of_levels():
    assert simulate(items=3, levels="4,2,6").data.max().tolist() == [4, 2, 6]


def test_the_graph_can_be_held_while_parameters_vary():
    first, second = (simulate("paper", graph_seed=3, seed=seed) for seed in (1, 2))
    pd.testing.assert_frame_equal(first.edges, second.edges)
    assert not np.allclose(first.thresholds["Q01"], second.thresholds["Q01"])


def test_rows_and_gaps_leave_the_truth_alone():
    whole, gappy, longer = simulate(), simulate(missing_share=0.2), simulate(rows=2_000)
    assert gappy.data.isna().mean(axis=None) == pytest.approx(0.2, abs=0.01)
    assert (gappy.data == whole.data).all(axis=None)
    assert np.array_equal(whole.thresholds["Q07"], longer.thresholds["Q07"])


def test_a_hidden_trait_correlates_all_items_without_edges():
    plain, extreme = (simulate("latent", items=5, rows=5_000, extreme_share=share) for share in (0, 0.5))
    assert plain.edges.empty and plain.data.corr().min(axis=None) > 0.25
    assert extreme.data.isin([1, 5]).mean(axis=None) > plain.data.isin([1, 5]).mean(axis=None) + 0.1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rows": -1}, "rows"),
        ({"items": 1}, "items"),
        ({"levels": "1-3"}, "levels"),
        ({"levels": "7-2"}, "levels"),
        ({"sigma": 2}, "belongs to the design 'paper'"),
        ({"design": "latent", "edge_probability": 0.2}, "no edges"),
        ({"arrows": 3}, "belongs to the design 'traits'"),
        ({"design": "traits", "items": 20}, "leave items out"),
        ({"design": "traits", "traits": 0}, "from 2 to"),
        ({"design": "traits", "traits": 1, "items_per_trait": 3}, "at most 3"),
        ({"design": "traits", "edge_probability": 0.1}, "number of arrows"),
        ({"rows": 10**12}, "at most"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        simulate(**options)


def test_gaussian_items_depend_on_their_parents_latent_values():
    truth = simulate("gaussian", items=2, rows=50_000, levels=20, edge_probability=1)
    assert len(truth.edges) == 1 and not truth.effects
    # A slope between 0.4 and 1 gives a correlation between 0.37 and 0.71.
    assert 0.35 < abs(truth.data.corr().iloc[0, 1]) < 0.72
