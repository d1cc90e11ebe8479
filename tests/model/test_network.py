from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from obn_dist import InputError, simulate
from obn_dist.model.conditionals import Ordinal
from obn_dist.model.fitted import FittedNetwork
from obn_dist.model.inference import Effort, Inference
from obn_dist.model.population import Noise
from obn_dist.model.stored import pack, unpack
from obn_dist.questions.queries import query
from tests.model.networks import (
    analysis_of,
    brute_force,
    dependent_codes,
    enumerate_joint,
    fit_network,
    items_of,
    random_analysis,
    sample_of,
)
from tests.reference.ordinal import DISTRIBUTIONS


def test_estimates_lie_around_the_truth_as_their_errors_say():
    simulation = simulate(items=12, rows=5000, edge_probability=0.3)
    names = list(simulation.data)
    edges = simulation.edges.map(names.index).to_numpy()
    items = tuple(replace(item, name=name) for item, name in zip(items_of([5] * 12), names, strict=True))
    table = fit_network(replace(sample_of(simulation.data.T - 1), items=items), edges).estimates
    scores = []
    for (child, parent), rows in table.groupby(["item", "parent"]):
        truth = simulation.effects[parent, child] if parent else simulation.thresholds[child]
        scores += ((rows["estimate"] - truth) / rows["error"])[rows["error"] > 0].tolist()
    assert len(scores) > 80
    assert 0.75 < np.sqrt(np.mean(np.square(scores))) < 1.3


def test_the_stored_table_answers_the_same_whatever_the_order_of_items():
    fitted = random_analysis(1, unordered=2).fitted
    loaded = FittedNetwork.from_table(pa.table(fitted.to_table()).to_pandas(), fitted.items[::-1], fitted.link)
    rows = fitted.sample(50, seed=3)
    pd.testing.assert_frame_equal(loaded.sample(50, seed=3), rows[rows.columns[::-1]])
    np.testing.assert_array_equal(loaded.log_likelihood(rows), fitted.log_likelihood(rows))


@pytest.mark.parametrize("link", DISTRIBUTIONS)
def test_samples_follow_the_joint_distribution(link):
    fitted = random_analysis(2, link, unordered=2, size=4).fitted
    joint = enumerate_joint(fitted).set_index(list("abcd"))["p"]
    expected = 50_000 * joint[joint > 0]
    counts = fitted.sample(50_000).value_counts().reindex(expected.index, fill_value=0)
    assert counts.sum() == 50_000
    assert ((counts - expected) ** 2 / expected).sum() < len(expected) + 4 * np.sqrt(2 * len(expected))


@pytest.mark.parametrize("unordered", [0, 1, 2])
def test_the_log_likelihood_sums_out_blank_answers(unordered):
    fitted = random_analysis(4, "logit", unordered).fitted
    joint, rows = enumerate_joint(fitted), fitted.sample(40)
    rows = rows.mask(np.random.default_rng(0).random(rows.shape) < 0.25)
    rows.iloc[0] = np.nan
    expected = [joint["p"][(joint[row.dropna().index] == row.dropna()).all(axis=1)].sum() for _, row in rows.iterrows()]
    np.testing.assert_allclose(fitted.log_likelihood(rows), np.log(expected), atol=1e-9)


def test_a_sampled_log_probability_is_close_to_the_exact_one():
    network = analysis_of(
        sample_of(dependent_codes(np.random.default_rng(0), [3] * 4, 300)),
        items_of([3] * 4, unordered=[0, 1]),
        [(0, 2), (1, 2), (2, 3)],
    ).fitted.network
    exact, sampled = (
        Inference(network, Effort(cells, 50_000), Noise("probit", 50_000, 0)).log_probability(range(4), {0: 2, 3: 0})
        for cells in (1000, 0)
    )
    assert exact != sampled == pytest.approx(exact, abs=0.02)


def test_new_rows_may_use_labels_but_no_unknown_answers():
    fitted = random_analysis(0).fitted
    rows = fitted.sample(20)
    labelled = rows.map(lambda code: f"step {code // 10 - 1}")
    np.testing.assert_array_equal(fitted.log_likelihood(pa.table(labelled)), fitted.log_likelihood(rows))
    for bad, message in ((rows.assign(a=99), "no level 99"), (rows.drop(columns="b"), "named 'b'"), ([1], "table")):
        with pytest.raises(InputError, match=message):
            fitted.log_likelihood(bad)
    with pytest.raises(InputError, match="rows must be"):
        fitted.sample(-1)


def test_unordered_variables_keep_their_weighted_joint_distribution():
    rng = np.random.default_rng(0)
    codes, weights = dependent_codes(rng, [3, 4, 3], 500), rng.uniform(0.5, 2, 500)
    codes[1, codes[0] == 0] = 0
    analysis = analysis_of(sample_of(codes, weights), items_of([3, 4, 3], unordered=[0, 1]), [(0, 2), (1, 2)])
    observed = np.bincount(codes[1], weights * (codes[0] == 2))
    np.testing.assert_allclose(query(analysis, "b", {"a": 30}).table["probability"], observed / observed.sum())
    overall = np.bincount(codes[1], weights) / weights.sum()
    np.testing.assert_allclose(query(analysis, "b", do={"a": 30}).table["probability"], overall)
    with pytest.raises(InputError, match="combination"):
        query(analysis, "c", {"a": 10, "b": 20})


@pytest.mark.parametrize("unordered", [0, 3])
def test_probability_tables_multiply_to_the_joint_distribution(unordered):
    fitted = random_analysis(5, unordered=unordered).fitted
    operands = []
    for item in fitted.items:
        parents, table = fitted.probability_table(item.name)
        np.testing.assert_allclose(table.sum(axis=-1), 1)
        operands += [table, [fitted.position(name) for name in (*parents, item.name)]]
    np.testing.assert_allclose(np.einsum(*operands, range(5)).ravel(), enumerate_joint(fitted)["p"], atol=1e-12)


def test_products_of_binary_parents_are_kept():
    sample, items = sample_of(np.random.default_rng(0).integers(2, size=(3, 50))), items_of([2, 2, 2])
    edges, effects = [(0, 2), (1, 2)], np.array([0, 4.0])
    causes = [Ordinal(child, "probit", np.zeros(1), {}) for child in (0, 1)]
    exclusive_or = Ordinal(2, "probit", np.array([2.0]), {0: effects, 1: effects}, {(0, 1): -8.0})
    fitted = fit_network(sample, edges, own=[*causes, exclusive_or])
    stored = unpack(items, "probit", fitted.network.graph, pack(fitted.network))
    assert pack(stored).tolist() == [0, 0, 2, 0, 4, 0, 4, 1, 2, 0, 1, -1, -8]
    for table in (fitted.probability_table("c")[1], stored.discrete[2].table([2], [0, 1, 2], {})):
        np.testing.assert_allclose(table[..., 1], [[0.02275, 0.97725], [0.97725, 0.02275]], atol=1e-5)
    rows = fitted.sample(2000)
    assert ((rows["a"] != rows["b"]) == (rows["c"] == 20)).mean() > 0.96
    analysis = replace(analysis_of(sample, items, edges), fitted=fitted)
    answer = query(analysis, "a", {"c": 20}, {"b": 20}).table["probability"]
    np.testing.assert_allclose(answer, brute_force(fitted, "a", {"c": 20}, {"b": 20}))
