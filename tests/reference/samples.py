"""Samples for the kernels and searches, without the survey layer."""

import numpy as np
import pandas as pd

from obn_dist.survey.items import Item
from obn_dist.survey.sample import Sample


def sample_of(frame, weights=None):
    codes = np.array([np.unique(frame[name], return_inverse=True)[1] for name in frame], dtype=np.int8)
    weights = np.ones(len(frame)) if weights is None else np.asarray(weights, dtype=float)
    levels = (tuple(range(int(top) + 1)) for top in codes.max(axis=1))
    items = tuple(Item(str(name), own, tuple(map(str, own))) for name, own in zip(frame, levels, strict=True))
    return Sample(items, codes, weights, float(len(frame)))


def resample_of(frame, seed):
    draws = np.random.default_rng(seed).integers(len(frame), size=len(frame))
    return sample_of(frame, np.bincount(draws, minlength=len(frame)))


def correlated(seed, rows, levels):
    """Items that share a trait, with the given numbers of equally common levels."""
    rng = np.random.default_rng(seed)
    latent = rng.normal(size=(rows, 1)) * 0.7 + rng.normal(size=(rows, len(levels)))
    return pd.DataFrame({at: pd.qcut(latent[:, at], count, labels=False) for at, count in enumerate(levels)})
