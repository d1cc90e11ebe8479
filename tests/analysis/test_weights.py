from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import obn_dist
from obn_dist.analysis.weights import with_weights
from tests.model.networks import analysis_of, items_of, sample_of
from tests.model.trait_networks import trait_analysis, trait_network

COLLIDER = [(0, 1), (0, 2), (1, 2)]


def survey(first=(0, 0.3, 0.6, 0.9, 1.2), rows=20_000, seed=100):
    """a -> b, a -> c and b -> c; d is alone. Returns the codes and each edge's true weight, but for its sign."""
    rng = np.random.default_rng(seed)
    a, d = rng.choice(5, rows, p=[0.1, 0.15, 0.3, 0.25, 0.2]), rng.integers(3, size=rows)
    latent_b = 0.6 * a + rng.normal(size=rows)
    b = np.digitize(latent_b, [0.5, 1.5, 2.5])
    latent_c = np.take(first, a) - 0.7 * b + rng.normal(size=rows)
    c = np.digitize(latent_c, np.quantile(latent_c, [0.3, 0.7]))
    parts = (0.6 * a, latent_b), (np.take(first, a), latent_c), (0.7 * b, latent_c)
    return [a, b, c, d], np.array([part.std() / latent.std() for part, latent in parts])


def weighed(codes, graphs=(), unordered=(), **options):
    result = with_weights(analysis_of(sample_of(codes), items_of([5, 4, 3, 3], unordered), COLLIDER, graphs, **options))
    return result.edges.set_index(result.edges["from"] + result.edges["to"]), result.nodes.set_index("node")


@pytest.mark.parametrize("link", ["probit", "logit"])
def test_weights_are_the_standardised_effects_whatever_the_link(link):
    codes, truth = survey()
    edges, nodes = weighed(codes, link=link)
    ab, ac, bc = edges["weight"][["ab", "ac", "bc"]]
    np.testing.assert_allclose([ab, ac, -bc], truth, atol=0.015 if link == "probit" else 0.04)
    assert edges["monotone"].all()
    assert edges["weight_lower"].isna().all()
    np.testing.assert_allclose(nodes["strength"], [ab + ac, ab - bc, ac - bc, 0])
    np.testing.assert_allclose(nodes["expected_influence"], [ab + ac, ab + bc, ac + bc, 0])


def test_reversing_an_item_turns_the_signs_of_its_edges_only():
    (a, b, c, d), _ = survey()
    one, other = (weighed([a, own, c, d])[0]["weight"][["ab", "ac", "bc"]] for own in (b, 3 - b))
    np.testing.assert_allclose(other, one * [-1, 1, -1], atol=0.01)


def test_intervals_count_a_pair_either_way_and_as_zero_where_it_is_missing():
    codes, truth = survey(rows=2000)
    edges, nodes = weighed(codes, [COLLIDER] * 15 + [[(1, 0), (1, 2), (0, 3)]] * 5)
    weight, lower, upper = edges.loc["ab", "weight":"weight_upper"]
    assert truth[0] - 0.07 < lower < weight < upper < truth[0] + 0.07
    assert edges.loc["ba", "weight":].tolist() == edges.loc["ab", "weight":].tolist()
    assert edges.loc["ac", "weight_lower"] == 0
    assert 0 < abs(edges.loc["ad", "weight"]) < 0.03
    assert nodes.loc["b", "strength_lower"] < nodes.loc["b", "strength"] < nodes.loc["b", "strength_upper"]


def test_a_turn_is_flagged_and_keeps_its_size_and_one_sign():
    codes, truth = survey((0.9, 0.3, 0, 0.2, 0.7), rows=3000)
    edges, _ = weighed(codes, [COLLIDER] * 20)
    assert edges["monotone"].to_dict() == {"ab": True, "ac": False, "bc": True}
    assert edges.loc["ac", "shape"] == "c is lower where a is 30 = step 2 than on either side."
    np.testing.assert_allclose(edges.loc["ac", "weight":"weight_upper"].abs().tolist(), truth[1], atol=0.07)
    assert edges.loc["ac", "weight_lower"] * edges.loc["ac", "weight_upper"] > 0


def test_chance_wobbles_of_a_flat_stretch_are_no_turn():
    assert all(weighed(survey((0, 0, 0, 0, 1), 500, seed)[0])[0]["monotone"].all() for seed in range(10))


def test_an_unordered_cause_has_a_size_and_no_sign():
    (a, b, c, d), truth = survey()
    edges, nodes = weighed([np.take([4, 2, 3, 0, 1], a), b, c, d], unordered=[0])
    np.testing.assert_allclose(edges["weight"][["ab", "ac"]], truth[:2], atol=0.015)
    assert "no order" in edges.loc["ab", "shape"]
    assert nodes.loc["a", "expected_influence"] == 0 < nodes.loc["a", "strength"]


def test_with_traits_a_weight_is_standardised_as_the_loadings_are():
    network = trait_network()
    result = with_weights(trait_analysis(network, [network] * 3))
    row = result.edges.set_index(["from", "to"]).loc["a", "d"]
    counts = result.fitted.counts("a").astype(int)
    expected = np.repeat(network.regressions[3].effects[0], counts).std() / network.hidden.spreads[3]
    assert row["weight":"weight_upper"].tolist() == pytest.approx([expected] * 3)
    assert list(result.trait_edges)[-5:] == list(result.edges)[-5:]


@pytest.mark.parametrize("folder", ["gaps", "unordered", "products", "undirected"])
def test_a_released_folder_gains_weights_and_keeps_them_when_saved(folder, tmp_path):
    result = obn_dist.load(Path(__file__).parents[1] / "results/format_1_answers" / folder)
    assert result.edges.loc[result.edges["in_network"], "weight"].abs().between(0.01, 1).all()
    assert (result.edges["weight_lower"] <= result.edges["weight_upper"]).all()
    result.save(tmp_path)
    again = obn_dist.load(tmp_path)
    pd.testing.assert_frame_equal(again.edges, result.edges)
    pd.testing.assert_frame_equal(again.nodes, result.nodes)
    assert pd.read_csv(tmp_path / "nodes.csv")["node"].tolist() == list(result.names)
