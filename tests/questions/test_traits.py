import json

import numpy as np
import pytest

from obn_dist import InputError
from obn_dist.model.inference import Effort, Inference
from obn_dist.model.population import Noise
from obn_dist.questions.effects import effect
from obn_dist.questions.queries import query
from obn_dist.questions.ranking import rank
from tests.model.trait_networks import CORRELATION, shares, simulate, trait_analysis, trait_network

UNDIRECTED = [("T", "U"), ("U", "T")]


@pytest.fixture(scope="module")
def result():
    return trait_analysis(trait_network())


@pytest.fixture(scope="module")
def people(result):
    return simulate(result.fitted, rows=400_000)


@pytest.mark.parametrize("link", ["probit", "logit", "cloglog"])
def test_an_items_effect_equals_brute_force(link):
    result = trait_analysis(trait_network(1, link))
    low, high = (simulate(result.fitted, {"a": level}, 100_000) for level in (10, 40))
    for outcome in "dg":
        found = effect(result, "a", outcome)
        np.testing.assert_allclose(
            found.effects["effect"][-4:], shares(high[outcome]) - shares(low[outcome]), atol=0.005
        )
        assert found.average["effect"].iloc[-1] == pytest.approx((high - low)[outcome].mean(), abs=0.008)


def test_setting_an_item_leaves_its_trait_and_observing_it_does_not(result, people):
    assert not effect(result, "a", "b").effects["effect"].any()
    assert not effect(result, "a", "T").average["effect"].any()
    np.testing.assert_allclose(query(result, "b", do={"a": 40}).table["probability"], shares(people["b"]), atol=0.004)
    high = people[people["a"] == 3]
    np.testing.assert_allclose(query(result, "b", {"a": 40}).table["probability"], shares(high["b"]), atol=0.008)
    moments = query(result, "T", {"a": 40}).moments["estimate"]
    np.testing.assert_allclose(moments, [high["T"].mean(), high["T"].std()], atol=0.012)
    assert moments[0] > 0.5


def test_a_trait_moves_what_is_downstream_and_nothing_else(result):
    low, high = (simulate(result.fitted, {"U": value}) for value in (-0.5, 0.5))
    for outcome in ["T", "V", "a", "d", "e", "g", "i"]:
        expected = (high[outcome] - low[outcome]).mean()
        assert effect(result, "U", outcome).average["effect"].item() == pytest.approx(expected, abs=0.006)
    assert effect(result, "U", "a").route.empty
    found = effect(result, "T", "V", reference=1)
    assert found.average[["cause_level", "effect"]].to_numpy().tolist() == [[2, pytest.approx(0.5 * -0.3)]]
    assert (found.unit, found.sampling_error, len(found.effects)) == ("standard deviations", 0, 0)
    assert json.dumps(found.to_dict(), allow_nan=False)


def test_queries_that_mix_traits_and_items_equal_brute_force(result):
    treated = simulate(result.fitted, {"U": 1.0, "h": 20}, 400_000)
    kept = treated[(treated["b"] == 0) & (treated["g"] == 2)]
    found = query(result, "i", {"b": 10, "g": 30}, {"U": "1", "h": 20})
    np.testing.assert_allclose(found.table["probability"], shares(kept["i"]), atol=0.012)
    near = treated[(treated["V"] - 0.5).abs() < 0.1]
    found = query(result, "a", {"V": 0.5}, {"U": 1})
    np.testing.assert_allclose(found.table["probability"], shares(near["a"]), atol=0.012)


def test_observations_follow_the_correlations_as_estimated(result):
    mean, deviation = query(result, "V", {"T": 1}).moments["estimate"]
    assert (mean, deviation) == pytest.approx((CORRELATION[0, 2], np.sqrt(1 - CORRELATION[0, 2] ** 2)))


def test_few_draws_serve_many_extreme_observations():
    fitted = trait_analysis(trait_network(count=25)).fitted
    answers = {at: 0 if at == 4 else 3 for at in range(1, 25)}
    rows = fitted.sample(4).assign(**{fitted.items[at].name: 10 + 10 * level for at, level in answers.items()})
    joint = np.exp(fitted.log_likelihood(rows.assign(a=[10, 20, 30, 40])))
    found = Inference(fitted.network, Effort(0, 1000), Noise("probit", 1000, 0)).distribution(0, answers, {})
    assert found.error < 0.05
    np.testing.assert_allclose(found.values, joint / joint.sum(), atol=0.04)


def test_samples_have_the_models_shares_and_correlations(result, people):
    rows = result.fitted.sample(100_000) // 10 - 1
    np.testing.assert_allclose(rows.corr(), people[rows.columns].corr(), atol=0.012)
    np.testing.assert_allclose(rows.apply(shares), people[rows.columns].apply(shares), atol=0.006)
    ends, expected = (table[rows.columns].isin([0, 3]).sum(axis=1).std() for table in (rows, people))
    assert ends == pytest.approx(expected, rel=0.01)


def test_an_undirected_edge_is_refused_only_where_it_decides():
    result = trait_analysis(trait_network(trait_edges=UNDIRECTED))
    for cause, outcome in [("T", "U"), ("U", "a"), ("T", "e")]:
        with pytest.raises(InputError, match=r"--traits groups.*--constraints"):
            effect(result, cause, outcome)
    assert effect(result, "T", "b").average["effect"].item() > 0.3
    assert effect(result, "V", "e").average["effect"].item() == 0
    assert rank(result, "b").set_index("item")["change"].isna().loc[["T", "U", "V"]].tolist() == [False, True, False]


def test_the_ranking_lists_traits_with_intervals():
    result = trait_analysis(trait_network(), [trait_network(seed) for seed in range(6)])
    table = rank(result, "d").set_index("item")
    assert set(table.index[:3]) == {"a", "T", "U"}
    assert table.loc["U", ["kind", "low", "high", "path_share"]].tolist() == ["trait", -0.5, 0.5, 1]
    found = effect(result, "U", "d").average
    np.testing.assert_allclose(table.loc["U", ["change", "lower", "upper"]].tolist(), found.iloc[0, 1:4])
    each = [effect(trait_analysis(trait_network(seed)), "U", "d").average["effect"].item() for seed in range(6)]
    np.testing.assert_allclose(found.loc[0, ["lower", "upper"]], [min(each), max(each)], atol=0.01)
    assert rank(result, "V").set_index("item")["change"].loc[["U", "T", "g"]].tolist() == pytest.approx(
        [-0.3, -0.15, 0]
    )


def test_a_total_is_the_sum_of_its_items(result):
    low, high = (simulate(result.fitted, {"U": value})[list("def")].sum(axis=1) for value in (-0.5, 0.5))
    found = effect(result, "U", "d, e,f")
    assert found.average["effect"].item() == pytest.approx((high - low).mean(), abs=0.01)
    assert any("adds e as coded" in notice for notice in found.notices)
    parts = sum(effect(result, "a", outcome).average["effect"] for outcome in "dg")
    np.testing.assert_allclose(effect(result, "a", "*").average["effect"], parts)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda result: result.fitted.probability_table("a"), "cannot hold.*--traits none"),
        (lambda result: effect(result, "T", "a", reference="high"), "standard deviations"),
        (lambda result: query(result, "a", do={"T": "nan"}), "standard deviations"),
        (lambda result: query(result, "T", {"T": 1}), "named twice"),
        (lambda result: effect(result, "a", "b,T"), "cannot hold 'T'"),
        (lambda result: effect(result, "a", "z*"), "No item matches"),
        (lambda result: effect(result, "a", "a*"), "two different"),
    ],
)
def test_bad_questions_are_refused(result, ask, message):
    with pytest.raises(InputError, match=message):
        ask(result)


def test_a_slight_cross_loading_does_not_make_a_direction_decide():
    def crossed(slope, trait_edges):
        network = trait_network(trait_edges=trait_edges)
        network.regressions[1].slopes[10] = slope
        return network

    found = effect(trait_analysis(crossed(0.15, UNDIRECTED), [crossed(0.15, UNDIRECTED)] * 20), "T", "b")
    ends = [effect(trait_analysis(crossed(0.15, [edge])), "T", "b").average["effect"].item() for edge in UNDIRECTED]
    assert found.average["effect"].item() == pytest.approx(min(ends))
    np.testing.assert_allclose(found.average.loc[0, ["lower", "upper"]], sorted(ends), atol=0.01)
    assert any("T and U is unknown" in notice for notice in found.notices)
    with pytest.raises(InputError, match="differs by up to"):
        effect(trait_analysis(crossed(1.0, UNDIRECTED)), "T", "b")
