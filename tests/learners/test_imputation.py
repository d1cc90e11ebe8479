from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2_contingency, norm

from obn_dist import simulate
from obn_dist.arrays import GAP
from obn_dist.catalogue import LINKS
from obn_dist.learners.imputation import complete
from obn_dist.learners.rules import no_rules
from obn_dist.settings import Settings
from obn_dist.streams import FULL_DATA
from obn_dist.survey.sample import Sample
from tests.model.networks import items_of


def codes_of(simulation):
    return np.ascontiguousarray(simulation.data.fillna(0).to_numpy(np.int8).T - 1)


def sample_of(codes, levels=5):
    codes.flags.writeable = False
    return Sample(items_of([levels] * len(codes)), codes, np.ones(codes.shape[1]), float(codes.shape[1]))


def completed(sample, replicate=0, rules=None, **settings):
    return complete(sample, rules or no_rules(sample.names), Settings(**settings), replicate)


def table(sample, first, second):
    counts = np.zeros(sample.levels[[first, second]])
    np.add.at(counts, (sample.codes[first], sample.codes[second]), sample.weights)
    return counts


def test_a_sample_without_gaps_is_returned_as_it_is():
    sample = sample_of(codes_of(simulate(items=3)))
    assert completed(sample) is sample


@given(st.integers(0, 10**6), st.integers(2, 60), st.sampled_from([0.05, 0.5, 0.95]), st.sampled_from([FULL_DATA, 0]))
def test_answers_and_weights_survive_and_no_level_is_invented(seed, rows, share, replicate):
    sample = sample_of(codes_of(simulate(items=4, rows=rows, missing_share=share, seed=seed, edge_probability=0.7)))
    if replicate != FULL_DATA:
        sample = replace(sample, weights=np.random.default_rng(seed).multinomial(rows, [1 / rows] * rows) * 1.0)
    result = completed(sample, replicate)
    imputed = np.zeros(result.codes.shape, bool) if result.imputed is None else result.imputed
    assert result.size == sample.size
    for item in range(4):
        before = np.bincount(sample.codes[item] - GAP, sample.weights, 6)
        assert np.bincount(np.where(imputed[item], 0, result.codes[item] + 1), result.weights, 6) == pytest.approx(
            before
        )
        assert set(result.codes[item, result.weights > 0]) <= (set(np.flatnonzero(before[1:])) or {0})


def test_draws_repeat_for_a_replicate_and_are_fresh_for_the_next():
    sample = sample_of(codes_of(simulate(items=5, rows=300, missing_share=0.1)))
    assert np.array_equal(completed(sample, 1).codes, completed(sample, 1).codes)
    assert not np.array_equal(completed(sample, 1).codes, completed(sample, 2).codes)


def test_the_full_data_pool_five_imputations():
    sample = sample_of(codes_of(simulate(items=5, rows=300, missing_share=0.1)))
    result = completed(sample, FULL_DATA)
    assert result.imputed.sum() == 5 * (sample.codes == GAP).sum()
    assert result.weights[result.imputed.any(axis=0)] == pytest.approx(0.2)


def test_draws_follow_the_true_conditional_distribution():
    truth = simulate(items=3, rows=30_000, levels=3, edge_probability=1, seed=2)
    names, joint = list(truth.data), np.ones((3, 3, 3))
    for levels, child in product(np.ndindex(joint.shape), range(3)):
        eta = sum(e[levels[names.index(a)]] for (a, b), e in truth.effects.items() if b == names[child])
        joint[levels] *= np.diff(norm.cdf(np.r_[-np.inf, truth.thresholds[names[child]], np.inf] - eta))[levels[child]]
    for item in range(3):
        codes = codes_of(truth)
        codes[item, :9_000] = GAP
        drawn = np.zeros_like(joint)
        np.add.at(drawn, tuple(completed(sample_of(codes, 3)).codes[:, :9_000]), 1 / 9_000)
        assert abs(drawn - joint).sum() / 2 < 0.04


@pytest.mark.parametrize("link", LINKS)
def test_gaps_that_depend_on_another_answer_leave_no_bias(link):
    codes = codes_of(simulate("latent", items=2, rows=6_000, levels=2, seed=1))
    whole = codes[0].mean()
    codes[0, (codes[1] == 1) & (np.arange(6_000) % 4 > 0)] = GAP
    result = completed(sample_of(codes, 2), FULL_DATA, link=link)
    assert whole - codes[0, codes[0] != GAP].mean() > 0.05
    assert np.average(result.codes[0], weights=result.weights) == pytest.approx(whole, abs=0.025)


def test_imputed_cells_add_no_association_between_independent_items():
    result = completed(sample_of(codes_of(simulate(items=12, edge_probability=0, missing_share=0.3))))
    statistics = [chi2_contingency(table(result, a, b)).statistic for a in range(12) for b in range(a)]
    # Complete data give a chi-square with 16 degrees of freedom.
    assert np.mean(statistics) < 17.5


def test_unordered_variables_keep_their_joint_distribution():
    region = np.random.default_rng(0).integers(3, size=900)
    codes = np.array([region, np.array([1, 2, 0])[region]], dtype=np.int8)
    codes[1, :300] = GAP
    result = completed(sample_of(codes, 3), rules=replace(no_rules("ab"), allowed=np.zeros((2, 2), bool)))
    assert (result.codes[1, :300] == np.array([1, 2, 0])[region[:300]]).mean() > 0.97


def test_in_a_long_survey_gaps_in_a_mediator_do_not_link_its_cause_and_effect():
    rng = np.random.default_rng(0)
    codes = np.zeros((3, 60_000), np.int8)
    for item in range(3):
        codes[item] = np.digitize(1.2 * codes[item - 1] + rng.normal(size=60_000), [0, 1.2])
    codes[1, ::10] = GAP
    result = completed(sample_of(codes, 3))
    given_mediator = [replace(result, weights=result.weights * (result.codes[1] == level)) for level in range(3)]
    # Three tables of 4 degrees of freedom each.
    assert sum(chi2_contingency(table(part, 0, 2)).statistic for part in given_mediator) < 30
