import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from obn_dist.learners.penalised import PenalisedRegression
from tests.model.networks import DISTRIBUTIONS, sample_of


def regression_of(outcome, causes, levels, weights, link, terms=None):
    sample = sample_of(np.vstack([causes, outcome]), weights, levels)
    terms = terms or [(item,) for item in range(len(causes))]
    return PenalisedRegression(sample, len(causes), terms, np.zeros(len(terms), bool), link)


@pytest.mark.parametrize("penalty", [0.5, 5, 25])
def test_binary_fits_with_products_and_weights_match_scikit_learn(penalty):
    rng = np.random.default_rng(1)
    causes = rng.random((4, 1500)) < [[0.5], [0.2], [0.7], [0.05]]
    design = np.vstack([causes, causes[0] & causes[1], causes[0] & causes[1] & causes[2]]).T.astype(float)
    outcome = design @ [1, -1.5, 0, 0.8, 1.5, 0] + rng.logistic(size=1500) > 0.3
    weights = rng.uniform(0.3, 2, 1500)
    regression = regression_of(outcome, causes, [2] * 5, weights, "logit", [(0,), (1,), (2,), (3,), (0, 1), (0, 1, 2)])
    regression.fit(penalty)
    peer = LogisticRegression(C=1 / penalty, l1_ratio=1, solver="saga", tol=1e-10, max_iter=10_000, random_state=0)
    expected = peer.fit(design, outcome, weights).coef_[0]
    assert [regression.effects(term)[1] for term in range(6)] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("link", DISTRIBUTIONS)
def test_no_small_change_improves_an_ordinal_fit(link):
    rng = np.random.default_rng(2)
    levels = [3, 5, 2, 4]
    causes = rng.integers(0, np.array(levels)[:, None], (4, 700))
    outcome = np.digitize(0.6 * causes[0] - 0.8 * (causes[1] == 2) + rng.normal(size=700), [-0.5, 0.4, 1.3])
    regression = regression_of(outcome, causes, [*levels, 4], np.ones(700), link)
    regression.fit(20.0)

    def objective(estimates):
        thresholds, *effects = np.split(estimates, np.cumsum([3, *levels[:-1]]))
        eta = sum(effect[codes] for effect, codes in zip(effects, causes, strict=True))
        bounds, cdf = np.r_[-np.inf, thresholds, np.inf], DISTRIBUTIONS[link].cdf
        lengths = [2 * np.sqrt(1 - 1 / len(effect)) * np.linalg.norm(effect - effect.mean()) for effect in effects]
        return 20 * sum(lengths) - np.log(cdf(bounds[outcome + 1] - eta) - cdf(bounds[outcome] - eta)).sum()

    assert regression.sizes()[:2].min() > regression.sizes()[3] == 0
    steps = 1e-4 * np.vstack([np.eye(17), -np.eye(17)])
    assert min(objective(regression.estimates + step) for step in steps) > objective(regression.estimates) - 1e-7


def test_the_first_term_enters_at_the_reported_penalty():
    rng = np.random.default_rng(3)
    causes = rng.integers(0, 4, (3, 500))
    regression = regression_of((causes[1] + rng.integers(0, 4, 500)) // 2, causes, [4] * 4, np.ones(500), "logit")
    entry = regression.fit(1e12)
    regression.fit(1.001 * entry)
    assert not regression.sizes().any()
    regression.fit(0.999 * entry)
    assert (regression.sizes() > 0).tolist() == [False, True, False]


def test_separation_and_absent_levels_leave_the_effects_finite():
    cause = np.repeat([1, 2, 4], 40)
    regression = regression_of(np.repeat([0, 2, 3], 40), cause[None], [5, 5], np.ones(120), "probit")
    regression.fit(0.01)
    effects = regression.effects(0)
    assert np.isnan(effects[[0, 3]]).all()
    assert effects[1] == 0 < effects[2] < effects[4] < 40
