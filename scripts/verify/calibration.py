"""Whether edges with probability p are true in a share p of cases, and whether a stiffer penalty would help."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from obn_dist import simulate
from obn_dist.analysis.pipeline import Pipeline
from obn_dist.learners.protocol import solve
from obn_dist.reading.loading import load_survey
from obn_dist.settings import Settings
from scripts.verify.targets import expect, heading, row, verify

SURVEYS, REPLICATES, ITEMS = 12, 40, 12
DESIGNS = {
    "Monotone, 300 rows": {"rows": 300},
    "Monotone, 2 to 7 levels, 1,000 rows": {"rows": 1_000, "levels": "2-7"},
    "Monotone, 3,000 rows": {"rows": 3_000},
    "The paper's, σ = 0.5, 500 rows": {"design": "paper", "sigma": 0.5, "rows": 500},
    "The paper's, σ = 0.25, 1,000 rows": {"design": "paper", "sigma": 0.25, "rows": 1_000},
    "Independent items, 500 rows": {"rows": 500, "edge_probability": 0},
}
BINS = [0, 0.1, 0.3, 0.5, 0.7, 0.9, 1]


def _probabilities(pipeline: Pipeline, extra_penalty: float) -> np.ndarray:
    """A parameter costs log(size), so a larger size is a stiffer penalty and nothing else."""
    counts = np.zeros((ITEMS, ITEMS))
    for replicate in range(REPLICATES):
        problem = pipeline.problem(replicate)
        problem.sample = replace(problem.sample, size=problem.sample.size * np.exp(extra_penalty))
        counts += solve(pipeline.learn(replicate), problem).graph.matrix
    return counts / REPLICATES


def _arrows(design: dict[str, object], seed: int) -> pd.DataFrame:
    simulation = simulate(items=ITEMS, seed=seed, **design)
    pipeline = Pipeline(load_survey(simulation.data, Settings()), Settings())
    true = np.array(
        [[(source, target) in simulation.effects for target in pipeline.names] for source in pipeline.names]
    )
    columns = {"true": true, "default": _probabilities(pipeline, 0), "stiffer": _probabilities(pipeline, 1)}
    return pd.DataFrame({name: matrix[~np.eye(ITEMS, dtype=bool)] for name, matrix in columns.items()})


def main() -> None:
    bins = [f"{low} to {high}" for low, high in pairwise(BINS)]
    heading("Design", *bins, "Squared error", "With the stiffer penalty")
    stiffer_wins = []
    for title, design in DESIGNS.items():
        arrows = pd.concat([_arrows(design, seed) for seed in range(SURVEYS)], ignore_index=True)
        binned = arrows.groupby(pd.cut(arrows["default"], BINS, include_lowest=True), observed=False)["true"]
        cells = [f"{true.mean():.0%} of {len(true):,}" if len(true) else "" for _, true in binned]
        errors = [((arrows[name] - arrows["true"]) ** 2).sum() / SURVEYS for name in ("default", "stiffer")]
        row(title, *cells, *(f"{error:.2f}" for error in errors))
        stiffer_wins.append(errors[1] < errors[0])
        for span, true in binned:
            if span.left >= 0.5 and len(true):
                expect(true.mean() >= span.left, f"{title}: at least {span.left:.0%} of the arrows in {span} are true")
    expect(not all(stiffer_wins), "the stiffer penalty is not better in every design")


if __name__ == "__main__":
    verify(main)
