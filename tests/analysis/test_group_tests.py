import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

import obn_dist
from obn_dist.analysis.associations import Probit, Slopes
from obn_dist.analysis.heterogeneity import contrast, holm
from obn_dist.api.job import prepare
from obn_dist.cli.printing import print_result
from obn_dist.settings import Settings
from obn_dist.survey.linearisation import GroupedDesign
from obn_dist.survey.survey import pooled
from tests.analysis.group_surveys import drawn, stacked, with_arrow
from tests.survey.designs import DESIGN, clustered_survey, standard_error


def learn(data, out=None, **settings):
    settings = {"bootstrap": 0, "traits": "none"} | settings
    return obn_dist.learn(data, out, by="group", workers=1, progress=False, **settings)


def flagged(result):
    table = result.differences
    return list(map(set, table.loc[table["p_adjusted"] < 0.05, ["from", "to"]].to_numpy()))


@pytest.fixture(scope="module")
def truth():
    return obn_dist.simulate(items=6, edge_probability=0.4, seed=2)


def test_the_regression_and_a_rows_influence_agree_with_direct_maximisation():
    rng = np.random.default_rng(0)
    columns, weights = rng.normal(size=(3, 2_000)), rng.uniform(0.5, 1.5, 2_000)
    answers = np.digitize([0.8, -0.3, 0] @ columns + rng.normal(size=2_000), [-1, 0.5])

    def loss(estimates, count):
        bounds, predictor = np.r_[-np.inf, estimates[:2], np.inf], estimates[2:] @ columns[:count]
        return -weights @ np.log(np.diff(stats.norm.cdf(bounds[[answers, answers + 1]] - predictor), axis=0)[0])

    two, three = (
        optimize.minimize(
            loss, [-1, 0.5, *[0] * count], (count,), "SLSQP", bounds=[(-2, -0.3), (0, 1), *[(-1, 1)] * count]
        ).x
        for count in (2, 3)
    )
    slopes = Probit(answers, weights, columns[:2]).slopes(columns[2:])
    assert slopes.values[0] == pytest.approx([*two[2:], three[-1]], abs=2e-3)
    without = Probit(answers, weights * (np.arange(2_000) >= 40), columns[:2]).slopes(columns[2:])
    assert (slopes.values - without.values)[0] == pytest.approx(slopes.influence[:40].sum(axis=0), abs=5e-4)


def test_two_means_get_the_textbook_test_of_their_design():
    data = clustered_survey(0, (0.3,) * 2)
    data["group"] = np.random.default_rng(0).random(len(data)) < 0.2 + 0.1 * data["cluster"]
    surveys = list(prepare(data, Settings(by="group", columns="Q*", **DESIGN)).surveys.values())
    whole = pooled(surveys)
    design, means, influence = GroupedDesign(surveys, whole.design.weights), [], []
    for group in design.groups:
        shares, answers = design.weights[group.rows] / design.weights[group.rows].sum(), whole.codes[0, group.rows]
        means.append([shares @ answers])
        influence.append((shares * (answers - means[-1]))[:, None])
    columns = data["weight"], data["stratum"], data["cluster"]
    own = standard_error(data["Q0"].where(data["group"]), *columns)
    assert design.groups[1].variances(influence[1]) ** 0.5 == pytest.approx(own, rel=1e-5)

    weighted = data["weight"] / data.groupby("group")["weight"].transform("sum")
    centred = data["Q0"] - (weighted * data["Q0"]).groupby(data["group"]).transform("sum")
    error = len(data) * standard_error(
        np.where(data["group"], 1, -1) * weighted * centred, 0 * weighted + 1, *columns[1:]
    )
    expected = 2 * stats.t.sf(np.ptp(means) / error, min(group.degrees for group in design.groups))
    found = contrast(Slopes(np.array(means), np.vstack(influence), np.full((2, 1), 1e-9)), design)
    assert found.p_values[0] == pytest.approx(expected, rel=1e-4)


@given(st.lists(st.floats(0, 1), max_size=8))
def test_holm_rejects_step_by_step(p_values):
    ranked = sorted(p_values)
    rejected = next((at for at, p in enumerate(ranked) if p * (len(ranked) - at) >= 0.3), len(ranked))
    assert (holm(np.array(p_values)) < 0.3).sum() == rejected


@pytest.mark.parametrize("method", ["obn", "pc"])
def test_an_arrow_that_one_of_three_groups_has_leads_the_table_despite_gaps(truth, method, capsys):
    rng = np.random.default_rng(0)
    pair, effects = with_arrow(truth, 0.3, rng)
    data = stacked(drawn(truth, 2_000, rng), drawn(truth, 1_200, rng), drawn(truth, 2_000, rng, effects=effects))
    data = data.mask((rng.random(data.shape) < 0.05) & (data.columns != "group"))
    result = learn(data, method=method)
    first = result.differences.iloc[0]
    assert flagged(result)[0] == pair == {first["from"], first["to"]}
    assert first[["weight:g0", "weight:g1", "weight:g2"]].tolist() == pytest.approx([0, 0, 0.3], abs=0.1)
    print_result(result)
    assert "The networks differ (p < 0.001). Of 15 pairs tested," in capsys.readouterr().out


def test_opposite_effects_differ_although_they_cancel_in_all_rows(truth):
    rng = np.random.default_rng(1)
    (pair, rising), (_, falling) = (with_arrow(truth, weight, np.random.default_rng(3)) for weight in (0.2, -0.2))
    data = stacked(drawn(truth, 800, rng, effects=rising), drawn(truth, 800, rng, effects=falling))
    assert flagged(learn(data))[0] == pair


def test_level_and_size_are_no_difference(truth):
    rng = np.random.default_rng(0)
    result = learn(stacked(drawn(truth, 6_000, rng), drawn(truth, 1_500, rng, shifts=0.7)))
    assert not flagged(result)
    assert result.conclusions[0] == "Nothing differs significantly between the groups."
    assert result.summary["loadings_test"] is None
    assert result.trait_means.empty


def test_weights_undo_a_link_that_selection_made_in_one_group():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.integers(1, 6, (6_000, 2)), columns=["Q1", "Q2"]).assign(group=["a", "b"] * 3_000)
    chance = np.where((data["group"] == "a") & (abs(data["Q1"] - data["Q2"]) > 1), 0.2, 1)
    data = data.assign(weight=1 / chance)[rng.random(len(data)) < chance]
    assert flagged(learn(data, columns="Q*"))
    assert not flagged(learn(data, weights="weight"))


def test_a_changed_loading_and_a_traits_mean_are_found_and_stored(tmp_path):
    truth, rng = obn_dist.simulate("traits", traits=2, items_per_trait=5, arrows=1), np.random.default_rng(0)
    slopes = truth.slopes.mul(np.where(truth.slopes.index == "A2", 0.4, 1), axis=0)
    data = stacked(drawn(truth, 1_000, rng), drawn(truth, 1_000, rng, trait_means=[0, 0.6], slopes=slopes))
    result = learn(data, tmp_path, traits="auto")
    loadings = result.summary["loadings_test"]
    assert loadings["p_value"] < 0.001
    assert loadings["loadings"][0]["item"] == "A2"
    assert result.trait_means["difference"].abs().tolist() == pytest.approx([0, 0.6], abs=0.15)
    assert not flagged(result)
    extended = learn(data, tmp_path, traits="auto", bootstrap=1)
    assert obn_dist.load(tmp_path).conclusions == extended.conclusions == result.conclusions
    assert extended.trait_means.equals(result.trait_means)


def test_an_item_that_is_constant_in_a_group_is_not_compared(truth):
    rng = np.random.default_rng(0)
    table = learn(stacked(drawn(truth, 500, rng), drawn(truth, 500, rng).assign(Q1=2))).differences
    own = table[(table[["from", "to"]] == "Q1").any(axis=1)]
    assert len(own)
    assert (own["p_value"] == 1).all()
    assert own["weight:g1"].isna().all()


def test_a_group_too_small_to_learn_from_is_left_out(truth):
    rng = np.random.default_rng(0)
    groups = [drawn(truth, rows, rng) for rows in (6, 100, 30)]
    result = learn(stacked(*groups))
    assert list(result) == ["g1", "g2"]
    assert any("left out: 'g0' (6 rows)" in notice for notice in result.summary["notices"])
    with pytest.raises(obn_dist.InputError, match="fewer than two groups"):
        learn(stacked(*groups[:2]))
