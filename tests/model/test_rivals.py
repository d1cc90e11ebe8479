from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, stats
from scipy.special import ndtr

from obn_dist import learn, simulate
from obn_dist.arrays import GAP
from obn_dist.kernels.regression import Regressions
from obn_dist.kernels.rows import distinct_rows
from obn_dist.model import rivals
from obn_dist.model.families import Family, estimate
from obn_dist.model.network import Network
from obn_dist.model.other_answers import OtherAnswers
from obn_dist.model.shared_cause import fit_rivals
from obn_dist.survey.sample import Sample
from tests.model.networks import graph_on, sample_of

POINTS, WEIGHTS = np.polynomial.legendre.leggauss(100)


def cut(values, levels):
    return np.searchsorted(np.quantile(values, np.arange(1, levels) / levels), values)


def evidence_on(sample, best=((0, 1),), link="probit", pair=(0, 1)):
    return rivals.weigh_edges(sample, graph_on(sample.items, [pair]), graph_on(sample.items, best), link, 0).iloc[0]


def slow_log_likelihood(theta, cells, counts):
    """Integrates over x's error, where the kernel differences the distribution function."""
    (x, y, u, v), (trait, stretches) = cells[:4].astype(int), cells[4:]
    x_bounds, y_bounds = (np.r_[-9, first, first + np.exp(gap), 9] for first, gap in (theta[:2], theta[2:4]))
    eta_x, rho = np.r_[0, theta[4:6]][u] + theta[9] * trait + theta[10] * (stretches - 1), np.tanh(theta[6])
    eta_y = theta[7] * v + theta[8] * eta_x + theta[11] * (stretches - 1) + theta[12:].sum() * (x == 1)
    low, half = stretches * x_bounds[x] - eta_x, stretches * np.diff(x_bounds)[x] / 2
    error = low + half * (POINTS[:, None] + 1)
    below = [ndtr((stretches * y_bounds[at] - eta_y - rho * error) / np.sqrt(1 - rho**2)) for at in (y, y + 1)]
    return counts @ np.log(half * (WEIGHTS @ (stats.norm.pdf(error) * (below[1] - below[0]))))


@pytest.mark.parametrize(("slope", "style"), [(0.2, 0), (-0.8, 0), (3.0, 0), (0.6, 0.3)])
def test_the_rivals_maxima_match_a_general_optimiser(slope, style):
    rng = np.random.default_rng(1)
    u, v, trait = rng.integers(3, size=1000), rng.integers(2, size=1000), rng.integers(-1, 2, size=1000) * 0.9
    stretches = np.exp(style * rng.integers(-1, 2, size=1000))
    latent = np.array([0, 0.9, 0.3])[u] + 2 * style * trait + rng.normal(size=1000)
    other = slope * latent + 0.5 * v - 0.2 * u + rng.normal(size=1000)
    sample = sample_of([cut(latent / stretches, 3), cut(other / stretches, 3), u, v])
    regressions = Regressions(sample.codes, sample.weights, sample.levels, "probit")
    rows = distinct_rows(sample.codes, sample.weights, sample.levels, merge=not style)
    x, y = (
        (Family(0, [2], [trait], stretches), Family(1, [3], [], stretches))
        if style
        else (Family(0, [2]), Family(1, [3]))
    )
    straight, bent = fit_rivals(rows, x, y, *(estimate(rows, regressions, own) for own in (x, y.with_parent(0))))

    cells, counts = np.unique([*sample.codes, trait * bool(style), stretches], axis=1, return_counts=True)
    for rival, parameters in ((straight, 12), (bent, 13)):
        slow = optimize.minimize(lambda own: -slow_log_likelihood(own, cells, counts) / 1000, np.full(parameters, 0.1))
        assert rival.log_likelihood == pytest.approx(-1000 * slow.fun, abs=0.05)
    assert (straight.links, bent.links) == (2, 3)


@pytest.mark.parametrize(
    ("link", "errors"), [("probit", stats.norm), ("logit", stats.logistic), ("cauchit", stats.cauchy)]
)
def test_a_regression_with_continuous_parents_matches_a_general_optimiser(link, errors):
    rng = np.random.default_rng(2)
    parent, trait, stretches = rng.integers(3, size=600), rng.normal(size=600), rng.lognormal(0, 0.3, 600)
    child, weights = cut((0.4 * parent + trait + rng.normal(size=600)) / stretches, 3), rng.uniform(0.5, 1.5, 600)

    def deviance(theta):
        bounds = np.r_[-np.inf, theta[0], theta[0] + np.exp(theta[1]), np.inf]
        eta = np.r_[0, theta[2:4]][parent] + theta[4] * trait + theta[5] * (stretches - 1)
        lower, upper = (errors.cdf(stretches * bounds[at] - eta) for at in (child, child + 1))
        return -weights @ np.log(upper - lower) / 600

    slow, codes, levels = optimize.minimize(deviance, np.zeros(6)), np.array([child, parent]), np.array([3, 3])
    rows, regressions = distinct_rows(codes, weights, levels, merge=False), Regressions(codes, weights, levels, link)
    fit = estimate(rows, regressions, Family(0, [1], [trait], stretches))
    assert fit.log_likelihood == pytest.approx(-600 * slow.fun, abs=0.02)
    assert fit.slopes[0] == pytest.approx(slow.x[4], abs=0.03)


def test_the_spread_and_the_turn_describe_the_effects():
    rng = np.random.default_rng(0)
    x = rng.integers(3, size=30_000)
    rising, turning = (
        evidence_on(sample_of([x, cut(np.array(effects)[x] + rng.normal(size=30_000), 4)]))
        for effects in ([0, 0.2, 1], [1, 0, 1])
    )
    assert (rising.spread, rising.turn) == pytest.approx((np.std([0, 0.2, 1]), 0), abs=0.02)
    # The nearest rising sequence is 0.5, 0.5, 1, which misses by 1/6 of a variance of 2/9.
    assert turning.turn == pytest.approx(0.75, abs=0.03)


@pytest.fixture(scope="module")
def questionnaire():
    truth = simulate("traits", traits=1, arrows=1, rows=1500, seed=2)
    network = learn(truth.data, traits=1, bootstrap=0, restarts=1, workers=1, progress=False).fitted.network
    codes = np.ascontiguousarray(truth.data.to_numpy(np.int8).T - 1)
    return truth, network, Sample(network.items, codes, np.ones(1500), 1500)


def test_the_traits_behind_a_pair_owe_nothing_to_its_own_answers(questionnaire):
    truth, network, sample = questionnaire
    (pair,) = network.graph.edges.tolist()
    shuffled = sample.codes.copy()
    shuffled[pair] = np.random.default_rng(0).permuted(shuffled[pair], axis=1)
    first, second = (
        OtherAnswers(network, replace(sample, codes=codes), np.random.default_rng(0))
        .given([Family(item, []) for item in pair], np.arange(1500))[0]
        .values[0]
        for codes in (sample.codes, shuffled)
    )
    assert np.corrcoef(first, second)[0, 1] > 0.999
    assert abs(np.corrcoef(first, truth.trait_values["A"])[0, 1]) > 0.8


def test_with_traits_a_pairs_gaps_are_no_evidence(questionnaire):
    _, network, sample = questionnaire
    codes = sample.codes.copy()
    codes[network.graph.edges[0, 0], :200] = codes[network.graph.edges[0, 1], 200:400] = GAP
    gappy, short = (
        rivals.weigh_edges(own, network.graph, network.graph, "probit", 0, network=network).iloc[0]
        for own in (replace(sample, codes=codes), sample.take(np.arange(400, 1500)))
    )
    assert gappy["size"] == 1100
    assert gappy.margin == pytest.approx(short.margin, abs=0.1)


def test_a_continuous_parent_is_adjusted_for_and_its_own_edges_are_not_weighed():
    rng = np.random.default_rng(0)
    age, *noise = rng.normal(size=(3, 4000))
    x = cut(age + noise[0], 5)
    plain = sample_of([x, cut(np.array([0, 0.1, 1, 1.2, 2])[x] - 1.5 * age + noise[1], 5), cut(age, 24)])
    sample = replace(plain, items=(*plain.items[:2], replace(plain.items[2], continuous=True)))
    graph = graph_on(sample.items, [(0, 1), (2, 0), (2, 1)])
    found = rivals.weigh_edges(sample, graph, graph, "probit", 0, network=Network.fitted(sample, graph, "probit"))
    assert found["margin"].isna().tolist() == [False, True, True]
    # The curves were fitted level by level here, so they must give what the levels themselves give.
    by_levels = evidence_on(plain, best=graph.edges.tolist())
    assert found["spread"][0] == pytest.approx(by_levels.spread, abs=0.01)
    assert found["margin"][0] > 30 and found["misfit"][0] == pytest.approx(by_levels.misfit, abs=0.1)


def test_a_true_edge_beats_its_rival_and_a_shared_cause_does_not():
    rng = np.random.default_rng(0)
    trait, noise = rng.normal(size=5000), rng.normal(size=(2, 5000))
    x = cut(trait + noise[0], 5)
    assert evidence_on(sample_of([x, cut(np.array([0, 0.1, 1, 1.2, 2])[x] + noise[1], 5)])).margin > 30
    assert evidence_on(sample_of([x, cut(2 * trait + noise[1], 5)])).margin < -6


def test_two_binary_items_tie_with_their_rival():
    rng = np.random.default_rng(0)
    trait = rng.normal(size=3000)
    evidence = evidence_on(sample_of([cut(trait + rng.normal(size=3000), 2) for _ in range(2)]))
    assert evidence.margin == pytest.approx(0, abs=0.1)
    assert evidence.misfit_df == evidence.reverse_misfit_df == 0


def test_the_misfit_is_the_deviance_from_the_cross_table():
    rng = np.random.default_rng(0)
    x = rng.integers(4, size=3000)
    sample = sample_of([x, cut(0.3 * x + rng.normal(size=3000) * (1 + x), 5)])
    table = np.bincount(5 * x + sample.codes[1]).reshape(4, 5)
    free = (table * np.log(table / table.sum(axis=1, keepdims=True))).sum()
    fit = Regressions(sample.codes, sample.weights, sample.levels, "logit").fit(1, [0])
    evidence = evidence_on(sample, link="logit")
    assert evidence.misfit == pytest.approx(2 * (free - fit.log_likelihood), abs=1e-4)
    assert (evidence.misfit_df, evidence.reverse_misfit_df) == (9, 8)


def test_identical_items_and_lost_levels_give_finite_evidence():
    x = np.random.default_rng(0).choice([0, 1, 3], 500)
    assert np.isfinite(evidence_on(sample_of([x, x])).margin)
    assert np.isnan(evidence_on(sample_of([x, 0 * x], levels=[4, 2])).margin)


def test_filled_in_answers_are_no_evidence():
    rng = np.random.default_rng(0)
    x = rng.integers(4, size=2000)
    codes, imputed = np.array([x, cut(x**2 / 4 + rng.normal(size=2000), 4)]), np.zeros((2, 2000), bool)
    imputed[0, :500] = imputed[1, 500:1000] = True
    evidence = evidence_on(replace(sample_of(codes), imputed=imputed))
    assert evidence.margin == pytest.approx(evidence_on(sample_of(codes[:, 1000:])).margin)


def test_a_parent_that_would_close_a_cycle_is_left_out():
    rng = np.random.default_rng(0)
    trait = rng.normal(size=1000)
    sample = sample_of([cut(trait + rng.normal(size=1000), 4) for _ in range(3)])
    assert evidence_on(sample, best=[(1, 2), (2, 0)]).margin == pytest.approx(evidence_on(sample).margin)


def test_a_long_survey_is_thinned(monkeypatch):
    monkeypatch.setattr(rivals, "MOST_ROWS", 6000)
    assert evidence_on(sample_of(np.random.default_rng(0).integers(3, size=(2, 9000))))["size"] == 6000
