"""How often the 95% intervals of effects cover the truth, on simulated surveys."""

from itertools import permutations

import numpy as np
import pandas as pd
from scipy.special import ndtr

import obn_dist
from obn_dist.model.simulation import Simulation
from obn_dist.questions.effects import effects
from scripts.verify.targets import expect, heading, row, verify

SURVEYS, REPLICATES, ITEMS = 40, 100, 6
DESIGNS = {
    "Monotone, 300 rows": {"rows": 300},
    "Monotone, 2 to 7 levels, 1,000 rows": {"rows": 1_000, "levels": "2-7"},
    "Monotone, 3,000 rows": {"rows": 3_000},
    "The paper's, 500 rows": {"design": "paper", "rows": 500},
}


def _true_effects(simulation: Simulation, cause: str, outcome: str) -> np.ndarray:
    """Cause levels above the lowest, by outcome levels."""
    names, operands = list(simulation.thresholds), []
    for child, thresholds in simulation.thresholds.items():
        parents = [parent for parent, target in simulation.effects if target == child]
        eta = np.asarray(sum(np.ix_(*(simulation.effects[parent, child] for parent in parents))))
        table = np.diff(ndtr(np.r_[-np.inf, thresholds, np.inf] - eta[..., None]))
        if child == cause:
            table, parents = np.ones(len(thresholds) + 1), []
        operands += [table, [names.index(name) for name in (*parents, child)]]
    under = np.einsum(*operands, [names.index(cause), names.index(outcome)])
    return under[1:] - under[0]


def _coverage(design: dict[str, object], seed: int) -> list[dict[str, float]]:
    """For up to two pairs with an effect and one without, drawn at random."""
    simulation = obn_dist.simulate(items=ITEMS, edge_probability=0.4, seed=seed, **design)
    result = obn_dist.learn(simulation.data, bootstrap=REPLICATES, restarts=3, workers=1, progress=False)
    pairs = [
        tuple(pair) for pair in np.random.default_rng(seed).permutation(list(permutations(result.names, 2))).tolist()
    ]
    truths = {pair: _true_effects(simulation, *pair) for pair in pairs}
    real = [pair for pair in pairs if abs(truths[pair]).max() > 1e-12]
    asked = real[:2] + [pair for pair in pairs if pair not in real][:1]
    rows = []
    for pair, found in zip(asked, effects(result, asked, REPLICATES), strict=True):
        truth, cells, average = truths[pair].round(12), found.effects, found.average
        if truth.size == len(cells):
            mean = truth @ np.arange(truth.shape[1])
            covered = ((cells["lower"] <= truth.ravel()) & (truth.ravel() <= cells["upper"])).mean()
            on_average = ((average["lower"] <= mean) & (mean <= average["upper"])).mean()
            rows.append({"cells": covered, "average": on_average} if pair in real else {"none": covered})
    return rows


def main() -> None:
    heading("Design", "Effect on a level's probability", "Average effect", "No true effect", "Target")
    for title, design in DESIGNS.items():
        pairs = pd.DataFrame([pair for seed in range(SURVEYS) for pair in _coverage(design, seed)])
        shares = pairs[["cells", "average", "none"]].mean()
        row(title, *(f"{share:.1%}" for share in shares), "90%")
        expect((shares >= 0.9).all(), f"{title}: each coverage is at least 90%")


if __name__ == "__main__":
    verify(main)
