"""Whether imputing beats dropping, without creating edges or favouring a direction."""

import numpy as np

from obn_dist import simulate
from obn_dist.analysis.agreement import shd
from obn_dist.api.job import prepare
from obn_dist.cluster.tasks import one_blas_thread
from obn_dist.learners.protocol import solve
from obn_dist.settings import Settings
from obn_dist.streams import FULL_DATA


def networks(data, replicates=(FULL_DATA,), **settings):
    """Each sample's edges by name. The full data are searched as briefly as a resample."""
    work = prepare(data, Settings(columns="Q*", **settings)).works[None]
    found = (solve(work.stages(0), work.problem(replicate)) for replicate in replicates)
    return [{(work.names[a], work.names[b]) for a, b in one.edges} for one in found]


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def mean(values):
    return f"{np.mean(values):.2f} ± {np.std(values, ddof=1) / len(values) ** 0.5:.2f}"


def _recovery():
    print("| Mean SHD, 20 items, 1,000 rows | Complete | Imputed | Dropped | Target |\n|---|---|---|---|---|")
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


def _independent_items():
    print("\n| Edges among 20 independent items, 40 surveys | Complete | 30% missing | Target |\n|---|---|---|---|")
    counts = np.array(
        [
            [
                list(map(len, networks(data, (FULL_DATA, 0, 1))))
                for data in (simulate(seed=seed, edge_probability=0, missing_share=share).data for share in (0, 0.3))
            ]
            for seed in range(40)
        ]
    )
    row("Full data", *map(mean, counts[:, :, 0].T), "no more")
    row("A resample", *map(mean, counts[:, :, 1:].mean(axis=2).T), "no more")


def _directions():
    print("\n| Edges into the item with 50% gaps; 2,000 rows, 200 pairs | Imputed | Dropped |\n|---|---|---|")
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
        row(title, *(f"{share:.0%}" for share in np.mean(into, axis=0)))


def main():
    with one_blas_thread():
        _recovery()
        _independent_items()
        _directions()


if __name__ == "__main__":
    main()
