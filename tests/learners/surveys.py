"""Small surveys with known graphs, and one fit of a method without the rest of a run."""

import numpy as np
import pandas as pd

from obn_dist.analysis.pipeline import Pipeline
from obn_dist.reading.loading import load_survey
from obn_dist.settings import Settings, parse
from obn_dist.streams import FULL_DATA

COLLIDERS = {("a", "c"), ("b", "c"), ("c", "e"), ("d", "e")}
TIERS = {"ordering": [["a", "b"], ["c", "d"], ["e"]]}


def answers_from(edges, rows=2000, seed=0, levels=4, through_latents=False):
    """Each parent's answer, or its latent value, raises its child's. Alphabetical order must be a causal order."""
    rng = np.random.default_rng(seed)
    frame, latents = pd.DataFrame(index=range(rows)), {}
    for name in sorted({name for edge in edges for name in edge}):
        causes = latents if through_latents else frame
        pushes = [0.6 * causes[source] for source, target in sorted(edges) if target == name]
        latents[name] = rng.normal(size=rows) + sum(pushes)
        frame[name] = pd.qcut(latents[name], levels, labels=False)
    return frame


def binary_answers(rows=5000, seed=0, signs=(1, 1, 1, 1)):
    """From the lasso text's network, COLLIDERS."""
    rng = np.random.default_rng(seed)
    a, b, d = rng.random((3, rows)) < [[0.8], [0.3], [0.4]]
    c = signs[0] * 1.6 * a + signs[1] * 0.8 * b + rng.logistic(size=rows) > 0.8 * signs[0]
    e = signs[2] * 0.8 * c + signs[3] * 1.6 * d + rng.logistic(size=rows) > 0.5 * signs[3]
    return pd.DataFrame({"a": a, "b": b, "c": c, "d": d, "e": e}).astype(int)


def pipeline_on(data, method, **options):
    settings = parse(Settings, {"method": method, "columns": "*", **options})
    return Pipeline(load_survey(data, settings), settings)


def named_edges(found):
    return set(found.graph.pairs)


def edges_of(data, method, replicate=FULL_DATA, **options):
    pipeline = pipeline_on(data, method, **options)
    return named_edges(pipeline.solve(replicate))


def both_ways(edges):
    return {*edges, *((target, source) for source, target in edges)}
