"""Whether imputing beats dropping, without creating edges or favouring a direction."""

import numpy as np

from obn_dist import simulate
from obn_dist.analysis.agreement import shd
from obn_dist.api.job import prepare
from obn_dist.cluster.tasks import one_blas_thread
from obn_dist.learners.protocol import solve
from obn_dist.settings import Settings
from obn_dist.streams import FULL_DATA
from scripts.verify.targets import expect, heading, row, verify


def networks(data, replicates=(FULL_DATA,), **settings):
    """Each sample's edges by name. The full data are searched as briefly as a resample."""
    pipeline = prepare(data, Settings(columns="Q*", **settings)).pipelines[None]
    found = (solve(pipeline.learn(0), pipeline.problem(replicate)) for replicate in replicates)
    return [set(one.graph.pairs) for one in found]


def mean(values):
    return f"{np.mean(values):.2f} ± {np.std(values, ddof=1) / len(values) ** 0.5:.2f}"


def _recovery():
    heading("Mean SHD, 20 items, 1,000 rows", "Complete", "Imputed", "Dropped", "Target")
    for share, surveys, target in ((0.1, 30, "below dropped, within 2 of complete"), (0.3, 10, "")):
        complete, imputed, dropped = [], [], []
        for seed in range(surveys):
            truth, gappy = simulate(seed=seed), simulate(seed=seed, missing_share=share).data
            complete.append(shd(*networks(truth.data), truth.effects))
            imputed.append(shd(*networks(gappy), truth.effects))
            if share < 0.2:
                dropped.append(shd(*networks(gappy, missing="drop"), truth.effects))
        without = mean(dropped) if dropped else "about 1 row is left"
        row(f"{share:.0%} missing, {surveys} surveys", mean(complete), mean(imputed), without, target)
        if target:
            met = np.mean(imputed) < np.mean(dropped) and np.mean(imputed) <= np.mean(complete) + 2
            expect(met, f"{share:.0%} missing: the imputed SHD is {target}")


def _independent_items():
    heading("Edges among 20 independent items, 40 surveys", "Complete", "30% missing", "Target")
    counts = np.array(
        [
            [
                list(map(len, networks(data, (FULL_DATA, 0, 1))))
                for data in (simulate(seed=seed, edge_probability=0, missing_share=share).data for share in (0, 0.3))
            ]
            for seed in range(40)
        ]
    )
    for sample, (complete, gappy) in (
        ("Full data", counts[:, :, 0].T),
        ("A resample", counts[:, :, 1:].mean(axis=2).T),
    ):
        row(sample, mean(complete), mean(gappy), "no more")
        expect(gappy.mean() <= complete.mean(), f"{sample}: gaps add no edges among independent items")


def _directions():
    heading("Edges into the item with 50% gaps; 2,000 rows, 200 pairs", "Imputed", "Dropped", "Target")
    for title, design, gappy in (
        ("Both share a hidden cause", {"design": "latent"}, 0),
        ("It is the cause", {"edge_probability": 1}, 0),
        ("It is the effect", {"edge_probability": 1}, 1),
    ):
        into = []
        for seed in range(200):
            truth = simulate(items=2, rows=2_000, seed=seed, **design)
            item = next(iter(truth.effects), ("Q1", "Q2"))[gappy]
            data = truth.data.assign(**{item: truth.data[item].mask(truth.data.index % 2 == 0)})
            found = (networks(data, missing=missing, seed=seed)[0] for missing in ("impute", "drop"))
            into.append([any(target == item for _, target in edges) for edges in found])
        imputed, dropped = np.mean(into, axis=0)
        # Two standard errors of the difference between two shares of 200.
        row(title, f"{imputed:.0%}", f"{dropped:.0%}", "within 10 points")
        expect(abs(imputed - dropped) <= 0.1, f"{title}: imputing moves the direction by at most 10 points")


if __name__ == "__main__":
    with one_blas_thread():
        verify(_recovery, _independent_items, _directions)
