from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, stats
from scipy.special import ndtr

from obn_dist.kernels.regression import Regressions
from obn_dist.kernels.rows import distinct_rows
from obn_dist.model import rivals
from obn_dist.model.shared_cause import Family, fit_rival
from tests.model.networks import graph_on, sample_of

POINTS, WEIGHTS = np.polynomial.legendre.leggauss(100)


def cut(values, levels):
    return np.searchsorted(np.quantile(values, np.arange(1, levels) / levels), values)


def evidence_on(sample, best=((0, 1),), link="probit", pair=(0, 1)):
    return rivals.weigh_edges(sample, graph_on(sample.items, [pair]), graph_on(sample.items, best), link, 0).iloc[0]


def slow_log_likelihood(theta, cells, counts):
    """Integrates over x's error, where the kernel differences the distribution function."""
    x, y, u, v = cells
    x_bounds, y_bounds = (np.r_[-9, first, first + np.exp(gap), 9] for first, gap in (theta[:2], theta[2:4]))
    eta_x, rho = np.r_[0, theta[4:6]][u], np.tanh(theta[6])
    eta_y = theta[7] * v + theta[8] * eta_x
    low, half = x_bounds[x] - eta_x, np.diff(x_bounds)[x] / 2
    error = low + half * (POINTS[:, None] + 1)
    below = [ndtr((y_bounds[at] - eta_y - rho * error) / np.sqrt(1 - rho**2)) for at in (y, y + 1)]
    return counts @ np.log(half * (WEIGHTS @ (stats.norm.pdf(error) * (below[1] - below[0]))))


@pytest.mark.parametrize("slope", [0.2, -0.8, 3.0])
def test_the_rivals_maximum_matches_a_general_optimiser(slope):
    rng = np.random.default_rng(1)
    u, v = rng.integers(3, size=2000), rng.integers(2, size=2000)
    latent = np.array([0, 0.9, 0.3])[u] + rng.normal(size=2000)
    codes = np.array([cut(latent, 3), cut(slope * latent + 0.5 * v - 0.2 * u + rng.normal(size=2000), 3), u, v])
    sample = sample_of(codes)
    regressions = Regressions(sample.codes, sample.weights, sample.levels, "probit")
    rows = distinct_rows(sample.codes, sample.weights, sample.levels)
    starts = regressions.fit(0, [2]), regressions.fit(1, [3, 0])
    rival = fit_rival(rows, Family(0, [2]), Family(1, [3]), *starts)

    cells, counts = np.unique(codes, axis=1, return_counts=True)
    slow = optimize.minimize(lambda theta: -slow_log_likelihood(theta, cells, counts) / 2000, np.full(9, 0.1))
    assert rival.log_likelihood == pytest.approx(-2000 * slow.fun, abs=0.03)
    assert rival.links == 2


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
