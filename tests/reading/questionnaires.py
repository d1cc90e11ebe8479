"""Simulated questionnaires whose items measure common traits, as real ones do."""

import numpy as np
import pandas as pd
from scipy.stats import norm

SCALES = [(0, 1), (1, 2), (1, 3), (0, 2), (0, 3), (1, 4), (0, 4), (1, 5), (0, 5), (1, 6), (0, 6), (1, 7), (0, 7)]
SCALES += [(1, 9), (0, 10), (1, 10), (-2, 2), (-3, 3)]
SHAPES = ("even", "bell", "floor", "ceiling", "uneven", "counts")


def related(values=range(1, 6), items=6, rows=400, seed=0, prefix="q", loading=0.75):
    """One trait behind every item, and each of `values` about equally common."""
    rng, values = np.random.default_rng(seed), np.array(list(values), object)
    latent = loading * rng.normal(size=(rows, 1)) + np.sqrt(1 - loading**2) * rng.normal(size=(rows, items))
    positions = (norm.cdf(latent) * len(values)).astype(int)
    return pd.DataFrame(values[positions], columns=[f"{prefix}{at + 1}" for at in range(items)]).infer_objects()


def with_non_answers(frame, code, share, seed=0):
    """Some people leave more questions unanswered than others."""
    rng = np.random.default_rng(seed)
    return frame.mask(rng.random(frame.shape) < share * rng.exponential(size=(len(frame), 1)), code)


def _thresholds(rng, shape, levels):
    if shape == "even":
        return norm.ppf(np.arange(1, levels) / levels)
    if shape == "uneven":
        return norm.ppf(np.cumsum(rng.dirichlet(np.full(levels, 3.0)))[:-1])
    if shape == "counts":
        shares = rng.uniform(0.25, 0.6) ** np.arange(levels)
        return norm.ppf(np.cumsum(shares / shares.sum())[:-1])
    reach = rng.uniform(1.2, 2.2) * (1 - 2 / levels) / 0.6 * min(1, 3 / levels**0.7)
    shift = {"bell": 0, "floor": 1, "ceiling": -1}[shape] * rng.uniform(0.5, 1.4)
    return np.linspace(-reach, reach, levels - 1) + shift


def clean_survey(seed, rows):
    """One to three sets of questions, with any common scale and skew, some reversed items, and perhaps gaps."""
    rng, columns = np.random.default_rng([seed, rows]), {}
    common = rng.normal(size=rows)
    for name in "abc"[: rng.integers(1, 4)]:
        low, high = SCALES[rng.integers(len(SCALES))]
        shape, strength = rng.choice(SHAPES), rng.choice([0, 0.4, 0.6, 0.7, 0.85])
        trait, shared = 0.5 * common + np.sqrt(0.75) * rng.normal(size=rows), _thresholds(rng, shape, high - low + 1)
        for at in range(rng.integers(4, 13)):
            loading = strength * rng.uniform(0.85, 1.1) * rng.choice([1, -1], p=[0.85, 0.15])
            latent = loading * trait + np.sqrt(1 - loading**2) * rng.normal(size=rows)
            own = np.sort(shared + rng.normal(0, 0.25) + rng.normal(0, 0.06, len(shared)))
            columns[f"{name}{at + 1}"] = low + np.digitize(latent, own)
    frame = pd.DataFrame(columns)
    frame = frame.mask(rng.random(frame.shape) < rng.choice([0, 0, 0.02, 0.1]))
    return frame.loc[:, frame.nunique() > 1]
