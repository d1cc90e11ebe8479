"""Answers as thresholded standard normals: the thresholds, their correlations, and draws of the latents."""

import numpy as np
from scipy.special import ndtr, ndtri

from obn_dist.arrays import Floats
from obn_dist.kernels.polychoric import polychoric
from obn_dist.survey.sample import Sample

DRAWS = 5
_BURN_IN = 3


class Latents:
    """One Gibbs chain per row, which carries over from one E-step to the next."""

    def __init__(self, sample: Sample, rng: np.random.Generator) -> None:
        sample = sample.drawn()
        self._codes, self._weights, self._levels, self._rng = sample.codes, sample.weights, sample.levels, rng
        self._shares = np.zeros((len(self._levels), self._levels.max()))
        bounds = np.full((len(self._levels), self._levels.max() + 1), np.inf)
        bounds[:, 0] = -np.inf
        self._varies = np.ptp(self._codes, axis=1) > 0
        for item, levels in enumerate(self._levels):
            counts = np.bincount(self._codes[item], self._weights, levels) + 1
            self._shares[item, :levels] = counts / counts.sum()
            bounds[item, 1:levels] = ndtri(self._shares[item, : levels - 1].cumsum())
        self._bounds = bounds
        self._values = np.zeros(self._codes.shape)
        self._sweep(np.identity(len(self._levels)))

    def polychoric(self) -> Floats:
        """The pairwise correlations, with small eigenvalues raised to the size of their sampling noise.

        Draws from a barely positive definite matrix would obey chance constraints, which then pass for edges.
        """
        thresholds = self._bounds[:, 1:].copy()
        pairwise = polychoric(self._codes, self._weights, self._levels, thresholds, self._shares)
        values, vectors = np.linalg.eigh(self._without_constants(pairwise))
        noise = min(np.sqrt(len(values) / self._weights.sum()), 0.5)
        return unit_diagonal(vectors * np.maximum(values, noise) @ vectors.T)

    def expected_correlation(self, correlation: Floats) -> Floats:
        """The E-step: the correlation of draws from N(0, correlation), each within its row's answers."""
        precision = np.linalg.inv(correlation).astype(np.float64)
        shares = self._weights / (DRAWS * self._weights.sum())
        means, products = np.zeros(len(precision)), np.zeros_like(precision)
        for sweep in range(_BURN_IN + DRAWS):
            self._sweep(precision)
            if sweep >= _BURN_IN:
                means += self._values @ shares
                products += self._values * shares @ self._values.T
        # The ridge keeps the matrix regular when there are more items than draws.
        covariance = products - np.outer(means, means) + 1e-6 * np.eye(len(means))
        return self._without_constants(unit_diagonal(covariance))

    def _without_constants(self, correlation: Floats) -> Floats:
        """An item that a resample left constant says nothing about any other."""
        return np.where(np.outer(self._varies, self._varies), correlation, np.eye(len(correlation)))

    def _sweep(self, precision: Floats) -> None:
        values = self._values
        for item, answers in enumerate(self._codes):
            spread = precision[item, item] ** -0.5
            mean = values[item] - spread**2 * (precision[item] @ values)
            lower, upper = self._bounds[item].take(answers), self._bounds[item, 1:].take(answers)
            # An interval above the mean is mirrored, because both of its CDFs could round to one.
            scale = np.where(lower > mean, -spread, spread)
            start, end = ndtr((lower - mean) / scale), ndtr((upper - mean) / scale)
            quantiles = start + (end - start) * self._rng.random(len(answers))
            values[item] = (mean + scale * ndtri(quantiles.clip(1e-300, 1 - 1e-16))).clip(lower, upper)


def unit_diagonal(covariance: Floats) -> Floats:
    spreads = np.sqrt(np.diag(covariance))
    return covariance / np.outer(spreads, spreads)
