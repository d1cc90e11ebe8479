"""Where the search for traits starts: an oblique factor analysis of the answers' normal scores."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from obn_dist.arrays import GAP, Flags, Floats
from obn_dist.learners.latents import unit_diagonal
from obn_dist.survey.sample import Sample

_PARALLEL_SAMPLES = 5
_PARALLEL_ROWS = 2_000
_MOST_COMMUNALITY = 0.9


def correlations(sample: Sample, items: Sequence[int]) -> Floats:
    """A gap counts as an average answer, and the correlations are raised again by what that takes from them."""
    scores, shares = np.zeros((len(items), len(sample.weights))), sample.weights / sample.weights.sum()
    for row, item in enumerate(items):
        totals = np.bincount(sample.codes[item] - GAP, shares, sample.levels[item] + 1)[1:]
        answered = max(totals.sum(), 1e-9)
        normal = ndtri(((totals.cumsum() - totals / 2) / answered).clip(1e-6, 1 - 1e-6))
        normal -= normal @ totals / answered
        spread = np.sqrt(max(normal**2 @ totals / answered, 1e-9))
        scores[row] = np.append(normal / spread / answered, 0)[sample.codes[item]]
    found = np.clip(scores * shares @ scores.T, -1, 1)
    np.fill_diagonal(found, 1)
    return found


def parallel_analysis(correlation: Floats, size: float, rng: np.random.Generator) -> int:
    """How many eigenvalues exceed those of independent items (Horn 1965)."""
    items, rows = len(correlation), int(np.clip(size, 3, _PARALLEL_ROWS))
    chance = [np.linalg.eigvalsh(np.corrcoef(rng.normal(size=(items, rows)))) for _ in range(_PARALLEL_SAMPLES)]
    # Their distance from one shrinks with the root of the rows.
    bar = 1 + (np.mean(chance, axis=0) - 1) * np.sqrt(rows / max(size, rows))
    return int(np.cumprod((np.linalg.eigvalsh(correlation) > bar)[::-1]).sum())


def _principal_axes(correlation: Floats, count: int) -> Floats:
    reduced = correlation.copy()
    np.fill_diagonal(reduced, np.abs(correlation - np.eye(len(correlation))).max(axis=1))
    for _ in range(8):
        values, vectors = np.linalg.eigh(reduced)
        loadings = vectors[:, -count:] * np.sqrt(values[-count:].clip(1e-3))
        np.fill_diagonal(reduced, (loadings**2).sum(axis=1).clip(max=_MOST_COMMUNALITY))
    return loadings


def _varimax(loadings: Floats) -> Floats:
    rotated = loadings
    for _ in range(100):
        left, _, right = np.linalg.svd(loadings.T @ (rotated**3 - rotated * (rotated**2).mean(axis=0)))
        before, rotated = rotated, loadings @ left @ right
        if np.allclose(rotated, before, atol=1e-4):
            break
    return rotated


def explore(correlation: Floats, count: int) -> tuple[Floats, Floats]:
    """Standardised loadings (items by traits) and the traits' correlations, by the promax rotation."""
    if not count:
        return np.zeros((len(correlation), 0)), np.eye(0)
    simple = _varimax(_principal_axes(correlation, count))
    rotation = np.linalg.lstsq(simple, simple**3)[0]
    covariance = np.linalg.pinv(rotation.T @ rotation) + 1e-9 * np.eye(count)
    return simple @ rotation * np.sqrt(np.diag(covariance)), unit_diagonal(covariance)


def confirm(correlation: Floats, members: Flags) -> tuple[Floats, Floats]:
    """The same for given scales, each from its own items alone. `members` is items by traits."""
    loadings = np.zeros(members.shape)
    for trait, own in enumerate(members.T):
        loadings[own, trait] = _principal_axes(correlation[np.ix_(own, own)], 1)[:, 0]
    return loadings, np.eye(members.shape[1])
