import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.stats import multivariate_normal, norm

from obn_dist.learners.latents import Latents
from tests.model.networks import sample_of


def thresholded(correlation, rows, seed=0):
    rng = np.random.default_rng(seed)
    latents = rng.multivariate_normal(np.zeros(len(correlation)), correlation, rows).T
    cuts = [[-0.8, 0.1, 1.2], [0.5], [-1, 0]]
    codes = np.array([np.digitize(values, at) for values, at in zip(latents, cuts, strict=False)], np.int8)
    return sample_of(codes)


@pytest.mark.parametrize("truth", [-0.9, -0.3, 0.0, 0.6, 0.9])
def test_maximises_the_likelihood_under_scipys_bivariate_normal(truth):
    sample = thresholded([[1, truth], [truth, 1]], 800)
    table = np.histogram2d(*sample.codes, bins=sample.levels)[0]
    bounds = [
        np.r_[-9, norm.ppf(np.cumsum(counts + 1)[:-1] / (counts + 1).sum()), 9]
        for counts in (table.sum(1), table.sum(0))
    ]

    def loss(correlation):
        corners = multivariate_normal(cov=[[1, correlation], [correlation, 1]]).cdf(
            np.dstack(np.meshgrid(*bounds, indexing="ij"))
        )
        return -(table * np.log(np.diff(np.diff(corners, axis=0), axis=1).clip(1e-300))).sum()

    expected = minimize_scalar(loss, bounds=(-0.98, 0.98)).x
    assert Latents(sample, np.random.default_rng(0)).polychoric()[0, 1] == pytest.approx(expected, abs=1e-3)


def test_draws_under_the_true_correlation_reproduce_it():
    truth = np.array([[1, 0.7, -0.4], [0.7, 1, -0.1], [-0.4, -0.1, 1]])
    latents = Latents(thresholded(truth, 20_000), np.random.default_rng(0))
    assert latents.expected_correlation(truth) == pytest.approx(truth, abs=0.015)


def test_copies_and_constants_give_a_positive_definite_matrix():
    answers = np.random.default_rng(0).integers(0, 4, 5000)
    codes = np.array([answers, answers, 3 - answers, 0 * answers], np.int8)
    latents = Latents(sample_of(codes, levels=[4] * 4), np.random.default_rng(0))
    for correlation in (latents.polychoric(), latents.expected_correlation(latents.polychoric())):
        assert np.linalg.eigvalsh(correlation).min() > 0
        assert correlation[0] == pytest.approx([1, 1, -1, 0], abs=0.05)
